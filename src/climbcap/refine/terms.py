"""The terms of the fit, each written once for both solvers.

A sigma is a standard deviation, and a knee is the number of sigmas at which a robust weight halves.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch.nn.functional import normalize

from climbcap.body.landmarks import Landmark
from climbcap.body.markers import FIRST_LANDMARK, FIRST_SKIN, SKIN_COUNT
from climbcap.body.model import as_tensor
from climbcap.body.rotations import turned_onto
from climbcap.body.skeleton import LIMBS, Joint
from climbcap.devices import here
from climbcap.refine.contact import RESTING_MARKERS, extremity_heights, unmeasured_wall
from climbcap.refine.estimate import ANGLE_HIGHEST, ANGLE_LOWEST, ANGLE_SPREAD
from climbcap.refine.point_terms import gr, lwd, vlr
from climbcap.refine.problem import Posed, pick
from climbcap.refine.rows import AngleRows, MotionRows, PointRows, Rows, ShapeRows, difference, robust
from climbcap.refine.suit_term import suit


class Touch(NamedTuple):
    probes: int | None
    reach: float
    rows: int
    allowance: float
    sigma: float
    knee: float


# Landmarks.
RAY_SIGMAS = {"NOSE": 0.07, "EAR": 0.05, "SHOULDER": 0.03, "ELBOW": 0.02, "WRIST": 0.02, "PINKY": 0.05,
              "INDEX": 0.05, "HIP": 0.03, "KNEE": 0.02, "ANKLE": 0.025, "HEEL": 0.04, "TOE": 0.04}  # fmt: skip
RAY_KNEE, RAYS_ALONE = 1.5, 3.0

# Time, in m/s^2, m/s and rad/s.
ACCELERATION_SIGMA, ACCELERATION_KNEE, ALONG_TRAVEL = 3.5, 1.5, 2.0
UNSEEN_SPEED_SIGMA, REST_SPEED_SIGMA, ANGLE_SPEED_SIGMA = 0.5, 0.08, 7.0

# The wall.
LIGHT_TOUCH = Touch(probes=100, reach=0.2, rows=12, allowance=0.005, sigma=0.015, knee=3)
FIRM_TOUCH = Touch(probes=None, reach=0.08, rows=64, allowance=0.0, sigma=0.005, knee=10)
TOUCH_SIGMA, PLANE_SIGMA = 0.04, 0.035

# The body.
GUESS_SIGMA, GUESS_KNEE, POSTURE_SHARE, SHAPE_SIGMA = 0.07, 2.0, 0.7, 0.7
LIMIT_SIGMA, HEIGHT_SIGMA, FRAMES_PER_SHAPE_VOTE = 0.03, 0.002, 2

_MOVING = torch.tensor(
    [joint for joint in Joint if joint.name.split("_")[-1] not in ("SPINE1", "SPINE3", "COLLAR")]
)
_GUESSED_BONES = torch.tensor(
    [
        *([limb[step + 1], limb[step]] for limb in LIMBS for step in range(2)),
        [Joint.NECK, Joint.PELVIS],
        [Joint.LEFT_SHOULDER, Joint.RIGHT_SHOULDER],
        [Joint.LEFT_HIP, Joint.RIGHT_HIP],
    ]
).T


def sds(posed: Posed) -> Iterator[Rows]:
    """Velocity direction smoothing: turning costs more than speeding up. Robust, so that a dyno survives."""
    problem, joints = posed.problem, posed.positions[:, _MOVING]
    velocity = difference(joints.detach(), problem.velocity_stencil)
    travel = (velocity[1:] + velocity[:-1]) / 2
    # Shrinks the acceleration along the travel; a joint at rest has no direction to favour.
    along = travel[..., None] * travel[..., None, :] / (travel.square().sum(-1) + 0.2**2)[..., None, None]
    direction = torch.eye(3) - (1 - 1 / ALONG_TRAVEL) * along
    error = (direction * difference(joints, problem.acceleration_stencil)[:, :, None]).sum(-1)
    weight = robust(error.norm(dim=-1, keepdim=True), ACCELERATION_SIGMA, ACCELERATION_KNEE * posed.slack)
    yield MotionRows(error, weight, here(_MOVING), direction, problem.acceleration_stencil)
    if not problem.seen.has_lidar:
        # One camera sees depth only through apparent size, which wavers far more than a body does.
        hips = torch.tensor([Joint.PELVIS, Joint.SPINE3])
        sight = normalize(posed.positions[1:, hips].detach() - as_tensor(problem.seen.viewpoint), dim=-1)
        speed = (difference(posed.positions[:, hips], problem.velocity_stencil) * sight).sum(-1, keepdim=True)
        yield MotionRows(
            speed, robust(speed, UNSEEN_SPEED_SIGMA, 3), hips, sight[:, :, None], problem.velocity_stencil
        )


def scene(posed: Posed) -> Iterator[Rows]:
    """Scene touch: skin that has sunk into the wall or the floor is pushed out along the surface's normal."""
    surfaces, count = posed.problem.seen.scene, posed.positions.shape[1] - FIRST_SKIN
    if surfaces is None:
        return
    # Where the markers hold the whole mesh, no vertex is let in.
    touch = FIRM_TOUCH if count > SKIN_COUNT else LIGHT_TOUCH
    heights, normals = posed.against_scene(surfaces, torch.arange(count)[: touch.probes], touch.reach)
    deepest, probes = heights.topk(touch.rows, largest=False)
    error = deepest + touch.allowance
    weight = robust(error, touch.sigma, touch.knee) * (error < 0)
    yield PointRows(error, weight, probes + FIRST_SKIN, pick(normals, probes))


def rays(posed: Posed) -> Iterator[Rows]:
    """Each landmark on the body lies on the camera's ray through its pixel."""
    problem = posed.problem
    if problem.seen.camera is None:
        return
    sights = posed.landmarks - as_tensor(problem.seen.viewpoint)
    along, across = problem.ray_frames.split([1, 2], dim=2)
    depth = (sights[:, :, None] * along).sum(-1, keepdim=True).clamp_min(0.3)
    slopes = (sights[:, :, None] * across).sum(-1, keepdim=True) / depth
    # An angle, in metres at the present depth: a plain distance would shrink the scene toward the camera.
    error = (slopes * depth.detach())[..., 0]
    direction = across - slopes.detach() * along
    sigma = torch.tensor([RAY_SIGMAS[landmark.name.split("_")[-1]] for landmark in Landmark])[:, None]
    weight = (
        robust(error.norm(dim=-1, keepdim=True), sigma, RAY_KNEE * posed.slack)
        * problem.visibility[..., None] ** 2
    )
    # Without LiDAR, the rays are also all that tells the distance.
    weight = weight * (1.0 if problem.seen.has_lidar else RAYS_ALONE)
    marker = torch.arange(FIRST_LANDMARK, FIRST_SKIN).repeat_interleave(2).expand(len(error), -1)
    yield PointRows(
        error.flatten(1),
        weight.expand_as(error).flatten(1) * problem.beside_suit(0.5),
        marker,
        direction.flatten(1, 2),
    )


def guess(posed: Posed) -> Iterator[Rows]:
    """Each bone points as in the first guess: what the network knows of bodies decides what the sensors leave open."""
    problem, (ends, starts) = posed.problem, _GUESSED_BONES
    guessed, bones = (
        joints[:, ends] - joints[:, starts] for joints in (problem.guessed_joints, posed.positions)
    )
    if not problem.seen.has_lidar and posed.resting is not None:
        # From one camera, the guess's lean is off by much the same throughout; the wall's plane knows better.
        guessed = turned_onto(guessed, bones.detach())
    aside = normalize(
        torch.linalg.cross(guessed, as_tensor(problem.seen.up + np.array([0.3, 0.2, 0])).expand_as(guessed)),
        dim=-1,
    )
    across = torch.stack([torch.linalg.cross(aside, normalize(guessed, dim=-1)), aside], dim=2)
    error = (bones[:, :, None] * across).sum(-1)
    weight = robust(error.norm(dim=-1, keepdim=True), GUESS_SIGMA, GUESS_KNEE * posed.slack).expand_as(error)
    markers = here(_GUESSED_BONES).repeat_interleave(2, dim=1)[:, None].expand(-1, len(error), -1)
    yield PointRows(
        error.flatten(1),
        weight.flatten(1) * problem.beside_suit(0),
        markers[0],
        across.flatten(1, 2),
        base=markers[1],
    )


def contact(posed: Posed) -> Iterator[Rows]:
    """A resting hand or foot stays put and, where the wall is known, touches it."""
    problem, resting = posed.problem, posed.resting
    if resting is None:
        return
    markers = here(RESTING_MARKERS).flatten()
    velocity = difference(posed.positions[:, markers], problem.velocity_stencil)
    held = (resting[1:] & resting[:-1]).repeat_interleave(RESTING_MARKERS.shape[1], dim=1)[..., None]
    weight = robust(velocity.norm(dim=-1, keepdim=True), REST_SPEED_SIGMA, 2 * posed.slack) * held
    yield MotionRows(
        velocity, weight, markers, torch.eye(3).expand(*velocity.shape, 3), problem.velocity_stencil
    )
    if problem.seen.scene is not None:
        heights, normals, skin = extremity_heights(posed, problem.seen.scene)
        yield PointRows(
            heights, robust(heights, TOUCH_SIGMA, 2) * resting * (heights < 0.15), skin + FIRST_SKIN, normals
        )
    elif posed.holds is not None and len(posed.holds):
        (point, normal), on_wall = unmeasured_wall(posed, posed.holds), posed.holds.sum(0) > 0
        tips = here(RESTING_MARKERS)[:, 1]
        error = (posed.positions[:, tips] - point) @ normal
        yield PointRows(
            error,
            robust(error, PLANE_SIGMA, 3) * on_wall,
            tips.expand_as(error),
            normal.expand(*error.shape, 3),
        )


def limits(posed: Posed) -> Iterator[Rows]:
    angles = posed.estimate.angles
    error = angles - angles.detach().clamp(here(ANGLE_LOWEST), here(ANGLE_HIGHEST))
    yield AngleRows(
        error, (error != 0) / LIMIT_SIGMA**2 * posed.problem.beside_suit(0.02), torch.ones(len(angles), 1)
    )


def posture(posed: Posed) -> Iterator[Rows]:
    """Angles stay near the first guess and change slowly. It decides only what nothing else does, such as twist."""
    angles, stencil = posed.estimate.angles, posed.problem.velocity_stencil
    yield AngleRows(
        angles - posed.problem.guess.angles,
        (POSTURE_SHARE * here(ANGLE_SPREAD)) ** -2 * posed.problem.beside_suit(0.3),
        torch.ones(len(angles), 1),
    )
    yield AngleRows(
        difference(angles, stencil), (ANGLE_SPEED_SIGMA * here(ANGLE_SPREAD).clamp(max=0.6)) ** -2, stencil
    )


def shape(posed: Posed) -> Iterator[Rows]:
    """One shape for the take, near the first guess and of the given height."""
    problem, betas = posed.problem, posed.estimate.betas
    # Sensors repeat their errors from frame to frame, so the prior must grow with the take to keep its say.
    votes = max(1.0, len(posed.positions) * problem.frame_share / FRAMES_PER_SHAPE_VOTE) / problem.frame_share
    votes *= 1 - 0.5 * float(problem.seen.suited.mean())
    yield ShapeRows(
        betas - problem.guess.betas, torch.full_like(betas, votes / SHAPE_SIGMA**2), torch.eye(len(betas))
    )
    if problem.height is not None:
        mean, slope = problem.body.stature
        yield ShapeRows(
            (mean + slope @ betas - problem.height)[None],
            torch.tensor([votes / HEIGHT_SIGMA**2]),
            slope[None],
        )


def anchored(posed: Posed) -> Iterator[Rows]:
    if (anchors := posed.problem.anchors) is not None:
        offsets = pick(posed.positions, anchors.marker) - anchors.place
        error = (offsets[:, :, None] * anchors.stiffness).sum(-1).flatten(1)
        marker = anchors.marker.repeat_interleave(anchors.stiffness.shape[2], dim=1)
        yield PointRows(error, torch.ones_like(error), marker, anchors.stiffness.flatten(1, 2))


TERMS: dict[str, Callable[[Posed], Iterator[Rows]]] = {
    term.__name__: term
    for term in (lwd, vlr, gr, suit, sds, scene, rays, guess, contact, limits, posture, shape)
}


def all_rows(posed: Posed) -> Iterator[Rows]:
    """The rows of every term that is switched on, with its weight applied, and of the anchors."""
    yield from anchored(posed)
    for name, term in TERMS.items():
        if weight := getattr(posed.problem.weights, name) * posed.problem.frame_share:
            yield from (replace(rows, weight=rows.weight * weight) for rows in term(posed))
