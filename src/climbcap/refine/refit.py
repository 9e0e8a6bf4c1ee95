"""Fitting a body to a known surface: a person's scan, or another body model in motion."""

from dataclasses import replace

import numpy as np
import torch
from scipy.spatial import KDTree
from torch import Tensor

from climbcap.body.markers import FIRST_SKIN, SKIN_COUNT, place_markers
from climbcap.body.model import Body, BodyPoints, as_tensor
from climbcap.body.posing import hinged, local_poses
from climbcap.body.skeleton import JOINT_COUNT, LIMBS
from climbcap.motion import Motion
from climbcap.observations import Observations
from climbcap.progress import Progress, counted, silent
from climbcap.refine.estimate import Estimate
from climbcap.refine.gauss_newton import gauss_newton_step
from climbcap.refine.problem import Anchors, Posed, Problem
from climbcap.refine.rows import robust
from climbcap.refine.solve import WINDOW
from climbcap.settings import NO_TERMS

_SURFACE_STEPS, _MOTION_STEPS, _MATCHED_SKIN = 20, 5, 250
_PIVOTS = [joint for limb in LIMBS for joint in limb[1:3]]
_SIGMA, _FIRST_SIGMA = 0.004, 0.05


@torch.no_grad()
def fit_to_surface(
    body: Body, surface: np.ndarray, start: Estimate, pivots: np.ndarray | None = None
) -> tuple[Posed, float]:
    """The pose and shape whose skin lies on these dense points, and the mean distance that is left.

    A straight limb hardly shows where it bends, so (24, 3) `pivots` help where they are known.
    """
    weights = replace(NO_TERMS, limits=1, posture=1, shape=0.1)
    problem = Problem(
        body, place_markers(body), Observations.blank(np.zeros(1)), start, weights, needs_skin=True
    )
    posed, tree, some = Posed(problem, start), KDTree(surface), surface[:: len(surface) // SKIN_COUNT + 1]
    for sigma in np.geomspace(_FIRST_SIGMA, _SIGMA, _SURFACE_STEPS):
        skin = posed.skin[0].numpy()
        # Both ways: skin to the surface is exact, and the surface to the skin finds a limb that is far off.
        marker = torch.from_numpy(np.append(np.arange(SKIN_COUNT), KDTree(skin).query(some)[1]))
        place = as_tensor(np.concatenate([surface[tree.query(skin)[1]], some]))
        weight = robust((posed.skin[0, marker] - place).norm(dim=-1), float(sigma), 3)
        weight[SKIN_COUNT:] *= (sigma / _FIRST_SIGMA) ** 2
        across = posed.normals[0, marker, None] * posed.normals[0, marker, :, None]
        stiffness = (across + float(sigma / _FIRST_SIGMA) * 0.5 * torch.eye(3)) * weight.sqrt()[:, None, None]
        marker = FIRST_SKIN + marker
        if pivots is not None:
            marker, place = (
                torch.cat([marker, torch.tensor(_PIVOTS)]),
                torch.cat([place, as_tensor(pivots[_PIVOTS])]),
            )
            stiffness = torch.cat([stiffness, torch.eye(3).expand(len(_PIVOTS), 3, 3) / float(sigma)])
        anchors = Anchors(marker[None], place[None], stiffness[None])
        posed = Posed(problem, gauss_newton_step(Posed(replace(problem, anchors=anchors), posed.estimate)))
    offsets = posed.skin[0] - as_tensor(surface[tree.query(posed.skin[0].numpy())[1]])
    return posed, float(
        torch.maximum((offsets * posed.normals[0]).sum(-1).abs(), offsets.norm(dim=-1) - 0.02).mean()
    )


@torch.no_grad()
def refit(motion: Motion, source: Body, target: Body, progress: Progress = silent) -> tuple[Motion, float]:
    """The motion as another body's, and the mean distance between their skins.

    Skins are matched, not joints: two models put a hip in different places of the same person.
    """
    if source.name == target.name:
        return motion, 0.0
    at_rest, shape_error = _matched_at_rest(source, motion.betas, target)
    betas, carried = at_rest.estimate.betas.double().numpy(), _carried_by(source, motion.betas, at_rest)
    rest, poses, trans, misses = target.rest_joints(betas), [], [], []
    starts = range(0, len(motion.times), WINDOW)
    for first in counted(starts, len(starts), "Refitting to the other body", progress):
        part = motion.select(slice(first, first + WINDOW))
        skeleton = source.pose_smpl(part.poses, part.trans, part.betas)
        places = skeleton.skin(carried)
        turns = hinged((skeleton.rotations @ at_rest.skeleton.rotations).double().numpy(), rest, rest)
        estimate = Estimate.from_smpl(local_poses(turns), places[:, 0].numpy() - rest[0], betas)
        marker = (FIRST_SKIN + torch.arange(_MATCHED_SKIN)).expand(len(places), -1)
        problem = replace(
            at_rest.problem,
            seen=Observations.blank(np.arange(len(places)) / 20),
            guess=estimate,
            weights=NO_TERMS,
            fit_shape=False,
            anchors=Anchors(marker, places[:, 1:], torch.eye(3).expand(*marker.shape, 3, 3) / _FIRST_SIGMA),
        )
        for _ in range(_MOTION_STEPS):
            estimate = gauss_newton_step(Posed(problem, estimate))
        misses.append((Posed(problem, estimate).skin[:, :_MATCHED_SKIN] - places[:, 1:]).norm(dim=-1).mean(1))
        poses.append(estimate.to_smpl()[0])
        trans.append(estimate.to_smpl()[1])
    fitted = replace(
        motion, poses=np.concatenate(poses), trans=np.concatenate(trans), betas=betas, body=target.name
    )
    joints = target.pose_smpl(fitted.poses, fitted.trans, betas).joints.double().numpy()
    return replace(fitted, joints=joints), float(
        np.hypot(torch.cat(misses).numpy()[motion.valid].mean(), shape_error)
    )


def _matched_at_rest(source: Body, betas: np.ndarray, target: Body) -> tuple[Posed, float]:
    vertices = source.mesh.shaped(as_tensor(betas)).numpy()
    shares = np.random.default_rng(0).dirichlet(np.ones(3), (len(source.faces), 6))
    surface = (shares @ vertices[source.faces]).reshape(-1, 3)
    shape = target.with_height(np.zeros(target.shape_count), source.height(betas))
    own = target.mesh.shaped(as_tensor(shape)).numpy()
    shift = (vertices.min(0) + vertices.max(0) - own.min(0) - own.max(0)) / 2
    return fit_to_surface(
        target,
        surface,
        Estimate.from_smpl(np.zeros((1, 3 * JOINT_COUNT)), shift[None], shape),
        source.rest_joints(betas),
    )


def _carried_by(source: Body, betas: np.ndarray, at_rest: Posed) -> BodyPoints:
    """The target's pelvis and skin, as points that the source's skeleton moves."""
    skin: Tensor = at_rest.skin[0, :_MATCHED_SKIN]
    weights = source.mesh.weights[torch.cdist(skin, source.mesh.shaped(as_tensor(betas))).argmin(1)]
    places = torch.cat([at_rest.skeleton.joints[0, :1], skin])
    return BodyPoints(
        places, torch.zeros(len(places), 3, len(betas)), torch.cat([torch.eye(JOINT_COUNT)[:1], weights])
    )
