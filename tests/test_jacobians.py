"""Gauss-Newton's closed forms against autograd, term by term."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import flawless_observations

from climbcap.body.markers import place_markers
from climbcap.body.skeleton import SEGMENTS
from climbcap.observations import Suit
from climbcap.refine import gauss_newton
from climbcap.refine.estimate import FRAME_UNKNOWNS, SUIT_UNKNOWNS, Estimate
from climbcap.refine.gauss_newton import NormalEquations
from climbcap.refine.problem import Anchors, Posed, Problem
from climbcap.refine.terms import TERMS, all_rows, anchored
from climbcap.settings import TermWeights
from climbcap.simulate.scenario import Scenario

FRAMES = 4


def disturbed(body, with_lidar=True):
    """A pose far enough from the truth for every term to act, at uneven times."""
    seen, truth = flawless_observations(Scenario(seconds=FRAMES / 20, seed=51), body)
    seen = replace(seen, times=seen.times + np.array([0, 0.01, -0.01, 0.02]))
    if not with_lidar:
        seen = seen.without_lidar()
    torch.manual_seed(0)
    turns = body.pose_smpl(truth.poses, truth.trans, truth.betas).rotations[:, SEGMENTS].numpy()
    worn = np.arange(FRAMES) > 0
    seen = replace(seen, suit=Suit(worn, turns, torch.randn(*turns.shape[:3]).numpy(), truth.trans))
    start = Estimate.from_smpl(truth.poses, truth.trans + np.array([0.08, 0, 0]), truth.betas + 0.3)
    noise = torch.randn(FRAMES, FRAME_UNKNOWNS) * torch.tensor(
        [0.02] * 3 + [0.1] * 3 + [0.2] * (FRAME_UNKNOWNS - 6)
    )
    problem = Problem(body, place_markers(body), seen, start, TermWeights(), height=1.7, fit_suit=True)
    errors = 0.1 * torch.randn(SUIT_UNKNOWNS)
    return Posed(
        problem,
        replace(start, unknowns=start.unknowns + noise, betas=start.betas + 0.2, suit_errors=errors),
        3.0,
        torch.ones(FRAMES, 4, dtype=bool),
    )


def rigid(body):
    """The body with each vertex on one bone, where the closed form is exact. Its pelvis moves with the shape."""
    shift = torch.linspace(-0.01, 0.01, 3 * body.shape_count).view(3, -1)
    mesh = replace(
        body.mesh, weights=torch.eye(24)[body.mesh.weights.argmax(1)], shape_dirs=body.mesh.shape_dirs + shift
    )
    return replace(body, mesh=mesh, joints=replace(body.joints, shape_dirs=body.joints.shape_dirs + shift))


def by_autograd(posed, term):
    """J^T W J and J^T W e over all unknowns, with the shape and then the suit's errors last."""
    heading, *parts = vars(posed.estimate).values()
    flat = torch.cat([part.flatten() for part in parts]).requires_grad_()
    unknowns, *shared = flat.split([part.numel() for part in parts])
    live = replace(posed, estimate=Estimate(heading, unknowns.view(FRAMES, -1), *shared))
    errors = torch.cat([(rows.error * rows.weight.sqrt()).flatten() for rows in term(live)])
    # Reverse mode twice gives whole columns, of which there are fewer than rows.
    probe = torch.zeros_like(errors, requires_grad=True)
    (pulled,) = torch.autograd.grad(errors, flat, probe, create_graph=True)
    (columns,) = torch.autograd.grad(pulled, probe, torch.eye(len(flat)), is_grads_batched=True)
    return (columns.double() @ columns.double().T).numpy(), (columns @ errors).detach().double().numpy()


def by_closed_form(posed, term):
    equations = NormalEquations(posed, term(posed))
    shape = FRAMES * FRAME_UNKNOWNS + np.arange(len(posed.estimate.betas))
    places = [np.append(frame * FRAME_UNKNOWNS + np.arange(FRAME_UNKNOWNS), shape) for frame in range(FRAMES)]
    matrix, gradient = np.zeros((shape[-1] + 1,) * 2), np.zeros(shape[-1] + 1)
    for frame in range(FRAMES):
        gradient[places[frame]] += equations.gradient[frame].numpy()
        for lag, block in enumerate(equations.blocks[: FRAMES - frame, frame].numpy()):
            matrix[np.ix_(places[frame], places[frame + lag])] += block
            if lag:
                matrix[np.ix_(places[frame + lag], places[frame])] += block.T
    border = np.pad(equations.suit_border.flatten(0, 1), ((0, len(shape)), (0, 0)))
    return np.block([[matrix, border], [border.T, equations.suit_corner.numpy()]]), np.append(
        gradient, equations.suit_gradient
    )


def assert_close(posed, term, tolerance):
    (matrix, gradient), (true_matrix, true_gradient) = by_closed_form(posed, term), by_autograd(posed, term)
    # Each unknown on its own scale, so that a small joint's error cannot hide behind the translation.
    scale = np.sqrt(np.diag(true_matrix) + 1e-4 * np.diag(true_matrix).max())
    assert np.abs(true_gradient).max() > 0
    assert np.abs((matrix - true_matrix) / np.outer(scale, scale)).max() < tolerance
    assert np.abs((gradient - true_gradient) / scale).max() < tolerance * np.abs(true_gradient / scale).max()


@pytest.mark.parametrize("name", TERMS)
def test_each_term_is_exact_on_rigid_bones(body, name):
    assert_close(disturbed(rigid(body)), TERMS[name], 1e-3)


@pytest.mark.parametrize("name", ["sds", "contact"])
def test_the_rows_for_video_alone_are_exact(body, name):
    assert_close(disturbed(body, with_lidar=False), TERMS[name], 1e-3)


def test_anchors_are_exact(body):
    posed = disturbed(body)
    anchors = Anchors(torch.randint(24, (FRAMES, 5)), torch.randn(FRAMES, 5, 3), torch.randn(FRAMES, 5, 2, 3))
    assert_close(replace(posed, problem=replace(posed.problem, anchors=anchors)), anchored, 1e-3)


def test_blended_skin_is_close(body):
    assert_close(disturbed(body), TERMS["lwd"], 0.15)


def test_the_banded_solve_is_the_dense_one(body, monkeypatch):
    monkeypatch.setattr(gauss_newton, "_RELATIVE_DAMPING", 0)
    posed = disturbed(body)
    matrix, gradient = by_closed_form(posed, all_rows)
    damping = np.where(np.arange(len(matrix)) < FRAMES * FRAME_UNKNOWNS, gauss_newton._DAMPING, 1)
    frames, shape = NormalEquations(posed, all_rows(posed)).solve()
    damping[-SUIT_UNKNOWNS:] = 0
    expected = np.linalg.solve(matrix + np.diag(damping), -gradient)
    np.testing.assert_allclose(np.append(frames, shape), expected, atol=2e-3)


def test_every_term_has_a_weight_that_scales_it_or_switches_it_off(body):
    posed, off = disturbed(body), dict.fromkeys(TERMS, 0.0)
    assert vars(TermWeights()).keys() == TERMS.keys()
    for name, term in TERMS.items():
        alone = replace(posed, problem=replace(posed.problem, weights=TermWeights(**off | {name: 2.0})))
        expected = 2 * sum(float(rows.cost()) for rows in term(posed))
        assert sum(float(rows.cost()) for rows in all_rows(alone)) == pytest.approx(expected, rel=1e-4)
