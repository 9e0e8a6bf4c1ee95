"""Suit files, the suit's clock, and annotation."""

import json

import numpy as np
import pytest
import trimesh
from helpers import SCENARIO, linked_copy, placement_mm
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

import climbcap
from climbcap.body.retarget import retarget
from climbcap.body.skeleton import SEGMENTS, Joint
from climbcap.cli.main import main
from climbcap.io.bvh import read_bvh
from climbcap.io.mvnx import read_mvnx
from climbcap.io.wall_scan import read_wall
from climbcap.label.body_scan import scanned_shape
from climbcap.label.suit_alignment import bone_directions
from climbcap.label.suit_clock import Swings, suit_times
from climbcap.scene import facing, with_normals
from climbcap.simulate.scenario import Scenario
from climbcap.simulate.stage import set_stage
from climbcap.simulate.suit import record_suit


def test_the_mvnx_and_the_bvh_of_one_recording_give_the_same_motion(shared, body):
    mvnx, bvh = read_mvnx(shared / "xsens" / "test_mocap.mvnx"), read_bvh(shared / "xsens" / "test_mocap.bvh")
    (turns, path), (bvh_turns, bvh_path) = (retarget(each, body.joints.rest.numpy()) for each in (mvnx, bvh))
    assert (len(mvnx.times), bvh.numbers[0]) == (112, 1)
    np.testing.assert_allclose(bvh.times, mvnx.times[1:], atol=1e-3)
    np.testing.assert_allclose(bvh_turns, turns[1:], atol=2e-3)
    np.testing.assert_allclose(bvh_path, path[1:], atol=1e-3)


@pytest.mark.parametrize("name", ["Meri-020.mvnx", "test_mocap.mvnx"])
def test_retargeted_limbs_point_where_the_files_own_positions_do(shared, body, name):
    path = shared / "xsens" / name
    last = path.read_text().rpartition("<position>")[2].partition("<")[0]
    places, rest = np.array(last.split(), float).reshape(23, 3), body.joints.rest.numpy()
    turns = retarget(read_mvnx(path), rest)[0][-1]
    for segment, start, stop in ((8, 17, 19), (9, 19, 21), (13, 18, 20), (15, 2, 5), (20, 4, 7)):
        theirs, ours = places[segment + 1] - places[segment], turns[start] @ (rest[stop] - rest[start])
        np.testing.assert_allclose(ours / np.linalg.norm(ours), theirs / np.linalg.norm(theirs), atol=0.01)


def test_a_cut_mvnx_is_refused(shared, tmp_path):
    (tmp_path / "imu.mvnx").write_bytes((shared / "xsens" / "test_mocap.mvnx").read_bytes()[:200_000])
    with pytest.raises(climbcap.InputError, match=r"imu\.mvnx.*cut short"):
        read_mvnx(tmp_path / "imu.mvnx")


def swings(body, seed, times, noise=0.0, heading=0.0):
    truth = set_stage(Scenario(seconds=times[-1] + 1, seed=seed, moves_per_second=2, tilt_deg=0), body).truth(
        times
    )
    directions = bone_directions(
        body.pose_smpl(truth.poses, truth.trans, truth.betas).rotations[:, SEGMENTS].numpy()
    )
    directions = directions @ Rotation.from_euler("z", heading).as_matrix()
    return directions + np.random.default_rng(0).normal(0, noise, directions.shape)


def test_the_clock_is_found_far_off_across_a_gap_and_with_drift(body, tmp_path):
    times = np.arange(0, 130, 1 / 60)
    clean, rows = swings(body, 1, times, heading=2), np.r_[1800:3000:3, 3300:7500:3]
    captured = Swings(times[rows], swings(body, 1, times, noise=0.08)[rows])
    found = suit_times(captured, Swings(1.0004 * times + 500, clean), (), tmp_path)
    assert np.abs(found - times)[rows].max() < 0.008


def test_another_climbs_suit_is_refused(body, tmp_path):
    times = np.arange(0, 8, 1 / 60)
    with pytest.raises(climbcap.InputError, match="--anchor"):
        suit_times(Swings(times, swings(body, 1, times)), Swings(times, swings(body, 2, times)), (), tmp_path)


def test_annotation_finds_the_suits_faults_and_bridges_a_gap(take, truth, result_folder, body, tmp_path):
    copy = linked_copy(take, tmp_path / "take", without=["truth.npz"])
    for path in sorted((copy / "lidar").iterdir())[20:26]:
        path.unlink()
        (path.with_suffix(".bin")).write_bytes(b"")
    result = climbcap.annotate(copy, tmp_path / "out")
    suit = climbcap.load(tmp_path / "out").summary.suit
    assert suit.start == pytest.approx(-12.34, abs=0.015)
    assert suit.heading_deg == pytest.approx(-110, abs=2)
    assert result.motion.valid.all()
    assert placement_mm(result.motion.joints, truth.joints) < placement_mm(
        climbcap.load(result_folder).motion.joints, truth.joints
    )


def test_anchors_place_a_brief_suit_and_the_rest_falls_back_on_capture(
    take, truth, result_folder, body, tmp_path, capsys
):
    copy = linked_copy(take, tmp_path / "take", without=["imu.mvnx"])
    record_suit(copy / "imu.mvnx", SCENARIO, set_stage(SCENARIO, body), 1.3)
    assert main(["annotate", str(copy), "-o", str(tmp_path / "out"), "--anchor", "1.82", "30"]) == 0
    result = climbcap.load(tmp_path / "out")
    assert "Suit  " in capsys.readouterr().out
    assert 23 <= result.summary.suit.frames <= 25
    assert result.summary.suit.start == pytest.approx(1.3, abs=0.015)
    assert result.settings.anchor == ((1.82, 30),)
    assert placement_mm(result.motion.joints[:20], climbcap.load(result_folder).motion.joints[:20]) < 12


def test_a_take_without_a_suit_is_refused(take, tmp_path, capsys):
    assert main(["annotate", str(take / "video.mp4"), "-o", str(tmp_path)]) == 1
    assert "imu.mvnx" in capsys.readouterr().err


def test_a_body_scan_in_millimetres_and_any_frame_gives_the_shape(body, tmp_path):
    betas, pose = body.with_height(np.random.default_rng(3).normal(0, 1, 16), 1.6), np.zeros((24, 3))
    pose[0], pose[[Joint.LEFT_SHOULDER, Joint.RIGHT_SHOULDER], 2] = (1, -2, 0.5), (-0.7, 0.8)
    vertices = body.vertices(pose.reshape(1, -1), np.full((1, 3), 4.0), betas)[0]
    trimesh.Trimesh(1000 * vertices, body.faces).export(tmp_path / "me.obj")
    found = scanned_shape(tmp_path / "me.obj", body)
    assert np.linalg.norm(body.rest_joints(found) - body.rest_joints(betas), axis=1).mean() < 0.004
    assert body.height(found) == pytest.approx(1.6, abs=0.005)


def test_the_independent_take_is_annotated_outside_the_wall(shared, body, tmp_path, capsys):
    take = shared / "takes" / "boulder"
    motion = climbcap.annotate(
        linked_copy(take, tmp_path / "take", without=["truth.npz"]), tmp_path / "out"
    ).motion
    assert main(["evaluate", str(tmp_path / "out" / "motion.npz"), str(take / "truth.npz"), "--json"]) == 0
    scores = json.loads(capsys.readouterr().out)
    assert scores["placement_mm"] <= 15
    assert scores["coverage"] >= 0.98
    wall = read_wall(take / "wall.ply")
    wall, vertices = with_normals(wall, wall.points), body.vertices(motion.poses, motion.trans, motion.betas)
    distance, index = KDTree(wall.points).query(vertices, distance_upper_bound=0.05)
    index = index.clip(max=len(wall.points) - 1)
    heights = ((vertices - wall.points[index]) * facing(wall.normals, -wall.points)[index]).sum(-1)
    assert np.mean(((heights > -0.01) | np.isinf(distance)).all(1)) >= 0.99
