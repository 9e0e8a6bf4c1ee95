"""A finished fit's contacts: hands and feet that rest on the wall, and neither hover nor stand on the floor."""

from itertools import pairwise

import numpy as np

from climbcap.body.skeleton import LIMBS
from climbcap.geometry import reject, unit
from climbcap.refine.contact import (
    RESTING_MARKERS,
    altitudes_of,
    extremity_heights,
    is_climbing,
    resting_limbs,
)
from climbcap.refine.problem import Posed
from climbcap.timeline import interpolate, runs

TOUCHING = (0.09, 0.09, 0.055, 0.055)
"""Each limb's greatest height over the surface. A hold that the LiDAR cannot resolve fills that much."""
_FLOOR_COSINE = 0.9
_STEP, _CREEPING, _SETTLED, _LASTING = 0.05, 0.08, 0.05, 0.29
_GLITCH, _GLITCH_SECONDS, _LONGEST_WOBBLE = 0.1, 0.35, 1.0
_WOBBLE = {True: 0.03, False: 0.08}
"""With LiDAR and without."""
_SHORTEST, _HESITATION, _HESITATION_REACH = 0.09, 0.22, 0.2


def wall_contact(posed: Posed) -> np.ndarray:
    """(F, 4)"""
    seen, contact = posed.problem.seen, resting_limbs(posed).numpy()
    touching, places = _touching(posed, contact), posed.positions[:, RESTING_MARKERS].mean(2).numpy()
    times = seen.times
    for rests, path, touches in zip(contact.T, places.transpose(1, 0, 2), touching.T, strict=True):
        if not rests.any():
            continue
        path = path if seen.has_lidar else reject(path, unit(path.mean(0) - seen.viewpoint))
        before, after = (interpolate(times, path, times + side * _STEP) for side in (-1, 1))
        speeds = np.linalg.norm(after - before, axis=1) / (2 * _STEP)
        noise = np.median(speeds[rests])
        for run in runs(speeds > max(_CREEPING, 2 * noise)):
            rests[run] &= np.ptp(times[run]) < _LASTING
        for run in runs(rests):
            rests[run] = touches[run].mean() > 0.5 and np.ptp(times[run]) >= _SHORTEST
        rests[:] = _steadied(_decisive(rests, path, times), path, times, _WOBBLE[seen.has_lidar]) & (
            rests | touches
        )
        rests[:] = _trimmed(rests, speeds, max(_SETTLED, 2 * noise))
    return contact


def _touching(posed: Posed, resting: np.ndarray) -> np.ndarray:
    seen = posed.problem.seen
    if seen.scene is None:
        return np.repeat(is_climbing(posed, resting)[:, None], len(LIMBS), axis=1)
    heights, normals, _ = extremity_heights(posed, seen.scene)
    # The top of a hold is level too, but a floor has nothing below it.
    is_low = (
        altitudes_of(posed)[:, RESTING_MARKERS[:, 1]] < np.quantile(seen.scene.points @ seen.up, 0.05) + 0.3
    )
    return (heights.numpy() < TOUCHING) & ~(is_low & (normals.numpy() @ seen.up > _FLOOR_COSINE))


def _steadied(contact: np.ndarray, path: np.ndarray, times: np.ndarray, wobble: float) -> np.ndarray:
    """A limb that has not left its place is in contact, however fast it seems."""
    edges, contact = [edge for rest in runs(contact) for edge in (rest.start, rest.stop - 1)], contact.copy()
    # The take's ends count as rests: the limb was somewhere before and after.
    for first, last in pairwise([0, *edges, len(times) - 1] if edges else []):
        seconds, size = times[last] - times[first], np.linalg.norm(np.ptp(path[first : last + 1], axis=0))
        is_between = contact[first] and contact[last]
        if (
            size < (_GLITCH if is_between and seconds < _GLITCH_SECONDS else wobble)
            and seconds < _LONGEST_WOBBLE
        ):
            contact[first : last + 1] = True
    return contact


def _decisive(contact: np.ndarray, path: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Without the brief stops of a limb that has only just left its hold."""
    contact = contact.copy()
    for before, rest in pairwise(runs(contact)):
        is_near = np.linalg.norm(path[rest].mean(0) - path[before].mean(0)) < _HESITATION_REACH
        contact[rest] = not (is_near and np.ptp(times[rest]) < _HESITATION and rest.stop < len(times))
    return contact


def _trimmed(contact: np.ndarray, speeds: np.ndarray, settled: float) -> np.ndarray:
    """Without the rows in which a limb is still slowing down, or already setting off."""
    trimmed = np.zeros_like(contact)
    for rest in runs(contact):
        first, last = rest.start, rest.stop - 1
        while 0 < first < last - 2 and speeds[first] > max(settled, speeds[first + 1]):
            first += 1
        while first + 2 < last < len(speeds) - 1 and speeds[last] > max(settled, speeds[last - 1]):
            last -= 1
        trimmed[first : last + 1] = True
    return trimmed
