"""Building the simulated data set, in shards that a stopped run keeps."""

from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from climbcap.body.markers import place_markers
from climbcap.body.model import Body
from climbcap.io.blazepose_files import model_folder
from climbcap.io.body_file import default_body
from climbcap.io.tensor_file import read_tensors, write_tensors
from climbcap.observe.blazepose import BlazePose
from climbcap.observe.vit import Vit
from climbcap.progress import Progress, counted
from climbcap.scene import voxels
from climbcap.simulate.quick_sensors import DetectorErrors
from climbcap.train.examples import EXTRA_PREFIX, Columns, joined, labelled
from climbcap.train.synthetic import film, sense, stage_shoot

FILMED_PER_SHARD, SENSED_PER_SHARD, _RIGS = 20, 100, 3
_LEAST_FRAMES = 8


def build_shards(
    folder: Path, filmed: int, sensed: int, motions: Sequence[Path], seed: int, progress: Progress
) -> tuple[list[Path], list[Path]]:
    """Shards of rendered sequences, then of far cheaper ones that borrow the detector's errors on the first."""
    film_paths, sense_paths = (
        [folder / f"{name}-{seed}-{number}.safetensors" for number in range(count)]
        for name, count in (("filmed", filmed), ("sensed", sensed))
    )
    model_folder(progress)
    _build(film_paths, partial(_film_shard, motions), "Rendering training data", progress)
    _build(sense_paths, partial(_sense_shard, motions, film_paths), "Simulating training data", progress)
    return film_paths, sense_paths


def _build(paths: list[Path], make: Callable[[Path], None], stage: str, progress: Progress) -> None:
    if missing := [path for path in paths if not path.exists()]:
        workers = min(torch.get_num_threads(), len(missing))
        with ProcessPoolExecutor(workers, get_context("spawn"), _use_one_thread) as pool:
            list(counted(pool.map(make, missing), len(missing), stage, progress))


def _use_one_thread() -> None:
    torch.set_num_threads(1)
    threadpool_limits(1)


def _generator(path: Path) -> np.random.Generator:
    return np.random.default_rng(list(path.stem.encode()))


def _film_shard(motions: Sequence[Path], path: Path) -> None:
    body, model, vit, rng = default_body(), BlazePose(model_folder(), threads=1), Vit(), _generator(path)
    sequences: list[Columns] = []
    markers, errors = place_markers(body), []
    while len(sequences) < FILMED_PER_SHARD:
        shoot = stage_shoot(body, markers, motions, rng)
        seen, made = film(shoot, model, vit, rng)
        if len(seen.times) >= _LEAST_FRAMES:
            sequences.append(labelled(seen, shoot.truth, body))
            errors.append(
                {EXTRA_PREFIX + name: torch.from_numpy(values) for name, values in vars(made).items()}
            )
    write_tensors(
        path, joined(sequences) | {key: torch.cat([each[key] for each in errors]) for key in errors[0]}
    )


def _sense_shard(motions: Sequence[Path], filmed: list[Path], path: Path) -> None:
    shards, body, rng = [read_tensors(each)[0] for each in filmed], default_body(), _generator(path)
    keys = [key for key in shards[0] if key.startswith(EXTRA_PREFIX)]
    errors = DetectorErrors(
        **{
            key.removeprefix(EXTRA_PREFIX): torch.cat([shard[key] for shard in shards]).numpy()
            for key in keys
        }
    )
    markers, coarse, sequences = place_markers(body), _coarse(body), []
    for _ in range(SENSED_PER_SHARD):
        shoot = stage_shoot(coarse, markers, motions, rng)
        views = (sense(shoot, errors, rng) for _ in range(_RIGS))
        sequences += [labelled(seen, shoot.truth, body) for seen in views if len(seen.times) >= _LEAST_FRAMES]
    write_tensors(path, joined(sequences))


def _coarse(body: Body) -> Body:
    """The body without the detail of face and fingers, which no LiDAR sees and which costs most to ray-cast."""
    kept, merged = voxels(body.mesh.rest.numpy(), 0.03)
    faces = merged[body.faces]
    faces = faces[(faces != np.roll(faces, 1, axis=1)).all(1)]
    return replace(body, mesh=body.mesh.select(torch.from_numpy(kept)), faces=faces)
