"""Casting rays at triangle meshes, for simulated sensors and for pictures."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from embreex.mesh_construction import TriangleMesh
from embreex.rtcore_scene import EmbreeScene

from climbcap.camera import Camera
from climbcap.geometry import unit, vertex_normals


@dataclass(frozen=True)
class Hits:
    distance: np.ndarray
    """(N,) along each ray; infinite for a miss."""
    corners: np.ndarray
    """(H, 3) the vertices of the triangle that each hitting ray met."""
    shares: np.ndarray
    """(H, 3) the hit's barycentric weights."""

    @property
    def found(self) -> np.ndarray:
        return np.isfinite(self.distance)

    def sample(self, values: np.ndarray) -> np.ndarray:
        """(V, C) values at vertices, as (H, C) values at the hits."""
        return np.einsum("hk,hkc->hc", self.shares, values[self.corners])


@dataclass(frozen=True)
class Mesh:
    vertices: np.ndarray
    faces: np.ndarray
    colours: np.ndarray
    """(V, 3) RGB from 0 to 1."""

    @staticmethod
    def joined(meshes: list["Mesh"]) -> "Mesh":
        starts = np.cumsum([0] + [len(mesh.vertices) for mesh in meshes[:-1]])
        return Mesh(
            np.concatenate([mesh.vertices for mesh in meshes]),
            np.concatenate([mesh.faces + start for mesh, start in zip(meshes, starts, strict=True)]),
            np.concatenate([mesh.colours for mesh in meshes]),
        )

    def cast(self, origin: np.ndarray, directions: np.ndarray) -> Hits:
        """The first hit of each ray from `origin`, one or (N, 3), along (N, 3) unit `directions`."""
        origins = np.ascontiguousarray(np.broadcast_to(origin, directions.shape), np.float32)
        result = self._embree.run(origins, np.ascontiguousarray(directions, np.float32), output=1)
        found = result["primID"] >= 0
        u, v = result["u"][found], result["v"][found]
        distance = np.where(found, result["tfar"], np.inf)
        return Hits(distance, self.faces[result["primID"][found]], np.column_stack([1 - u - v, u, v]))

    def shade(self, hits: Hits, light: np.ndarray) -> np.ndarray:
        """(H, 3) colours from 0 to 255 of the hits, lit from the direction `light`."""
        facing = unit(hits.sample(vertex_normals(self.vertices, self.faces))) @ light
        return 255 * hits.sample(self.colours) * (0.4 + 0.6 * facing.clip(0, 1))[:, None]

    @cached_property
    def _embree(self) -> EmbreeScene:
        scene = EmbreeScene()
        TriangleMesh(scene, self.vertices.astype(np.float32), self.faces.astype(np.int32))
        return scene


class Canvas:
    """Draws meshes into one camera's images, lens distortion included."""

    def __init__(self, camera: Camera) -> None:
        self.camera = camera
        # Rays vary smoothly, so a coarse grid of them is enough to undistort.
        step = 8
        columns, rows = np.arange(-1, camera.width // step + 2), np.arange(-1, camera.height // step + 2)
        coarse = camera.rays((np.stack(np.meshgrid(columns, rows), axis=-1) + 0.5) * step - 0.5)
        fine = cv2.resize(coarse.astype(np.float32), None, fx=step, fy=step)
        self.rays = unit(fine[step : step + camera.height, step : step + camera.width])

    def draw(
        self,
        image: np.ndarray,
        mesh: Mesh,
        light: np.ndarray,
        depth: np.ndarray | None = None,
        opacity: float = 1.0,
    ) -> None:
        """Paint `mesh` into `image`, except where `depth`, which is updated, holds something nearer."""
        pixels = self.camera.project(mesh.vertices)
        pixels = pixels[np.isfinite(pixels[:, 0])]
        if not len(pixels):
            return
        (left, top), (right, bottom) = (
            np.maximum(p, 0).astype(int) for p in (pixels.min(0) - 2, pixels.max(0) + 3)
        )
        box = np.s_[top:bottom, left:right]
        rays = self.rays[box]
        if not rays.size:
            return
        hits = mesh.cast(self.camera.position, rays.reshape(-1, 3))
        distance = hits.distance.reshape(rays.shape[:2])
        shown = np.isfinite(distance) if depth is None else distance < depth[box]
        if depth is not None:
            depth[box] = np.minimum(depth[box], distance)
        layer = np.zeros((*shown.shape, 4), np.float32)
        layer[shown, :3] = mesh.shade(hits, light)[shown.ravel()[hits.found]]
        layer[shown, 3] = 1
        soft = cv2.GaussianBlur(layer, (3, 3), 0.6) * opacity
        image[box] = image[box] * (1 - soft[..., 3:]) + soft[..., :3]
