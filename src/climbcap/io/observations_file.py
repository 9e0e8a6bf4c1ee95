"""`observations.npz`: what the sensors saw of the climber."""

from pathlib import Path

import numpy as np

from climbcap.camera import Camera
from climbcap.errors import reading
from climbcap.observations import Landmarks, Observations
from climbcap.scene import Scene

_OWN = ("times", "points", "point_counts", "lidar_origin", "up", "sways", "video_start")


def write_observations(path: Path, seen: Observations) -> None:
    """Without the camera and the scene, which have files of their own, and without a suit."""
    landmarks = {name: values.astype(np.float32) for name, values in vars(seen.landmarks).items()}
    own = {name: value for name in _OWN if (value := getattr(seen, name)) is not None}
    np.savez(path, allow_pickle=False, **own, **landmarks)


def read_observations(path: Path, camera: Camera | None, scene: Scene | None) -> Observations:
    with reading(path, "file of observations"), np.load(path) as content:
        landmarks = Landmarks(*(content[name] for name in Landmarks.__annotations__))
        return Observations(
            **{name: content[name][()] for name in _OWN if name in content},
            landmarks=landmarks,
            camera=camera,
            scene=scene,
        )
