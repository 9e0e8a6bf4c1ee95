"""Finding the climber in simulated whole scans, without the camera's help."""

from dataclasses import replace

import numpy as np
import pytest
import trimesh
from helpers import scanned
from scipy.spatial import KDTree

from climbcap.observe.lidar import look_for_movers
from climbcap.observe.surroundings import surroundings
from climbcap.observe.tracks import make_patch
from climbcap.progress import silent
from climbcap.raycast import Mesh
from climbcap.simulate.scenario import Scenario
from climbcap.take import Cloud

CLIMB = Scenario(seconds=4, seed=31, scan_rate=10, moves_per_second=3, distance=7)


def look(take):
    return look_for_movers(take, take.scans, take.camera, None, silent)


def assert_climber_found(view, take, stage, rows=None):
    """In each row the chosen points lie on the climber, and are most of the points that do."""
    rows = range(len(take.times)) if rows is None else rows
    assert set(rows) <= set(view.climber)
    for row in rows:
        skin, patch = KDTree(stage.people[0].mesh_at(take.times[row]).vertices), view.climber[row]
        on_skin = skin.query(take.scans.read(row).points, distance_upper_bound=0.06)[0] < np.inf
        assert np.mean(skin.query(patch.points)[0] < 0.1) > 0.93
        assert patch.count > 0.65 * on_skin.sum()


def degrees_between(first, second):
    return np.degrees(np.arccos(min(first @ second, 1)))


@pytest.mark.parametrize(
    "changes",
    [
        {"belayer": True, "distance": 10},
        {"belayer": True, "traverse": True, "tilt_deg": 0},
        {"rest_share": 0.85, "belayer": True},
        {"beams": 32},
        {"distance": 16, "range_noise": 0.03},
    ],
    ids=str,
)
def test_the_one_who_climbs_is_chosen(body, changes):
    take, stage, _ = scanned(replace(CLIMB, **changes), body)
    assert_climber_found(look(take), take, stage)


@pytest.mark.parametrize("overhang", [30, -20])
def test_up_is_found_from_a_lidar_tilted_25_degrees(body, overhang):
    take, stage, _ = scanned(replace(CLIMB, tilt_deg=25, overhang_deg=overhang, seconds=2), body)
    view = look(take)
    assert degrees_between(np.array([0, 0, 1]), stage.up) > 24
    assert degrees_between(view.up, stage.up) < 0.5
    assert not view.assumptions


def test_a_slab_is_not_taken_for_the_floor(body):
    scenario = replace(CLIMB, tilt_deg=28, overhang_deg=-20, seconds=2)
    take, _, _ = scanned(
        scenario, body, lambda points, time, joints: points[np.linalg.norm(points - (7, 0, 0), axis=1) < 2.8]
    )
    assert "the vertical" in look(take).assumptions[0]


@pytest.mark.parametrize(
    "cut",
    [
        lambda points, time, joints: points[
            KDTree(joints).query(points, distance_upper_bound=0.14)[0] < np.inf
        ],
        lambda points, time, joints: points[(np.abs(points - joints[0]) < 1.3).all(1)],
        lambda points, time, joints: points[(np.abs(points - (6.5, 0, 0)) < (2, 1.5, 3)).all(1)],
        lambda points, time, joints: np.random.default_rng(int(100 * time)).permutation(points)[::2],
    ],
    ids=["the climber alone", "a box that follows", "a fixed box", "half the points, shuffled"],
)
def test_any_part_of_the_scans_will_do(body, cut):
    take, stage, _ = scanned(CLIMB, body, cut)
    assert_climber_found(look(take), take, stage)


def test_the_climber_is_found_again_after_being_hidden(body):
    take, stage, _ = scanned(
        replace(CLIMB, belayer=True),
        body,
        people=lambda meshes, time: meshes[1:] if 1 < time < 2.55 else meshes,
    )
    view = look(take)
    assert not set(view.climber) & set(range(11, 26))
    assert_climber_found(view, take, stage, [*range(11), *range(26, 40)])


def test_a_passer_by_and_a_swinging_rope_are_not_the_climber(body):
    rope = trimesh.creation.cylinder(0.02, 2.5)

    def crowd(meshes, time):
        walker = replace(meshes[1], vertices=meshes[1].vertices + np.array([-1.5, 1.2 * time - 2.5, 0]))
        swung = np.asarray(rope.vertices) + np.array([6, 2 + 0.2 * np.sin(3 * time), 1])
        return [meshes[0], walker, Mesh(swung, np.asarray(rope.faces), swung)]

    take, stage, _ = scanned(replace(CLIMB, belayer=True, tilt_deg=14), body, people=crowd)
    view = look(take)
    assert len(view.climber) >= 36
    for row, patch in view.climber.items():
        assert np.linalg.norm(patch.centre - stage.people[0].mesh_at(take.times[row]).vertices.mean(0)) < 0.8


def test_the_learned_wall_is_the_true_one_without_the_resting_climber(body):
    take, stage, truth = scanned(replace(CLIMB, rest_share=0.85), body)
    scene = surroundings(truth.joints[:, 0], look(take).static, None, np.zeros(3))
    rays = scene.points / np.linalg.norm(scene.points, axis=1, keepdims=True)
    misses = Mesh.joined([stage.wall, stage.hall]).cast(np.zeros(3), rays).distance - np.linalg.norm(
        scene.points, axis=1
    )
    assert np.median(np.abs(misses)) < 0.006
    assert misses.max() < 0.2


@pytest.mark.parametrize("clock", [0, 1.7e9])
def test_a_patch_is_timed_by_its_points_own_times(clock):
    cloud = Cloud(np.random.default_rng(0).normal(size=(20, 3)), clock + np.linspace(0.02, 0.04, 20))
    assert make_patch(cloud, np.arange(20), 1.7e9).time - 1.7e9 == pytest.approx(0.03, abs=1e-5)
