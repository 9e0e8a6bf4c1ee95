"""What to train on, for how long and how fast. Light enough for the command line to import."""

from dataclasses import dataclass
from pathlib import Path

from climbcap.errors import InputError


@dataclass(frozen=True)
class Recipe:
    steps: int = 20_000
    """Optimiser steps."""
    clips: int = 32
    """Clips of six frames in each step, on each process."""
    learning_rate: float = 1.2e-3
    """AdamW's peak rate."""
    stream_dropout: float = 0.66
    """The share of clips that lose their video or their LiDAR."""
    seed: int = 0
    report_every: int = 500
    """Steps between validations and checkpoints."""

    def __post_init__(self) -> None:
        if min(self.steps, self.clips, self.report_every) < 1 or not self.learning_rate > 0 or self.seed < 0:
            raise InputError(f"steps, clips, report_every and learning_rate must be above zero: {self}")
        if not 0 <= self.stream_dropout <= 1:
            raise InputError(f"stream_dropout must lie between 0 and 1, not {self.stream_dropout}")


@dataclass(frozen=True)
class Simulation:
    simulated: int = 0
    """Shards of simulated sequences to train on, of about 9,000 frames each. The last of several validates."""
    motions: tuple[Path, ...] = ()
    """BVH and AMASS files, or folders of them, for the simulated people to act out as well."""
    cache: Path | None = None
    """Where to keep the examples, to share them between runs; by default OUT/data."""

    def __post_init__(self) -> None:
        if self.simulated < 0:
            raise InputError(f"the number of simulated shards cannot be {self.simulated}")


ADAPTATION_RECIPE = Recipe(steps=1200, learning_rate=3e-4, stream_dropout=0.3, report_every=200)
ADAPTATION_SIMULATION = Simulation(simulated=2)
