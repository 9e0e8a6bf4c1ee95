"""What the sensors saw of one person, row by row. Truth has no place here."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from climbcap.body.landmarks import LANDMARK_COUNT
from climbcap.camera import Camera
from climbcap.geometry import unit
from climbcap.scene import Scene
from climbcap.timeline import distance_to, interpolate

LEAST_POINTS_ALONE = 12
"""Fewer points, with no landmarks beside them, do not show a pose."""
ASSUMED_UP = "the vertical"
"""How an assumption about it begins."""
_SUIT_ALONE_SECONDS = 1.0
"""How long a suit's drifting path is trusted."""


@dataclass(frozen=True)
class Landmarks:
    pixels: np.ndarray
    """(F, L, 2) in the upright, distorted frame."""
    visibility: np.ndarray
    """(F, L) from 0 to 1; zero throughout a row without a sighting."""
    relative: np.ndarray
    """(F, L, 3) the detector's rough 3D: metres from the hips, along the world's axes."""
    appearance: np.ndarray
    """(F, A) the ViT's features of the crop. A is zero where the ViT is off."""

    @staticmethod
    def unseen(count: int) -> "Landmarks":
        shapes = ((LANDMARK_COUNT, 2), (LANDMARK_COUNT,), (LANDMARK_COUNT, 3), (0,))
        return Landmarks(*(np.zeros((count, *shape)) for shape in shapes))

    @property
    def seen(self) -> np.ndarray:
        return self.visibility.max(1) > 0


@dataclass(frozen=True)
class Suit:
    """An inertial suit's reading at each row, turned into the world."""

    worn: np.ndarray
    """(F,) false outside its recording, where the rest means nothing."""
    rotations: np.ndarray
    """(F, S, 3, 3) of `skeleton.SEGMENTS`."""
    spins: np.ndarray
    """(F, S, 3) their angular velocities."""
    path: np.ndarray
    """(F, 3) the pelvis. It drifts, so only its changes count."""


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
    camera: Camera | None
    scene: Scene | None
    up: np.ndarray
    assumptions: tuple[str, ...] = ()
    suit: Suit | None = None
    sways: np.ndarray | None = None
    """(F, 3, 3) where the camera moves. See `Camera.unswayed`."""
    video_start: float = 0.0
    """The first frame's time on the take's clock."""
    film: "Observations | None" = None
    """The camera's part at its own rate, where the result is wanted at that rate."""
    found: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    @staticmethod
    def blank(times: np.ndarray) -> "Observations":
        """Of no sensor, in a z-up world."""
        count = len(times)
        points, counts = np.zeros((count, 0, 3)), np.zeros(count, int)
        return Observations(
            times, points, counts, np.zeros(3), Landmarks.unseen(count), None, None, np.eye(3)[2]
        )

    @property
    def has_lidar(self) -> bool:
        return self.points.shape[1] > 0

    @property
    def point_mask(self) -> np.ndarray:
        """(F, P) false for padding."""
        return np.arange(self.points.shape[1]) < self.point_counts[:, None]

    @property
    def usable(self) -> np.ndarray:
        """(F,) the rows that can be fitted."""
        sensed = self.landmarks.seen
        if self.has_lidar:
            sensed = self.point_counts >= np.where(sensed, 1, LEAST_POINTS_ALONE)
        return sensed | (self.suited & (distance_to(self.times[sensed], self.times) <= _SUIT_ALONE_SECONDS))

    @property
    def suited(self) -> np.ndarray:
        """(F,) the rows that a suit measured."""
        return np.zeros(len(self.times), bool) if self.suit is None else self.suit.worn

    @property
    def viewpoint(self) -> np.ndarray:
        return self.lidar_origin if self.camera is None else self.camera.position

    @cached_property
    def rays(self) -> np.ndarray:
        """(F, L, 3) unit vectors from the viewpoint through the landmarks; zero without a camera."""
        pixels = self.landmarks.pixels
        if self.camera is None:
            return np.zeros((*pixels.shape[:2], 3))
        return unit(self.camera.rays(pixels) @ self.sways_at(self.times).swapaxes(1, 2))

    def sways_at(self, times: np.ndarray) -> np.ndarray:
        if self.sways is None:
            return np.broadcast_to(np.eye(3), (len(times), 3, 3))
        return interpolate(self.times, self.sways, times)

    @property
    def is_up_assumed(self) -> bool:
        return any(each.startswith(ASSUMED_UP) for each in self.assumptions)

    def with_measured_up(self, up: np.ndarray) -> "Observations":
        return replace(
            self,
            up=up,
            assumptions=tuple(each for each in self.assumptions if not each.startswith(ASSUMED_UP)),
        )

    def without_camera(self) -> "Observations":
        return replace(self, landmarks=Landmarks.unseen(len(self.times)), camera=None, film=None)

    def without_lidar(self) -> "Observations":
        return replace(self, points=self.points[:, :0], point_counts=0 * self.point_counts, scene=None)

    def select(self, rows: np.ndarray | slice) -> "Observations":
        landmarks = Landmarks(*(values[rows] for values in vars(self.landmarks).values()))
        points, counts = self.points[rows], self.point_counts[rows]
        suit = self.suit and Suit(*(values[rows] for values in vars(self.suit).values()))
        sways = None if self.sways is None else self.sways[rows]
        return replace(
            self,
            times=self.times[rows],
            points=points,
            point_counts=counts,
            landmarks=landmarks,
            suit=suit,
            sways=sways,
        )
