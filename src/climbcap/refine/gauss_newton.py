"""One Gauss-Newton step. Time couples only nearby frames, so the normal matrix is banded, bordered by
what holds for the whole take: the shape, and a suit's errors.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import combinations_with_replacement

import torch
from torch import Tensor

from climbcap.refine.banded import solve_banded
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
        corner = torch.block_diag(
            corners.sum(0) + corners[1:].sum(0).T + torch.eye(border.shape[-1]), self.suit_corner.double()
        )
        gradient = torch.cat([self.gradient[:, size:].sum(0), self.suit_gradient])
        sides = torch.cat([self.gradient[:, :size, None], border, self.suit_border], dim=-1)
        own = blocks[:, :, :size, :size]
        solved = solve_banded(own, _DAMPING + _RELATIVE_DAMPING * own[0].diagonal(dim1=1, dim2=2), sides)
        reduced = sides.flatten(0, 1)[:, 1:].double().T @ solved.flatten(0, 1)
        shared = torch.linalg.solve_ex(corner - reduced[:, 1:], reduced[:, 0] - gradient).result
        return (-solved[..., 0] - solved[..., 1:] @ shared).float(), shared.float()

    def _chunks(self) -> Iterator[slice]:
        """Few enough frames at a time for their Jacobians to stay in a CPU's cache. A GPU takes them all."""
        count = len(self.gradient)
        step = _FRAMES_AT_ONCE if self.gradient.is_cpu else count
        return (slice(start, start + step) for start in range(0, count, step))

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
