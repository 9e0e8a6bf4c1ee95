"""Training from labelled takes and simulated sequences."""

from collections.abc import Sequence
from pathlib import Path

import torch
from accelerate import PartialState

from climbcap.body.markers import place_markers
from climbcap.errors import InputError
from climbcap.io.body_file import default_body
from climbcap.network.model import Network, Size
from climbcap.network.weights import read_network
from climbcap.progress import Progress, silent
from climbcap.train.curves import Report
from climbcap.train.loop import fit
from climbcap.train.recipe import Recipe, Simulation
from climbcap.train.sources import simulated_pools, take_pools

_VALIDATION_EVERY = 5


def train(
    out: Path,
    takes: Sequence[Path],
    validation: Sequence[Path],
    simulation: Simulation,
    recipe: Recipe,
    weights: Path | None = None,
    vit: bool = False,
    progress: Progress = silent,
    smpl: Path | None = None,
) -> list[Report]:
    """Train into the folder `out`, from scratch or from `weights`. Run again, it goes on where it stopped."""
    if not takes and not simulation.simulated:
        raise InputError("there is nothing to train on: name labelled takes, or pass --simulated")
    if shared := {path.resolve() for path in takes} & {path.resolve() for path in validation}:
        raise InputError(f"{shared.pop()}: cannot both train and validate")
    if not validation and len(takes) > 1:
        held_out = max(1, len(takes) // _VALIDATION_EVERY)
        takes, validation = takes[:-held_out], takes[-held_out:]
    torch.manual_seed(recipe.seed)
    network = Network(place_markers(default_body()), Size()) if weights is None else read_network(weights)
    cache = simulation.cache or out / "data"
    with PartialState().main_process_first():
        own, own_checks = (take_pools(paths, smpl, cache, vit, progress) for paths in (takes, validation))
        pools, checks = simulated_pools(
            cache, simulation.simulated, simulation.motions, recipe.seed, progress
        )
    return fit(network, own + pools, own_checks or checks, recipe, out, progress)
