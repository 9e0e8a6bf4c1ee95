"""A damaged scan or frame costs only itself, until there are too many."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from climbcap.errors import InputError, PastLimit
from climbcap.picture import Picture
from climbcap.take import Cloud, Frames, Scans, Take

_MOST_DAMAGED = 0.2


def tolerant_scans(scans: Scans) -> Scans:
    def read(index: int) -> Cloud:
        try:
            return scans.read(index)
        except PastLimit:
            raise
        except InputError as error:
            scans.damaged.add(int(index))
            if len(scans.damaged) > _MOST_DAMAGED * len(scans.times):
                others = len(scans.damaged) - 1
                raise InputError(
                    f"{error}{f'; {others} other scans are damaged too' * bool(others)}"
                ) from error
            return Cloud(np.empty((0, 3), np.float32))

    return replace(scans, read=read)


def tolerant_frames(frames: Frames) -> Frames:
    def pictures(indices: Sequence[int]) -> Iterator[Picture]:
        for index, picture in zip(indices, frames.pictures(indices), strict=True):
            if picture.is_damaged:
                frames.damaged.add(int(index))
                if len(frames.damaged) > _MOST_DAMAGED * len(frames.times):
                    raise InputError(
                        f"{frames.source}: cut short or damaged: {len(frames.damaged)} frames do not decode"
                    )
            yield picture

    return replace(frames, pictures=pictures)


def damage_warnings(take: Take) -> tuple[str, ...]:
    warnings = list(take.warnings)
    for kind, sensor in (("scan", take.scans), ("frame", take.frames)):
        if sensor is not None and sensor.damaged:
            times = [f"{sensor.times[index]:.3f}" for index in sorted(sensor.damaged)]
            listed = ", ".join(times[:5]) + ", ..." * (len(times) > 5)
            warnings.append(f"left out {len(times)} damaged {kind}{'s' * (len(times) > 1)}, at {listed} s")
    return tuple(warnings)
