"""The suit's recording, brought into the take's time and world by a first capture."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation

from climbcap.body.model import Body
from climbcap.body.posing import hinged, interpolate_poses, local_poses
from climbcap.body.retarget import Recording, retarget
from climbcap.body.skeleton import JOINT_COUNT, LIMBS, SEGMENTS, Joint
from climbcap.errors import InputError
from climbcap.geometry import upright
from climbcap.label.suit_clock import Swings, suit_times
from climbcap.observations import Observations, Suit
from climbcap.refine.estimate import Estimate
from climbcap.refine.suit_term import BONE_AXES
from climbcap.timeline import distance_to, interpolate, period

SWINGING = [*(joint for limb in LIMBS for joint in limb[:2]), Joint.SPINE3]
"""The bones whose direction a capture knows well."""
_HEADING_SECONDS, _PATH_SECONDS, _SPIN_STEP = 15.0, 0.3, 0.02
_WORST_ANGLE = np.radians(25)


@dataclass(frozen=True)
class Alignment:
    seen: Observations
    """With the suit."""
    start: Estimate
    """On its usable rows: the suit's pose and path, or the capture's where the suit was off."""
    first_time: float
    to_world: np.ndarray
    """(3, 3) from the suit's frame, on average."""


def bone_directions(rotations: np.ndarray) -> np.ndarray:
    """(F, len(SWINGING), 3) from (F, S, 3, 3) rotations of the `SEGMENTS`."""
    places = [SEGMENTS.index(joint) for joint in SWINGING]
    return np.einsum("fbij,bj->fbi", rotations[:, places], BONE_AXES[places, 0].numpy())


def align_suit(
    recording: Recording,
    anchors: tuple[tuple[float, int], ...],
    body: Body,
    seen: Observations,
    captured: Estimate,
) -> Alignment:
    poses, trans, betas = captured.to_smpl()
    rest, known = body.rest_joints(betas), seen.times[seen.usable]
    ours = bone_directions(body.pose_smpl(poses, trans, betas).rotations[:, SEGMENTS].numpy())
    rotations, path = retarget(recording, rest)
    theirs = Swings(recording.times, bone_directions(rotations[:, SEGMENTS]))
    moments = [(time, _time_of(recording, number)) for time, number in anchors]
    times = suit_times(Swings(known, ours @ upright(seen.up).T), theirs, moments, recording.source)
    worn = distance_to(times, seen.times) <= period(times) + 1e-6
    both = worn[seen.usable]
    theirs_then = interpolate(times, theirs.directions, known[both])
    if seen.is_up_assumed:  # The suit feels gravity.
        seen = seen.with_measured_up(
            Rotation.align_vectors(*(each.reshape(-1, 3) for each in (ours[both], theirs_then)))[
                0
            ].as_matrix()[:, 2]
        )
    to_world = _headings(seen, known[both], ours[both], theirs_then, recording)

    def rotations_at(wanted: np.ndarray) -> np.ndarray:
        turns = Rotation.from_rotvec(interpolate_poses(times, rotvecs, wanted).reshape(-1, 3))
        return to_world[:, None] @ turns.as_matrix().reshape(-1, JOINT_COUNT, 3, 3)

    rotvecs = Rotation.from_matrix(rotations.reshape(-1, 3, 3)).as_rotvec().reshape(len(times), -1)
    before, now, after = (rotations_at(seen.times + side * _SPIN_STEP) for side in (-1, 0, 1))
    spins = Rotation.from_matrix((after @ before.swapaxes(-1, -2)).reshape(-1, 3, 3)).as_rotvec() / (
        2 * _SPIN_STEP
    )
    steps = np.diff(interpolate(times, path, seen.times), axis=0, prepend=path[:1])
    path = np.cumsum(np.einsum("fij,fj->fi", to_world, steps), axis=0)
    seen_before, seen = (
        seen,
        replace(
            seen, suit=Suit(worn, now[:, SEGMENTS], spins.reshape(-1, JOINT_COUNT, 3)[:, SEGMENTS], path)
        ),
    )
    drift = interpolate(known[both], (trans - path[seen_before.usable])[both], seen.times)
    start = [interpolate_poses(known, poses, seen.times), interpolate(known, trans, seen.times)]
    start[0][worn] = local_poses(hinged(now[worn], rest, rest))
    start[1][worn] = (path + _smoothed(drift, seen.times, _PATH_SECONDS))[worn]
    estimate = Estimate.from_smpl(start[0][seen.usable], start[1][seen.usable], betas)
    first_time = times[0] - recording.times[0] * bool(recording.numbers[0] == 1)
    return Alignment(
        seen, estimate, float(first_time), Rotation.from_matrix(to_world[worn]).mean().as_matrix()
    )


def _headings(
    seen: Observations, times: np.ndarray, ours: np.ndarray, theirs: np.ndarray, recording: Recording
) -> np.ndarray:
    """(F, 3, 3) from the suit's frame to the world, on every row. A suit's north wanders."""
    level = upright(seen.up)
    agreement = np.zeros(len(seen.times), complex)
    agreement[np.isin(seen.times, times)] = (
        ((ours @ level.T)[..., :2] @ (1, 1j)) * (theirs[..., :2] @ (1, -1j))
    ).sum(1)
    angles = np.angle(_smoothed(agreement, seen.times, _HEADING_SECONDS) + 1e-3 * agreement.mean())
    to_world = level.T @ Rotation.from_euler("z", angles[:, None]).as_matrix()
    cosines = (theirs @ to_world[np.isin(seen.times, times)].swapaxes(1, 2) * ours).sum(-1)
    if not len(times) or np.median(cosines) < np.cos(_WORST_ANGLE):
        raise InputError(
            f"{recording.source}: its limbs point elsewhere than the climber's; is it of this climb?"
        )
    return to_world


def _smoothed(values: np.ndarray, times: np.ndarray, seconds: float) -> np.ndarray:
    return gaussian_filter1d(values, seconds / (period(times) or 1), axis=0)


def _time_of(recording: Recording, number: int) -> float:
    numbers = recording.numbers
    if not numbers[0] - 1 <= number <= numbers[-1]:
        raise InputError(f"{recording.source}: has no frame {number}; its last is {numbers[-1]:.0f}")
    return float(
        np.interp(number, numbers, recording.times) + min(number - numbers[0], 0) * period(recording.times)
    )
