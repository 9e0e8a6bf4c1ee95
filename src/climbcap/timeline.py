"""Moving samples between clocks that tick at different rates."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

GAP_PERIODS = 1.75
"""Samples further apart than this many usual periods have a gap between them."""
_SAME_INSTANT = 1e-4


def nearest(times: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """For each wanted time, the index of the nearest of the rising `times`."""
    return np.searchsorted((times[1:] + times[:-1]) / 2, wanted)


def distance_to(times: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """For each wanted time, the seconds to the nearest of `times`."""
    return np.abs(times[nearest(times, wanted)] - wanted) if len(times) else np.full(len(wanted), np.inf)


def bracket(times: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The samples before and after each wanted time, and the later one's share. Ends are held."""
    position = np.interp(wanted, times, np.arange(len(times)))
    before = np.floor(position).astype(int)
    return before, np.ceil(position).astype(int), position - before


def interpolate(times: np.ndarray, values: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """(N, ...) values at the wanted times, linearly. Ends are held."""
    before, after, share = bracket(times, wanted)
    share = share.reshape(-1, *[1] * (values.ndim - 1))
    return values[before] + share * (values[after] - values[before])


def period(times: np.ndarray) -> float:
    """The usual seconds between samples; zero for a single one."""
    return float(np.median(np.diff(times))) if len(times) > 1 else 0.0


def even_times(times: np.ndarray) -> np.ndarray:
    """From the first to the last at the usual rate, through any gap."""
    steps = np.diff(times) / (period(times) or 1)
    return np.linspace(times[0], times[-1], int(steps.round().sum()) + 1)


def covered(times: np.ndarray, valid: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Whether each wanted time is a valid sample's, or lies between two valid ones with no gap between."""
    before, after, _ = bracket(times, wanted)
    inside = (times[0] <= wanted) & (wanted <= times[-1])
    between = (
        inside & valid[before] & valid[after] & (times[after] - times[before] <= GAP_PERIODS * period(times))
    )
    return between | (distance_to(times[valid], wanted) <= _SAME_INSTANT)


def thinned(times: np.ndarray, rate_hz: float) -> np.ndarray:
    """Indices of evenly strided samples, at about `rate_hz` or the samples' own rate, with the last."""
    stride = max(1, round(1 / (rate_hz * period(times)))) if len(times) > 1 else 1
    return np.union1d(np.arange(0, len(times), stride), [len(times) - 1])


def split_at_gaps(times: np.ndarray, bridged: float) -> list[np.ndarray]:
    """The indices between gaps that are longer than both `bridged` seconds and the usual step."""
    breaks = np.flatnonzero(np.diff(times) > max(bridged, 1.5 * period(times))) + 1
    return np.split(np.arange(len(times)), breaks)


def runs(flags: np.ndarray) -> list[slice]:
    """The stretches over which `flags` is true."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return [slice(start, stop) for start, stop in edges.reshape(-1, 2)]


def ease(phase: np.ndarray) -> np.ndarray:
    """From 0 to 1 as `phase` does, starting and ending at rest."""
    return (1 - np.cos(np.pi * phase.clip(0, 1))) / 2


def lag_sums(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The sums of `first[i + lag] * second[i]` along axis 0, for each lag from `1 - len(second)` on."""
    size = len(first) + len(second) - 1
    padded = 1 << size.bit_length()
    sums = np.fft.ifft(np.fft.fft(first, padded, axis=0) * np.fft.fft(second[::-1], padded, axis=0), axis=0)[
        :size
    ]
    return sums if np.iscomplexobj(first) or np.iscomplexobj(second) else sums.real


def best_lag(lags: np.ndarray, scores: np.ndarray) -> float:
    """The peak of scores at even lags, between samples by a parabola."""
    best = int(scores.argmax())
    if not 0 < best < len(lags) - 1:
        return float(lags[best])
    before, peak, after = scores[best - 1 : best + 2]
    return float(
        lags[best] + (lags[1] - lags[0]) * (after - before) / max(4 * peak - 2 * (before + after), 1e-12)
    )


def climbed(heights: np.ndarray) -> float:
    """The greatest rise, with a quarter of any greater descent. A tenth of the samples may be wrong."""
    steady = np.median(sliding_window_view(heights, len(heights) // 10 | 1), axis=1)
    return float(0.75 * (steady - np.minimum.accumulate(steady)).max() + 0.25 * np.ptp(steady))
