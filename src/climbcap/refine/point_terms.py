"""The terms on LiDAR points. Rows with a suit get the paper's global refit, and the others its LWD and VLR."""

from collections.abc import Iterator

import torch
from torch import Tensor
from torch.nn.functional import normalize

from climbcap.body.markers import FIRST_SKIN
from climbcap.body.skeleton import LIMBS, Joint
from climbcap.devices import here
from climbcap.refine.problem import Posed, nearest_among, pick
from climbcap.refine.rows import PointRows, Rows, robust

# LiDAR points. Nearest-vertex planes lie about 4 mm outside curved skin, which adds to the clothes.
CLOTHES = 0.004
POINT_SIGMA, POINT_KNEE = 0.016, 2.0
# Few points fall on forearms and shins, and they fit tighter than a shirt or hair does.
PART_WEIGHTS = {"KNEE": 1.5, "ANKLE": 1.5, "FOOT": 1.5, "ELBOW": 1.5, "HAND": 0.7, "HEAD": 0.5}
UNEXPLAINED, VLR_REACH, VLR_COMPANY, VLR_SIGMA, VLR_POINTS = 0.06, 0.35, 0.12, 0.05, 16
TORSO_THRESHOLD, LIMB_THRESHOLD, SKIN_SIGMA, SKIN_PROBES = 0.1, 0.06, 0.05, 200

_IS_LIMB = torch.tensor([any(joint in limb for limb in LIMBS) for joint in Joint])


def lwd(posed: Posed) -> Iterator[Rows]:
    """Limb weight differentiation: each point lies on the plane of the nearest skin, weighted by body part."""
    problem = posed.problem
    if not problem.seen.has_lidar or problem.seen.suited.all():
        return
    yield _points_to_skin(posed, ~problem.suited, 0.12 * posed.slack)


def gr(posed: Posed) -> Iterator[Rows]:
    """Global refit: a Chamfer distance between points and visible skin, cut off sooner on limbs than on the torso."""
    problem = posed.problem
    if not problem.seen.has_lidar or not problem.seen.suited.any():
        return
    thresholds = (
        torch.where(here(_IS_LIMB)[problem.markers.skin_parts], LIMB_THRESHOLD, TORSO_THRESHOLD) * posed.slack
    )
    yield _points_to_skin(posed, problem.suited, thresholds[posed.nearest_skin])
    skin, normals = posed.skin[:, :SKIN_PROBES], posed.normals[:, :SKIN_PROBES]
    offsets = skin - pick(
        problem.points, nearest_among(skin.detach(), problem.points, problem.point_mask, problem.beam_metric)
    )
    error = (offsets * normals).sum(-1) + CLOTHES
    # Skin that is seen edge-on has its nearest point off to one side.
    faces_squarely = (problem.beams[:, :1] * normals).sum(-1) < -0.6
    counts = faces_squarely & (offsets.norm(dim=-1) < thresholds[:SKIN_PROBES]) & problem.suited[:, None]
    weight = robust(error, SKIN_SIGMA, 1) * counts * problem.point_mask[:, :1]
    yield PointRows(error, weight, FIRST_SKIN + torch.arange(SKIN_PROBES).expand_as(error), normals)


def _points_to_skin(posed: Posed, frames: Tensor, threshold: Tensor | float) -> PointRows:
    problem, nearest = posed.problem, posed.nearest_skin
    normals = pick(posed.normals, nearest)
    offsets = pick(posed.skin, nearest) - problem.points
    error = (offsets * normals).sum(-1) + CLOTHES
    size = torch.maximum(error.abs(), offsets.norm(dim=-1) - 0.04)
    by_part = torch.tensor([PART_WEIGHTS.get(joint.name.split("_")[-1], 1.0) for joint in Joint])
    weight = (
        robust(size, POINT_SIGMA, POINT_KNEE * posed.slack) * by_part[problem.markers.skin_parts][nearest]
    )
    counts = problem.point_mask & (size < threshold) & frames[:, None]
    return PointRows(error, weight * counts, nearest + FIRST_SKIN, normals)


def vlr(posed: Posed) -> Iterator[Rows]:
    """Points that the body leaves unexplained draw the nearest visible forearm, hand, shin or foot."""
    problem = posed.problem
    if not problem.seen.has_lidar or problem.seen.suited.all():
        return
    misses = pick(posed.skin.detach(), posed.nearest_skin) - problem.points
    missed = (misses @ problem.beam_metric).norm(dim=-1) * problem.point_mask
    missed, worst = (missed * (missed < VLR_REACH)).topk(min(VLR_POINTS, missed.shape[1]))
    points, is_stray = pick(problem.points, worst), (missed > UNEXPLAINED) & ~problem.suited[:, None]
    # A lone point is noise; a limb leaves several.
    is_stray &= ((torch.cdist(points, points) < VLR_COMPANY) & is_stray[:, None]).sum(-1) > 1
    ends = problem.markers.limb_skin
    nearest = ends[
        nearest_among(points, posed.skin[:, ends].detach(), posed.faces_lidar[:, ends], torch.eye(3))
    ]
    offsets = pick(posed.skin, nearest) - points
    direction = normalize(offsets.detach(), dim=-1)
    error = (offsets * direction).sum(-1) - CLOTHES
    weight = robust(error, VLR_SIGMA, 2 * posed.slack) * is_stray * (error < VLR_REACH)
    yield PointRows(error, weight, nearest + FIRST_SKIN, direction)
