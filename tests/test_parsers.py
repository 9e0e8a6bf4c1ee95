"""Every parser written here, on seeded mutations of a sound file: a valid result or a clear error."""

import json
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pypcd4 import Encoding, PointCloud

from climbcap import InputError
from climbcap.io.bvh import read_bvh, write_bvh
from climbcap.io.calibration import parse_calibration
from climbcap.io.clouds import read_cloud
from climbcap.io.foreign_calibration import calibration_keys
from climbcap.io.keyframe_file import read_keyframes
from climbcap.io.mvnx import read_mvnx
from climbcap.io.ply import ply_bytes
from climbcap.io.stamped import stamped_files
from climbcap.simulate.scenario import Scenario
from climbcap.simulate.stage import set_stage
from climbcap.simulate.suit import record_suit

seeded = settings(
    derandomize=True, database=None, deadline=None, max_examples=150, suppress_health_check=list(HealthCheck)
)
WORDS = [
    b"",
    b"-1",
    b"0",
    b"1e999",
    b"nan",
    b"9" * 25,
    b"[",
    b"{}",
    b"null",
    b'"x"',
    b"\xff",
    b"\n",
    b" ",
    b"*a",
    b"true",
]
EDITS = st.lists(
    st.tuples(
        st.floats(0, 1), st.sampled_from([0, 1, 2, 5, 10**6]), st.sampled_from(WORDS) | st.binary(max_size=3)
    ),
    min_size=1,
    max_size=3,
)
K = [[900, 0, 640], [0, 900, 360], [0, 0, 1]]
TEXTS = {
    "calibration.json": json.dumps(
        {"width": 1280, "K": K, "distortion": [0] * 5, "world_to_camera": np.eye(4).tolist()}
    ),
    "ost.yaml": f"image_width: 1280\ncamera_matrix:\n  data: {K}\ndistortion_model: equidistant\nD: [0, 0, 0, 0]\n",
    "camchain.yaml": "cam0:\n  intrinsics: [9, 9, 4, 4]\n  resolution: [8, 8]\n  distortion_model: radtan\n",
    "calib.xml": "<opencv_storage><K><data>9 0 4 0 9 4 0 0 1</data></K><width>8</width></opencv_storage>",
    "calib.txt": "P2: 9 0 4 0 0 9 4 0 0 0 1 0\nR0_rect: 1 0 0 0 1 0 0 0 1\nTr: 1 0 0 0 0 1 0 0 0 0 1 0\n",
    "keyframes.json": '{"keyframes": [{"time": 1, "joint": "left_knee", "position": [1, 2, 3], "pelvis": [1, 2, 3]}]}',
}


def cloud_numbers(path):
    return read_cloud(path).points


def calibration_numbers(path):
    found = vars(parse_calibration(calibration_keys([path]), path))
    return np.concatenate(
        [[0], *(np.ravel(value) for value in found.values() if isinstance(value, np.ndarray))]
    )


READERS = {
    **dict.fromkeys(
        ["a.ascii.pcd", "a.binary.pcd", "a.binary_compressed.pcd", "a.ply", "a.bin"], cloud_numbers
    ),
    **dict.fromkeys(list(TEXTS)[:-1], calibration_numbers),
    "keyframes.json": lambda path: [key.position for key in read_keyframes(path)],
    "a.bvh": lambda path: read_bvh(path).rotations,
    "a.mvnx": lambda path: read_mvnx(path).rotations,
}


@pytest.fixture(scope="module")
def sound(tmp_path_factory, body):
    folder, points = tmp_path_factory.mktemp("sound"), np.tile(np.float32([[1, 2, 3], [4, 5, 6]]), (9, 1))
    for encoding in (Encoding.ASCII, Encoding.BINARY, Encoding.BINARY_COMPRESSED):
        PointCloud.from_xyz_points(points).save(folder / f"a.{encoding.value}.pcd", encoding)
    (folder / "a.ply").write_bytes(ply_bytes(points, points))
    np.pad(points, ((0, 0), (0, 1))).tofile(folder / "a.bin")
    for name, text in TEXTS.items():
        (folder / name).write_text(text)
    stage = set_stage(scenario := Scenario(seconds=0.2, suit_start=0), body)
    record_suit(folder / "a.mvnx", scenario, stage, 0)
    truth = stage.truth(np.arange(3) / 20)
    write_bvh(folder / "a.bvh", truth, body.rest_joints(truth.betas), 20)
    return folder


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", READERS)
@seeded
@given(edits=EDITS)
def test_a_mutated_file(sound, tmp_path, name, edits):
    assert np.size(READERS[name](sound / name))
    content = (sound / name).read_bytes()
    for place, length, new in edits:
        start = int(place * len(content))
        content = content[:start] + new + content[start + length :]
    (tmp_path / name).write_bytes(content)
    try:
        assert np.isfinite(READERS[name](tmp_path / name)).all()
    except InputError as error:
        assert name in str(error)


@seeded
@given(
    names=st.sets(st.from_regex(r"[a-z_]{0,2}-?[0-9]{0,21}[._,e]?[0-9]{0,10}", fullmatch=True), max_size=4)
)
def test_any_file_names(tmp_path_factory, names):
    folder = tmp_path_factory.mktemp("names")
    for name in names:
        (folder / f"{name}.pcd").touch()
    with suppress(InputError):
        times, _ = stamped_files(folder, [".pcd"], 20, "scan_rate")
        assert np.isfinite(times).all()
        assert (np.diff(times) > 0).all()
