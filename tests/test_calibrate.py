"""`calibrate`."""

import json
from dataclasses import replace

import numpy as np
import pytest
from helpers import SCENARIO, edit_calibration, linked_copy
from scipy.spatial.transform import Rotation

import climbcap
from climbcap.cli.main import main
from climbcap.geometry import rigid, transform
from climbcap.io.ply import ply_bytes
from climbcap.io.take_folder import open_take
from climbcap.label.registration import register
from climbcap.simulate.sensors import scanned
from climbcap.simulate.stage import set_stage
from climbcap.take import Cloud

TO_SCAN = rigid(Rotation.from_rotvec([2, -1, 0.7]).as_matrix(), (40, -7, 12))
NO_PAIRS = np.empty((0, 2, 3))


def scan_of(body, seed):
    points = scanned(set_stage(replace(SCENARIO, seed=seed), body).wall, 0)
    return points[np.linalg.norm(points[:, 1:], axis=1) < 3]


def test_the_wall_and_the_camera_are_found_and_nothing_is_written_unasked(
    take, truth, body, tmp_path, capsys
):
    copy, wall, true = (
        linked_copy(take, tmp_path / "take"),
        scan_of(body, SCENARIO.seed),
        open_take(take).camera,
    )
    (copy / "wall.ply").write_bytes(ply_bytes(transform(TO_SCAN, wall)))
    edit_calibration(copy, world_to_camera=None, note="mine")
    assert main(["calibrate", str(copy), "-o", str(copy / "calibration.json")]) == 1
    assert "--overwrite" in capsys.readouterr().err
    assert main(["calibrate", str(copy), "-o", str(tmp_path / "found.json")]) == 0
    assert "px uncertain" in capsys.readouterr().out
    found = json.loads((tmp_path / "found.json").read_text())
    assert found["note"] == "mine"
    assert np.linalg.norm(transform(found["wall_to_world"] @ TO_SCAN, wall) - wall, axis=1).mean() < 0.01
    camera = replace(true, world_to_camera=np.array(found["world_to_camera"]))
    assert np.linalg.norm(camera.project(truth.joints) - true.project(truth.joints), axis=-1).mean() < 3


def test_a_scan_of_another_wall_is_unsure(take, body):
    finding = register(Cloud(scan_of(body, 5)), open_take(take).scans.read(0).points, np.zeros(3), NO_PAIRS)
    assert finding.matrix is None
    assert "--pairs" in finding.words


def plain_wall(count, seed, bulge):
    rng = np.random.default_rng(seed)
    y, z = rng.uniform(-2, 2, (2, count))
    return np.column_stack(
        [6 + bulge * np.sin(1.5 * y) * np.cos(1.2 * z) + rng.normal(0, 0.001, count), y, z]
    )


@pytest.mark.parametrize(
    ("bulge", "most", "words"), [(0, 0.06, "as good as they are"), (0.15, 0.005, "mm uncertain")]
)
def test_three_pairs_place_a_plain_wall(bulge, most, words):
    wall, static = plain_wall(60_000, 0, bulge), plain_wall(8000, 1, bulge)
    scan = Cloud(transform(TO_SCAN, wall))
    assert register(scan, static, np.zeros(3), NO_PAIRS).matrix is None
    picked = [np.argmax(wall @ direction) for direction in ((0, 1, 1), (0, -1, 1), (0, 0, -1))]
    pairs = np.stack([scan.points[picked], wall[picked] + (0.03, -0.03, 0.02)], axis=1)
    finding = register(scan, static, np.zeros(3), pairs)
    assert np.linalg.norm(transform(finding.matrix, scan.points) - wall, axis=1).mean() < most
    assert words in finding.words
    with pytest.raises(climbcap.InputError, match="in metres"):
        register(scan, static, np.zeros(3), pairs * np.array([100, 1])[:, None])
