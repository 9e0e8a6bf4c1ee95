"""What the sensors saw of one person, row by row. Truth has no place here."""

from dataclasses import dataclass, replace

import numpy as np

from climbcap.camera import Camera
from climbcap.scene import Scene
from climbcap.timeline import distance_to

_LONGEST_UNSIGHTED = 0.5


@dataclass(frozen=True)
class Landmarks:
    pixels: np.ndarray
    """(F, L, 2) in the upright, distorted frame."""
    visibility: np.ndarray
    """(F, L) from 0 to 1; zero throughout a row without a sighting."""
    relative: np.ndarray
    """(F, L, 3) the detector's rough 3D: metres from the hips, along the world's axes."""

    @property
    def seen(self) -> np.ndarray:
        return self.visibility.max(1) > 0


@dataclass(frozen=True)
class Observations:
    times: np.ndarray
    """(F,) the instants seen. They trail the scans' stamps where points carry their own times."""
    points: np.ndarray
    """(F, P, 3) up to P of the person's LiDAR points, padded with copies. P is zero without LiDAR."""
    point_counts: np.ndarray
    """(F,) how many points the person had, before they were thinned to P."""
    lidar_origin: np.ndarray
    landmarks: Landmarks
    camera: Camera
    scene: Scene | None
    up: np.ndarray
    assumptions: tuple[str, ...] = ()

    @property
    def has_lidar(self) -> bool:
        return self.points.shape[1] > 0

    @property
    def point_mask(self) -> np.ndarray:
        """(F, P) false for padding."""
        return np.arange(self.points.shape[1]) < self.point_counts[:, None]

    @property
    def usable(self) -> np.ndarray:
        """(F,) the rows that can be fitted. Points alone carry a pose only a short way from a sighting."""
        if not self.has_lidar:
            return self.landmarks.seen
        sighted = self.times[self.landmarks.seen & (self.point_counts > 0)]
        return (self.point_counts > 0) & (distance_to(sighted, self.times) <= _LONGEST_UNSIGHTED)

    def select(self, rows: np.ndarray | slice) -> "Observations":
        landmarks = Landmarks(*(values[rows] for values in vars(self.landmarks).values()))
        points, counts = self.points[rows], self.point_counts[rows]
        return replace(self, times=self.times[rows], points=points, point_counts=counts, landmarks=landmarks)
