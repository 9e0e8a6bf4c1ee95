"""Sensors that move, and people who get in the way."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import SCENARIO, edit_calibration, flawless_observations, linked_copy, placement_mm, scanned
from scipy.spatial.transform import Rotation

import climbcap
from climbcap.geometry import rigid, transform
from climbcap.io.take_folder import open_take
from climbcap.io.video import write_video
from climbcap.observe.cuts import without_cuts
from climbcap.observe.knocks import steadied
from climbcap.observe.observer import observe
from climbcap.picture import Picture
from climbcap.progress import silent
from climbcap.raycast import Mesh
from climbcap.simulate.recording import record
from climbcap.simulate.scenario import Scenario
from climbcap.simulate.sensors import Film
from climbcap.simulate.stage import set_stage
from climbcap.take import Cloud, Frames, Take

CLIMB = Scenario(seconds=4, seed=41, scan_rate=10, moves_per_second=3, distance=7, belayer=True)
SPEED = Scenario(
    seconds=3,
    seed=42,
    scan_rate=10,
    frame_rate=20,
    moves_per_second=6,
    distance=9,
    image_height=360,
    hand_held=True,
)


def shifted(mesh, shift):
    return Mesh(mesh.vertices + np.array(shift), mesh.faces, mesh.colours)


def misses(seen, truth):
    """(F,) from the observed points' middle to the true chest; NaN where nobody was observed."""
    distances = np.linalg.norm(seen.points.mean(1) - truth.joints[:, 3], axis=1)
    return np.where(seen.usable, distances, np.nan)


@pytest.fixture(scope="module")
def hand_held(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hand") / "take"
    return folder, record(SPEED, folder)


def test_a_tilting_camera_gives_the_height_gained(hand_held, body):
    take, truth = hand_held
    result = climbcap.capture(take / "video.mp4", height=body.height(truth.betas))
    gained, true = (np.diff(each.joints[[0, -1], 0] @ each.up)[0] for each in (result.motion, truth))
    assert result.motion.valid.all()
    assert gained == pytest.approx(true, rel=0.1)
    assert true > 1.3
    assert "the camera moves" in str(result.summary)


def test_a_hand_held_camera_joins_a_fixed_lidar(hand_held):
    take, truth = hand_held
    result = climbcap.capture(take)
    assert result.seen.landmarks.seen.all()
    assert placement_mm(result.motion.joints, truth.joints) < 35
    assert not result.summary.warnings


def test_frames_in_which_the_scene_is_lost_are_not_valid(hand_held, tmp_path, body):
    take, truth = hand_held
    images = list(open_take(take).frames.read(range(60)))
    for image in images[25:35]:  # The climber stays, but the wall is gone.
        image[:, :250] = image[:, 390:] = image[:90] = image[280:] = 128
    write_video(tmp_path / "video.mp4", np.arange(60) / 20, images)
    motion = climbcap.capture(tmp_path / "video.mp4", height=body.height(truth.betas)).motion
    heights, true = motion.joints[::2, 0, 2], truth.joints[:, 0] @ truth.up
    assert motion.valid[:25].all()
    assert motion.valid[40:].all()
    assert np.abs((heights - heights[0]) - (true - true[0]))[motion.valid[::2]].max() < 0.25


def wedge(points, time, joints):
    return points[np.abs(points[:, 1]) < 0.25 * points[:, 0]]


def test_a_passer_by_in_narrow_scans_is_no_knock(body):
    def people(meshes, time):
        return [meshes[0], shifted(meshes[1], (-3, 0.4 * time + 0.3, 0.8))]

    take, _, _ = scanned(CLIMB, body, wedge, people)
    assert steadied(take.scans, silent) == (take.scans, ())


def test_two_climbers_who_touch_from_the_start_are_told_apart(body):
    take, _, truth = scanned(
        CLIMB, body, wedge, lambda meshes, time: [meshes[0], shifted(meshes[0], (-0.3, 0.85, 0))]
    )
    seen = observe(take, climbcap.Settings(pick_point=(*truth.joints[0, 0], 0)), silent)
    assert seen.usable.all()
    assert misses(seen, truth).max() < 0.35


def test_a_cut_in_a_tripods_video_leaves_a_gap(body):
    seen, _ = flawless_observations(replace(CLIMB, scan_rate=20), body)
    assert without_cuts(seen) is seen
    cut = without_cuts(replace(seen.select(np.r_[:15, 65:80]), times=np.arange(30) / 20))
    assert np.flatnonzero(~cut.landmarks.seen).tolist() == list(range(11, 20))


@pytest.mark.parametrize(("degrees", "cut"), [(0.7, wedge), (5, lambda points, *_: points)])
def test_a_knocked_lidar_is_brought_back(body, degrees, cut):
    take, _, truth = scanned(CLIMB, body, cut)
    knock = rigid(Rotation.from_rotvec(np.radians(degrees) * np.array([0.3, 0.6, 0.74])).as_matrix(), 0.01)
    rocked = rigid(Rotation.from_euler("y", 3, degrees=True).as_matrix())

    def read(index):
        points = take.scans.read(index).points
        return Cloud(transform(rocked if index in (8, 23) else knock if index > 23 else np.eye(4), points))

    clean, seen = (
        observe(each, climbcap.Settings(), silent)
        for each in (take, replace(take, scans=replace(take.scans, read=read)))
    )
    assert np.flatnonzero(~seen.usable).tolist() == [8, 23]
    assert np.nanmedian(np.abs(misses(seen, truth) - misses(clean, truth))[24:]) < 0.015
    assert np.linalg.norm(np.median((seen.points.mean(1) - clean.points.mean(1))[24:], axis=0)) < 0.02
    assert "knocked at 2.30 s" in seen.warnings[0]


def test_the_lidar_keeps_to_the_picked_one_of_two_climbers(body):
    """The first enters late and is hidden for a while; the second climbs alongside throughout."""

    def people(meshes, time):
        return [
            shifted(meshes[0], (-0.6, 1.3, 0)),
            meshes[1],
            *meshes[:1] * bool(time > 0.45 and not 1.75 < time < 2.75),
        ]

    take, _, truth = scanned(CLIMB, body, people=people)
    ours = observe(take, climbcap.Settings(pick_point=(*truth.joints[10, 0], 1)), silent)
    assert np.flatnonzero(~ours.usable).tolist() == [*range(5), *range(18, 28)]
    assert np.nanmax(misses(ours, truth)) < 0.35
    other = observe(take, climbcap.Settings(pick_point=(*(truth.joints[0, 0] + (-0.6, 1.3, 0)),)), silent)
    assert other.usable.all()
    assert misses(other, truth).min() > 1.1
    with pytest.raises(climbcap.InputError, match="no person moves near"):
        observe(take, climbcap.Settings(pick_point=(0, -9, 0)), silent)


def test_the_video_keeps_to_a_climber_who_enters_late_is_hidden_and_falls(body):
    stage = set_stage(replace(CLIMB, seconds=6, fall=True, image_height=480), body)
    film = Film(stage.camera, Mesh.joined([stage.wall, stage.hall]), stage.light, np.random.default_rng(0))
    times, (climber, belayer) = np.arange(90) / 15, stage.people
    truth = stage.truth(times)
    aside = truth.joints[40, 0, 1] * 0.45 - belayer.mesh_at(0).vertices[:, 1].mean()
    images = [
        film.frame(
            [
                *[climber.mesh_at(time)] * (time > 0.7),
                shifted(belayer.mesh_at(time), (-1, aside + 0.9 * (time - 2.7), 0.6)),
            ]
        )
        for time in times.tolist()
    ]
    frames = Frames(
        "video", times, *images[0].shape[1::-1], lambda rows: (Picture.of(images[row]) for row in rows)
    )
    seen = observe(Take("take", None, frames, stage.camera, stage.up, None), climbcap.Settings(), silent)
    errors = np.linalg.norm(
        seen.landmarks.pixels[:, 13:15].mean(1) - stage.camera.project(truth.joints[:, 0]), axis=1
    )
    assert not seen.usable[:10].any()
    assert seen.usable[15:30].all()
    assert seen.usable[55:75].mean() > 0.8
    assert errors[seen.usable].max() < 0.5 * stage.camera.focal_px / 7
    assert seen.sways is None


def test_the_cameras_rate_gives_a_row_for_each_frame(take, body):
    motion = climbcap.capture(take, rate="camera").motion
    truth = set_stage(SCENARIO, body).truth(motion.times)
    np.testing.assert_allclose(motion.times, np.arange(75) / 30, atol=1e-3)
    assert motion.valid.all()
    assert placement_mm(motion.joints, truth.joints) < 18


def test_a_pose_given_the_wrong_way_round_is_named(take, tmp_path):
    copy = linked_copy(take, tmp_path / "take")
    edit_calibration(copy, world_to_camera=np.linalg.inv(open_take(take).camera.world_to_camera).tolist())
    with pytest.raises(climbcap.InputError, match=r"calibration\.json: world_to_camera.*way round"):
        climbcap.capture(copy)
