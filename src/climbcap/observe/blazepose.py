"""Google's BlazePose networks: a person detector, and landmarks on a crop around the hips."""

import os
import threading
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
from ai_edge_litert.interpreter import Interpreter
from scipy.special import expit

from climbcap.body.landmarks import HIPS, KNEES, MIRRORED, SHOULDERS
from climbcap.errors import reading
from climbcap.io.blazepose_files import DETECTION_MODEL, LANDMARK_MODEL
from climbcap.picture import Image

_USED = [0, 7, 8, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, *range(23, 33)]
"""BlazePose's number for each `Landmark`."""
_CROP_CENTRE, _CROP_TOP = 33, 34
_CROP_MARGIN = 1.25
_LANDMARK_SIDE, _DETECTOR_SIDE = 256, 224
_MASK_STRIDE = 2
_STDERR_LOCK = threading.Lock()
_OTHER_CLOTHES = 0.17
# The detector's grids: cells along a side, and anchors in each cell.
_ANCHORS = np.concatenate(
    [
        np.repeat((np.indices((cells, cells))[::-1].reshape(2, -1).T + 0.5) / cells, count, axis=0)
        for cells, count in ((28, 2), (14, 2), (7, 6))
    ]
)


@dataclass(frozen=True)
class Crop:
    """A square of the image, centred on the hips and turned so that the person stands upright."""

    centre: np.ndarray
    radius: float
    """Of the circle that holds the person, in pixels."""
    angle: float = 0.0
    """Clockwise from the image's up."""

    @staticmethod
    def between(centre: np.ndarray, top: np.ndarray) -> "Crop":
        right, down = top - centre
        return Crop(centre, max(float(np.hypot(right, down)), 4.0), float(np.arctan2(right, -down)))

    def to_image(self, side: int, mirrored: bool = False) -> np.ndarray:
        """(2, 3) from the pixels of the crop, cut at `side` x `side`, to the image's."""
        cos, sin = np.cos(self.angle), np.sin(self.angle)
        linear = np.array([[cos, -sin], [sin, cos]]) * (-1 if mirrored else 1, 1)
        linear *= 2 * _CROP_MARGIN * self.radius / side
        return np.column_stack([linear, self.centre - linear @ np.full(2, (side - 1) / 2)])


@dataclass(frozen=True)
class Sighting:
    """One person in one image."""

    presence: float
    pixels: np.ndarray
    """(L, 2)"""
    visibility: np.ndarray
    """(L,) from 0 to 1."""
    relative: np.ndarray
    """(L, 3) metres from the hips: right and down in the image, and away from the camera."""
    next_crop: Crop
    mask: np.ndarray
    """The person's outline in the crop, as packed bits."""
    mask_to_image: np.ndarray
    clothes: np.ndarray
    """(2, 3) the mean colours of the trunk and the thighs, from 0 to 1."""
    appearance: np.ndarray = field(default_factory=lambda: np.empty(0))
    """The ViT's features of the person, where it is on."""

    def unlikeness(self, clothes: np.ndarray) -> float:
        """Over 1 for someone dressed otherwise. Brightness counts less than hue, since shade changes it."""
        change = self.clothes - clothes
        return float(
            np.linalg.norm(change - 0.6 * change.mean(1, keepdims=True), axis=1).mean() / _OTHER_CLOTHES
        )

    def covers(self, pixels: np.ndarray) -> np.ndarray:
        """(N,) whether each pixel lies on the person."""
        mask = np.unpackbits(self.mask, axis=1)
        local = (pixels - self.mask_to_image[:, 2]) @ np.linalg.inv(self.mask_to_image[:, :2]).T
        cells = np.nan_to_num(local / _MASK_STRIDE, nan=-1).round().astype(int)
        inside = ((cells >= 0) & (cells < len(mask))).all(1)
        return inside & (mask[tuple(cells.clip(0, len(mask) - 1).T[::-1])] > 0)


class BlazePose:
    def __init__(self, folder: Path, threads: int) -> None:
        self._folder, self._threads = folder, threads

    def shared_among(self, count: int) -> list["BlazePose"]:
        """Copies that can run at once, on this one's threads."""
        return [BlazePose(self._folder, max(1, self._threads // count)) for _ in range(count)]

    def landmarks(self, image: Image, crop: Crop, mirrored: bool = False) -> Sighting:
        """The person in `crop`. Seen in a mirror, the network makes other errors for the same answer."""
        to_image = crop.to_image(_LANDMARK_SIDE, mirrored)
        patch = cut_out(image, to_image, _LANDMARK_SIDE) * np.float32(1 / 255)
        raw, presence, mask, heat, world = _run(self._landmark_model, patch)
        raw = raw.reshape(-1, 5).astype(np.float64)
        pixels = (_sharpen(raw[:, :2], heat) - 0.5) @ to_image[:, :2].T + to_image[:, 2]
        used = np.array(_USED)[MIRRORED] if mirrored else _USED
        relative = world.reshape(-1, 3)[used].astype(np.float64)
        relative[:, :2] = relative[:, :2] @ to_image[:, :2].T / np.linalg.norm(to_image[:, 0])
        return Sighting(
            presence=float(presence[0]),
            pixels=pixels[used],
            visibility=expit(raw[used, 3:]).prod(1),
            relative=relative,
            next_crop=Crop.between(pixels[_CROP_CENTRE], pixels[_CROP_TOP]),
            mask=np.packbits(mask[::_MASK_STRIDE, ::_MASK_STRIDE, 0] > 0, axis=1),
            mask_to_image=to_image,
            clothes=_clothes(patch, raw[_USED, :2]),
        )

    def detect(self, image: Image, centre: np.ndarray, side_px: float, least_score: float) -> list[Crop]:
        """People in a square of the image, surest first. It looks for heads, and misses many from behind."""
        to_image = Crop(centre, side_px / (2 * _CROP_MARGIN)).to_image(_DETECTOR_SIDE)
        patch = cut_out(image, to_image, _DETECTOR_SIDE) * np.float32(2 / 255) - np.float32(1)
        boxes, logits = _run(self._detection_model, patch)
        scores = expit(logits[:, 0])
        crops: list[Crop] = []
        for anchor in sorted(np.flatnonzero(scores > least_score), key=lambda anchor: -scores[anchor]):
            keypoints = boxes[anchor, 4:8].reshape(2, 2) + _ANCHORS[anchor] * _DETECTOR_SIDE
            crop = Crop.between(*(keypoints @ to_image[:, :2].T + to_image[:, 2]))
            if all(np.linalg.norm(crop.centre - other.centre) > 0.5 * other.radius for other in crops):
                crops.append(crop)
        return crops

    @cached_property
    def _landmark_model(self) -> Interpreter:
        return _load(self._folder / LANDMARK_MODEL, self._threads)

    @cached_property
    def _detection_model(self) -> Interpreter:
        return _load(self._folder / DETECTION_MODEL, self._threads)


def _load(path: Path, threads: int) -> Interpreter:
    with reading(path, "BlazePose model"):
        model = Interpreter(model_content=path.read_bytes(), num_threads=threads)
    # LiteRT announces its delegate on the process's stderr, and has no switch for that.
    with _STDERR_LOCK, Path(os.devnull).open("w") as nowhere:
        stderr = os.dup(2)
        try:
            os.dup2(nowhere.fileno(), 2)
            model.allocate_tensors()
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)
    return model


def _run(model: Interpreter, patch: np.ndarray) -> list[np.ndarray]:
    model.set_tensor(model.get_input_details()[0]["index"], patch[None])
    model.invoke()
    return [model.get_tensor(output["index"])[0] for output in model.get_output_details()]


def cut_out(image: Image, to_image: np.ndarray, side: int) -> np.ndarray:
    """The crop, sampled finely and then averaged, so that a large person does not alias."""
    factor = int(np.clip(round(np.linalg.norm(to_image[:, 0])), 1, 2))
    linear = to_image[:, :2] / factor
    fine = np.column_stack([linear, to_image[:, 2] - linear @ np.full(2, (factor - 1) / 2)])
    corners = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]) * side * factor @ linear.T + fine[:, 2]
    size = np.array(image.shape[1::-1])
    low = (corners.min(0) - 2).clip(0, size - 2).astype(int)
    high = (corners.max(0) + 3).clip(low + 2, size).astype(int)
    fine[:, 2] -= low
    part = image[low[1] : high[1], low[0] : high[0]]
    patch = cv2.warpAffine(part, fine, (side * factor,) * 2, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    return cv2.resize(patch, (side, side), interpolation=cv2.INTER_AREA)


def _clothes(patch: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    shoulders, hips, knees = landmarks[[SHOULDERS, HIPS, KNEES]]
    top, bottom = [0.5 * each + 0.5 * each.mean(0) for each in (shoulders, hips)]
    places = np.array([np.linspace(top, bottom, 10)[1:-2], np.linspace(hips, knees, 14)[:7]]).reshape(
        2, -1, 2
    )
    columns, rows = np.moveaxis(places.clip(0, len(patch) - 1).astype(int), -1, 0)
    return patch[rows, columns].mean(1)


def _sharpen(positions: np.ndarray, heat: np.ndarray) -> np.ndarray:
    """Move each regressed position to the centre of its heat map's peak nearby, where there is one."""
    cell = _LANDMARK_SIDE / len(heat)
    window = np.indices((7, 7)).reshape(2, -1).T - 3
    cells = np.floor(positions / cell).astype(int)[:, None] + window
    inside = ((cells >= 0) & (cells < len(heat))).all(-1)
    columns, rows = np.moveaxis(cells.clip(0, len(heat) - 1), -1, 0)
    weights = expit(heat[rows, columns, np.arange(len(positions))[:, None]]) * inside
    peaks = (weights[..., None] * cells).sum(1) / weights.sum(1, keepdims=True).clip(1e-9) * cell
    return np.where(weights.max(1, keepdims=True) > 0.5, peaks, positions)
