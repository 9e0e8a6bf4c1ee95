"""`observations.npz`: what the sensors saw of the climber."""

from pathlib import Path

import numpy as np

from climbcap.camera import Camera
from climbcap.errors import reading
from climbcap.observations import Landmarks, Observations
from climbcap.scene import Scene

_OWN = ("times", "points", "point_counts", "lidar_origin", "up")


def write_observations(path: Path, seen: Observations) -> None:
    """Without the camera and the scene, which have files of their own, and without a suit."""
    landmarks = {name: values.astype(np.float32) for name, values in vars(seen.landmarks).items()}
    np.savez(path, allow_pickle=False, **{name: getattr(seen, name) for name in _OWN}, **landmarks)


def read_observations(path: Path, camera: Camera | None, scene: Scene | None) -> Observations:
    with reading(path, "file of observations"), np.load(path) as content:
        landmarks = Landmarks(*(content[name] for name in Landmarks.__annotations__))
        return Observations(
            **{name: content[name] for name in _OWN}, landmarks=landmarks, camera=camera, scene=scene
        )
