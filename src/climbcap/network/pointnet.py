"""PointNet++: two levels of set abstraction and a global one, on groupings made beforehand."""

import torch
from torch import Tensor, nn

FINE_WIDTH, _COARSE_WIDTH = 48, 128


class SetAbstraction(nn.Module):
    """Features of each centre, from its neighbours' features and their offsets from it."""

    def __init__(self, features: int, hidden: int, width: int, radius: float) -> None:
        super().__init__()
        self.radius = radius
        self.lift = nn.Linear(features + 3, hidden)
        self.offset = nn.Linear(3, hidden, bias=False)
        self.out = nn.Linear(hidden, width)

    def forward(self, places: Tensor, features: Tensor, groups: Tensor) -> Tensor:
        """(N, C, width) from (N, P, 3), (N, P, features) and (N, C, K) indices; the centres are the first C."""
        # The first layer is linear in the offset, so it runs once per point, not once per pair.
        shifts = self.offset(places / self.radius)
        lifted = self.lift(torch.cat([features, 2 * places], dim=-1)) + shifts
        rows = (
            groups.long() + places.shape[1] * torch.arange(len(places), device=places.device)[:, None, None]
        ).flatten()
        pairs = (
            lifted.flatten(0, 1).index_select(0, rows).unflatten(0, groups.shape)
            - shifts[:, : groups.shape[1], None]
        )
        return self.out(pairs.relu_()).max(2).values


class PointEncoder(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.fine = SetAbstraction(0, 24, FINE_WIDTH, radius=0.1)
        self.coarse = SetAbstraction(FINE_WIDTH, 64, _COARSE_WIDTH, radius=0.25)
        self.whole = nn.Sequential(nn.Linear(_COARSE_WIDTH + 3, 192), nn.ReLU(), nn.Linear(192, width))

    def forward(self, points: Tensor, fine_groups: Tensor, coarse_groups: Tensor) -> tuple[Tensor, Tensor]:
        """(N, fine centres, FINE_WIDTH) local features, and (N, width) of the whole cloud."""
        fine = self.fine(points, points[..., :0], fine_groups)
        coarse = self.coarse(points[:, : fine.shape[1]], fine.relu(), coarse_groups)
        return fine, self.whole(torch.cat([coarse.relu(), 2 * points[:, : coarse.shape[1]]], dim=-1)).max(
            1
        ).values
