"""Runs that are killed, disks that fill, files that are damaged, and input past the limits."""

import os
import shutil
import struct
import subprocess
import sys
import tracemalloc
import zlib

import av
import numpy as np
import pytest
from helpers import edit_calibration, linked_copy, placement_mm, replace_file

import climbcap
from climbcap import InputError, pipeline
from climbcap.io import blazepose_files
from climbcap.io.fingerprint import fingerprint
from climbcap.io.take_folder import open_take

KILLED_RUN = """
import os, pathlib, signal, sys
import climbcap

take, out, point = sys.argv[1:]
replace = pathlib.Path.replace

def die_at(name):
    if name.startswith(point):
        os.kill(os.getpid(), signal.SIGKILL)

pathlib.Path.replace = lambda self, target: die_at(self.name) or replace(self, target)
climbcap.capture(take, out, progress=lambda stage, done, total: done > 2 and die_at(stage))
"""


def same(first, second):
    np.testing.assert_equal(vars(climbcap.load(first).motion), vars(climbcap.load(second).motion))


def test_a_run_killed_again_and_again_ends_as_an_unbroken_one(take, result_folder, tmp_path):
    out, before, stages = tmp_path / "out", fingerprint([take], None), []
    for point in ("Tracking", "Refining", "fitted-", "scene.ply"):
        assert subprocess.run([sys.executable, "-c", KILLED_RUN, take, out, point]).returncode == -9
        with pytest.raises(InputError):
            climbcap.load(out)
    climbcap.capture(take, out, progress=lambda stage, *_: stages.append(stage))
    assert not stages
    same(out, result_folder)
    assert sorted(path.name for path in out.iterdir()) == [
        "capture.json",
        "motion.npz",
        "observations.npz",
        "scene.ply",
    ]
    assert fingerprint([take], None) == before


def test_a_full_disk_costs_no_work_but_changed_input_is_worked_again(take, tmp_path, monkeypatch):
    def disk_full(*_):
        raise OSError(28, "No space left on device")

    def observe(*_):
        raise KeyboardInterrupt

    copy, out = linked_copy(take, tmp_path / "take"), tmp_path / "out"
    with monkeypatch.context() as patch, pytest.raises(InputError, match="No space left"):
        patch.setattr("climbcap.io.result_folder.ply_bytes", disk_full)
        climbcap.capture(copy, out, refine=False)
    monkeypatch.setattr(pipeline, "observe", observe)
    climbcap.capture(copy, shutil.copytree(out, tmp_path / "freed"), refine=False)
    with pytest.raises(KeyboardInterrupt):
        climbcap.capture(copy, out, refine=False, height=1.8)
    edit_calibration(copy, video_start=0.1)
    with pytest.raises(KeyboardInterrupt):
        climbcap.capture(copy, out, refine=False)


def test_a_damaged_scan_and_frame_cost_only_themselves(take, truth, tmp_path):
    copy = linked_copy(take, tmp_path / "take", without=["video.mp4"])
    replace_file(scan := copy / "lidar" / "1.000000.pcd", scan.read_bytes()[:5000])
    replace_file(copy / "lidar" / "2.000000.pcd", (copy / "lidar" / "1.950000.pcd").read_bytes())
    with av.open(take / "video.mp4") as source, av.open(copy / "video.mp4", "w") as target:
        stream = target.add_stream_from_template(source.streams.video[0])
        for packet in (packet for packet in source.demux() if packet.size):
            if round(packet.pts * packet.time_base * 30) == 66:
                packet.update(b"\xff" * packet.size)
            packet.stream = stream
            target.mux(packet)
    result = climbcap.capture(copy)
    assert np.flatnonzero(~result.motion.valid).tolist() == [20]
    assert "1 damaged scan, at 1.000 s" in str(result.summary)
    assert "damaged frame" in str(result.summary)
    assert placement_mm(result.motion.joints, truth.joints) < 20


def test_a_failed_download_says_how_to_work_offline(tmp_path, monkeypatch):
    monkeypatch.setenv("CLIMBCAP_MODELS", str(tmp_path))
    monkeypatch.setattr(
        subprocess, "run", lambda *_, **__: subprocess.CompletedProcess([], 1, "", "no route")
    )
    with pytest.raises(InputError, match=r"no route.*offline.*pose_landmark_full\.tflite.*CLIMBCAP_MODELS"):
        blazepose_files.model_folder()


def pcd(points, encoding, body=b""):
    header = f"VERSION 0.7\nFIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nCOUNT 1 1 1\nWIDTH {points}\nHEIGHT 1\n"
    return f"{header}POINTS {points}\nDATA {encoding}\n".encode() + body


def png(side):
    header = b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n\0\0\0\r" + header + struct.pack(">I", zlib.crc32(header)) + b"\0\0\0\0IDAT"


@pytest.mark.parametrize(
    ("name", "content", "size", "words"),
    [
        ("lidar/0.pcd", pcd(4 * 10**9, "binary"), None, "claims 4000000000 points"),
        ("lidar/0.pcd", pcd(4 * 10**9, "ascii"), None, "claims"),
        (
            "lidar/0.pcd",
            pcd(9, "binary_compressed", struct.pack("<II", 1, 2**32 - 1) + b"0"),
            None,
            "does not match",
        ),
        ("lidar/0.pcd", pcd(9_000_000, "binary"), 2 * 10**8, "limit"),
        (
            "lidar/0.ply",
            b"ply\nformat ascii 1.0\nelement vertex 999999999\nproperty float x\nend_header\n",
            None,
            "claims",
        ),
        ("lidar/0.bin", b"", 16 * 10**7, "limit"),
        ("images/0.png", png(9000), None, "limit"),
        ("images/0.png", png(60_000), None, "limit"),
    ],
    ids=range(8),
)
def test_input_that_claims_too_much_is_refused_in_little_memory(tmp_path, name, content, size, words):
    (path := tmp_path / name).parent.mkdir()
    path.write_bytes(content)
    os.truncate(path, size or len(content))
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=words):
            open_take(tmp_path).scans.read(0)
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()


def test_a_take_of_hours_is_refused(tmp_path):
    (tmp_path / "lidar").mkdir()
    for time in (0, 0.05, 0.1, 9000):
        (tmp_path / "lidar" / f"{time}.pcd").touch()
    with pytest.raises(InputError, match=r"2\.5 hours; the limit"):
        open_take(tmp_path)
