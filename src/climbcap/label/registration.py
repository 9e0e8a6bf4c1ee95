"""Registering a scan of the wall to the LiDAR's static points."""

import numpy as np

from climbcap.errors import InputError
from climbcap.geometry import fit_rigid, rigid, transform
from climbcap.icp import apart, closest, nudged
from climbcap.label.finding import Finding
from climbcap.label.relief import matches, reliefs
from climbcap.progress import Progress, counted, silent
from climbcap.scene import Scene, voxels, with_normals
from climbcap.take import Cloud

_RANGE, _MOST_POINTS = 30.0, 20_000
_LEAST_SCORE, _RIVAL_SHARE, _SAME_PLACE = 8.0, 0.8, 0.25
_NUDGE = 0.03
_WORST_PAIR, _LEAST_PAIR_SPAN, _WORST_SPREAD, _WORST_RESIDUAL = 0.25, 0.3, 0.02, 0.02
_GIVE_PAIRS = "give three points that both show, with --pairs"


def register(
    scan: Cloud, static: np.ndarray, origin: np.ndarray, pairs: np.ndarray, progress: Progress = silent
) -> Finding:
    """`wall_to_world`. `pairs` are (N, 2, 3) places in the scan and in the world, or none."""
    static = static[np.linalg.norm(static - origin, axis=1) < _RANGE].astype(np.float64)
    # Survey coordinates run to millions of metres, and would swamp the arithmetic.
    centring = rigid(np.eye(3), -scan.points.mean(0))
    scan = scan.moved(centring)
    start = (
        _from_pairs(pairs[:, 1], transform(centring, pairs[:, 0]))
        if len(pairs)
        else _from_relief(static, origin, scan, progress)
    )
    if isinstance(start, str):
        return Finding(None, None, f"unsure: {start}; {_GIVE_PAIRS}")
    scan = with_normals(scan, scan.points)
    assert scan.normals is not None
    surface = Scene(scan.points, scan.normals)
    shared = static[surface.nearest(transform(start, static), _SAME_PLACE)[0] < np.inf]
    shared = shared[:: len(shared) // _MOST_POINTS + 1]
    if len(shared) < 100:
        return Finding(None, None, "unsure: placed so, the scan meets next to none of the LiDAR's points")
    fit = closest(shared, surface, start)
    # The surfaces' own noise feigns grip, so the formal error flatters: nudge each half, and see where it ends.
    centre = transform(fit.to_surface, shared).mean(0)
    trials = [
        closest(
            shared[half::2], surface, nudged(fit.to_surface, sign * _NUDGE * motion, centre, 1.0)
        ).to_surface
        for motion in fit.slack[:2]
        for half, sign in enumerate((1, -1))
    ]
    spread = float(np.sqrt(np.mean([apart(trial, fit.to_surface, shared) ** 2 for trial in trials])))
    spread = float(np.hypot(spread, fit.residual / 2))
    words = f"{1000 * spread:.0f} mm uncertain; the LiDAR's points lie {1000 * fit.residual:.0f} mm from it"
    matrix = np.linalg.inv(fit.to_surface) @ centring
    if fit.residual > _WORST_RESIDUAL:
        return Finding(
            None, None, f"unsure: the LiDAR's points lie {1000 * fit.residual:.0f} mm from the scan"
        )
    if spread < _WORST_SPREAD and not fit.is_free:
        return Finding(matrix, spread, words)
    if len(pairs):
        return Finding(
            matrix,
            spread,
            f"the wall is too plain to check the pairs along it, so it is as good as they are; {words}",
        )
    return Finding(None, None, f"unsure: the scan can slide along the wall; {_GIVE_PAIRS}")


def _from_pairs(world: np.ndarray, scan: np.ndarray) -> np.ndarray:
    if len(world) < 3 or np.linalg.svd(world - world.mean(0))[1][1] < _LEAST_PAIR_SPAN:
        raise InputError("--pairs needs three points or more, well apart and not in a line")
    to_scan = fit_rigid(world, scan)
    if (miss := np.linalg.norm(transform(to_scan, world) - scan, axis=1).max()) > _WORST_PAIR:
        raise InputError(
            f"--pairs disagree by {miss:.2f} m; each is the scan's x y z and then the LiDAR's, in metres"
        )
    return to_scan


def _from_relief(static: np.ndarray, origin: np.ndarray, scan: Cloud, progress: Progress) -> np.ndarray | str:
    """From the world to the scan, roughly; or why not."""
    scanned = reliefs(scan.points[voxels(scan.points, 0.02)[0]], None, most=3)
    jobs = [(seen, other) for seen in reliefs(static, origin, most=2) for other in scanned]
    found = [
        match for job in counted(jobs, len(jobs), "Matching the wall", progress) for match in matches(*job)
    ]
    best = max(found, key=lambda match: match.score, default=None)
    if best is None or best.score < _LEAST_SCORE:
        return "the LiDAR sees nothing distinctive that the scan has too"
    some = transform(np.linalg.inv(best.transform), scan.points[:: len(scan.points) // 500 + 1])
    some = some[np.argsort(np.linalg.norm(some - origin, axis=1))[: len(some) // 2 + 1]]
    rivals = [
        match.score for match in found if apart(match.transform, best.transform, some) > 2 * _SAME_PLACE
    ]
    if max(rivals, default=0) > _RIVAL_SHARE * best.score:
        return "the scan fits the wall about as well in two places"
    return best.transform
