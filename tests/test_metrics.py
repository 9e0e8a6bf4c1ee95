"""Each expected value here is worked out on paper."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from climbcap import InputError
from climbcap.evaluate import evaluate, metrics

TIMES = np.arange(41) / 20
FIGURE = np.random.default_rng(0).normal(0, 0.4, (24, 3))
X, Y, Z = np.eye(3)
CLIMB = FIGURE + TIMES[:, None, None] * Z
"""2 m straight up."""


@pytest.fixture
def score(tmp_path):
    def run(joints, true=CLIMB, times=TIMES, true_times=TIMES, convention="wham", true_keys=None, **keys):
        np.savez(tmp_path / "motion.npz", times=times, joints=joints, **keys)
        np.savez(tmp_path / "truth.npz", times=true_times, joints=true, **true_keys or {})
        return evaluate(tmp_path / "motion.npz", tmp_path / "truth.npz", convention).as_json()

    return run


def assert_scores(scores, **expected):
    assert {name: scores[name] for name in expected} == pytest.approx(expected, abs=1e-3)


def test_only_placement_sees_a_constant_offset(score):
    scores = score(CLIMB + 0.03 * X + 0.04 * Y)
    assert_scores(scores, placement_mm=50, placement_hip_relative_mm=0, coverage=1, mpjpe_mm=0, pa_mpjpe_mm=0)
    assert_scores(scores, wa_mpjpe_mm=0, w_mpjpe_mm=0, rte_percent=0, t_error_m=0, accel_m_per_s2=0)


def test_one_wrist_out_by_24_cm(score):
    joints = CLIMB.copy()
    joints[:, 20] += 0.24 * X
    assert_scores(score(joints), placement_mm=20, mpjpe_mm=10, **{"pck_0.3": 23 / 24})


def test_the_conventions_centre_on_different_joints(score):
    joints = CLIMB.copy()
    joints[:, 0] += 0.024 * X
    assert_scores(score(joints), mpjpe_mm=1)
    assert_scores(score(joints, convention="lidarcap"), mpjpe_mm=23)


def test_similarity_fits_undo_scale_and_turn_but_not_a_mirror(score):
    scores = score(1.5 * CLIMB @ Rotation.from_rotvec([0.3, 1, -0.5]).as_matrix())
    # The 3 m path, laid centre on centre over the true 2 m, is off by half of |t - 1|, whose mean is 21 / 41.
    assert_scores(scores, pa_mpjpe_mm=0, wa_mpjpe_mm=0, w_mpjpe_mm=0, rte_percent=100 * 0.5 * 21 / 41 / 2)
    assert score(CLIMB * (-1, 1, 1))["pa_mpjpe_mm"] > 200


def test_drift_after_the_first_two_frames(score):
    assert_scores(score(CLIMB + 0.41 * X * (TIMES > 0.06)[:, None, None]), w_mpjpe_mm=390, t_error_m=0.39)


def test_each_chunk_of_100_frames_is_fitted_alone_and_the_last_is_kept():
    true = np.tile(FIGURE, (104, 1, 1))
    predicted = true + X * (np.arange(104) >= 100)[:, None, None]
    assert metrics.chunked_error(predicted, true, 100) == pytest.approx(0, abs=1e-9)
    predicted[102:] += 0.52 * Y
    assert metrics.chunked_error(predicted, true, 2) == pytest.approx(0.01)


def test_accel_and_jitter_use_the_real_times(score):
    joints = CLIMB.copy()
    joints[:, 20] += 0.5 * 48 * TIMES[:, None] ** 2 * X
    assert_scores(score(joints), accel_m_per_s2=2, jitter_10m_per_s3=0)
    assert_scores(score(joints, convention="lidarcap"), accel_mm_per_frame2=5)
    assert_scores(score(CLIMB + 5 * TIMES[:, None, None] ** 3 * X), jitter_10m_per_s3=3)


def test_invalid_rows_enter_no_figure_and_no_difference_crosses_them(score):
    valid = (TIMES < 0.99) | (TIMES > 1.21)
    joints = CLIMB + 0.01 * X * np.sign(TIMES - 1.1)[:, None, None]
    joints[~valid] = 99
    assert_scores(score(joints, valid=valid), coverage=36 / 41, placement_mm=10, jitter_10m_per_s3=0)


def test_other_times_are_interpolated_but_never_across_a_gap(score):
    times = np.delete(np.arange(61) / 30, range(31, 45))
    assert_scores(score(FIGURE + times[:, None, None] * Z, times=times), placement_mm=0, coverage=32 / 41)


def test_what_cannot_be_computed_is_left_out_by_name(score):
    scores = score(CLIMB[:1], CLIMB[:1], TIMES[:1], TIMES[:1], body="anny-1")
    assert scores["left_out"].keys() == {"pve_mm", "rte_percent", "accel_m_per_s2", "jitter_10m_per_s3"}
    assert not scores["left_out"].keys() & scores.keys()
    assert "anny-1" in scores["notes"][0]


def test_pve_of_a_half_turn_is_twice_the_distance_from_the_axis(score, body):
    def motion(turn, size):
        keys = {
            "poses": np.zeros((41, 72)),
            "trans": np.zeros((41, 3)),
            "betas": size * np.eye(body.shape_count)[0],
        }
        keys["poses"][:, 1] = turn
        return body.pose_smpl(**keys).joints.numpy(), keys | {"body": body.name}

    (turned, keys), (true, true_keys) = motion(np.pi, 0), motion(0, 0)
    radii = np.linalg.norm((body.mesh.rest.numpy() - true[0, 1:3].mean(0))[:, ::2], axis=1)
    assert score(turned, true, true_keys=true_keys, **keys)["pve_mm"] == pytest.approx(
        2000 * radii.mean(), abs=0.01
    )
    child, keys = motion(0, 2)
    assert score(child, true, true_keys=true_keys, **keys)["pve_mm"] > 100
    assert_scores(
        score(child, true, convention="lidarcap", true_keys=true_keys, **keys), pve_mm=0, mpjpe_mm=0
    )


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"joints": CLIMB, "times": TIMES + 100}, "no valid frame"),
        ({"joints": CLIMB[:, :17]}, r"joints has shape \(41, 17, 3\)"),
        ({"joints": CLIMB, "format_version": 2}, "upgrade"),
    ],
)
def test_a_file_that_cannot_be_scored_is_named(score, keys, message):
    with pytest.raises(InputError, match=f"motion.npz: .*{message}"):
        score(**keys)
