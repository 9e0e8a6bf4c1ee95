"""The paper's solver, on the same terms."""

import math
from dataclasses import replace

import torch

from climbcap.refine.estimate import Estimate
from climbcap.refine.problem import Posed
from climbcap.refine.terms import all_rows

LEARNING_RATE = 0.08
"""In radians; the best of the rates that benchmarks/solvers.py tries."""
_SCALES = (0.2, 1.0, 2.0, 0.05)
"""Of that rate, for the translation, the angles, the shape and a suit's errors."""


class AdamSteps:
    """Keeps Adam's moments from step to step, with a rate that decays as a cosine over `steps`."""

    def __init__(self, start: Estimate, steps: int, learning_rate: float = LEARNING_RATE) -> None:
        parts = (start.trans, start.unknowns[:, 3:], start.betas, start.suit_errors)
        self._parts = [part.clone().requires_grad_() for part in parts]
        self._adam = torch.optim.Adam(
            [
                {"params": part, "lr": learning_rate * scale}
                for part, scale in zip(self._parts, _SCALES, strict=True)
            ]
        )
        self._decay = torch.optim.lr_scheduler.LambdaLR(
            self._adam, lambda step: (1 + math.cos(math.pi * step / steps)) / 2
        )

    def __call__(self, posed: Posed) -> Estimate:
        self._adam.zero_grad()
        with torch.enable_grad():
            rows = all_rows(replace(posed, estimate=self._estimate(posed, self._parts)))
            sum((each.cost() for each in rows), 0 * self._parts[0].sum()).backward()
        with torch.device("cpu"):  # Where Adam expects its count of steps.
            self._adam.step()
        self._decay.step()
        return self._estimate(posed, [part.detach().clone() for part in self._parts])

    @staticmethod
    def _estimate(posed: Posed, parts: list[torch.Tensor]) -> Estimate:
        trans, turns, betas, suit_errors = parts
        return Estimate(
            posed.estimate.heading,
            torch.cat([trans, turns], dim=1),
            betas if posed.problem.fit_shape else betas.detach(),
            suit_errors if posed.problem.fit_suit else suit_errors.detach(),
        )
