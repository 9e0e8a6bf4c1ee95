"""Flawless observations must give back the truth."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import flawless_observations, placement_mm
from smpl_files import smpl_arrays

from climbcap.body.markers import place_markers
from climbcap.body.skeleton import Joint
from climbcap.io.body_file import load_body
from climbcap.network.guess import guess
from climbcap.network.weights import read_network
from climbcap.progress import silent
from climbcap.refine import solve
from climbcap.refine.estimate import Estimate
from climbcap.refine.problem import Posed, Problem
from climbcap.refine.quality import assess
from climbcap.settings import TermWeights
from climbcap.simulate.scenario import Scenario

CLIMB = Scenario(seconds=2, seed=61, moves_per_second=2, range_noise=0)
TRUSTING = {"rays": 30, "guess": 0.01, "posture": 0.02, "shape": 0.2, "sds": 0.1, "contact": 0}
"""Weights that believe flawless sensors over the priors."""


@pytest.fixture(scope="module")
def climb(body):
    return flawless_observations(CLIMB, body)


def fit(body, seen, solver="gauss-newton", steps=None, height=None, **weights):
    start = Estimate.from_smpl(*guess(read_network(None), seen, body, height))
    problem = Problem(body, place_markers(body), seen, start, TermWeights(**weights), height)
    return Posed(problem, solve.refine(problem, solver, steps, silent))


def joints(posed):
    return posed.skeleton.joints.numpy()


@pytest.mark.parametrize("height", [1.25, 1.95])
def test_gauss_newton_recovers_pose_and_shape_to_millimetres(body, height):
    seen, truth = flawless_observations(replace(CLIMB, height=height), body)
    assert placement_mm(joints(fit(body, seen)), truth.joints) < 11
    posed = fit(body, seen, steps=24, **TRUSTING)
    assert placement_mm(joints(posed), truth.joints) < 4
    assert body.height(posed.estimate.betas.numpy()) == pytest.approx(height, abs=0.005)


def test_so_it_does_for_an_smpl_file_whose_pelvis_is_off_the_origin(tmp_path):
    np.savez(tmp_path / "smpl.npz", **smpl_arrays())
    smpl = load_body(tmp_path / "smpl.npz")
    seen, truth = flawless_observations(CLIMB, smpl)
    assert (
        placement_mm(
            smpl.pose_smpl(*fit(smpl, seen, **TRUSTING).estimate.to_smpl()).joints.numpy(), truth.joints
        )
        < 4
    )


def test_adam_arrives_at_the_same_place(body, climb):
    seen, truth = climb
    assert placement_mm(joints(fit(body, seen.select(np.s_[:12]), "adam", **TRUSTING)), truth.joints[:12]) < 6


def test_windows_leave_no_seam(body, monkeypatch):
    seen, truth = flawless_observations(replace(CLIMB, seconds=4), body)
    monkeypatch.setattr(solve, "WINDOW", 30)
    errors = joints(fit(body, seen, **TRUSTING)) - truth.joints
    assert placement_mm(errors, 0) < 3
    assert np.linalg.norm(np.diff(errors[:, 0], axis=0), axis=-1).max() < 0.006


def test_video_alone_takes_its_scale_from_the_height(body, climb):
    seen, truth = climb
    seen, height = (
        seen.without_lidar(),
        body.height(truth.betas),
    )
    true_size, too_large = (joints(fit(body, seen, height=height * factor)) for factor in (1, 1.1))
    assert placement_mm(true_size - true_size[:, :1], truth.joints - truth.joints[:, :1]) < 45
    assert np.mean(true_size[:, 0, 0] / truth.joints[:, 0, 0]) == pytest.approx(1, abs=0.03)
    assert np.mean(too_large[:, 0, 0] / true_size[:, 0, 0]) == pytest.approx(1.1, abs=0.02)


def test_wild_landmarks_and_stray_points_are_outvoted(body, climb):
    seen, truth = climb
    rng, pixels, points = np.random.default_rng(0), seen.landmarks.pixels.copy(), seen.points.copy()
    wild = rng.random(pixels.shape[:2]) < 0.05
    pixels[wild] += rng.normal(0, 60, (wild.sum(), 2))
    points[:, :20] += rng.normal(0, 0.3, (len(points), 20, 3))
    posed = fit(body, replace(seen, points=points, landmarks=replace(seen.landmarks, pixels=pixels)))
    assert placement_mm(joints(posed), truth.joints) < 12


def test_scene_touch_pushes_the_body_out_of_the_wall(body, climb):
    seen, _ = climb
    seen = replace(seen, scene=replace(seen.scene, points=seen.scene.points + 0.1 * seen.scene.normals))

    def sunk(posed):
        return -float(posed.against_scene(seen.scene, np.arange(1000))[0].clamp(max=0).sum())

    assert sunk(fit(body, seen, contact=0, scene=20)) < 0.4 * sunk(fit(body, seen, contact=0, scene=0))


def test_contact_and_confidence_follow_what_happened_and_what_was_seen(body, climb):
    seen, truth = climb
    posed = fit(body, seen)
    quality = assess(posed.problem, posed.estimate)
    assert quality.contact[truth.contact].mean() > 0.95
    assert quality.contact[~truth.contact].mean() < 0.35
    assert quality.confidence.min() > 0.6
    wrists = truth.joints[:, [Joint.LEFT_WRIST]]
    points = np.where(
        np.linalg.norm(seen.points - wrists, axis=-1, keepdims=True) < 0.4, truth.joints[:, :1], seen.points
    )
    visibility = seen.landmarks.visibility * (np.arange(23) != 7)
    hidden = replace(seen, points=points, landmarks=replace(seen.landmarks, visibility=visibility))
    confidence = assess(replace(posed.problem, seen=hidden), posed.estimate).confidence
    assert confidence[:, Joint.LEFT_WRIST].max() < 0.1 < 0.7 < confidence[:, Joint.RIGHT_WRIST].min()
