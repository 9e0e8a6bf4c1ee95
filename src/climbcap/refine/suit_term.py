"""The suit's term: each bone turns as its segment does, once the suit's errors are taken out."""

from collections.abc import Iterator

import torch
from torch import Tensor

from climbcap.body.model import as_tensor
from climbcap.body.rotations import right_jacobian, rotvec_to_matrix, skew
from climbcap.body.skeleton import SEGMENTS, Joint
from climbcap.devices import here
from climbcap.geometry import upright
from climbcap.observations import Suit
from climbcap.refine.estimate import SUIT_PARTS
from climbcap.refine.problem import Posed
from climbcap.refine.rows import MotionRows, Rows, SuitRows, TurnRows, difference, robust

# Per bone: the rest axis that it lies along; then, in radians, the spread of its direction and of its twist, and
# of its mounting error. A forearm's twist belongs to our wrist, and a shin's to our ankle.
_BONES = {
    "PELVIS": (1, 0.025, 0.025, 0.09),
    "SPINE1": (1, 0.043, 0.043, 0.12),
    "SPINE2": (1, 0.043, 0.043, 0.12),
    "SPINE3": (1, 0.025, 0.025, 0.09),
    "NECK": (1, 0.058, 0.058, 0.15),
    "HEAD": (1, 0.025, 0.025, 0.12),
    "COLLAR": (0, 0.058, 1.0, 0.12),
    "SHOULDER": (0, 0.018, 0.072, 0.07),
    "ELBOW": (0, 0.018, 100.0, 0.07),
    "WRIST": (0, 0.036, 0.036, 0.09),
    "HIP": (1, 0.018, 0.058, 0.07),
    "KNEE": (1, 0.018, 100.0, 0.07),
    "ANKLE": (2, 0.029, 0.029, 0.09),
}
KNEE, PATH_SPEED_SIGMA = 3.0, 0.15
TILT_SIGMA, HEADING_SIGMA, CLOCK_SIGMA = 0.005, 0.2, 0.1
FRAMES_PER_VOTE = 10
"""A sensor's error lasts for about so many frames, so the priors count as many times."""

_TABLE = torch.tensor([_BONES[joint.name.split("_")[-1]] for joint in SEGMENTS])
BONE_AXES = torch.eye(3)[(_TABLE[:, :1].long() + torch.arange(2)) % 3]
"""(S, 2, 3) along each segment at rest, and across it."""


def corrected(suit: Suit, errors: Tensor) -> Tensor:
    """(F, S, 3, 3) the suit's rotations without these errors."""
    world, delay, mounts = errors.split(SUIT_PARTS)
    later = rotvec_to_matrix(delay * as_tensor(suit.spins))
    return rotvec_to_matrix(world) @ later @ as_tensor(suit.rotations) @ rotvec_to_matrix(mounts.view(-1, 3))


def suit(posed: Posed) -> Iterator[Rows]:
    problem, reading, errors = posed.problem, posed.problem.seen.suit, posed.estimate.suit_errors
    if reading is None:
        return
    measured = corrected(reading, errors)
    bone_axes, table = here(BONE_AXES), here(_TABLE)
    ours, theirs = bone_axes @ posed.skeleton.rotations[:, SEGMENTS].mT, bone_axes @ measured.mT
    error = ours - theirs
    weight = robust(error.norm(dim=-1, keepdim=True), table[:, 1:3, None], KNEE * posed.slack).expand_as(
        error
    )
    with torch.no_grad():
        slope = skew(theirs).flatten(2, 3) @ _turns_by_error(reading, errors, measured)
    yield TurnRows(
        error.flatten(1),
        weight.flatten(1) * problem.suited[:, None],
        torch.tensor(SEGMENTS).repeat_interleave(6),
        -skew(ours.detach()).flatten(1, 3),
        slope.flatten(1, 2),
    )
    pelvis = torch.tensor([Joint.PELVIS])
    drift = difference(
        posed.positions[:, pelvis] - as_tensor(reading.path)[:, None], problem.velocity_stencil
    )
    worn = (problem.suited[1:] & problem.suited[:-1])[:, None, None]
    weight = robust(drift.norm(dim=-1, keepdim=True), PATH_SPEED_SIGMA, 2) * worn
    yield MotionRows(drift, weight, pelvis, torch.eye(3).expand(*drift.shape, 3), problem.velocity_stencil)
    axes = torch.block_diag(as_tensor(upright(problem.seen.up)), torch.eye(len(errors) - 3))
    sigmas = torch.tensor([TILT_SIGMA, TILT_SIGMA, HEADING_SIGMA, CLOCK_SIGMA])
    yield SuitRows(
        axes @ errors, FRAMES_PER_VOTE / torch.cat([sigmas, table[:, 3].repeat_interleave(3)]) ** 2, axes
    )


def _turns_by_error(suit: Suit, errors: Tensor, measured: Tensor) -> Tensor:
    """(F, S, 3, SUIT_UNKNOWNS) how each corrected segment turns in the world with each of the errors."""
    world, _, mounts = errors.split(SUIT_PARTS)
    turn = rotvec_to_matrix(world)
    by_world = (turn @ right_jacobian(world)).expand_as(measured)
    by_delay = turn @ as_tensor(suit.spins)[..., None]
    by_own = measured @ right_jacobian(mounts.view(-1, 3))
    by_mounts = by_own[:, :, :, None] * torch.eye(len(SEGMENTS))[:, None, :, None]
    return torch.cat([by_world, by_delay, by_mounts.flatten(3)], dim=-1)
