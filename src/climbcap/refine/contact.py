"""Which hands and feet are at rest, and which of those are on the wall."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from climbcap.body.landmarks import LIMB_LANDMARKS
from climbcap.body.model import as_tensor
from climbcap.body.skeleton import LIMBS
from climbcap.geometry import reject, unit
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
_TIP_STANDOFF = 0.05


def resting_limbs(posed: Posed) -> Tensor:
    """(F, 4) true through each stretch in which a hand or foot comes to a stop and does not move off."""
    seen = posed.problem.seen
    places = posed.positions[:, RESTING_MARKERS].mean(2).numpy(force=True)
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
    probes = posed.problem.markers.extremity_skin
    heights, normals = posed.against_scene(scene, probes.flatten())
    least, which = heights.unflatten(1, probes.shape).min(-1)
    which = which + probes.shape[1] * torch.arange(len(LIMBS))
    return least, pick(normals, which), probes.flatten()[which]


def held_rests(posed: Posed, resting: Tensor) -> Tensor:
    """(H, F, 4) the weights that average each rest on the wall, where no wall is measured."""
    on_wall = resting.numpy() & is_climbing(posed, resting.numpy())[:, None]
    rests = [(run, limb) for limb, flags in enumerate(on_wall.T) for run in runs(flags)]
    weights = np.zeros((len(rests), *on_wall.shape))
    for row, (run, limb) in zip(weights, rests, strict=True):
        row[run, limb] = 1 / (run.stop - run.start)
    return as_tensor(weights)


def unmeasured_wall(posed: Posed, holds: Tensor) -> tuple[Tensor, Tensor]:
    """For video alone, the plane of the holds in use: a point and the normal.

    Its lean comes mostly from how each limb's holds follow one another, and little from hands against feet,
    since the body's own lean is what the plane must correct.
    """
    seen, tips = posed.problem.seen, posed.positions[:, RESTING_MARKERS[:, 1]].detach()
    on_wall, up = holds.sum(0)[..., None] > 0, as_tensor(seen.up)
    centre = (tips * on_wall).sum((0, 1)) / on_wall.sum()
    sideways = normalize(torch.linalg.cross(up, centre - as_tensor(seen.viewpoint)), dim=0)
    away, places = torch.linalg.cross(sideways, up), holds.flatten(1) @ (tips - centre).flatten(0, 1)
    is_hand = holds[..., :2].sum((1, 2))
    design = torch.stack([torch.ones_like(is_hand), places @ sideways, places @ up, is_hand - 0.5], dim=1)
    prior = torch.diag((WALL_SIGMA / torch.tensor(PLANE_SPREADS)) ** 2)
    pull = design.T @ (places @ away) + prior[2] * _expected_slope(posed, up, away)
    offset, turn, lean, _ = torch.linalg.solve_ex(design.T @ design + prior, pull).result
    return centre + offset * away, normalize(away - turn * sideways - lean * up, dim=0)


def _expected_slope(posed: Posed, up: Tensor, away: Tensor) -> Tensor:
    """The wall's slope away from the camera by the first guess, from its feet to its hands."""
    tips = posed.problem.guessed_joints[:, RESTING_MARKERS[:, 1]].mean(0)
    reach = tips[:2].mean(0) - tips[2:].mean(0)
    return reach @ away / (reach @ up).clamp_min(0.7) - GUESS_SLOPE_BIAS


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
    return posed.skeleton.joints.numpy(force=True) @ posed.problem.seen.up
