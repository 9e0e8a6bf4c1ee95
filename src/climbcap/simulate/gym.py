"""The hall and its wall. The gym's frame has z up; the wall's foot runs along x, and people come from -y."""

from dataclasses import dataclass

import numpy as np
import trimesh
from scipy.spatial.transform import Rotation

from climbcap.raycast import Mesh

_GRID = 0.1
_HOLDS_PER_SQUARE_METRE = 3


@dataclass(frozen=True)
class Wall:
    """Wall coordinates are (across, up the wall, out from its gently waved surface)."""

    lean: float
    half_width: float
    length: float
    wave_phases: np.ndarray

    @property
    def axes(self) -> np.ndarray:
        """(3, 3) rows: across, up the wall, out."""
        sin, cos = np.sin(self.lean), np.cos(self.lean)
        return np.array([[1, 0, 0], [0, -sin, cos], [0, -cos, -sin]])

    def to_gym(self, places: np.ndarray) -> np.ndarray:
        return places @ self.axes + self._waves(places) * self.axes[2]

    def clearance(self, points: np.ndarray) -> np.ndarray:
        """(...,) how far gym points lie out from the surface."""
        places = points @ self.axes.T
        return (places[..., 2:] - self._waves(places))[..., 0]

    def _waves(self, places: np.ndarray) -> np.ndarray:
        return 0.06 * np.sin(places[..., :2] * (1.1, 0.9) + self.wave_phases).sum(-1, keepdims=True)


def wall_mesh(
    wall: Wall, route_holds: np.ndarray, rng: np.random.Generator, skin: np.ndarray | None = None
) -> Mesh:
    """The wall with holds at `route_holds` (wall coordinates), and others scattered over it.

    Holds are flattened until none of the (N, 3) gym points `skin` lies inside one.
    """
    across, along = np.arange(-wall.half_width, wall.half_width, _GRID), np.arange(-0.3, wall.length, _GRID)
    places = np.stack(np.meshgrid(across, along, [0.0]), axis=-1).reshape(-1, 3)
    corner = np.arange(len(places)).reshape(len(along), -1)[:-1, :-1].reshape(-1, 1)
    step = len(across)
    faces = np.concatenate([corner + np.array([0, 1, step + 1]), corner + np.array([0, step + 1, step])])
    paint = rng.uniform(0.55, 0.85) + rng.uniform(-0.07, 0.07, 3) + rng.normal(0, 0.012, (len(places), 1))
    for _ in range(rng.integers(4)):
        panel = np.sin(places @ rng.normal(0, 0.8, 3) + rng.uniform(0, 6)) > 0.6
        paint[panel] *= rng.uniform(0.5, 1.1) * rng.uniform(0.8, 1, 3)
    count = int(_HOLDS_PER_SQUARE_METRE * 2 * wall.half_width * wall.length)
    scattered = rng.uniform((-wall.half_width, 0.2), (wall.half_width, wall.length), (count, 2))
    ball = trimesh.creation.icosphere(subdivisions=1)
    holds, near = [], np.empty((0, 3))
    if skin is not None:
        near = np.column_stack([skin @ wall.axes[:2].T, wall.clearance(skin)])[wall.clearance(skin) < 0.05]
    for place in np.concatenate([route_holds[:, :2], scattered]):
        size = rng.uniform((0.04, 0.025, 0.025), (0.11, 0.05, 0.045))
        turn = Rotation.from_euler("z", rng.normal(0, 0.5)).as_matrix()
        local = (near - np.append(place, 0)) @ turn / size
        room = 1 - np.square(local[:, :2]).sum(1)
        size[2] *= np.clip((local[room > 0, 2] / np.sqrt(room[room > 0])).min(initial=1), 0.05, 1)
        shape = ball.vertices * size @ turn.T
        colour = np.tile(rng.uniform(0.05, 1, 3), (len(shape), 1))
        holds.append(Mesh(wall.to_gym(shape + np.append(place, 0)), np.asarray(ball.faces), colour))
    return Mesh.joined([Mesh(wall.to_gym(places), faces, paint), *holds])


def hall_mesh(wall: Wall, sensor: np.ndarray, rng: np.random.Generator) -> Mesh:
    """Floor, ceiling and four sides around the wall and the sensors."""
    top = wall.length * wall.axes[1]
    side = max(wall.half_width, abs(sensor[0])) + 3
    bounds = np.array([[-side, sensor[1] - 9, 0], [side, max(top[1], 0) + 1, top[2] + 0.5]])
    triangles = trimesh.creation.box(bounds=bounds).triangles[:, ::-1]
    is_floor = (np.abs(triangles[..., 2]) < 1e-6).all(1)
    colours = np.where(is_floor[:, None], rng.uniform(0.15, 0.45, 3), rng.uniform(0.6, 0.8, 3))
    return Mesh(triangles.reshape(-1, 3), np.arange(36).reshape(-1, 3), np.repeat(colours, 3, axis=0))
