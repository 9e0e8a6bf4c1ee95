"""Which hands and feet are at rest, and which of those are on the wall."""

import numpy as np
import torch
from torch import Tensor

from climbcap.body.landmarks import LIMB_LANDMARKS
from climbcap.body.model import as_tensor
from climbcap.body.skeleton import LIMBS
from climbcap.geometry import frame_from, reject, unit
from climbcap.refine.problem import Posed, pick
from climbcap.scene import Scene
from climbcap.timeline import interpolate, runs

RESTING_MARKERS = torch.tensor([limb[2:] for limb in LIMBS])
"""(4, 2) each limb's end and tip."""
STILL_SPEED, MOVING_SPEED = 0.12, 0.22
SPEED_SPAN = 0.15
WALL_SIGMA = 0.12
"""How far a hold may lie from the plane of its neighbours."""
PLANE_SPREADS = (10.0, 0.7, 0.3, 0.4)
"""The plane's offset, its slopes sideways and upward, and the hands' offset from the feet's."""
GUESS_SLOPE_BIAS = 0.15
"""How much more than the true wall the first guess's hands and feet lean away, in simulation."""
_SHORTEST_REST = 0.15
_PROBES = 8
_TIP_STANDOFF = 0.05


def resting_limbs(posed: Posed) -> Tensor:
    """(F, 4) true through each stretch in which a hand or foot comes to a stop and does not move off."""
    seen = posed.problem.seen
    places = posed.positions[:, RESTING_MARKERS].mean(2).detach().numpy()
    before, after = (interpolate(seen.times, places, seen.times + side * SPEED_SPAN / 2) for side in (-1, 1))
    # Across the line of sight only: depth is what resting is needed to steady.
    speeds = np.linalg.norm(reject(after - before, unit(places - seen.viewpoint)), axis=-1) / SPEED_SPAN
    if seen.camera is not None and not seen.has_lidar:
        # Out of frame, a limb stands still only because nothing moves it.
        speeds[~seen.camera.contains(seen.landmarks.pixels[:, [limb[2] for limb in LIMB_LANDMARKS]])] = np.inf
    resting = np.zeros(speeds.shape, bool)
    for limb, speed in enumerate(speeds.T):
        for run in runs(speed < MOVING_SPEED):
            resting[run, limb] = (
                speed[run].min() < STILL_SPEED and np.ptp(seen.times[run]) >= _SHORTEST_REST - 1e-6
            )
    return torch.from_numpy(resting)


def extremity_heights(posed: Posed, scene: Scene) -> tuple[Tensor, Tensor, Tensor]:
    """For each hand and foot: (F, 4) least height over the scene, the normal there, and the skin marker."""
    probes = torch.stack([posed.problem.markers.skin_of(*limb[2:])[:_PROBES] for limb in LIMBS])
    heights, normals = posed.against_scene(scene, probes.flatten())
    least, which = heights.unflatten(1, probes.shape).min(-1)
    which = which + _PROBES * torch.arange(len(LIMBS))
    return least, pick(normals, which), probes.flatten()[which]


def unmeasured_wall(posed: Posed, resting: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """For video alone, the plane of the holds in use: a point, the normal, and the (F, 4) limbs that are on it.

    Its lean comes mostly from how each limb's holds follow one another, and little from hands against feet,
    since the body's own lean is what the plane must correct.
    """
    seen, tips = posed.problem.seen, posed.positions[:, RESTING_MARKERS[:, 1]].detach().numpy()
    on_wall = resting.numpy() & is_climbing(posed, resting.numpy())[:, None]
    centre = tips[on_wall].mean(0) if on_wall.any() else tips.mean((0, 1))
    up, away, sideways = frame_from(seen.up, centre - seen.viewpoint).T
    holds = [
        (tips[run, limb].mean(0) - centre, limb)
        for limb in range(len(LIMBS))
        for run in runs(on_wall[:, limb])
    ]
    design = np.array(
        [(1, hold @ sideways, hold @ up, 0.5 if limb < 2 else -0.5) for hold, limb in holds]
    ).reshape(-1, 4)
    prior = np.diag((WALL_SIGMA / np.array(PLANE_SPREADS)) ** 2)
    depths = np.array([hold @ away for hold, _ in holds])
    offset, turn, lean, _ = np.linalg.solve(
        design.T @ design + prior, design.T @ depths + prior[2] * _expected_slope(posed, up, away)
    )
    return (
        as_tensor(centre + offset * away),
        as_tensor(unit(away - turn * sideways - lean * up)),
        torch.from_numpy(on_wall),
    )


def _expected_slope(posed: Posed, up: np.ndarray, away: np.ndarray) -> float:
    """The wall's slope away from the camera by the first guess, from its feet to its hands."""
    tips = posed.problem.guessed_joints[:, RESTING_MARKERS[:, 1]].mean(0).numpy()
    reach = tips[:2].mean(0) - tips[2:].mean(0)
    return float(reach @ away / max(reach @ up, 0.7)) - GUESS_SLOPE_BIAS


def scale_to_wall(joints: np.ndarray, viewpoint: np.ndarray, scene: Scene) -> float | None:
    """The factor about the viewpoint that brings the hands and feet of (F, 24, 3) joints to the scene, if any does."""
    scales, tips = (
        np.linspace(0.6, 1.3, 141),
        joints[:: len(joints) // 100 + 1, RESTING_MARKERS[:, 1]].reshape(-1, 3),
    )
    distances = (
        scene.nearest(viewpoint + scales[:, None, None] * (tips - viewpoint), 0.3)[0].clip(max=0.3).mean(1)
    )
    # The tips lie a little in front of the surface.
    standoff = 1 - _TIP_STANDOFF / np.linalg.norm(tips - viewpoint, axis=1).mean()
    return float(scales[distances.argmin()] * standoff) if distances.min() < 0.2 else None


def is_climbing(posed: Posed, resting: np.ndarray) -> np.ndarray:
    """(F,) without a measured wall: a hand rests about shoulder high or above, or the feet are off the ground."""
    altitudes = altitudes_of(posed)
    roots, tips = (altitudes[:, [limb[place] for limb in LIMBS]] for place in (0, 3))
    holding = (resting & (tips > roots - 0.15))[:, :2].any(1)
    feet = tips[:, 2:].min(1)
    return holding | (feet > np.quantile(feet, 0.05) + 0.4)


def altitudes_of(posed: Posed) -> np.ndarray:
    return posed.skeleton.joints.detach().numpy() @ posed.problem.seen.up
