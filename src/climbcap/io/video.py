"""Video files, by their frames' own timestamps and their rotation tag."""

from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from climbcap.errors import InputError, reading
from climbcap.take import Frames

VIDEO_SUFFIXES = (
    ".mp4", ".mov", ".m4v", ".mkv", ".webm", ".avi", ".mts", ".m2ts", ".ts", ".mpg", ".mpeg", ".wmv", ".flv",
    ".3gp", ".mxf", ".ogv",
)  # fmt: skip
_TICKS_PER_SECOND = 90_000
_DURATION_SLACK = 0.5
_LEAST_STEP = 1e-4


def open_video(path: Path) -> Frames:
    """Index the video without decoding it. Times count from its first frame."""
    with reading(path, "video"):
        times = _frame_times(path)
        with av.open(path) as container:
            first = next(container.decode(video=0))
            height, width = _upright(first, VideoReformatter()).shape[:2]
            aspect = float(container.streams.video[0].sample_aspect_ratio or 1)

    def read(indices: Sequence[int]) -> Iterator[np.ndarray]:
        with reading(path, "video"), av.open(path) as container:
            stream = container.streams.video[0]
            stream.thread_type = "AUTO"
            decoded, reformatter = enumerate(container.decode(stream)), VideoReformatter()
            for index in indices:
                frame = next((frame for number, frame in decoded if number == index), None)
                if frame is None or frame.is_corrupt:
                    raise InputError(f"{path}: cut short or damaged: frame {index} does not decode")
                yield _upright(frame, reformatter)

    return Frames(path, times, width, height, read, 1 / aspect if round(first.rotation / 90) % 2 else aspect)


def write_video(path: Path, times: np.ndarray, images: Iterable[np.ndarray], crf: int = 20) -> None:
    """Encode RGB images as H.264, each shown at its time from the first."""
    ticks = np.round((times - times[0]) * _TICKS_PER_SECOND).astype(int)
    rate = Fraction(_TICKS_PER_SECOND, int(np.median(np.diff(ticks)))) if len(ticks) > 1 else Fraction(1)
    with av.open(path, "w", format="mp4") as container:
        stream = container.add_stream("libx264", rate=rate, options={"crf": str(crf), "preset": "veryfast"})
        stream.codec_context.time_base = stream.time_base = Fraction(1, _TICKS_PER_SECOND)
        for tick, image in zip(ticks, images, strict=True):
            height, width = image.shape[0] // 2 * 2, image.shape[1] // 2 * 2  # 4:2:0 needs even sides.
            if tick == 0:
                stream.width, stream.height = width, height
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image[:height, :width]), format="rgb24")
            frame.pts, frame.time_base = int(tick), Fraction(1, _TICKS_PER_SECOND)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def _frame_times(path: Path) -> np.ndarray:
    with av.open(path) as container:
        if not container.streams.video:
            raise InputError(f"{path}: holds no video stream")
        stream = container.streams.video[0]
        shown, last_seen, start = [], 0.0, None
        for packet in container.demux():
            stamp = packet.dts if packet.pts is None else packet.pts
            if stamp is None or packet.time_base is None:
                continue
            time = float(stamp * packet.time_base)
            last_seen = max(last_seen, time + float((packet.duration or 0) * packet.time_base))
            if packet.stream is stream and packet.is_corrupt:
                raise InputError(f"{path}: cut short or damaged at {time:.1f} s")
            if packet.stream is stream and packet.is_keyframe and start is None:
                start = time
            # A trimmed clip keeps frames that only serve to decode later ones, or that cannot be decoded.
            if packet.stream is stream and not packet.is_discard and start is not None and time >= start:
                shown.append(time)
        promised = (container.duration or 0) / av.time_base
    if not shown:
        raise InputError(f"{path}: holds no frames with timestamps")
    if last_seen < promised - _DURATION_SLACK:
        raise InputError(f"{path}: cut short: it holds {last_seen:.1f} s of its {promised:.1f} s")
    times = np.sort(shown) - min(shown)
    # Frames with one stamp are parted by a hair, so that times rise.
    ramp = _LEAST_STEP * np.arange(len(times))
    return np.maximum.accumulate(times - ramp) + ramp if (np.diff(times) < _LEAST_STEP).any() else times


def _upright(frame: av.VideoFrame, reformatter: VideoReformatter) -> np.ndarray:
    image = reformatter.reformat(frame, format="rgb24", threads=1).to_ndarray()
    return np.rot90(image, round(frame.rotation / 90))
