"""One Gauss-Newton step. Time couples only nearby frames, so the normal matrix is banded, bordered by
what holds for the whole take: the shape, and a suit's errors.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import combinations_with_replacement

import numpy as np
import torch
from scipy.linalg import block_diag, cho_solve_banded, cholesky_banded
from torch import Tensor

from climbcap.refine.estimate import FIRST_ANGLE, FRAME_UNKNOWNS, Estimate
from climbcap.refine.jacobians import Jacobians
from climbcap.refine.problem import Posed
from climbcap.refine.rows import AngleRows, MotionRows, PointRows, Rows, ShapeRows, SuitRows, TurnRows
from climbcap.refine.terms import all_rows

_LAGS = 3
_FRAMES_AT_ONCE = 24
_DAMPING, _RELATIVE_DAMPING = 5.0, 1e-5
_LONGEST_STEP = 0.6


def gauss_newton_step(posed: Posed) -> Estimate:
    frames, shared = NormalEquations(posed, all_rows(posed)).solve()
    estimate, problem = posed.estimate, posed.problem
    return replace(
        estimate,
        unknowns=estimate.unknowns + frames.clamp(-_LONGEST_STEP, _LONGEST_STEP),
        betas=estimate.betas + (shared[: len(estimate.betas)] if problem.fit_shape else 0),
        suit_errors=estimate.suit_errors + (shared[-len(estimate.suit_errors) :] if problem.fit_suit else 0),
    )


class NormalEquations:
    """J^T W J and J^T W e. Until they are solved, each frame has its own copy of the shape's columns."""

    def __init__(self, posed: Posed, terms: Iterable[Rows]) -> None:
        self._jacobians = Jacobians(posed)
        count, columns = len(posed.positions), self._jacobians.columns
        self.blocks = torch.zeros(_LAGS, count, columns, columns)
        """Between each frame and the one `lag` later."""
        self.gradient = torch.zeros(count, columns)
        errors = len(posed.estimate.suit_errors) * posed.problem.fit_suit
        self.suit_border = torch.zeros(count, FRAME_UNKNOWNS, errors)
        self.suit_corner, self.suit_gradient = torch.zeros(errors, errors), torch.zeros(errors)
        for rows in terms:
            if isinstance(rows, PointRows):
                self._add_points(rows)
            elif isinstance(rows, MotionRows):
                self._add_motion(rows)
            elif isinstance(rows, AngleRows):
                self._add_angles(rows)
            elif isinstance(rows, ShapeRows) and columns > FRAME_UNKNOWNS:
                weighted = rows.slope.T * rows.weight
                self.blocks[0, 0, FRAME_UNKNOWNS:, FRAME_UNKNOWNS:] += weighted @ rows.slope
                self.gradient[0, FRAME_UNKNOWNS:] += weighted @ rows.error
            elif isinstance(rows, TurnRows):
                self._add_turns(rows)
            elif isinstance(rows, SuitRows) and errors:
                self.suit_corner += rows.slope.T * rows.weight @ rows.slope
                self.suit_gradient += rows.slope.T * rows.weight @ rows.error

    def solve(self) -> tuple[Tensor, Tensor]:
        """The (F, FRAME_UNKNOWNS) step, and that of the shape and the suit's errors, where they are fitted."""
        size, blocks = FRAME_UNKNOWNS, self.blocks
        border = blocks[:, :, :size, size:].sum(0)
        for lag in range(1, _LAGS):
            border[lag:] += blocks[lag, :-lag, size:, :size].mT
        corners = blocks[:, :, size:, size:].sum(1, dtype=torch.float64)
        corner = (corners.sum(0) + corners[1:].sum(0).T).numpy() + np.eye(border.shape[-1])
        corner = block_diag(corner, self.suit_corner.numpy())
        gradient = torch.cat([self.gradient[:, size:].sum(0), self.suit_gradient]).numpy()
        columns = torch.cat([self.gradient[:, :size, None], border, self.suit_border], dim=-1)
        sides = columns.flatten(0, 1).double().numpy()
        factor = cholesky_banded(self._band(), lower=True, overwrite_ab=True, check_finite=False)
        solved = cho_solve_banded((factor, True), sides, check_finite=False)
        reduced = sides[:, 1:].T @ solved
        shared = np.linalg.solve(corner - reduced[:, 1:], reduced[:, 0] - gradient)
        frames = -solved[:, 0] - solved[:, 1:] @ shared
        return torch.from_numpy(frames).float().view(-1, size), torch.from_numpy(shared).float()

    def _band(self) -> np.ndarray:
        """The damped frames' part, in LAPACK's storage: each row of the matrix from its diagonal on."""
        size, count = FRAME_UNKNOWNS, len(self.gradient)
        wide = torch.zeros(count, size, _LAGS + 1, size)
        wide[:, :, :_LAGS] = self.blocks[:, :, :size, :size].permute(1, 2, 0, 3)
        band = wide.as_strided((count, size, _LAGS * size), (wide.stride(0), wide.stride(1) + 1, 1)).double()
        band[..., 0] += _DAMPING + _RELATIVE_DAMPING * band[..., 0]
        return band.flatten(0, 1).numpy().T

    def _chunks(self) -> Iterator[slice]:
        """Few enough frames at a time for their Jacobians to stay in the processor's cache."""
        return (
            slice(start, start + _FRAMES_AT_ONCE) for start in range(0, len(self.gradient), _FRAMES_AT_ONCE)
        )

    def _add_points(self, rows: PointRows) -> None:
        root = rows.weight.sqrt()
        direction, error = rows.direction * root[..., None], (rows.error * root)[:, None]
        for frames in self._chunks():
            jacobian = self._jacobians.along(frames, rows.marker[frames], direction[frames])
            if rows.base is not None:
                jacobian -= self._jacobians.along(frames, rows.base[frames], direction[frames])
            self.blocks[0, frames].baddbmm_(jacobian.mT, jacobian)
            self.gradient[frames] += (error[frames] @ jacobian)[:, 0]

    def _add_turns(self, rows: TurnRows) -> None:
        jacobian = self._jacobians.about(rows.joint, rows.axis)
        weighted = (jacobian * rows.weight[..., None]).mT
        self.blocks[0, :, :FRAME_UNKNOWNS, :FRAME_UNKNOWNS] += weighted @ jacobian
        self.gradient[:, :FRAME_UNKNOWNS] += (weighted @ rows.error[..., None])[..., 0]
        if len(self.suit_gradient):
            self.suit_border += weighted @ rows.slope
            slope = (rows.slope * rows.weight[..., None]).flatten(0, 1).T
            self.suit_corner += slope @ rows.slope.flatten(0, 1)
            self.suit_gradient += slope @ rows.error.flatten()

    def _add_motion(self, rows: MotionRows) -> None:
        count, (steps, span) = len(self.gradient), rows.stencil.shape
        weighted = rows.direction * rows.weight[..., None]
        stiffness, force = weighted.mT @ rows.direction, (weighted * rows.error[..., None]).sum(2)
        # Summed per marker first, as 3x3 matrices, so that each lag costs one product of Jacobians.
        coupling = torch.zeros(span, count, len(rows.marker), 3, 3)
        forces = torch.zeros(count, len(rows.marker), 3)
        for first, second in combinations_with_replacement(range(span), 2):
            factor = (rows.stencil[:, first] * rows.stencil[:, second])[:, None, None, None]
            coupling[second - first, first : first + steps] += factor * stiffness
        for first in range(span):
            forces[first : first + steps] += rows.stencil[:, first, None, None] * force
        marker = rows.marker.repeat_interleave(3).expand(count, -1)
        axes = torch.eye(3).repeat(len(rows.marker), 1).expand(count, -1, -1)
        jacobian = torch.cat(
            [self._jacobians.along(part, marker[part], axes[part]) for part in self._chunks()]
        )
        self.gradient += (forces.flatten(1)[:, None] @ jacobian)[:, 0]
        for lag in range(min(span, count)):
            later = coupling[lag, : count - lag] @ jacobian[lag:].unflatten(1, (-1, 3))
            self.blocks[lag, : count - lag].baddbmm_(jacobian[: count - lag].mT, later.flatten(1, 2))

    def _add_angles(self, rows: AngleRows) -> None:
        (steps, span), angles = rows.stencil.shape, slice(FIRST_ANGLE, FRAME_UNKNOWNS)
        diagonals = self.blocks.diagonal(dim1=2, dim2=3)[..., angles]
        for first, second in combinations_with_replacement(range(span), 2):
            factor = (rows.stencil[:, first] * rows.stencil[:, second])[:, None]
            diagonals[second - first, first : first + steps] += factor * rows.weight
        for first in range(span):
            self.gradient[first : first + steps, angles] += (
                rows.stencil[:, first, None] * rows.weight * rows.error
            )
