"""The forms that a term's result takes. The cost is half the sum of `weight * error ** 2`.

Only `error` is differentiable. Adam needs no more; the other fields tell Gauss-Newton how the error
changes. Robust losses enter as weights, which are worked out anew at every step.
"""

from dataclasses import dataclass

from torch import Tensor


@dataclass(frozen=True)
class Rows:
    error: Tensor
    weight: Tensor

    def cost(self) -> Tensor:
        return (self.weight * self.error.square()).sum() / 2


@dataclass(frozen=True)
class PointRows(Rows):
    """(F, R) errors of markers along directions."""

    marker: Tensor
    """(F, R)"""
    direction: Tensor
    """(F, R, 3)"""
    base: Tensor | None = None
    """(F, R) a second marker, where the error is of the vector from it to the first."""


@dataclass(frozen=True)
class MotionRows(Rows):
    """(T, K, C) errors of differences over time of K markers, each along C directions."""

    marker: Tensor
    """(K,)"""
    direction: Tensor
    """(T, K, C, 3)"""
    stencil: Tensor
    """(T, S) row t weighs frames t to t + S - 1 by these."""


@dataclass(frozen=True)
class AngleRows(Rows):
    """(T, A) errors of the free angles, or of their differences over time."""

    stencil: Tensor


@dataclass(frozen=True)
class ShapeRows(Rows):
    """(R,) errors that are linear in the shape."""

    slope: Tensor
    """(R, B)"""


@dataclass(frozen=True)
class TurnRows(Rows):
    """(F, R) errors that change as bones turn, and with the suit's errors."""

    joint: Tensor
    """(R,)"""
    axis: Tensor
    """(F, R, 3) the error grows by its product with the bone's turn in the world."""
    slope: Tensor
    """(F, R, SUIT_UNKNOWNS)"""


@dataclass(frozen=True)
class SuitRows(Rows):
    """(R,) errors that are linear in the suit's."""

    slope: Tensor
    """(R, SUIT_UNKNOWNS)"""


def difference(values: Tensor, stencil: Tensor) -> Tensor:
    """(T, ...) sums of consecutive frames of (F, ...) `values`, weighed by the (T, S) `stencil`."""
    count = len(stencil)
    factors = stencil.T.reshape(stencil.shape[1], count, *[1] * (values.ndim - 1))
    return sum(
        (factor * values[lag : lag + count] for lag, factor in enumerate(factors)), values.new_zeros(())
    )


def robust(size: Tensor, sigma: Tensor | float, knee: float) -> Tensor:
    """Cauchy's weights: those of a Gaussian with this `sigma`, halved at `knee` sigmas."""
    return 1 / (sigma**2 + (size.detach() / knee).square())
