"""Small vector helpers on NumPy arrays, over any leading dimensions."""

import numpy as np
from scipy.spatial.transform import Rotation


def unit(vectors: np.ndarray) -> np.ndarray:
    """Vectors scaled to length one; a zero vector stays zero."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def reject(vectors: np.ndarray, axis: np.ndarray) -> np.ndarray:
    """The part of `vectors` across the unit vector `axis`."""
    return vectors - (vectors * axis).sum(-1, keepdims=True) * axis


def frame_from(x_axis: np.ndarray, y_hint: np.ndarray) -> np.ndarray:
    """Rotation matrices whose first column is along `x_axis` and whose second leans to `y_hint`."""
    x = unit(x_axis)
    y = unit(reject(y_hint, x))
    return np.stack([x, y, np.cross(x, y)], axis=-1)


def upright(up: np.ndarray) -> np.ndarray:
    """(3, 3) into a frame with z along `up` and x as near as it can be to the old x (or y, where that is up)."""
    return frame_from(up, np.eye(3)[int(abs(up[0]) > 0.9)]).T[[1, 2, 0]]


def rigid(rotation: np.ndarray, shift: np.ndarray | float = 0.0) -> np.ndarray:
    """The 4x4 transform that turns and then shifts."""
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = rotation, shift
    return matrix


def fit_rigid(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The 4x4 transform that best takes (N, 3) `source` points to `target`."""
    rotation = Rotation.align_vectors(target - target.mean(0), source - source.mean(0))[0].as_matrix()
    return rigid(rotation, target.mean(0) - rotation @ source.mean(0))


def segment_distances(points: np.ndarray, segments: np.ndarray) -> np.ndarray:
    """(..., N, S) from each of (..., N, D) points to each of (..., S, 2, D) segments."""
    # One axis at a time: NumPy is slow to sum over a short last dimension.
    starts, ends = (np.moveaxis(segments[..., None, :, end, :], -1, 0) for end in (0, 1))
    offsets = [
        axis[..., None] - start for axis, start in zip(np.moveaxis(points, -1, 0), starts, strict=True)
    ]
    pairs = list(zip(offsets, ends - starts, strict=True))
    along = sum(offset * span for offset, span in pairs) / np.square(ends - starts).sum(0).clip(1e-12)
    along = along.clip(0, 1)
    return np.sqrt(sum(np.square(offset - along * span) for offset, span in pairs))


def transform(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Points moved by a 4x4 rigid transform."""
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def vertex_normals(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """(V, 3) outward unit normals, weighted by area."""
    corners = vertices[faces]
    by_face = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    sums = [np.bincount(faces.ravel(), np.repeat(column, 3), len(vertices)) for column in by_face.T]
    return unit(np.stack(sums, axis=-1))
