"""Rotation vectors in torch, differentiable at zero.

roma has these too, but importing it costs a second of every capture.
"""

import torch
from torch import Tensor


def skew(vectors: Tensor) -> Tensor:
    """(..., 3) to the (..., 3, 3) matrices of the cross product with them."""
    x, y, z = vectors.unbind(-1)
    zero = torch.zeros_like(x)
    return torch.stack([zero, -z, y, z, zero, -x, -y, x, zero], dim=-1).unflatten(-1, (3, 3))


def rotvec_to_matrix(rotvecs: Tensor) -> Tensor:
    """(..., 3) axis-angle vectors to (..., 3, 3) rotation matrices."""
    angle, cross = _angle(rotvecs), skew(rotvecs)
    return _series(cross, torch.sin(angle) / angle, 2 * (torch.sin(angle / 2) / angle) ** 2)


def right_jacobian(rotvecs: Tensor) -> Tensor:
    """(..., 3, 3) matrices J with exp(r + d) = exp(r) exp(J d) for small d."""
    angle, cross = _angle(rotvecs), skew(rotvecs)
    return _series(cross, -2 * (torch.sin(angle / 2) / angle) ** 2, (1 - torch.sin(angle) / angle) / angle**2)


def turned_onto(source: Tensor, target: Tensor) -> Tensor:
    """(..., 3) `source` vectors after the one rotation that lays them best on `target`, which must be near."""
    for _ in range(3):  # Newton's method: an SVD would make a GPU report to the host.
        flat = source.reshape(-1, 3)
        inertia = flat.square().sum() * torch.eye(3) - flat.T @ flat
        torque = torch.linalg.cross(flat, target.reshape(-1, 3)).sum(0)
        source = source @ rotvec_to_matrix(torch.linalg.solve_ex(inertia, torque).result).T
    return source


def _angle(rotvecs: Tensor) -> Tensor:
    return (rotvecs.square().sum(-1) + 1e-12).sqrt()[..., None, None]


def _series(cross: Tensor, first: Tensor, second: Tensor) -> Tensor:
    return torch.eye(3, dtype=cross.dtype) + first * cross + second * (cross @ cross)
