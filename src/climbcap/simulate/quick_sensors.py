"""Sensors for training data: they see one person only, with the faults of real ones, and need no files."""

from dataclasses import dataclass

import numpy as np

from climbcap.body.landmarks import HIPS, LANDMARK_COUNT
from climbcap.geometry import frame_from, unit
from climbcap.network.inputs import POINTS
from climbcap.raycast import Mesh
from climbcap.simulate.gym import Wall
from climbcap.simulate.sensors import FIELD_OF_VIEW

_MOST_RAYS = 1100
_LANDMARK_DEPTH = np.full(LANDMARK_COUNT, 0.14)
_LANDMARK_DEPTH[HIPS] = 0.25
"""Skin further than this in front of a landmark is another body part's."""


@dataclass(frozen=True)
class QuickLidar:
    origin: np.ndarray
    spacing: np.ndarray
    """(2,) radians between columns and between beams."""
    noise: float
    dropout: float
    mixed_share: float
    stray_share: float
    lost_within: float
    """Points this near to the wall are taken for it: hands and feet go missing."""
    blocked: np.ndarray
    """(3,) a disc that hides what is behind it: its centre, in metres from the person, and its radius."""

    @staticmethod
    def random(origin: np.ndarray, rng: np.random.Generator) -> "QuickLidar":
        beams, columns = (
            rng.choice([32, 64, 128], p=[0.15, 0.25, 0.6]),
            rng.choice([512, 1024, 2048], p=[0.1, 0.7, 0.2]),
        )
        spacing = np.array([2 * np.pi / columns, FIELD_OF_VIEW / beams]) * rng.uniform(0.85, 1.1, 2)
        blocked = np.append(rng.normal(0, 0.5, 2), rng.uniform(0.1, 0.35) * (rng.random() < 0.15))
        mixed, stray = rng.uniform(0, 0.03, 2) * (rng.random(2) < 0.5)
        noise, dropout, lost = rng.uniform((0.005, 0, 0.03), (0.03, 0.1, 0.13))
        return QuickLidar(origin, spacing, noise, dropout, mixed, stray, lost, blocked)

    def points(self, person: Mesh, wall: Wall, rng: np.random.Generator) -> np.ndarray:
        """At most `POINTS` of what background removal would leave of one scan, in random order."""
        sights = person.vertices[::16] - self.origin
        distance = np.linalg.norm(sights.mean(0))
        forward, up, left = frame_from(sights.mean(0), np.array([0.0, 0, 1])).T
        angles = sights @ np.array([left, up]).T / (sights @ forward)[:, None]
        low, high = angles.min(0) - 0.08 / distance, angles.max(0) + 0.08 / distance
        columns, rows = np.maximum((high - low) / self.spacing, 1).astype(int) + 1
        cells = rng.choice(columns * rows, min(columns * rows, _MOST_RAYS), replace=False)
        grid = (
            low + (np.column_stack([cells % columns, cells // columns]) + rng.random(2) - 0.5) * self.spacing
        )
        rays = unit(forward + grid @ np.array([left, up]))
        ranges = person.cast(self.origin, rays).distance
        chance = rng.random((2, len(rays)))
        behind = np.full(len(rays), distance + 2)
        for _ in range(2):
            approach = (rays @ wall.axes[2]).clip(max=-0.15)
            behind -= wall.clearance(self.origin + rays * behind[:, None]) / approach
        behind = np.minimum(behind, self.origin[2] / (-rays[:, 2]).clip(1e-6))
        is_stray = np.isinf(ranges) & (chance[0] < 0.2 * self.stray_share) & (behind < distance + 0.8)
        ranges = ranges + self.noise * rng.standard_normal(len(rays))
        # A beam that clips an edge returns a range between the person and what is behind.
        ranges += (chance[0] < self.mixed_share) * rng.uniform(0, 0.3, len(rays))
        kept = (ranges < behind - self.lost_within) | is_stray
        kept &= (chance[1] > self.dropout) & (
            np.linalg.norm(grid * distance - self.blocked[:2], axis=1) > self.blocked[2]
        )
        return (self.origin + rays[kept] * np.where(is_stray, behind - 0.07, ranges)[kept, None])[:POINTS]


def hidden_landmarks(person: Mesh, viewpoint: np.ndarray, places: np.ndarray) -> np.ndarray:
    """(L,) whether another part of the person covers each landmark."""
    sights = places - viewpoint
    return person.cast(viewpoint, unit(sights)).distance < np.linalg.norm(sights, axis=1) - _LANDMARK_DEPTH


@dataclass(frozen=True)
class DetectorErrors:
    """BlazePose's errors on N rendered frames, along the line of sight, up and left, in metres."""

    misses: np.ndarray
    """(N, L, 3) of the landmarks' rays."""
    depth_errors: np.ndarray
    """(N, L, 3) of its rough 3D."""
    visibility: np.ndarray
    hidden: np.ndarray

    def draw(self, hidden: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Misses, depth errors and visibility for a sequence whose (F, L) `hidden` landmarks are given.

        Runs of real frames keep the errors' ties across the body and over time. Hidden landmarks, and
        those that were hidden in the real frame, get the error of one that was in their state.
        """
        count = len(hidden)
        frames = (
            rng.integers(len(self.misses), size=count // 8 + 1).repeat(8)[:count] + np.arange(count) % 8
        ) % len(self.misses)
        sources = np.repeat(frames[:, None], LANDMARK_COUNT, axis=1)
        for landmark in range(LANDMARK_COUNT):
            for state in (False, True):
                pool = np.flatnonzero(self.hidden[:, landmark] == state)
                wrong = (hidden[:, landmark] == state) & (self.hidden[frames, landmark] != state)
                if len(pool):
                    sources[wrong, landmark] = pool[
                        (rng.integers(len(pool)) + np.arange(wrong.sum())) % len(pool)
                    ]
        each = sources, np.arange(LANDMARK_COUNT)
        # Real footage is harder than renders, but its shadows make the rough 3D better.
        misses = self.misses[each] * rng.uniform(0.6, 1.3) + rng.normal(0, 0.008, (LANDMARK_COUNT, 3))
        return misses, self.depth_errors[frames] * rng.uniform(0.2, 1.1), self.visibility[each]
