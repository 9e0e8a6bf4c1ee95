"""Video files, by their frames' own timestamps and their rotation tag."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import cache
from pathlib import Path

import av
import cv2
import numpy as np
from av.container import InputContainer
from av.video.reformatter import ColorRange, VideoReformatter

from climbcap.errors import InputError, reading
from climbcap.limits import MOST_FRAMES, MOST_PIXELS, check_image, check_length
from climbcap.picture import Picture, shrunk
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
        with _opened(path) as container:
            stamps = _frame_stamps(container, path)
        with _opened(path) as container:
            stream = container.streams.video[0]
            times, aspect = (
                _rising((stamps - stamps[0]) * float(stream.time_base or 0)),
                stream.sample_aspect_ratio,
            )
            if (first := next(_decoded(container), None)) is None:
                raise InputError(f"{path}: cut short or damaged: no frame decodes")
            turns = round(first.rotation / 90) % 4
            height, width, _ = _picture(first, turns, VideoReformatter()).shape

    def pictures(indices: Sequence[int]) -> Iterator[Picture]:
        with reading(path, "video"), _opened(path) as container:
            container.streams.video[0].thread_type = "AUTO"
            numbered, reformatter = _numbered(container, stamps), VideoReformatter()
            number, frame = -1, None
            for index in indices:
                while number < index:
                    number, frame = next(numbered, (len(stamps), None))
                if number > index or frame is None or frame.is_corrupt:
                    yield Picture.damaged(width, height)
                elif (picture := _picture(frame, turns, reformatter)).shape[:2] == (height, width):
                    yield picture
                else:
                    raise InputError(f"{path}: changes its size at {times[index]:.1f} s; cut it there")

    return Frames(path, times, width, height, pictures, float(aspect or 1) ** (-1 if turns % 2 else 1))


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


def _opened(path: Path) -> InputContainer:
    # As a file, so that FFmpeg takes no name for an address. The option binds the frames that it probes.
    return av.open(f"file:{path}", options={"max_pixels": str(MOST_PIXELS)}, metadata_errors="ignore")


def _frame_stamps(container: InputContainer, path: Path) -> np.ndarray:
    """In the stream's ticks, in the order of showing."""
    if not container.streams.video:
        raise InputError(f"{path}: holds no video stream")
    stream = container.streams.video[0]
    check_image(path, stream.width, stream.height)
    promised = (container.duration or 0) / av.time_base
    check_length(path, np.array([0, promised]), MOST_FRAMES)
    shown, last_seen, start, ends_badly = [], 0.0, None, False
    for packet in container.demux():
        stamp = packet.dts if packet.pts is None else packet.pts
        if stamp is None or packet.time_base is None:
            continue
        last_seen = max(last_seen, float((stamp + (packet.duration or 0)) * packet.time_base))
        if packet.stream is stream:
            start, ends_badly = stamp if packet.is_keyframe and start is None else start, packet.is_corrupt
            # A trimmed clip keeps frames that only serve to decode later ones, or that cannot be decoded.
            if not packet.is_discard and start is not None and stamp >= start:
                shown.append(stamp)
    if not shown:
        raise InputError(f"{path}: holds no frames with timestamps")
    if ends_badly or last_seen < promised - _DURATION_SLACK:
        raise InputError(f"{path}: cut short: it holds {last_seen:.1f} s of its {promised:.1f} s")
    return np.sort(shown)


def _rising(times: np.ndarray) -> np.ndarray:
    """Frames with one stamp are parted by a hair."""
    ramp = _LEAST_STEP * np.arange(len(times))
    return np.maximum.accumulate(times - ramp) + ramp if (np.diff(times) < _LEAST_STEP).any() else times


def _decoded(container: InputContainer) -> Iterator[av.VideoFrame]:
    """Past any packet that is damaged."""
    stream = container.streams.video[0]
    for packet in container.demux(stream):
        with suppress(av.FFmpegError):
            yield from stream.decode(packet)


def _numbered(container: InputContainer, stamps: np.ndarray) -> Iterator[tuple[int, av.VideoFrame]]:
    """By stamp, so that a lost frame does not shift those after it. AVI's stamps are in the order of decoding."""
    number, is_stamped = -1, container.format.name != "avi"
    for frame in _decoded(container):
        stamp = frame.pts if is_stamped and frame.pts is not None else stamps[0]
        if stamp >= stamps[0]:
            number = max(number + 1, int(np.searchsorted(stamps, stamp)))
            yield number, frame


def _picture(frame: av.VideoFrame, turns: int, reformatter: VideoReformatter) -> Picture:
    """`turns` are quarters, counter-clockwise."""
    height, width = (frame.height, frame.width)[:: -1 if turns % 2 else 1]

    @cache
    def planes() -> list[np.ndarray]:
        return [
            np.rot90(
                np.frombuffer(memoryview(plane), np.uint8).reshape(plane.height, -1)[:, : plane.width], turns
            )
            for plane in reformatter.reformat(
                frame,
                format="yuv420p",
                dst_color_range=ColorRange.MPEG if frame.color_range == ColorRange.JPEG else None,
                threads=1,
            ).planes
        ]

    def part(rows: slice, columns: slice) -> np.ndarray:
        (top, bottom, _), (left, right, _) = rows.indices(height), columns.indices(width)
        halved = np.s_[top // 2 : (bottom + 1) // 2, left // 2 : (right + 1) // 2]
        chroma = cv2.merge([plane[halved] for plane in planes()[1:]])
        luma = planes()[0][top // 2 * 2 :, left // 2 * 2 :][: 2 * chroma.shape[0], : 2 * chroma.shape[1]]
        return cv2.cvtColorTwoPlane(luma, chroma, cv2.COLOR_YUV2RGB_NV12)[top % 2 :, left % 2 :][
            : bottom - top, : right - left
        ]

    def brightness(factor: int) -> np.ndarray:
        luma = planes()[0][: height // factor * factor, : width // factor * factor]
        return np.rot90(shrunk(np.rot90(luma, -turns), factor), turns).copy()

    def whole() -> np.ndarray:
        return np.rot90(reformatter.reformat(frame, format="rgb24", threads=1).to_ndarray(), turns)

    return (
        Picture.of(whole())
        if height % 2 or width % 2
        else Picture((height, width, 3), part, brightness, whole)
    )
