"""A bag's sensors and calibration."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from climbcap.errors import InputError, reading
from climbcap.io.bag import Bag
from climbcap.io.images import still_frames
from climbcap.io.ros_messages import chained, cloud_of, image_of, intrinsics_of, stamp_of
from climbcap.settings import TakeOptions
from climbcap.take import Frames, Scans

# A LiDAR's own panoramas and a depth camera's maps are images too.
_NO_CAMERA = re.compile(r"(range|signal|nearir|reflec|noise|intensity)_image|depth", re.IGNORECASE)
_SAME_CLOCK = 0.5


@dataclass(frozen=True)
class _Index:
    """One topic's messages, in the order of their own stamps and without repeats."""

    bag: Bag
    topic: str
    recorded: np.ndarray
    places: np.ndarray
    times: np.ndarray
    frame: str

    @property
    def delay(self) -> float:
        """From the sensor's clock to the recorder's."""
        return float(np.median(1e-9 * self.recorded[self.places] - self.times))

    def message(self, index: int) -> Any:
        return self.bag.message(self.topic, self.recorded, int(self.places[index]))


def read_bag(
    path: Path, options: TakeOptions
) -> tuple[Scans | None, Frames | None, dict[str, Any], tuple[str, ...]]:
    """Its scans, its frames, what it holds of `calibration.json`'s keys, and warnings."""
    bag = Bag(path)
    clouds = [topic for topic, kind in bag.topics.items() if kind == "PointCloud2"]
    images = [topic for topic, kind in bag.topics.items() if kind in ("Image", "CompressedImage")]
    cameras = [
        each
        for each in images
        if not _NO_CAMERA.search(each) and each.rpartition("/compressed")[0] not in images
    ]
    topics = (
        _chosen(path, "--lidar-topic", options.lidar_topic, clouds, clouds),
        _chosen(path, "--camera-topic", options.camera_topic, cameras, images),
    )
    if not any(topics):
        held = ", ".join(f"{topic} ({kind})" for topic, kind in bag.topics.items()) or "nothing"
        raise InputError(f"{path}: has no PointCloud2 and no camera to read; it holds {held}")
    lidar, camera = _indexed(bag, topics)
    scans, warnings = None, (f"damaged chunks left out of the bag: {len(bag.damaged)}",) * bool(bag.damaged)
    if lidar is not None:
        scans = Scans(path, lidar.times, lambda index: cloud_of(lidar.message(index), path), np.zeros(3))
    if camera is None:
        return scans, None, {}, warnings
    # A LiDAR without PTP counts from its start, or runs 37 s off. The recorder's clock then joins the two.
    shift = camera.delay - lidar.delay if lidar else 0.0
    times = camera.times + shift * (abs(shift) > _SAME_CLOCK)
    frames = still_frames(path, times, lambda index: image_of(camera.message(index), path))
    with reading(path, "bag"):
        return scans, frames, _calibration(bag, lidar, camera), warnings


def _chosen(path: Path, flag: str, wanted: str | None, likely: list[str], possible: list[str]) -> str | None:
    if wanted == "none":
        return None
    found = (
        likely if wanted is None else [topic for topic in possible if topic.lstrip("/") == wanted.lstrip("/")]
    )
    if len(found) > 1 or (wanted and not found):
        raise InputError(f"{path}: give {flag} as one of {', '.join([*possible, 'none'])}")
    return found[0] if found else None


def _indexed(bag: Bag, topics: tuple[str | None, ...]) -> list[_Index | None]:
    rows: dict[str, list[tuple[int, float]]] = {topic: [] for topic in topics if topic}
    frames = {}
    for topic, time, message in bag.messages(*rows):
        rows[topic].append((time, np.nan if message is None else stamp_of(message)))
        if message is not None:
            frames[topic] = message.header.frame_id

    def index(topic: str) -> _Index:
        if topic not in frames:
            raise InputError(f"{bag.path}: no message of {topic} can be read")
        recorded, stamps = map(np.array, zip(*rows[topic], strict=True))
        is_stamped = stamps > 0
        if len(np.unique(stamps[is_stamped])) < len(stamps) / 2:  # A driver that does not stamp its messages.
            stamps = 1e-9 * recorded
        else:
            stamps = np.where(
                is_stamped, stamps, 1e-9 * recorded + np.median((stamps - 1e-9 * recorded)[is_stamped])
            )
        times, places = np.unique(stamps, return_index=True)
        return _Index(bag, topic, recorded, places, times, frames[topic])

    return [index(topic) if topic else None for topic in topics]


def _calibration(bag: Bag, lidar: _Index | None, camera: _Index) -> dict[str, Any]:
    infos = [topic for topic, kind in bag.topics.items() if kind == "CameraInfo"]
    beside = [topic for topic in infos if camera.topic.startswith(topic.rpartition("/")[0] + "/")]
    topic = max(beside, key=len, default=infos[0] if len(infos) == 1 else None)
    info = next((message for _, _, message in bag.messages(topic) if message), None) if topic else None
    keys, turn = intrinsics_of(info, "rect" in camera.topic, bag.path) if info else ({}, np.eye(4))
    static = [
        topic for topic, kind in bag.topics.items() if kind == "TFMessage" and topic.endswith("tf_static")
    ]
    transforms = [each for _, _, message in bag.messages(*static) if message for each in message.transforms]
    pose = chained(transforms, lidar.frame, camera.frame) if lidar else None
    return keys if pose is None else keys | {"world_to_camera": turn @ pose}
