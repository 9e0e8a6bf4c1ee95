"""The solver's code for a GPU, checked without one, and with one where there is one."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import SCENARIO, flawless_observations
from torch._subclasses import FakeTensorMode

import climbcap
from climbcap.body.markers import place_markers
from climbcap.body.skeleton import SEGMENTS
from climbcap.devices import on_device, working_on
from climbcap.observations import Suit
from climbcap.refine.banded import by_cholesky, by_cyclic_reduction
from climbcap.refine.contact import held_rests, resting_limbs
from climbcap.refine.estimate import SUIT_UNKNOWNS, Estimate
from climbcap.refine.gauss_newton import gauss_newton_step
from climbcap.refine.problem import Posed, Problem
from climbcap.settings import TermWeights


@pytest.fixture(scope="module")
def posed(body):
    seen, truth = flawless_observations(
        replace(SCENARIO, seconds=0.65, moves_per_second=1, suit_start=None), body
    )
    start = Estimate.from_smpl(truth.poses + 0.03, truth.trans + 0.01, truth.betas)
    posed = Posed(Problem(body, place_markers(body), seen, start, TermWeights(), height=1.7), start)
    return replace(posed, resting=resting_limbs(posed))


@pytest.mark.parametrize("count", [1, 2, 3, 8, 13])
def test_cyclic_reduction_solves_what_cholesky_does(count):
    generator = torch.Generator().manual_seed(count)
    blocks, sides = (
        torch.randn(3, count, 5, 5, generator=generator),
        torch.randn(count, 5, 2, generator=generator),
    )
    blocks[0] = blocks[0] @ blocks[0].mT
    blocks[1, -1:], blocks[2, -2:], damping = 0, 0, torch.full((count, 5), 20.0)
    torch.testing.assert_close(
        by_cyclic_reduction(blocks, damping, sides), by_cholesky(blocks, damping, sides)
    )


def test_a_step_as_a_gpu_takes_it_is_the_cpus(posed, monkeypatch):
    expected = gauss_newton_step(posed)
    monkeypatch.setattr(torch.Tensor, "is_cpu", False)
    found = gauss_newton_step(replace(posed, problem=replace(posed.problem)))
    joints = [Posed(posed.problem, each).skeleton.joints for each in (found, expected, posed.estimate)]
    assert (
        (joints[0] - joints[1]).norm(dim=-1).max() < 1e-4 < 0.01 < (joints[1] - joints[2]).norm(dim=-1).max()
    )


@pytest.mark.parametrize("sensors", ["both", "video", "suit"])
def test_a_step_reads_nothing_back_and_mixes_no_devices(posed, sensors):
    """Fake tensors hold no values to read, and refuse to meet those of another device, as a GPU's do."""
    problem, count = posed.problem, len(posed.resting)
    if sensors == "video":
        posed = replace(posed, problem=replace(problem, seen=problem.seen.without_lidar()))
        posed = replace(posed, holds=held_rests(posed, posed.resting))
    elif sensors == "suit":
        turns = posed.skeleton.rotations[:, SEGMENTS].numpy()
        suit = Suit(np.arange(count) > 3, turns, turns[..., 0], np.zeros((count, 3)))
        problem = replace(problem, seen=replace(problem.seen, suit=suit), fit_suit=True)
        posed = replace(
            posed, problem=problem, estimate=replace(posed.estimate, suit_errors=torch.zeros(SUIT_UNKNOWNS))
        )
    with FakeTensorMode(allow_non_fake_inputs=True), working_on("meta"):
        step = gauss_newton_step(on_device(posed, "meta"))
    assert (step.unknowns.device.type, step.unknowns.shape) == ("meta", posed.estimate.unknowns.shape)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA GPU")
def test_a_gpu_gives_the_cpus_result(take):
    on_cpu, on_gpu = (climbcap.capture(take, device=device).motion.joints for device in ("cpu", "cuda"))
    assert np.linalg.norm(on_cpu - on_gpu, axis=-1).mean() < 0.001
