"""One answer of `calibrate`."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Finding:
    matrix: np.ndarray | None
    """(4, 4); None where it is unsure."""
    uncertainty: float | None
    """Metres on the wall for a scan, and pixels at the climber for a camera."""
    words: str
