"""Which hands and feet are at rest, and which of those are on the wall."""

import numpy as np
import torch
from torch import Tensor

from climbcap.body.model import as_tensor
from climbcap.body.skeleton import LIMBS
from climbcap.geometry import reject, unit
from climbcap.refine.problem import Posed, pick
from climbcap.scene import Scene
from climbcap.timeline import interpolate, runs

RESTING_MARKERS = torch.tensor([limb[2:] for limb in LIMBS])
"""(4, 2) each limb's end and tip."""
STILL_SPEED, MOVING_SPEED = 0.15, 0.3
SPEED_SPAN = 0.15
_SHORTEST_REST = 0.15
_PROBES = 8
_TOUCHING = 0.12
_FLOOR_COSINE = 0.9


def resting_limbs(posed: Posed) -> Tensor:
    """(F, 4) true through each stretch in which a hand or foot comes to a stop and does not move off."""
    seen = posed.problem.seen
    places = posed.positions[:, RESTING_MARKERS].mean(2).detach().numpy()
    before, after = (interpolate(seen.times, places, seen.times + side * SPEED_SPAN / 2) for side in (-1, 1))
    # Across the line of sight only: depth is what resting is needed to steady.
    speeds = np.linalg.norm(reject(after - before, unit(places - seen.camera.position)), axis=-1) / SPEED_SPAN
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


def wall_contact(posed: Posed) -> np.ndarray:
    """(F, 4) resting on the wall: not hovering, and not standing on the floor."""
    seen, resting = posed.problem.seen, resting_limbs(posed).numpy()
    ups = (posed.skeleton.joints @ as_tensor(seen.up)).numpy()
    if seen.scene is None:
        touching = np.repeat(_is_climbing(ups, resting)[:, None], len(LIMBS), axis=1)
    else:
        heights, normals, _ = extremity_heights(posed, seen.scene)
        # The top of a hold is level too, but a floor has nothing below it.
        lowest = np.quantile(seen.scene.points @ seen.up, 0.05)
        on_floor = (normals.numpy() @ seen.up > _FLOOR_COSINE) & (
            ups[:, RESTING_MARKERS[:, 1]] < lowest + 0.3
        )
        touching = (heights.numpy() < _TOUCHING) & ~on_floor
    for limb in range(len(LIMBS)):
        for run in runs(resting[:, limb]):
            resting[run, limb] = touching[run, limb].mean() > 0.5
    return resting


def _is_climbing(ups: np.ndarray, resting: np.ndarray) -> np.ndarray:
    """(F,) without a measured wall: a hand rests at the shoulders or above, or both feet are off the ground."""
    shoulders, hands, feet = (
        ups[:, [limb[place] for limb in limbs]]
        for limbs, place in ((LIMBS[:2], 0), (LIMBS[:2], 3), (LIMBS[2:], 3))
    )
    holding = (resting[:, :2] & (hands > shoulders - 0.1)).any(1)
    return holding | (feet.min(1) > np.quantile(feet.min(1), 0.05) + 0.4)
