"""One recording. Scans and frames stay on disk until they are asked for."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from climbcap.body.retarget import Recording
from climbcap.camera import Camera
from climbcap.geometry import transform
from climbcap.picture import Picture


@dataclass(frozen=True)
class Cloud:
    points: np.ndarray
    """(N, 3) returns only: none is missing."""
    times: np.ndarray | None = None
    """(N,) seconds, where points carry their own: from the scan's stamp, or on the take's clock."""
    normals: np.ndarray | None = None
    """(N, 3), of either sign."""
    colours: np.ndarray | None = None
    """(N, 3) RGB bytes."""

    def select(self, rows: np.ndarray | slice) -> "Cloud":
        return Cloud(**{name: values[rows] for name, values in vars(self).items() if values is not None})

    def moved(self, matrix: np.ndarray) -> "Cloud":
        normals = None if self.normals is None else self.normals @ matrix[:3, :3].T
        return replace(self, points=transform(matrix, self.points), normals=normals)


@dataclass(frozen=True)
class Scans:
    source: Path
    times: np.ndarray
    """(S,) seconds on the take's clock, rising."""
    read: Callable[[int], Cloud]
    origin: np.ndarray
    """(3,) where the LiDAR stands in the world."""
    damaged: set[int] = field(default_factory=set)
    """The scans found so far to be unreadable. They read as empty."""


@dataclass(frozen=True)
class Frames:
    source: Path
    times: np.ndarray
    """(N,) seconds on the take's clock, rising."""
    width: int
    height: int
    pictures: Callable[[Sequence[int]], Iterator[Picture]]
    """Streams the frames at these strictly rising indices."""
    pixel_aspect: float = 1.0
    """A pixel's width over its height."""
    damaged: set[int] = field(default_factory=set)
    """The frames found so far to be unreadable. They read as black."""

    def read(self, indices: Sequence[int]) -> Iterator[np.ndarray]:
        """Those frames whole, as upright (height, width, 3) RGB."""
        return (picture.whole() for picture in self.pictures(indices))

    def starting_at(self, start: float) -> "Frames":
        return replace(self, times=self.times - self.times[0] + start)


@dataclass(frozen=True)
class Take:
    path: Path
    scans: Scans | None
    frames: Frames | None
    camera: Camera | None
    """Present with `frames`: from the calibration, or assumed."""
    up: np.ndarray | None
    """(3,) the vertical, where the calibration gives it or defines the world by it."""
    wall: Cloud | None
    """The scan of the scene, in the world frame."""
    assumptions: tuple[str, ...] = ()
    """What the files left open, in words for the summary."""
    read_suit: Callable[[], Recording] | None = None
    is_clock_stated: bool = True
    """False where the frames' place on the LiDAR's clock is only a first guess."""
    calibration_name: str = "the calibration"
    """For messages."""
    files: tuple[Path, ...] = ()
    """All that it is read from."""
    warnings: tuple[str, ...] = ()

    @property
    def times(self) -> np.ndarray:
        """The rows of its motion: one per scan, or per frame where there is no LiDAR."""
        sensor = self.scans or self.frames
        return sensor.times if sensor else np.empty(0)
