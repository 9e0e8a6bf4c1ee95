"""The largest input that is taken on. Anything past these is refused before it is read."""

import numpy as np

from climbcap.errors import PastLimit

MOST_POINTS = 8_000_000
MOST_SCAN_BYTES = 2**30
MOST_PIXELS = 8192 * 8192
MOST_SCANS, MOST_FRAMES, LONGEST_HOURS = 150_000, 1_000_000, 2
MOST_TEXT_BYTES = 2**20
"""Of a calibration file."""


def check_scan(source: object, points: int, size: int) -> None:
    if points > MOST_POINTS or size > MOST_SCAN_BYTES:
        raise PastLimit(
            f"{source}: has {points:,} points in {size:,} bytes; the limit for one scan is {MOST_POINTS:,} points "
            f"and {MOST_SCAN_BYTES:,} bytes"
        )


def check_image(source: object, width: int, height: int) -> None:
    if width * height > MOST_PIXELS:
        raise PastLimit(f"{source}: is {width}x{height}; the limit is {MOST_PIXELS:,} pixels")


def check_length(source: object, times: np.ndarray, most: int) -> None:
    if len(times) > most or np.ptp(times) > 3600 * LONGEST_HOURS:
        raise PastLimit(
            f"{source}: has {len(times):,} entries over {np.ptp(times) / 3600:.1f} hours; the limit is {most:,} "
            f"and {LONGEST_HOURS} hours. Cut it into takes, or remove what has a stray time"
        )
