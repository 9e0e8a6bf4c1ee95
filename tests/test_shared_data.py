"""Takes made independently of this code, and real recordings."""

import json

import numpy as np
import pytest
import trimesh
from helpers import linked_copy
from scipy.spatial import KDTree

import climbcap
from climbcap.cli.main import main
from climbcap.io.clouds import read_cloud
from climbcap.io.pcd import write_pcd


@pytest.mark.parametrize(
    ("name", "most_mm", "without"),
    [("boulder", 20, ""), ("lead", 25, ""), ("boulder", 45, "video.*"), ("lead", 45, "video.*")],
)
def test_independent_simulated_takes(shared, tmp_path, capsys, name, most_mm, without):
    take = shared / "takes" / name
    climbcap.capture(linked_copy(take, tmp_path / "take", without=["truth.npz", without]), tmp_path / "out")
    assert main(["evaluate", str(tmp_path / "out" / "motion.npz"), str(take / "truth.npz"), "--json"]) == 0
    scores = json.loads(capsys.readouterr().out)
    assert scores["placement_mm"] <= most_mm
    assert scores["coverage"] >= 0.98


@pytest.mark.parametrize("with_image", [True, False])
def test_a_real_walker_in_one_real_scan(shared, tmp_path, body, with_image):
    take = shared / "takes" / "street"
    points = read_cloud(take / "lidar" / "0.000000.bin").points
    walker = points[((points > (8.2, -2.5, -1.55)) & (points < (9.1, -1.2, 0.4))).all(1)]
    (tmp_path / "cut" / "lidar").mkdir(parents=True)
    write_pcd(tmp_path / "cut" / "lidar" / "0.pcd", walker[None])
    arguments = [str(take), "--pick", "761,215"] if with_image else [str(tmp_path / "cut")]
    assert main(["capture", *arguments, "-o", str(tmp_path)]) == 0
    motion = climbcap.load(tmp_path).motion
    left = motion.joints[0, 1] - motion.joints[0, 2]
    assert left[0] > 0.9 * np.linalg.norm(left), "the walker heads for -y"
    mesh = trimesh.Trimesh(body.vertices(motion.poses, motion.trans, motion.betas)[0], body.faces)
    distances = KDTree(trimesh.sample.sample_surface(mesh, 100_000, seed=0)[0]).query(walker)[0]
    assert len(walker) > 300
    assert np.median(distances) < 0.03
    assert main(["overlay", str(tmp_path)]) == 0
    assert (tmp_path / "overlay.png").exists()


def test_real_video_is_followed_without_sliding_in_depth(shared):
    result, climb = climbcap.capture(shared / "video" / "gym_boulder.mp4"), 900
    motion, hips = result.motion, result.motion.joints[:climb, 0]
    (attempt,) = climbcap.analyse(result).attempts
    assert 2 < attempt.start < attempt.end < 31, "neither walking in nor sitting on the mat"
    assert motion.valid.mean() >= 0.98
    assert result.summary.landmark_residual_px < 0.01 * result.camera.height
    assert np.ptp(hips[:, 2]) > 2.3
    assert np.ptp(hips[:, 1]) < 0.75
    assert np.mean(np.abs(np.diff(hips[:, 1]) / np.diff(motion.times[:climb]))) < 0.15


def test_the_picked_speed_climber_rises_steadily_under_a_tilting_camera(shared):
    result = climbcap.capture(shared / "video" / "speed_tilting.mp4", pick=(468, 805))
    heights = result.motion.joints[90:240:10, 0, 2]
    assert result.motion.valid.mean() > 0.98
    assert (np.diff(heights) > 0.3).all()
    assert 10 < np.ptp(result.motion.joints[:, 0, 2]) < 15, "the wall is 15 m high"
    assert (result.seen.landmarks.pixels[:, 13, 0] > 320).all(), "the right lane"
