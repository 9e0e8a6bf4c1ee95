"""Ouster's pcap and OSF recordings."""

import threading
from pathlib import Path
from typing import Any

import numpy as np

from climbcap.errors import InputError, needs_extra, reading
from climbcap.io.stamped import visible_entries
from climbcap.take import Cloud, Scans

OUSTER_SUFFIXES = (".pcap", ".osf")


def open_ouster(path: Path) -> Scans:
    """In the sensor's frame, with each point's own time."""
    with needs_extra("ouster"):
        from ouster.sdk import core, osf, pcap
    with reading(path, "Ouster recording"):
        if path.suffix.lower() == ".osf":
            source: Any = osf.OsfFrameSetSource(str(path))
        else:
            source = pcap.PcapFrameSetSource(str(path), meta=[str(_metadata(path))], index=True)
        if len(source.sensor_info) != 1:
            raise InputError(
                f"{path}: holds {len(source.sensor_info)} sensors; save one of them with ouster-cli"
            )
        to_points, lock = core.XYZLutFloat(source.sensor_info[0], use_extrinsics=False), threading.Lock()
        # Of the first column, even where its packet was lost.
        starts = [_start(frames[0].timestamp) for frames in source]
    times, places = np.unique(starts, return_index=True)
    times, places = times[np.isfinite(times)], places[np.isfinite(times)]
    if not len(times):
        raise InputError(f"{path}: holds no scan; check that its metadata is this recording's")

    def read(index: int) -> Cloud:
        with lock, reading(path, "Ouster recording"):
            frame = source[int(places[index])][0]
        returned = frame.field(core.ChanField.RANGE) > 0
        delays = np.broadcast_to(1e-9 * frame.timestamp - times[index], returned.shape)
        return Cloud(np.asarray(to_points(frame)[returned], np.float32), delays[returned])

    return Scans(path, times, read, np.zeros(3))


def _start(stamps: np.ndarray) -> float:
    columns = np.flatnonzero(stamps)
    if len(columns) < 2:
        return np.nan
    first, last = columns[[0, -1]]
    return 1e-9 * (int(stamps[first]) - first * (int(stamps[last]) - int(stamps[first])) / (last - first))


def _metadata(path: Path) -> Path:
    beside = [each for each in visible_entries(path.parent) if each.suffix.lower() == ".json"]
    beside = [each for each in beside if each.stem.lower() != "calibration"]
    named = [each for each in beside if path.stem.startswith(each.stem) or each.stem.startswith(path.stem)]
    if not named and len(beside) != 1:
        raise InputError(f"{path}: needs the sensor's metadata beside it, as {path.stem}.json")
    return min(named or beside, key=lambda each: abs(len(each.stem) - len(path.stem)))
