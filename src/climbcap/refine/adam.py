"""The paper's solver, on the same terms."""

import math
from dataclasses import replace

import torch

from climbcap.refine.estimate import Estimate
from climbcap.refine.problem import Posed
from climbcap.refine.terms import all_rows

LEARNING_RATE = 0.08
"""In radians; the best of the rates that benchmarks/solvers.py tries."""
_METRES_PER_RADIAN, _SHAPE_PER_RADIAN = 0.2, 2.0


class AdamSteps:
    """Keeps Adam's moments from step to step, with a rate that decays as a cosine over `steps`."""

    def __init__(self, start: Estimate, steps: int, learning_rate: float = LEARNING_RATE) -> None:
        self._trans, self._turns, self._betas = (
            part.clone().requires_grad_() for part in (start.trans, start.unknowns[:, 3:], start.betas)
        )
        groups = [(self._trans, _METRES_PER_RADIAN), (self._turns, 1), (self._betas, _SHAPE_PER_RADIAN)]
        self._adam = torch.optim.Adam(
            [{"params": part, "lr": learning_rate * scale} for part, scale in groups]
        )
        self._decay = torch.optim.lr_scheduler.LambdaLR(
            self._adam, lambda step: (1 + math.cos(math.pi * step / steps)) / 2
        )

    def __call__(self, posed: Posed) -> Estimate:
        self._adam.zero_grad()
        with torch.enable_grad():
            betas = self._betas if posed.problem.fit_shape else self._betas.detach()
            live = replace(posed.estimate, unknowns=torch.cat([self._trans, self._turns], dim=1), betas=betas)
            cost = sum(
                (rows.cost() for rows in all_rows(replace(posed, estimate=live))), 0 * self._trans.sum()
            )
            cost.backward()
        self._adam.step()
        self._decay.step()
        return replace(
            posed.estimate,
            unknowns=torch.cat([self._trans, self._turns], dim=1).detach(),
            betas=self._betas.detach().clone(),
        )
