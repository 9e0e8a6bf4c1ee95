"""A tiny model on a tiny set. Run as a script, it is one process of several."""

import sys
from functools import cache
from pathlib import Path

import numpy as np
import torch
from accelerate import PartialState

from climbcap.body.markers import place_markers
from climbcap.io.body_file import default_body
from climbcap.network.model import Network, Size
from climbcap.progress import silent
from climbcap.simulate.quick_sensors import DetectorErrors
from climbcap.train.batches import Pool
from climbcap.train.examples import labelled
from climbcap.train.loop import fit
from climbcap.train.recipe import Recipe
from climbcap.train.synthetic import sense, stage_shoot

SHORT = Recipe(steps=6, clips=4, report_every=2)


@cache
def tiny_pool():
    body, rng = default_body(), np.random.default_rng(5)
    shoot = stage_shoot(body, place_markers(body), [], rng)
    errors = DetectorErrors(*np.zeros((2, 8, 23, 3)), np.ones((8, 23)), np.zeros((8, 23), bool))
    return Pool.of(labelled(sense(shoot, errors, rng).select(np.s_[:8]), shoot.truth, body), body, 1)


def run(folder, recipe=SHORT, progress=silent, validation=()):
    torch.manual_seed(0)
    network = Network(place_markers(default_body()), Size(width=48, iterations=2))
    reports = fit(network, [tiny_pool()], list(validation), recipe, folder, progress)
    return torch.nn.utils.parameters_to_vector(network.parameters()).detach(), reports


if __name__ == "__main__":
    out = Path(sys.argv[1])
    torch.save(run(out)[0], out / f"process-{PartialState().process_index}.pt")
