"""One HTML file that holds its scripts, its style and its data, and can reach nothing else."""

import base64
import html
from importlib.resources import files
from typing import Any

import numpy as np

from climbcap.body.rig import Rig, bone_turns
from climbcap.geometry import rigid, transform, vertex_normals
from climbcap.io.analysis_file import json_text
from climbcap.io.body_file import body_of
from climbcap.raycast import Mesh
from climbcap.result import Capture
from climbcap.timeline import thinned

_REPLAY_RATE_HZ = 30.0
_POLICY = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:; media-src blob:"


def page(title: str, script: str, data: dict[str, Any]) -> str:
    assets = files("climbcap.present") / "web"
    names = ("dom.js", "renderer.js", "replay.js", "charts.js", script)
    scripts = "\n".join((assets / name).read_text("utf-8") for name in names)
    inert = json_text(data).replace("<", "\\u003c")
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<link rel="icon" href="data:,">
<title>{html.escape(title)}</title>
<style>{(assets / "style.css").read_text("utf-8")}</style>
<body>
<noscript>This page needs JavaScript: open it in a browser, not in a mail or file preview.</noscript>
<script type="application/json" id="data">{inert}</script>
<script>"use strict";{scripts}</script>
</html>
"""


def packed(values: np.ndarray, kind: str) -> dict[str, str]:
    """For the page to read as a typed array, such as `Float32`."""
    content = np.ascontiguousarray(values, np.dtype(kind.lower()).newbyteorder("<")).tobytes()
    return {"packed": kind, "base64": base64.b64encode(content).decode()}


def mesh_data(mesh: Mesh) -> dict[str, Any]:
    return {
        "vertices": packed(mesh.vertices, "Float32"),
        "normals": packed(127 * vertex_normals(mesh.vertices, mesh.faces), "Int8"),
        "colours": packed(255 * mesh.colours, "Uint8"),
        "faces": packed(mesh.faces, "Uint16" if len(mesh.vertices) < 2**16 else "Uint32"),
    }


def figure_data(result: Capture, to_page: np.ndarray) -> dict[str, Any]:
    """The moving body, after a 4x4 similarity."""
    body, motion = body_of(result), result.motion.select(thinned(result.motion.times, _REPLAY_RATE_HZ))
    rig, scale = Rig.of(body, motion.betas), np.cbrt(np.linalg.det(to_page[:3, :3]))
    return mesh_data(Mesh(scale * rig.vertices, rig.faces, rig.colours)) | {
        "bones": packed(rig.bones, "Uint8"),
        "weights": packed(rig.weights, "Float32"),
        "rest": packed(scale * rig.rest_joints, "Float32"),
        "times": packed(motion.times, "Float64"),
        "turns": packed(32767 * bone_turns(body, motion.moved(rigid(to_page[:3, :3] / scale))), "Int16"),
        "joints": packed(transform(to_page, motion.joints), "Float32"),
        "valid": packed(motion.valid, "Uint8"),
        "contact": packed(motion.contact, "Uint8"),
    }
