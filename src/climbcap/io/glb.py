"""Binary glTF 2.0: a skinned, animated climber and the wall, in metres with y up."""

import json
import struct
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from climbcap.body.rig import Rig
from climbcap.body.skeleton import JOINT_COUNT, PARENTS, Joint
from climbcap.geometry import rigid, unit, vertex_normals
from climbcap.motion import Motion
from climbcap.raycast import Mesh

_COMPONENTS = {"u1": 5121, "u4": 5125, "f4": 5126}
_KINDS = {1: "SCALAR", 3: "VEC3", 4: "VEC4", 16: "MAT4"}
_VERTICES, _INDICES = 34962, 34963


class _Buffer:
    def __init__(self) -> None:
        self.content = bytearray()
        self.views: list[dict[str, Any]] = []
        self.accessors: list[dict[str, Any]] = []

    def add(self, values: np.ndarray, kind: str = "f4", target: int | None = None) -> int:
        rows = values.reshape(len(values), -1).astype(f"<{kind}")
        view = {"buffer": 0, "byteOffset": len(self.content), "byteLength": rows.nbytes}
        self.views.append(view | ({"target": target} if target else {}))
        self.content += rows.tobytes()
        self.accessors.append(
            {
                "bufferView": len(self.views) - 1,
                "componentType": _COMPONENTS[kind],
                "count": len(rows),
                "type": _KINDS[rows.shape[1]],
                "min": rows.min(0).tolist(),
                "max": rows.max(0).tolist(),
            }
        )
        return len(self.accessors) - 1

    def primitive(self, mesh: Mesh, **more: int) -> dict[str, Any]:
        normals = vertex_normals(mesh.vertices, mesh.faces)
        normals[np.linalg.norm(normals, axis=1) < 0.5] = (0, 1, 0)
        linear_colours = mesh.colours**2.2
        arrays = {"POSITION": mesh.vertices, "NORMAL": unit(normals), "COLOR_0": linear_colours}
        attributes = {name: self.add(values, target=_VERTICES) for name, values in arrays.items()}
        indices = self.add(mesh.faces.ravel(), "u4", _INDICES)
        return {"attributes": attributes | more, "indices": indices, "material": 0}


def write_glb(path: Path, motion: Motion, rig: Rig, wall: Mesh | None) -> None:
    buffer = _Buffer()
    offsets = rig.rest_joints - np.vstack([np.zeros(3), rig.rest_joints[list(PARENTS[1:])]])
    nodes: list[dict[str, Any]] = []
    for joint in Joint:
        children = [child for child, parent in enumerate(PARENTS) if parent == joint]
        node = {"name": joint.name.lower(), "translation": offsets[joint].tolist()}
        nodes.append(node | ({"children": children} if children else {}))
    climber = buffer.primitive(
        Mesh(rig.vertices, rig.faces, rig.colours),
        JOINTS_0=buffer.add(rig.bones, "u1", _VERTICES),
        WEIGHTS_0=buffer.add(rig.weights, target=_VERTICES),
    )
    meshes = [{"name": "climber", "primitives": [climber]}]
    nodes.append({"name": "climber", "mesh": 0, "skin": 0})
    if wall is not None:
        meshes.append({"name": "wall", "primitives": [buffer.primitive(wall)]})
        nodes.append({"name": "wall", "mesh": 1})
    binds = buffer.add(np.array([rigid(np.eye(3), -joint).T for joint in rig.rest_joints]))
    document = {
        "asset": {"version": "2.0", "generator": "climbcap"},
        "scene": 0,
        "scenes": [{"nodes": [0, *range(JOINT_COUNT, len(nodes))]}],
        "nodes": nodes,
        "meshes": meshes,
        "materials": [{"pbrMetallicRoughness": {"metallicFactor": 0}, "doubleSided": True}],
        "skins": [{"joints": list(range(JOINT_COUNT)), "skeleton": 0, "inverseBindMatrices": binds}],
        "animations": [_animation(buffer, motion)],
        "accessors": buffer.accessors,
        "bufferViews": buffer.views,
        "buffers": [{"byteLength": len(buffer.content)}],
    }
    text = json.dumps(document).encode()
    text += b" " * (-len(text) % 4)
    chunks = struct.pack("<I4s", len(text), b"JSON") + text
    chunks += struct.pack("<I4s", len(buffer.content), b"BIN") + buffer.content
    path.write_bytes(struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks)


def _animation(buffer: _Buffer, motion: Motion) -> dict[str, Any]:
    shown = motion.select(motion.valid)
    times = buffer.add(shown.times - motion.times[0])
    turns = Rotation.from_rotvec(shown.poses.reshape(-1, 3)).as_quat().reshape(-1, JOINT_COUNT, 4)
    # Some players blend quaternions as they stand, the long way round after a change of sign.
    turns[1:] *= np.cumprod(np.where((turns[1:] * turns[:-1]).sum(-1, keepdims=True) < 0, -1, 1), axis=0)
    tracks = [(0, "translation", times, shown.joints[:, 0], "LINEAR")]
    tracks += [(joint, "rotation", times, turns[:, joint], "LINEAR") for joint in range(JOINT_COUNT)]
    if not motion.valid.all():  # Unobserved, the climber shrinks to nothing.
        every = buffer.add(motion.times - motion.times[0])
        tracks.append((0, "scale", every, np.outer(motion.valid, np.ones(3)), "STEP"))
    return {
        "name": "climb",
        "samplers": [
            {"input": when, "output": buffer.add(values), "interpolation": kind}
            for *_, when, values, kind in tracks
        ],
        "channels": [
            {"sampler": number, "target": {"node": node, "path": what}}
            for number, (node, what, *_) in enumerate(tracks)
        ],
    }
