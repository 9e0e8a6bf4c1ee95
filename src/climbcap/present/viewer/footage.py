"""Small pictures of the climber, cut from the video in the background so that scrubbing never waits for a decoder."""

import threading
from collections.abc import Callable

import cv2
import numpy as np

from climbcap.observations import Observations
from climbcap.take import Frames
from climbcap.timeline import interpolate, nearest, thinned

_SIDE, _RATE_HZ, _MOST = 480, 30.0, 12_000


class Footage:
    def __init__(self, frames: Frames, seen: Observations, on_progress: Callable[[], None]) -> None:
        indices = thinned(frames.times, min(_RATE_HZ, _MOST / max(np.ptp(frames.times), 1)))
        self._times, self._jpegs = frames.times[indices], list[np.ndarray]()
        sighted = seen.select(seen.landmarks.seen | ~seen.landmarks.seen.any())
        self._centres = interpolate(sighted.times, sighted.landmarks.pixels.mean(1), self._times)
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._load, args=(frames, indices, on_progress), daemon=True)
        self._thread.start()

    def at(self, time: float) -> np.ndarray | None:
        """None while that frame is still to be decoded, or where the video has none."""
        index = int(nearest(self._times, np.array(time)))
        is_there = index < len(self._jpegs) and abs(self._times[index] - time) < 0.25
        return cv2.imdecode(self._jpegs[index], cv2.IMREAD_COLOR) if is_there else None

    def close(self) -> None:
        self._closing.set()
        self._thread.join()

    def _load(self, frames: Frames, indices: np.ndarray, on_progress: Callable[[], None]) -> None:
        side = min(frames.width, frames.height)
        corners = (self._centres - side / 2).clip(0, (frames.width - side, frames.height - side)).astype(int)
        for image, (left, top) in zip(frames.read(indices.tolist()), corners, strict=True):
            if self._closing.is_set():
                return
            small = cv2.resize(
                image[top : top + side, left : left + side], (_SIDE, _SIDE), interpolation=cv2.INTER_AREA
            )
            self._jpegs.append(cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, 80])[1])
            on_progress()
