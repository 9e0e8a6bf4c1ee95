"""A spinning LiDAR and a camera on one rig, in the LiDAR's frame: x forward, y left, z up."""

from dataclasses import replace

import cv2
import numpy as np
import trimesh
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation

from climbcap.camera import Camera
from climbcap.geometry import frame_from, rigid, unit
from climbcap.raycast import Canvas, Mesh
from climbcap.simulate.scenario import Scenario
from climbcap.timeline import nearest, period

FIELD_OF_VIEW = np.radians(42.5)
# An Ouster's beams do not share a column: their azimuths repeat in fours.
_AZIMUTH_OFFSETS = np.radians([4.2, 1.4, -1.4, -4.2])
_ZOOM = 2.0
_WALL_SCAN_SPACING = 0.02
_LIDAR_TO_CAMERA_AXES = np.array([[0.0, -1, 0], [0, 0, -1], [1, 0, 0]])


class Lidar:
    def __init__(self, scenario: Scenario, scene: Mesh) -> None:
        self._scenario = scenario
        elevation = np.linspace(FIELD_OF_VIEW / 2, -FIELD_OF_VIEW / 2, scenario.beams)[:, None]
        azimuth = np.linspace(np.pi, -np.pi, scenario.columns, endpoint=False)
        azimuth = azimuth + np.resize(_AZIMUTH_OFFSETS, scenario.beams)[:, None]
        flat = np.cos(elevation)
        rays = np.broadcast_arrays(flat * np.cos(azimuth), flat * np.sin(azimuth), np.sin(elevation))
        self._rays = np.stack(rays, axis=-1).reshape(-1, 3).astype(np.float32)
        self._static = scene.cast(np.zeros(3), self._rays).distance

    def scan(self, people: list[Mesh], rng: np.random.Generator) -> np.ndarray:
        """(beams, columns, 3) points at one instant; NaN where a return is missing."""
        ranges = self._static.copy()
        for person in people:
            toward = unit(person.vertices.mean(0))
            near = np.flatnonzero(self._rays @ toward >= (unit(person.vertices) @ toward).min() - 1e-5)
            ranges[near] = np.minimum(ranges[near], person.cast(np.zeros(3), self._rays[near]).distance)
        ranges += self._scenario.range_noise * rng.standard_normal(len(ranges), np.float32)
        ranges[np.isinf(ranges) | (rng.random(len(ranges), np.float32) < self._scenario.dropout)] = np.nan
        return (self._rays * ranges[:, None]).reshape(self._scenario.beams, -1, 3)


class Film:
    def __init__(self, camera: Camera, scene: Mesh, light: np.ndarray, rng: np.random.Generator) -> None:
        self._canvas, self._light = Canvas(camera), light
        hits = scene.cast(camera.position, self._canvas.rays.reshape(-1, 3))
        colours = np.full((len(hits.distance), 3), 200.0)
        colours[hits.found] = scene.shade(hits, light) + rng.normal(0, 2, (len(hits.shares), 1))
        self._backdrop = colours.clip(0, 255).astype(np.uint8).reshape(camera.height, camera.width, 3)
        self._depth = hits.distance.reshape(camera.height, camera.width)

    def frame(self, people: list[Mesh]) -> np.ndarray:
        image, depth = self._backdrop.copy(), self._depth.copy()
        for person in people:
            self._canvas.draw(image, person, self._light, depth)
        return image


def scanned(wall: Mesh, seed: int) -> np.ndarray:
    """(N, 3) a survey scanner's points: even, and on what can be seen from in front."""
    mesh = trimesh.Trimesh(wall.vertices, wall.faces, process=False)
    points = trimesh.sample.sample_surface(mesh, int(mesh.area / _WALL_SCAN_SPACING**2), seed=seed)[0]
    out = unit(mesh.area_faces @ mesh.face_normals)
    return points[~wall.cast(points + 0.002 * out, np.tile(out, (len(points), 1))).found]


def mounted_camera(scenario: Scenario, rng: np.random.Generator) -> Camera:
    """A camera under the LiDAR or to its side, a little askew, with a barrel lens that covers about the same height."""
    height = scenario.image_height // 2 * 2
    width = round(height * 8 / 9) * 2
    focal = height / 2 / np.tan(FIELD_OF_VIEW / 2) * rng.uniform(0.95, 1.02)
    centre = np.array([width, height]) * rng.uniform(0.495, 0.505, 2)
    K = np.array([[focal, 0, centre[0]], [0, focal, centre[1]], [0, 0, 1]])
    world_to_camera = np.eye(4)
    world_to_camera[:3, :3] = Rotation.from_rotvec(rng.normal(0, 0.01, 3)).as_matrix() @ _LIDAR_TO_CAMERA_AXES
    world_to_camera[:3, 3] = rng.normal((0, -0.12, 0), 0.03)
    aside = np.eye(4)
    aside[:3, :3] = Rotation.from_euler("z", np.arctan2(scenario.camera_aside, scenario.distance)).as_matrix()
    aside[:3, 3] = -scenario.camera_aside * aside[:3, 1]
    world_to_camera = world_to_camera @ aside
    return Camera(
        width, height, K, np.array([rng.uniform(-0.12, -0.02), 0.03, 4e-4, -3e-4, 0]), world_to_camera
    )


class HandHeld:
    """A narrow view, cut from that of a wide camera at the same place."""

    def __init__(self, still: Camera, times: np.ndarray, hips: np.ndarray, rng: np.random.Generator) -> None:
        self.wide = still.scaled(_ZOOM)
        sights = gaussian_filter1d(hips - still.position, 0.4 / (period(times) or 1), axis=0, mode="nearest")
        frames = frame_from(sights, still.axes[0])[..., [1, 2, 0]].transpose(0, 2, 1)
        shakes = np.sin(times[:, None, None] * rng.uniform(2, 12, (3, 4)) + rng.uniform(0, 6, (3, 4))).sum(-1)
        self._times, self._axes = times, Rotation.from_rotvec(0.002 * shakes).as_matrix() @ frames
        self._lens = replace(
            still, K=still.K * [[_ZOOM, 1, 1], [1, _ZOOM, 1], [1, 1, 1]], distortion=np.zeros(5)
        )
        self.first = self._camera(0)

    def frame(self, image: np.ndarray, time: float) -> np.ndarray:
        camera, step = self._camera(int(nearest(self._times, np.array(time)))), 16
        columns, rows = np.arange(-1, camera.width // step + 2), np.arange(-1, camera.height // step + 2)
        rays = camera.rays((np.stack(np.meshgrid(columns, rows), axis=-1) + 0.5) * step - 0.5)
        pixels = np.nan_to_num(self.wide.project(camera.position + rays), nan=-1e4).astype(np.float32)
        pixels = cv2.resize(pixels, None, fx=step, fy=step)[step:, step:][: camera.height, : camera.width]
        return cv2.remap(image, pixels[..., 0], pixels[..., 1], cv2.INTER_LINEAR, borderValue=(150, 150, 150))

    def _camera(self, row: int) -> Camera:
        return replace(
            self._lens, world_to_camera=rigid(self._axes[row], -self._axes[row] @ self._lens.position)
        )
