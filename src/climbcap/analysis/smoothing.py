"""The filter that is part of every path measure's definition."""

import numpy as np
from scipy.signal import butter, sosfiltfilt

from climbcap.timeline import interpolate, period, split_at_gaps

CUTOFF_HZ = 2.0
FILTER = f"second-order Butterworth low-pass at {CUTOFF_HZ:g} Hz, forward and backward"
_BRIDGED_GAP = 0.3


def stretches(times: np.ndarray) -> list[np.ndarray]:
    """The indices of each stretch without a gap. No measure reaches across one."""
    return split_at_gaps(times, _BRIDGED_GAP)


def low_pass(times: np.ndarray, values: np.ndarray) -> np.ndarray:
    """(F, ...) at these times, which need not be even."""
    smooth, step = values.astype(float), period(times)
    if not 0 < step < 0.5 / CUTOFF_HZ:
        return smooth
    sections = butter(2, CUTOFF_HZ, fs=1 / step, output="sos")
    for rows in stretches(times):
        even = np.linspace(times[rows[0]], times[rows[-1]], round(np.ptp(times[rows]) / step) + 1)
        if len(even) > 2:
            padding = min(len(even) - 1, round(1 / step))
            filtered = sosfiltfilt(sections, interpolate(times[rows], values[rows], even), 0, padlen=padding)
            smooth[rows] = interpolate(even, filtered, times[rows])
    return smooth


def rate_of(times: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The derivative over time, within each stretch."""
    rates = np.zeros(values.shape)
    for rows in stretches(times):
        if len(rows) > 1:
            rates[rows] = np.gradient(values[rows], times[rows] - times[0], axis=0)
    return rates


def durations(times: np.ndarray) -> np.ndarray:
    """(F,) the seconds that each row stands for."""
    shares = np.zeros(len(times))
    for rows in stretches(times):
        steps = np.diff(times[rows]) / 2
        shares[rows] = np.append(steps, 0) + np.append(0, steps)
    return shares
