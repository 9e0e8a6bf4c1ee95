"""From two motion files to their scores."""

from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import numpy as np

from climbcap.body.posing import interpolate_poses
from climbcap.body.skeleton import PLACEMENT_JOINTS
from climbcap.errors import InputError
from climbcap.evaluate import metrics
from climbcap.io.truth import read_truth
from climbcap.timeline import covered, interpolate, period

Convention = Literal["wham", "lidarcap"]
Arrays = dict[str, np.ndarray]
_ROOT_JOINTS = {"wham": [1, 2], "lidarcap": [0]}
_PARAMETERS = {"poses", "trans", "betas", "body"}
LABELS = {
    "placement_mm": "Placement (mm)",
    "placement_hip_relative_mm": "From the mid-hip (mm)",
    "coverage": "Coverage",
    "mpjpe_mm": "MPJPE (mm)",
    "pa_mpjpe_mm": "PA-MPJPE (mm)",
    "pve_mm": "PVE (mm)",
    "accel_m_per_s2": "ACCEL (m/s^2)",
    "accel_mm_per_frame2": "ACCEL (mm/frame^2)",
    "pck_0.3": "PCK0.3",
    "wa_mpjpe_mm": "WA-MPJPE (mm)",
    "w_mpjpe_mm": "W-MPJPE (mm)",
    "rte_percent": "RTE (%)",
    "jitter_10m_per_s3": "Jitter (10 m/s^3)",
    "t_error_m": "T-Error (m)",
}


@dataclass
class Scores:
    convention: Convention
    values: dict[str, float] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)
    """Each metric that could not be computed, with the reason."""
    notes: list[str] = field(default_factory=list)

    def add(self, name: str, value: float | None, factor: float = 1.0, otherwise: str = "") -> None:
        if value is None or not np.isfinite(value):
            self.left_out[name] = otherwise
        else:
            self.values[name] = factor * float(value)

    def as_json(self) -> dict[str, Any]:
        return self.values | {"convention": self.convention, "left_out": self.left_out, "notes": self.notes}

    def __str__(self) -> str:
        lines = [
            f"{LABELS[name]:<25}{value:.{1 if name.endswith('_mm') else 3}f}"
            for name, value in self.values.items()
        ]
        lines += [f"{LABELS[name]:<25}left out: {reason}" for name, reason in self.left_out.items()]
        return "\n".join([*lines, f"{'Convention':<25}{self.convention}", *self.notes])


def evaluate(
    motion: str | PathLike[str],
    truth: str | PathLike[str],
    convention: Convention = "wham",
    body: Path | None = None,
) -> Scores:
    """Score a motion file at the truth's times. `body` is the SMPL file that either may name."""
    ours, theirs = (read_truth(Path(path), body, ["times", "joints"]) for path in (motion, truth))
    ours_valid, theirs_valid = _valid(ours), _valid(theirs)
    rows = np.flatnonzero(theirs_valid & covered(ours["times"], ours_valid, theirs["times"]))
    if not len(rows):
        spans = [f"{arrays['times'][0]:.2f} to {arrays['times'][-1]:.2f} s" for arrays in (ours, theirs)]
        raise InputError(f"{motion}: ({spans[0]}) has no valid frame at a valid time of {truth} ({spans[1]})")
    times, step = theirs["times"][rows].astype(np.float64), period(theirs["times"])
    ours, theirs = _resampled(ours, ours_valid, times), _resampled(theirs, theirs_valid, times)
    scores = Scores(convention)
    _add_placement(scores, ours["joints"], theirs["joints"])
    scores.add("coverage", len(rows) / theirs_valid.sum())
    names = [str(arrays.get("body", "an unnamed body")) for arrays in (ours, theirs)]
    if names[0] != names[1]:
        scores.notes.append(
            f"The motion is of {names[0]} and the truth of {names[1]}. Where two bodies place a joint "
            "differently, that counts as error."
        )
    unbroken = metrics.unbroken_steps(times, rows, step)
    if all(np.isfinite(arrays["joints"]).all() for arrays in (ours, theirs)):
        _add_body_metrics(scores, ours, theirs, body, times, unbroken, step)
        _add_world_metrics(scores, ours["joints"], theirs["joints"], times, unbroken)
    else:
        unfit = "accel_mm_per_frame2" if convention == "wham" else "accel_m_per_s2"
        scores.left_out = {
            name: "needs all 24 joints" for name in LABELS if name not in (*scores.values, unfit)
        }
    return scores


def _valid(arrays: Arrays) -> np.ndarray:
    """A row with a hole is not valid; a joint that is absent throughout is no hole."""
    known = np.isfinite(arrays["joints"].sum(2))
    needed = np.union1d(np.flatnonzero(known.any(0)), PLACEMENT_JOINTS)
    finite = known[:, needed].min(1)
    return finite & arrays["valid"].astype(bool) if "valid" in arrays else finite


def _resampled(arrays: Arrays, valid: np.ndarray, times: np.ndarray) -> Arrays:
    result: Arrays = {key: arrays[key] for key in ("betas", "body") if key in arrays}
    for key, method in (("joints", interpolate), ("trans", interpolate), ("poses", interpolate_poses)):
        if key in arrays and (key == "joints" or np.isfinite(arrays[key][valid]).all()):
            result[key] = method(arrays["times"][valid], arrays[key][valid].astype(np.float64), times)
    return result


def _centred(points: np.ndarray, joints: np.ndarray, root: list[int]) -> np.ndarray:
    return points - joints[:, root].mean(1, keepdims=True)


def _add_placement(scores: Scores, ours: np.ndarray, theirs: np.ndarray) -> None:
    errors = ours - theirs
    for name, offsets in (
        ("placement_mm", errors),
        ("placement_hip_relative_mm", _centred(errors, errors, [1, 2])),
    ):
        scores.add(name, np.linalg.norm(offsets[:, PLACEMENT_JOINTS], axis=-1).mean(), 1000)


def _add_body_metrics(
    scores: Scores,
    ours: Arrays,
    theirs: Arrays,
    body_path: Path | None,
    times: np.ndarray,
    unbroken: np.ndarray,
    step: float,
) -> None:
    """The metrics that follow the body: each frame is centred on its root first."""
    root, is_wham = _ROOT_JOINTS[scores.convention], scores.convention == "wham"
    joints, vertex_error = (ours["joints"], theirs["joints"]), None
    reason = "needs poses, trans and betas of one named body in both files"
    if ours.keys() & theirs.keys() >= _PARAMETERS and ours["body"] == theirs["body"]:
        from climbcap.evaluate.meshes import posed_errors  # Needs torch, which joints alone do not.

        reason = (
            f"needs the file of {ours['body']}, given with --body, and one vector of its betas in each file"
        )
        joints, vertex_error = posed_errors(ours, theirs, body_path, root, keep_shape=is_wham) or (
            joints,
            None,
        )
    if not is_wham and vertex_error is None:
        scores.notes.append(f"The shapes were not set to zero, as this convention asks: that {reason}.")
    predicted, true = (_centred(each, each, root) for each in joints)
    errors = metrics.distances(predicted, true)
    scores.add("mpjpe_mm", errors.mean(), 1000)
    scores.add("pa_mpjpe_mm", metrics.procrustes_error(predicted, true), 1000)
    scores.add("pve_mm", vertex_error, 1000, reason)
    name, factor = ("accel_m_per_s2", 1.0) if is_wham else ("accel_mm_per_frame2", 1000 * step**2)
    scores.add(
        name,
        metrics.derivative_size(predicted - true, times, unbroken, 2),
        factor,
        "needs three frames in a row",
    )
    scores.add("pck_0.3", (errors < metrics.PCK_THRESHOLD).mean())


def _add_world_metrics(
    scores: Scores, ours: np.ndarray, theirs: np.ndarray, times: np.ndarray, unbroken: np.ndarray
) -> None:
    scores.add("wa_mpjpe_mm", metrics.chunked_error(ours, theirs, metrics.CHUNK), 1000)
    scores.add("w_mpjpe_mm", metrics.chunked_error(ours, theirs, 2), 1000)
    path, true_path = ours[:, 0], theirs[:, 0]
    scores.add(
        "rte_percent", metrics.path_error_share(path, true_path, unbroken), 100, "the truth does not move"
    )
    scores.add(
        "jitter_10m_per_s3",
        metrics.derivative_size(ours, times, unbroken, 3),
        0.1,
        "needs four frames in a row",
    )
    scores.add("t_error_m", metrics.distances(path - path[0], true_path - true_path[0]).mean())
