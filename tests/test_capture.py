"""Whole captures of a simulated take, from its files alone."""

import json
from dataclasses import replace

import numpy as np
import pytest
from helpers import SCENARIO, edit_calibration, linked_copy, placement_mm, replace_file
from pypcd4 import PointCloud
from scipy.spatial.transform import Rotation
from smpl_files import smpl_arrays, write_chumpy_pickle

import climbcap
from climbcap.cli.main import main
from climbcap.evaluate import evaluate
from climbcap.geometry import transform
from climbcap.io.body_file import load_body
from climbcap.io.clouds import read_cloud
from climbcap.io.motion_file import read_motion
from climbcap.io.pcd import write_pcd
from climbcap.io.video import open_video, write_video
from climbcap.simulate.stage import set_stage


def rewrite_scans(take, change):
    for path in list((take / "lidar").iterdir()):
        points = change(read_cloud(path).points)
        path.unlink()
        write_pcd(path, points[None])


def test_the_result_keeps_the_contract(take, result_folder, body):
    with np.load(result_folder / "motion.npz", allow_pickle=False) as file:
        motion = dict(file)
    assert {key: value.shape for key, value in motion.items()} == {
        "times": (50,), "joints": (50, 24, 3), "poses": (50, 72), "trans": (50, 3), "betas": (16,), "valid": (50,),
        "contact": (50, 4), "confidence": (50, 24), "up": (3,), "body": (), "format_version": (),
    }  # fmt: skip
    assert (motion["body"], motion["format_version"]) == ("anny-1", 1)
    posed = body.pose_smpl(motion["poses"], motion["trans"], motion["betas"])
    np.testing.assert_allclose(posed.joints, motion["joints"], atol=1e-5)
    assert 0 <= motion["confidence"].min() <= motion["confidence"].max() <= 1
    result = climbcap.load(result_folder)
    assert (result.take, result.settings, result.summary.tracked) == (take, climbcap.Settings(), 50)
    assert len(result.scene.points) > 1000


def test_it_is_accurate_and_refining_is_why(take, result_folder, truth):
    scores = evaluate(result_folder / "motion.npz", take / "truth.npz").values
    assert scores["placement_mm"] < 25
    assert scores["coverage"] == 1
    assert (
        placement_mm(climbcap.capture(take, refine=False).motion.joints, truth.joints)
        > 1.2 * scores["placement_mm"]
    )


def test_the_world_may_be_any_frame(take, truth, tmp_path):
    copy, to_world = linked_copy(take, tmp_path / "é take", without=["truth.npz"]), np.eye(4)
    to_world[:3] = np.column_stack([Rotation.from_rotvec([1.2, -0.7, 2]).as_matrix(), (30, -12, 5)])
    rewrite_scans(copy, lambda points: transform(to_world, points))
    pose = json.loads((copy / "calibration.json").read_text())["world_to_camera"] @ np.linalg.inv(to_world)
    edit_calibration(copy, world_to_camera=pose.tolist(), lidar_origin=to_world[:3, 3].tolist())
    motion = climbcap.capture(copy).motion
    assert placement_mm(motion.joints, transform(to_world, truth.joints)) < 25
    assert motion.up @ to_world[:3, :3] @ truth.up > np.cos(np.radians(1))


def test_a_row_is_the_pose_at_its_stamp_when_the_sweep_arrives_later(take, truth, tmp_path):
    copy = linked_copy(take, tmp_path / "take", without=["*.pcd"])
    for path in sorted((take / "lidar").iterdir())[1:]:
        points = read_cloud(path).points
        columns = [*points.T, np.full(len(points), 50_000_000, np.uint32)]
        cloud = PointCloud.from_points(columns, ("x", "y", "z", "t"), (*[np.float32] * 3, np.uint32))
        cloud.save(copy / "lidar" / f"{float(path.stem) - 0.05:.6f}.pcd")
    joints = climbcap.capture(copy).motion.joints[1:]
    assert placement_mm(joints, truth.joints[1:-1]) < min(25, 0.8 * placement_mm(joints, truth.joints[2:]))


def test_empty_scans_are_not_valid_and_cost_nothing_else(take, truth, tmp_path):
    copy = linked_copy(take, tmp_path / "take")
    for path in sorted((copy / "lidar").iterdir())[20:32]:
        path.unlink()
        write_pcd(path, np.full((4, 4, 3), np.nan))
    motion = climbcap.capture(copy).motion
    assert np.flatnonzero(~motion.valid).tolist() == list(range(20, 32))
    assert not motion.contact[20:32].any()
    assert not motion.confidence[20:32].any()
    assert placement_mm(motion.joints[motion.valid], truth.joints[motion.valid]) < 25


def test_a_single_scan_is_separated_by_the_image(take, truth, tmp_path):
    copy = linked_copy(take, tmp_path / "take", without=["*.pcd"])
    (copy / "lidar" / "1.000000.pcd").symlink_to(take / "lidar" / "1.000000.pcd")
    assert placement_mm(climbcap.capture(copy).motion.joints, truth.joints[[20]]) < 45


def test_a_pick_names_the_belayer(take, truth, result_folder, body):
    stage = set_stage(SCENARIO, body)
    belayer = replace(stage, people=stage.people[1:]).truth(truth.times).joints
    u, v = stage.camera.project(belayer[20, 9])
    motion = climbcap.capture(take, pick=(u, v, 1.0)).motion
    assert motion.valid.mean() > 0.9
    assert np.linalg.norm(motion.joints - belayer, axis=-1)[motion.valid, 16:18].mean() < 0.08


def test_video_alone_chooses_the_climber_and_says_what_it_assumed(take, truth, result_folder, body):
    result = climbcap.capture(take / "video.mp4")
    motion, camera = result.motion, climbcap.load(result_folder).camera
    assert motion.valid.tolist() == [True] * 75
    assert motion.up.tolist() == [0, 0, 1]
    misses = result.camera.project(motion.joints[::3]) - camera.project(truth.joints[::2])
    assert np.linalg.norm(misses, axis=-1).mean() < 6
    assert "body height 1.72 m" in str(result.summary)
    assert "focal length 1024 px" in str(result.summary)


def test_lidar_alone_needs_no_calibration(take, truth, tmp_path):
    copy = linked_copy(take, tmp_path / "take", without=["video.mp4", "*.json"])
    result = climbcap.capture(copy, tmp_path / "out")
    assert result.motion.valid.all()
    assert placement_mm(result.motion.joints, truth.joints) < 45
    assert "Landmark" not in str(result.summary)
    assert main(["overlay", str(tmp_path / "out")]) == 0


def test_a_wall_scan_gives_video_alone_its_scale(take, truth, result_folder, tmp_path):
    copy = linked_copy(take, tmp_path / "take", without=["lidar"])
    (copy / "wall.ply").symlink_to(result_folder / "scene.ply")
    motion = climbcap.capture(copy).motion
    assert placement_mm(motion.joints[::3], truth.joints[::2]) < 70
    assert motion.contact.mean() > 0.5


def test_a_calibration_that_is_a_degree_off_is_reported(take, result_folder, tmp_path):
    copy, turn = linked_copy(take, tmp_path / "take"), np.eye(4)
    turn[:3, :3] = Rotation.from_euler("y", 1, degrees=True).as_matrix()
    edit_calibration(
        copy, world_to_camera=(turn @ climbcap.load(result_folder).camera.world_to_camera).tolist(), dist=[]
    )
    assert not climbcap.load(result_folder).summary.warnings
    summary = str(climbcap.capture(copy).summary)
    assert "camera and LiDAR disagree" in summary
    assert "'dist'" in summary


def test_a_users_smpl_file_is_fitted_and_drawn(take, truth, tmp_path):
    write_chumpy_pickle(tmp_path / "smpl.pkl", smpl_arrays())
    assert (
        main(["capture", str(take), "-o", str(tmp_path / "out"), "--body", str(tmp_path / "smpl.pkl")]) == 0
    )
    motion = read_motion(tmp_path / "out" / "motion.npz")
    assert (motion.body, len(motion.betas)) == (load_body(tmp_path / "smpl.pkl").name, 10)
    assert placement_mm(motion.joints, truth.joints) < 30
    assert motion.body in evaluate(tmp_path / "out" / "motion.npz", take / "truth.npz").notes[0]
    assert main(["overlay", str(tmp_path / "out")]) == 0


def test_the_overlay_changes_the_picture_on_the_climber_only(take, truth, result_folder):
    assert main(["overlay", str(result_folder), "--side-view"]) == 0
    overlay, video = open_video(result_folder / "overlay.mp4"), open_video(take / "video.mp4")
    np.testing.assert_allclose(overlay.times, video.times, atol=1e-4)
    change = np.abs(next(overlay.read([30]))[:, : video.width].astype(int) - next(video.read([30]))).max(-1)
    joints = climbcap.load(result_folder).camera.project(truth.joints[20])
    rows, columns = np.nonzero(change > 50)
    assert len(rows) > 2000
    assert np.quantile(np.linalg.norm(np.c_[columns, rows][:, None] - joints, axis=-1).min(1), 0.99) < 35


def cut_the_scans(take):
    for path in list((take / "lidar").glob("1.*")):
        replace_file(path, path.read_bytes()[:5000])


def film_an_empty_wall(take):
    (take / "video.mp4").unlink()
    write_video(take / "video.mp4", np.arange(6) / 3, [np.full((720, 1280, 3), 128, np.uint8)] * 6)


def keep_the_empty_film_alone(take):
    film_an_empty_wall(take)
    (take / "lidar").rename(take / "unused")


def turn_the_camera_round(take):
    rewrite_scans(take, lambda points: points[points[:, 0] > 3])
    edit_calibration(take, world_to_camera=[[0, 1, 0, 0], [0, 0, -1, 0], [-1, 0, 0, 0], [0, 0, 0, 1]])


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (cut_the_scans, [".pcd: cut short", "other scans are damaged"]),
        (lambda take: take.rename(take.with_name("gone")), ["take: no such file"]),
        (lambda take: (take / "calibration.json").unlink(), ["calibration.json: is missing"]),
        (lambda take: replace_file(take / "calibration.json", b'{"K": [1,'), ["calibration.json", "line 1"]),
        (lambda take: rewrite_scans(take, lambda points: 1000 * points[::20]), ["lidar", "millimetres"]),
        (turn_the_camera_round, ["calibration.json", "behind the camera"]),
        (film_an_empty_wall, ["video.mp4 shows no person"]),
        (keep_the_empty_film_alone, ["video.mp4: no person found"]),
    ],
)
def test_bad_input_gets_one_message_and_writes_nothing(take, tmp_path, capfd, spoil, words):
    spoil(linked_copy(take, tmp_path / "take"))
    assert main(["capture", str(tmp_path / "take"), "-o", str(tmp_path / "out")]) == 1
    output = capfd.readouterr()
    (message,) = [
        line for line in output.err.splitlines() if not line.split(": ")[-1].replace(" of ", "").isdigit()
    ]
    assert all(word in message for word in words), message
    assert not output.out
    assert len(list(tmp_path.iterdir())) == 1


def test_an_earlier_result_is_replaced_only_when_asked(take, result_folder, tmp_path, capsys):
    out = linked_copy(result_folder, tmp_path / "out")
    (out / "notes.txt").write_text("mine")
    arguments = ["capture", str(take), "-o", str(out), "--no-refine", "--term.vlr", "0"]
    assert main(arguments) == 1
    assert "--overwrite" in capsys.readouterr().err
    assert climbcap.load(out).settings.refine
    assert main([*arguments, "--overwrite"]) == 0
    assert "Frames tracked     50 of 50" in capsys.readouterr().out
    assert climbcap.load(out).settings == climbcap.Settings(refine=False, term=climbcap.TermWeights(vlr=0))
    assert (out / "notes.txt").read_text() == "mine"


def test_the_demo_prints_its_errors_and_its_overlay(tmp_path, capsys):
    assert main(["demo", "-o", str(tmp_path), "--seconds", "2"]) == 0
    printed = capsys.readouterr().out
    assert float(printed.split("Placement (mm)")[1].split()[0]) < 35
    assert "simulated" in printed
    assert len(open_video(tmp_path / printed.split("Overlay: ")[1].splitlines()[0]).times) == 60
    assert (tmp_path / printed.splitlines()[-1].removeprefix("Report: ")).name == "report.html"
