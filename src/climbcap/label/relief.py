"""Finding one view of a wall in another, by the pattern of its holds, edges and bulges."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from scipy import fft

from climbcap.geometry import fit_rigid, rigid, transform, upright
from climbcap.observe.planes import Plane, find_planes

_CELL, _SLAB, _WIDEST = 0.05, 0.6, 60.0
_TEMPLATE_RADIUS, _TURNS = 4.0, 240
_HOLD_DEPTH, _CROSSING = 0.012, 0.06
_LEAST_ROUGHNESS = 0.03


@dataclass(frozen=True)
class Relief:
    """A face of the scene, seen square on."""

    to_cloud: np.ndarray
    """(4, 4) from (row, column, height), in metres."""
    heights: np.ndarray
    """(H, W) of the smoothed face; NaN where it was not measured."""
    pattern: np.ndarray
    """(H, W) from -1 to 1: what stands out from that; zero where it was not measured."""

    @property
    def roughness(self) -> float:
        """A high power, so that a few holds outweigh a hall's worth of noise."""
        return float((self.pattern**4).sum())

    def places(self, cells: np.ndarray) -> np.ndarray:
        """(N, 3) in the cloud's frame, of (N, 2) rows and columns; NaN off the face."""
        whole = cells.round().astype(int)
        inside = np.asarray(((whole >= 0) & (whole < self.heights.shape)).all(1))
        heights = np.where(inside, self.heights[tuple((whole * inside[:, None]).T)], np.nan)
        return transform(self.to_cloud, np.column_stack([cells * _CELL, heights]))


@dataclass(frozen=True)
class Match:
    score: float
    """In standard deviations of chance."""
    transform: np.ndarray
    """(4, 4) from the first cloud to the second."""


def reliefs(points: np.ndarray, viewer: np.ndarray | None, most: int) -> list[Relief]:
    """Of the `most` faces with most pattern: from the viewer's side or, without one, from both."""
    planes = find_planes(
        points,
        points.mean(0) if viewer is None else viewer,
        spacing=0.15,
        least_area=2,
        most=8,
        thickness=0.2,
    )
    ranked = sorted(
        ((_relief(points, plane), plane) for plane in planes), key=lambda each: -each[0].roughness
    )
    ranked = [each for each in ranked[:most] if each[0].roughness > _LEAST_ROUGHNESS * ranked[0][0].roughness]
    backs = [_relief(points, Plane(-plane.normal, plane.point)) for _, plane in ranked if viewer is None]
    return [relief for relief, _ in ranked] + backs


def matches(seen: Relief, scanned: Relief) -> Iterator[Match]:
    """The two best places of `seen`'s liveliest part on `scanned`, at each of the best turns."""
    liveliness = cv2.GaussianBlur(seen.pattern**4, (0, 0), 1 / _CELL)
    centre, radius = (
        np.array(np.unravel_index(liveliness.argmax(), liveliness.shape)),
        round(_TEMPLATE_RADIUS / _CELL),
    )
    grid = np.indices((2 * radius + 1,) * 2).transpose(1, 2, 0) - radius
    disc = np.linalg.norm(grid, axis=-1) <= radius
    size = [fft.next_fast_len(side + 2 * radius, real=True) for side in scanned.pattern.shape]
    spectra = fft.rfft2(np.array([scanned.pattern, np.square(scanned.pattern)]), size)
    peaks = []
    for angle in np.linspace(0, 2 * np.pi, _TURNS, endpoint=False):
        cells = (
            centre + grid @ np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        ).astype("f4")
        template = cv2.remap(seen.pattern, cells[..., 1], cells[..., 0], cv2.INTER_LINEAR) * disc
        product = fft.rfft2(np.array([template, np.square(template)]), size, workers=2).conj() * spectra
        agreement, chance = fft.irfft2(product, size, workers=2)
        scores = agreement / np.sqrt(chance.clip(0) + 1)
        for _ in range(2):
            corner = np.array(np.unravel_index(scores.argmax(), scores.shape))
            peaks.append((float(scores.max()), cells[disc], corner))
            scores[
                np.ix_(*((start + np.arange(-6, 7)) % side for start, side in zip(corner, size, strict=True)))
            ] = 0
        peaks = sorted(peaks, key=lambda peak: -peak[0])[:24]
    for score, cells, corner in peaks:
        source, target = seen.places(cells), scanned.places((corner + radius + grid[disc]) % size)
        both = np.isfinite(source.sum(1) + target.sum(1))
        if both.sum() * _CELL**2 > 1:
            yield Match(score, fit_rigid(source[both], target[both]))


def _relief(points: np.ndarray, plane: Plane) -> Relief:
    axes = upright(plane.normal)
    local = (points - plane.point) @ axes.T
    local = local[(np.abs(local) < (_WIDEST / 2, _WIDEST / 2, _SLAB)).all(1)]
    corner = np.append(local[:, :2].min(0, initial=0), 0)
    cells = ((local - corner)[:, :2] / _CELL).round().astype(int)
    shape = tuple(cells.max(0, initial=0) + 1)
    flat, size = np.ravel_multi_index(cells.T, shape), np.prod(shape)
    counts = np.bincount(flat, minlength=size).reshape(shape)
    heights, squares = (
        np.bincount(flat, local[:, 2] ** power, size).reshape(shape) / counts.clip(1) for power in (1, 2)
    )
    # Where another surface crosses this one. The other scan may lack it.
    crossed = cv2.dilate((squares - heights**2 > _CROSSING**2).astype(np.uint8), np.ones((3, 3), np.uint8))
    filled, heights = ((counts > 0) & (crossed == 0)).astype(np.float32), heights.astype(np.float32)

    def blurred(values: np.ndarray, sigma: float) -> np.ndarray:
        total, weight = (
            cv2.GaussianBlur(each, (0, 0), sigma, borderType=cv2.BORDER_CONSTANT)
            for each in (values * filled, filled)
        )
        return total / weight.clip(1e-6)

    smooth = blurred(heights, 3)
    # Twice, so that a slope or a curve leaves no trace at the face's edges.
    smooth += blurred(heights - smooth, 3)
    standing = heights - smooth
    calm = blurred(np.abs(standing), 2) < 4 * _HOLD_DEPTH
    pattern = cv2.GaussianBlur(np.tanh(standing / _HOLD_DEPTH / 2) * filled * calm, (0, 0), 0.7)
    pattern *= _roundness(pattern)
    measured = cv2.dilate(filled, np.ones((3, 3), np.uint8)) > 0
    return Relief(rigid(axes.T, plane.point + corner @ axes), np.where(measured, smooth, np.nan), pattern)


def _roundness(pattern: np.ndarray) -> np.ndarray:
    """(H, W) near one at a blob and near zero along a line, which would match at every place along it."""
    down, across = (cv2.Sobel(pattern, cv2.CV_32F, *order) for order in ((0, 1), (1, 0)))
    first, second, mixed = (cv2.GaussianBlur(each, (0, 0), 4) for each in (down**2, across**2, down * across))
    return 4 * (first * second - mixed**2) / (np.square(first + second) + 1e-12)
