"""The metrics' arithmetic, on (F, N, 3) predicted and true positions in metres. docs/metrics.md defines them."""

import math

import numpy as np

from climbcap.timeline import GAP_PERIODS

CHUNK = 100
PCK_THRESHOLD = 0.3 * 0.5127067


def distances(predicted: np.ndarray, true: np.ndarray) -> np.ndarray:
    return np.linalg.norm(predicted - true, axis=-1)


def align(points: np.ndarray, source: np.ndarray, target: np.ndarray, with_scale: bool = True) -> np.ndarray:
    """`points` moved by the similarity, without reflection, that best takes (..., N, 3) `source` to `target`."""
    source_mean, target_mean = source.mean(-2, keepdims=True), target.mean(-2, keepdims=True)
    source = source - source_mean
    left, singular, right = np.linalg.svd(source.swapaxes(-1, -2) @ (target - target_mean))
    sign = np.sign(np.linalg.det(left @ right))
    singular[..., 2] *= sign
    left[..., 2] *= sign[..., None]
    scale = singular.sum(-1) / np.maximum((source**2).sum((-1, -2)), 1e-18) if with_scale else np.ones(())
    return scale[..., None, None] * (points - source_mean) @ left @ right + target_mean


def procrustes_error(predicted: np.ndarray, true: np.ndarray) -> float:
    return float(distances(align(predicted, predicted, true), true).mean())


def chunked_error(predicted: np.ndarray, true: np.ndarray, fitted_frames: int) -> float:
    """The mean error after one similarity fit per chunk, on the chunk's first `fitted_frames`."""
    errors = []
    for start in range(0, len(true), CHUNK):
        ours, theirs = (joints[start : start + CHUNK].reshape(-1, 3) for joints in (predicted, true))
        fitted = fitted_frames * true.shape[1]
        errors.append(distances(align(ours, ours[:fitted], theirs[:fitted]), theirs))
    return float(np.concatenate(errors).mean())


def unbroken_steps(times: np.ndarray, rows: np.ndarray, period: float) -> np.ndarray:
    """(F - 1,) whether each step between the kept `rows` of a sequence crosses no gap."""
    return (np.diff(rows) == 1) & (np.diff(times) <= GAP_PERIODS * period)


def derivative_size(values: np.ndarray, times: np.ndarray, unbroken: np.ndarray, order: int) -> float | None:
    """The mean norm of a time derivative, by divided differences; None where every one would cross a gap."""
    whole = np.ones(len(times), bool)
    for step in range(1, order + 1):
        values = np.diff(values, axis=0) / (times[step:] - times[:-step])[:, None, None]
        whole = whole[:-1] & unbroken[step - 1 :]
    return (
        math.factorial(order) * float(np.linalg.norm(values[whole], axis=-1).mean()) if whole.any() else None
    )


def path_error_share(predicted: np.ndarray, true: np.ndarray, unbroken: np.ndarray) -> float | None:
    """The mean error of an (F, 3) path after a rigid fit, over the true path's length; None without movement."""
    length = distances(true[1:], true[:-1])[unbroken].sum()
    return (
        float(distances(align(predicted, predicted, true, False), true).mean() / length)
        if length > 1e-6
        else None
    )
