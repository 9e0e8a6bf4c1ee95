from dataclasses import replace

import numpy as np
import pytest
from helpers import SCENARIO, true_climb
from scipy.spatial.transform import Rotation

import climbcap
from climbcap.analysis.climb import analyse_motion
from climbcap.analysis.posture import centre_of_mass, joint_angles_deg, mid_hip
from climbcap.analysis.smoothing import low_pass
from climbcap.body.skeleton import Joint
from climbcap.geometry import rigid, transform
from climbcap.io.result_folder import save
from climbcap.motion import posed_motion
from climbcap.scene import Scene
from climbcap.simulate.scenario import Scenario
from climbcap.simulate.stage import set_stage
from climbcap.timeline import runs

CLIMB = Scenario(seconds=10, seed=31, moves_per_second=1.5)


@pytest.fixture(scope="module")
def climb(body):
    return true_climb(CLIMB, body)


def landings(contact):
    return sum(rest.start > 0 for limb in contact.T for rest in runs(limb))


def test_a_true_climb_gives_its_moves_holds_and_hip_distance(climb):
    result, stage = climb
    analysis = climbcap.analyse(result)
    (attempt,) = analysis.attempts
    assert len(attempt.moves) == landings(result.motion.contact) > 10
    assert (
        np.median([np.linalg.norm(stage.holds - hold.position, axis=1).min() for hold in analysis.holds])
        < 0.03
    )
    assert np.abs(attempt.paths.hip_distance - stage.clearance(attempt.paths.hips)).mean() < 0.015
    assert sum(split.end - split.start for split in attempt.splits) == pytest.approx(attempt.splits[-1].end)


def test_a_capture_gives_the_measures_of_its_truth(result_folder, truth, body):
    result = climbcap.load(result_folder)
    found, true = (
        analyse_motion(motion, result.scene, np.zeros(3), True).attempts[0]
        for motion in (result.motion, truth)
    )
    contact = result.motion.contact
    assert (contact[truth.contact].mean() + (~contact[~truth.contact]).mean()) / 2 > 0.88
    assert found.measures["entropy"].value == pytest.approx(true.measures["entropy"].value, abs=0.05)
    assert found.measures["hip_path"].value == pytest.approx(true.measures["hip_path"].value, rel=0.1)
    distance = set_stage(SCENARIO, body).clearance(mid_hip(truth.joints)).mean()
    assert found.measures["hip_distance"].value == pytest.approx(distance, abs=0.02)


def test_walking_in_and_falling_do_not_count_and_attempts_are_split(body):
    result, _ = true_climb(Scenario(seconds=9, seed=32, walk_in=True, fall=True), body)
    once = result.motion
    twice = replace(once.select(np.tile(np.arange(180), 2)), times=np.arange(360) / 20)
    analysis = climbcap.analyse(replace(result, motion=twice))
    on_wall = once.times[once.contact.any(1)][[0, -1]]
    spans = [(attempt.start, attempt.end) for attempt in analysis.attempts]
    np.testing.assert_allclose(spans, [on_wall, on_wall + 9], atol=0.3)
    assert len(analysis.holds) == len(climbcap.analyse(result).holds)


def test_entropy_pauses_and_speeds_of_a_known_path(body):
    """Twice round a circle of 0.5 m, after standing for two seconds."""
    times = np.arange(0, 12, 0.05)
    phase = 4 * np.pi * ((times - 2) / 9.95).clip(0)
    trans = np.column_stack([0.5 * np.cos(phase), 0.5 * np.sin(phase), 0 * phase])
    motion = posed_motion(body, times, np.zeros((len(times), 72)), trans, np.zeros(16), np.array([0.0, 1, 0]))
    motion = replace(motion, contact=np.outer(motion.valid, [1, 1, 0, 0]) > 0)
    measures = analyse_motion(motion, None, np.array([0.0, 0, -6]), True).attempts[0].measures
    assert measures["hip_path"].value == pytest.approx(2 * np.pi, rel=0.02)
    assert measures["entropy"].value == pytest.approx(np.log(4), abs=0.02)
    assert (measures["pauses"].value, measures["longest_pause"].value) == (1, pytest.approx(2, abs=0.15))
    assert measures["height_gained"].value == pytest.approx(0.5, abs=0.01)
    assert measures["straight_arms"].value == 1
    assert measures["hip_distance"].value is None
    assert "measured the wall" in measures["hip_distance"].note


def test_the_filter_keeps_slow_motion_and_reaches_across_no_gap():
    times = np.r_[0:3:0.05, 5:8:0.05]
    slow = np.sin(times) + 10 * (times > 4)
    assert (
        np.abs(low_pass(times, slow + 0.1 * np.sin(2 * np.pi * 7 * times + 1e-3)) - slow)[5:-5].max() < 0.09
    )
    assert np.abs(low_pass(times, slow) - slow).max() < 0.01


def test_angles_and_the_centre_of_mass_of_a_known_pose(body):
    poses = np.zeros((2, 24, 3))
    poses[1, Joint.LEFT_KNEE, 0] = np.pi / 2
    joints = body.pose_smpl(poses, np.zeros((2, 3)), np.zeros(16)).joints.numpy()
    angles, soles = joint_angles_deg(joints), body.mesh.rest[:, 1].min().item()
    np.testing.assert_allclose(angles[Joint.LEFT_KNEE], [180, 90], atol=10)
    np.testing.assert_allclose(angles[Joint.RIGHT_SHOULDER], 90, atol=10)
    assert (centre_of_mass(joints)[0, 1] - soles) / body.height(np.zeros(16)) == pytest.approx(0.59, abs=0.03)


def test_a_hidden_limb_is_flagged(climb):
    result, _ = climb
    confidence = result.motion.confidence.copy()
    confidence[:, Joint.LEFT_WRIST] = 0.1
    (attempt,) = climbcap.analyse(
        replace(result, motion=replace(result.motion, confidence=confidence))
    ).attempts
    assert {move.limb for move in attempt.moves if move.hidden} == {"left hand"}
    assert "left wrist was hidden" in attempt.measures["left_elbow_angle"].note
    assert attempt.measures["right_elbow_angle"].note is None


def another_day(result, with_scene):
    """From elsewhere, two seconds slower from 5 s on, and without the left hand's third hold."""
    to_world = rigid(Rotation.from_rotvec([0.1, -0.15, 0.9]).as_matrix(), np.array([2.0, -1, 0.4]))
    rows = np.sort(np.append(np.arange(200), np.full(40, 100)))
    motion = replace(result.motion.select(rows).moved(to_world), times=1000 + np.arange(240) / 20)
    motion.contact[runs(motion.contact[:, 0])[3], 0] = False
    scene = Scene(transform(to_world, result.scene.points), result.scene.normals @ to_world[:3, :3].T)
    seen = replace(result.seen, scene=scene if with_scene else None, lidar_origin=to_world[:3, 3])
    return replace(result, motion=motion, seen=seen), to_world


@pytest.mark.parametrize("with_scene", [True, False])
def test_attempts_from_two_days_are_compared_hold_by_hold(climb, tmp_path, with_scene):
    other, to_world = another_day(climb[0], with_scene)
    save(climb[0], tmp_path / "a")
    save(other, tmp_path / "b")
    found = climbcap.compare([tmp_path / "a", tmp_path / "b"])
    places = transform(found.entries[1].to_first @ to_world, found.positions)
    assert np.linalg.norm(places - found.positions, axis=1).max() < (0.02 if with_scene else 0.1)
    ours, theirs = found.standings
    assert [standing.skipped for standing in theirs].count(True) == 1
    assert sorted(standing.lost for standing in theirs if standing.lost is not None)[-2:] == pytest.approx(
        [0, 2], abs=0.01
    )
    assert not any(standing.skipped or standing.lost for standing in ours)
    assert np.interp(9, *found.warp(1).T) == pytest.approx(1011, abs=0.01)


@pytest.mark.parametrize("with_scene", [True, False])
def test_another_route_is_refused(climb, body, tmp_path, with_scene):
    other, _ = true_climb(replace(CLIMB, seed=33), body)
    save(climb[0], tmp_path / "a")
    save(other if with_scene else replace(other, seen=replace(other.seen, scene=None)), tmp_path / "b")
    with pytest.raises(climbcap.InputError, match="different routes"):
        climbcap.compare([tmp_path / "a", tmp_path / "b"], tmp_path / "page.html")
    assert not (tmp_path / "page.html").exists()


def test_nothing_is_timed_across_a_gap_without_a_flag(climb, tmp_path):
    result = climb[0]
    motion = replace(result.motion, valid=(result.motion.times < 3) | (result.motion.times > 5.5))
    save(result, tmp_path / "a")
    save(replace(result, motion=motion), tmp_path / "b")
    found = climbcap.compare([tmp_path / "a", tmp_path / "b"])
    whole, gapped = (entry.attempt for entry in found.entries)
    assert {(move.start, move.end) for move in gapped.moves if not move.hidden} < {
        (move.start, move.end) for move in whole.moves
    }
    assert "not observed for 2.6 s" in gapped.measures["pauses"].note
    assert any(standing.unseen for standing in found.standings[1])
    assert not any(standing.skipped or abs(standing.lost or 0) > 1e-6 for standing in found.standings[1])
