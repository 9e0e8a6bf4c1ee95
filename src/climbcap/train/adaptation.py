"""Teacher-student adaptation (the paper's section 3.3).

The teacher is the network followed by refinement. The student starts as a copy of its network, and learns from
the teacher's good fits, which are model-labelled, mixed with labelled data.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from accelerate import PartialState

from climbcap.body.skeleton import PLACEMENT_JOINTS
from climbcap.errors import InputError
from climbcap.io.atomic import staged
from climbcap.io.body_file import default_body
from climbcap.io.fingerprint import fingerprint
from climbcap.io.motion_file import write_motion
from climbcap.io.take_folder import open_take
from climbcap.io.tensor_file import read_tensors, write_tensors
from climbcap.motion import Motion
from climbcap.network.weights import SHIPPED_WEIGHTS, read_network
from climbcap.pipeline import Fit, fit_take
from climbcap.progress import Progress, silent
from climbcap.settings import Settings
from climbcap.timeline import nearest
from climbcap.train.batches import Pool
from climbcap.train.examples import Columns, joined
from climbcap.train.loop import fit
from climbcap.train.recipe import Recipe, Simulation
from climbcap.train.sources import examples, simulated_pools, take_pools

LABELS_FOLDER = "model-labelled"
_WORST_POINT_RESIDUAL, _WORST_RAY_RESIDUAL, _LEAST_CONFIDENCE = 0.025, 0.04, 0.45


@dataclass(frozen=True)
class Labelled:
    take: Path
    kept_frames: int


def adapt(
    out: Path,
    takes: Sequence[Path],
    labelled_takes: Sequence[Path],
    simulation: Simulation,
    recipe: Recipe,
    teacher: Settings,
    progress: Progress = silent,
    smpl: Path | None = None,
) -> list[Labelled]:
    """Train a student into the folder `out`. The takes' own truth, if they have any, is never read."""
    if not takes:
        raise InputError("name at least one take to adapt to")
    if not labelled_takes and not simulation.simulated:
        raise InputError("without labelled data the student forgets: pass --labelled takes, or --simulated")
    student, cache = read_network(teacher.weights), simulation.cache or out / "data"
    with PartialState().main_process_first():
        parts = [_model_labelled(take, teacher, out, progress) for take in takes]
        if not any(parts):
            raise InputError(
                f"{takes[0]}: no frame of the takes fits well enough to learn from; look at an overlay"
            )
        pools, checks = simulated_pools(
            cache, simulation.simulated, simulation.motions, recipe.seed, progress
        )
        pools += take_pools(labelled_takes, smpl, cache, teacher.vit, progress)
    new = Pool.of(joined([part for part in parts if part]), default_body(), sum(pool.share for pool in pools))
    fit(student, [new, *pools], checks, recipe, out, progress)
    return [
        Labelled(take, len(part["times"]) if part else 0) for take, part in zip(takes, parts, strict=True)
    ]


def well_fitted(teacher: Fit) -> Motion:
    """The teacher's motion, valid only where it agrees with every sensor."""
    quality, motion = teacher.quality, teacher.motion
    # A sensor that is absent has a residual of NaN, which passes.
    poor = (quality.point_residual > _WORST_POINT_RESIDUAL) | (quality.ray_residual > _WORST_RAY_RESIDUAL)
    poor |= quality.confidence[:, PLACEMENT_JOINTS].mean(1) < _LEAST_CONFIDENCE
    fitted = teacher.seen.times[teacher.seen.usable]
    return replace(motion, valid=np.asarray(motion.valid & ~poor[nearest(fitted, motion.times)]))


def _model_labelled(take: Path, teacher: Settings, out: Path, progress: Progress) -> Columns | None:
    mark = fingerprint([take, teacher.weights or SHIPPED_WEIGHTS], teacher)
    path = out / "data" / f"{LABELS_FOLDER}-{mark}.safetensors"
    if not path.exists():
        result = fit_take(open_take(take), teacher, progress)
        labels = well_fitted(result)
        with staged(out / LABELS_FOLDER) as scratch:
            write_motion(scratch / f"{take.resolve().stem}-{mark[:6]}.npz", labels)
        columns = examples(result.seen, labels)
        if columns is None:
            return None
        write_tensors(path, columns)
    return read_tensors(path)[0]
