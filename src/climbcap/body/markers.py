"""The points on a body that a fit looks at: joints, image landmarks and an even sample of the skin.

They are found from the rest mesh's geometry, so that any body in SMPL's form has them.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from climbcap.body.landmarks import LANDMARK_COUNT, Landmark
from climbcap.body.model import Body, BodyPoints, as_tensor
from climbcap.body.skeleton import JOINT_COUNT, LIMBS, PARENTS, Joint
from climbcap.geometry import vertex_normals

FIRST_LANDMARK = JOINT_COUNT
FIRST_SKIN = FIRST_LANDMARK + LANDMARK_COUNT
SKIN_COUNT = 1000
LEFT_OFFSETS_MM = {
    "EAR": (-25, -15, 13),
    "SHOULDER": (0, 16, -2),
    "ELBOW": (-14, 3, 11),
    "WRIST": (5, 16, 1),
    "PINKY": (-16, -9, -16),
    "INDEX": (-14, -9, 10),
    "HIP": (-8, 1, 5),
    "KNEE": (-1, 9, -4),
    "ANKLE": (5, 32, -1),
    "HEEL": (-5, 30, 11),
    "TOE": (24, 14, 2),
}
"""Measured by scripts/fit_landmark_offsets.py; the right side mirrors them."""


@dataclass(frozen=True)
class Markers:
    points: BodyPoints
    """Joints, landmarks from `FIRST_LANDMARK`, and skin from `FIRST_SKIN`. Any first N of the skin are even."""
    skin_normals: Tensor
    """(SKIN_COUNT, 3) at rest."""
    skin_parts: Tensor
    """(SKIN_COUNT,) the joint that moves each most."""
    limb_skin: Tensor
    """The skin of forearms, hands, shins and feet, counted from `FIRST_SKIN`."""
    extremity_skin: Tensor
    """(4, 8) a few places on each hand and foot, likewise."""


def place_markers(body: Body, whole_mesh: bool = False) -> Markers:
    """With `whole_mesh`, every other vertex follows the skin's sample."""
    rest = body.mesh.rest.numpy()
    skin = _spread(rest, SKIN_COUNT)
    vertices = np.append(skin, np.setdiff1d(np.arange(len(rest)), skin)) if whole_mesh else skin
    groups = [body.joints, _landmarks(body), body.mesh.select(torch.from_numpy(vertices))]
    pose_dirs = None
    if body.mesh.pose_dirs is not None:
        pose_dirs = torch.cat(
            [torch.zeros(FIRST_SKIN, *body.mesh.pose_dirs.shape[1:]), body.mesh.pose_dirs[vertices]]
        )
    points = BodyPoints(
        torch.cat([group.rest for group in groups]),
        torch.cat([group.shape_dirs for group in groups]),
        torch.cat([group.weights for group in groups]),
        pose_dirs,
    )
    parts = body.mesh.weights[skin].argmax(1)

    def skin_of(*joints: Joint) -> Tensor:
        return torch.isin(parts, torch.tensor(joints)).nonzero()[:, 0]

    return Markers(
        points,
        as_tensor(vertex_normals(rest, body.faces)[skin]),
        parts,
        skin_of(*(joint for limb in LIMBS for joint in limb[1:])),
        torch.stack([skin_of(*limb[2:])[:8] for limb in LIMBS]),
    )


def _spread(vertices: np.ndarray, count: int) -> np.ndarray:
    """Farthest-point sampling."""
    columns = np.ascontiguousarray(vertices.T)
    chosen, distance = [0], np.full(len(vertices), np.inf, np.float32)
    while len(chosen) < count:
        distance = np.minimum(distance, np.square(columns - columns[:, chosen[-1], None]).sum(0))
        chosen.append(int(distance.argmax()))
    return np.array(chosen)


def _landmarks(body: Body) -> BodyPoints:
    parts = body.mesh.weights.argmax(1)

    def extreme(direction: tuple[float, float, float], *within: Joint) -> BodyPoints:
        members = torch.isin(parts, torch.tensor(within)).nonzero()[:, 0]
        return body.mesh.select(members[(body.mesh.rest[members] @ torch.tensor(direction)).argmax()][None])

    def joint(name: str) -> BodyPoints:
        return body.joints.select(torch.tensor([Joint[name]]))

    places = {"NOSE": (extreme((0.0, 0, 1), Joint.HEAD), "HEAD")}
    for side, outward in (("LEFT", 1.0), ("RIGHT", -1.0)):
        ankle, wrist = f"{side}_ANKLE", f"{side}_WRIST"
        for name in (f"{side}_{part}" for part in ("SHOULDER", "ELBOW", "WRIST", "HIP", "KNEE", "ANKLE")):
            places[name] = (joint(name), Joint(PARENTS[Joint[name]]).name)
        places[f"{side}_EAR"] = (extreme((outward, 0, 0), Joint.HEAD), "HEAD")
        places[f"{side}_INDEX"] = places[f"{side}_PINKY"] = (joint(f"{side}_HAND"), wrist)
        places[f"{side}_HEEL"] = (extreme((0.0, -0.3, -1), Joint[ankle]), ankle)
        places[f"{side}_TOE"] = (extreme((0.0, 0, 1), Joint[ankle], Joint[f"{side}_FOOT"]), ankle)
    anchors, carriers = zip(*(places[landmark.name] for landmark in Landmark), strict=True)
    return BodyPoints(
        torch.cat([anchor.rest for anchor in anchors]) + _offsets(),
        torch.cat([anchor.shape_dirs for anchor in anchors]),
        torch.eye(JOINT_COUNT)[[Joint[name] for name in carriers]],
    )


def _offsets() -> Tensor:
    """(L, 3) from each landmark's anatomical anchor to where BlazePose puts it, in the rest pose."""
    offsets = torch.zeros(LANDMARK_COUNT, 3)
    for name, (x, y, z) in LEFT_OFFSETS_MM.items():
        offsets[Landmark[f"LEFT_{name}"]] = torch.tensor([x, y, z]) / 1000
        offsets[Landmark[f"RIGHT_{name}"]] = torch.tensor([-x, y, z]) / 1000
    return offsets
