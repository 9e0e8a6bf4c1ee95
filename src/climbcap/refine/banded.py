"""Solving a symmetric, positive definite system in which each frame is coupled to the next two.

`blocks[lag, f]` is the (n, n) block between frame f and frame f + lag. `sides` are (F, n, columns).
"""

import torch
from scipy.linalg import cho_solve_banded, cholesky_banded
from torch import Tensor


def solve_banded(blocks: Tensor, damping: Tensor, sides: Tensor) -> Tensor:
    """In double precision, with (F, n) `damping` added to the diagonal."""
    return (by_cholesky if blocks.is_cpu else by_cyclic_reduction)(blocks, damping, sides)


def by_cholesky(blocks: Tensor, damping: Tensor, sides: Tensor) -> Tensor:
    """The least arithmetic, but one frame after another."""
    lags, count, size, _ = blocks.shape
    wide = torch.zeros(count, size, lags + 1, size)
    wide[:, :, :lags] = blocks.permute(1, 2, 0, 3)
    # LAPACK's storage: each row of the matrix from its diagonal on.
    band = wide.as_strided((count, size, lags * size), (wide.stride(0), wide.stride(1) + 1, 1)).double()
    band[..., 0] += damping
    factor = cholesky_banded(band.flatten(0, 1).numpy().T, lower=True, overwrite_ab=True, check_finite=False)
    solved = cho_solve_banded((factor, True), sides.flatten(0, 1).double().numpy(), check_finite=False)
    return torch.from_numpy(solved).unflatten(0, (count, size))


def by_cyclic_reduction(blocks: Tensor, damping: Tensor, sides: Tensor) -> Tensor:
    """All frames at once, in log2(F) rounds. Frames are paired, which couples each pair to the next only."""
    _, count, size, _ = blocks.shape
    own, near, far = (_padded(each.double(), count + count % 2) for each in blocks)
    own = own + torch.diag_embed(_padded(damping.double() - 1, len(own)) + 1)
    diagonal = _joined(own[::2], near[::2], near[::2].mT, own[1::2])
    upper = _joined(far[::2], torch.zeros_like(far[::2]), near[1::2], far[1::2])
    paired = _padded(sides.double(), len(own)).reshape(len(diagonal), 2 * size, -1)
    return _reduced(diagonal, upper[:-1], paired).reshape(len(own), size, -1)[:count]


def _reduced(diagonal: Tensor, upper: Tensor, sides: Tensor) -> Tensor:
    """Block-tridiagonal: the odd rows are eliminated, and the even ones solved in the same way."""
    if len(diagonal) == 1:
        return _solved(diagonal, sides)
    evens, odds, size = (len(diagonal) + 1) // 2, len(diagonal) // 2, diagonal.shape[-1]
    before, after = upper[::2], _padded(upper[1::2], odds)
    to_before, to_after, free = _solved(
        diagonal[1::2], torch.cat([before.mT, after, sides[1::2]], dim=-1)
    ).split([size, size, sides.shape[-1]], dim=-1)
    kept, kept_sides = diagonal[::2].clone(), sides[::2].clone()
    kept[:odds] -= before @ to_before
    kept[1:] -= (after.mT @ to_after)[: evens - 1]
    kept_sides[:odds] -= before @ free
    kept_sides[1:] -= (after.mT @ free)[: evens - 1]
    solved = torch.empty_like(sides)
    solved[::2] = even = _reduced(kept, -(before @ to_after)[: evens - 1], kept_sides)
    solved[1::2] = free - to_before @ even[:odds] - to_after @ _padded(even[1:], odds)
    return solved


def _solved(matrices: Tensor, sides: Tensor) -> Tensor:
    """By calls that do not stop to report to the host."""
    factor = torch.linalg.cholesky_ex(matrices).L
    return torch.linalg.solve_triangular(
        factor.mT, torch.linalg.solve_triangular(factor, sides, upper=False), upper=True
    )


def _joined(*quarters: Tensor) -> Tensor:
    return torch.cat([torch.cat(quarters[:2], dim=-1), torch.cat(quarters[2:], dim=-1)], dim=-2)


def _padded(values: Tensor, length: int) -> Tensor:
    return torch.cat([values, values.new_zeros(length - len(values), *values.shape[1:])])
