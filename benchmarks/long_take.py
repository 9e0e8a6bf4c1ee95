"""A long take from a short one, played forward and backward in turn."""

import shutil
from dataclasses import replace
from pathlib import Path

import av
import numpy as np

from climbcap.body.skeleton import PLACEMENT_JOINTS
from climbcap.io.motion_file import read_motion, write_motion
from climbcap.io.video import open_video, write_video
from climbcap.refine.solve import windows

_SCAN_RATE, _FRAME_RATE, _BLOCK = 20, 30, 150


def lengthened(take: Path, folder: Path, factor: int) -> Path:
    """It turns round 0.1 s before the end, where a scan and a frame coincide. The scans are links."""
    scans, truth = (
        sorted((take / "lidar").iterdir(), key=lambda path: float(path.stem)),
        read_motion(take / "truth.npz"),
    )
    last = len(scans) - 2
    rows = np.resize(np.append(np.arange(last), np.arange(last, 0, -1)), factor * last)
    (folder / "lidar").mkdir(parents=True)
    for number, row in enumerate(rows):
        (folder / "lidar" / f"{number / _SCAN_RATE:.6f}.pcd").symlink_to(scans[row])
    write_motion(folder / "truth.npz", replace(truth.select(rows), times=np.arange(len(rows)) / _SCAN_RATE))
    shutil.copy(take / "calibration.json", folder)
    video, count = open_video(take / "video.mp4"), last * _FRAME_RATE // _SCAN_RATE
    blocks = (range(max(stop - _BLOCK, 0) + 1, stop + 1) for stop in range(count, 0, -_BLOCK))
    backward = (image for block in blocks for image in list(video.read(block))[::-1])
    times = np.arange(2 * count) / _FRAME_RATE
    write_video(
        folder / "round.mp4",
        times,
        (image for part in (video.read(range(count)), backward) for image in part),
    )
    with av.open(folder / "video.mp4", "w") as target:
        for number in range(factor // 2):
            with av.open(folder / "round.mp4") as source:
                if not number:
                    stream = target.add_stream_from_template(source.streams.video[0])
                for packet in (packet for packet in source.demux() if packet.size):
                    shift = round(number * len(times) / _FRAME_RATE / packet.time_base)
                    packet.pts, packet.dts, packet.stream = packet.pts + shift, packet.dts + shift, stream
                    target.mux(packet)
    return folder


def seam_figures(out: Path, take: Path) -> tuple[float, float]:
    """How much the error changes from one frame to the next, in mm: where windows overlap, and elsewhere."""
    errors = (read_motion(out / "motion.npz").joints - read_motion(take / "truth.npz").joints)[
        :, PLACEMENT_JOINTS
    ]
    steps, covers = 1000 * np.linalg.norm(np.diff(errors, axis=0), axis=-1).mean(1), np.zeros(len(errors) - 1)
    for rows in windows(len(errors)):
        covers[rows] += 1
    return steps[covers > 1].mean(), steps[covers == 1].mean()
