import json
import os
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np

from climbcap.body.landmarks import HIPS
from climbcap.body.markers import FIRST_LANDMARK, FIRST_SKIN, place_markers
from climbcap.body.skeleton import PLACEMENT_JOINTS
from climbcap.geometry import vertex_normals
from climbcap.observations import Landmarks, Observations
from climbcap.observe.surroundings import surroundings
from climbcap.raycast import Mesh
from climbcap.result import Capture, Summary
from climbcap.settings import Settings
from climbcap.simulate.scenario import Scenario
from climbcap.simulate.sensors import Lidar
from climbcap.simulate.stage import set_stage
from climbcap.take import Cloud, Scans, Take

SCENARIO = Scenario(
    seconds=2.5,
    seed=21,
    moves_per_second=3,
    belayer=True,
    image_height=720,
    distance=7,
    suit_start=-12.34,
    suit_heading_deg=-110,
)
"""Of the `take` fixture."""


def linked_copy(source, target, without=()):
    """A copy whose files are links: replace one with `replace_file`, never in place."""
    return shutil.copytree(source, target, copy_function=os.symlink, ignore=shutil.ignore_patterns(*without))


def replace_file(path, content):
    path.unlink()
    path.write_bytes(content)


def edit_calibration(take, **changes):
    path = take / "calibration.json"
    replace_file(path, json.dumps(json.loads(path.read_text()) | changes).encode())


def placement_mm(joints, true_joints):
    return 1000 * np.linalg.norm(joints - true_joints, axis=-1)[:, PLACEMENT_JOINTS].mean()


def scanned(scenario, body, edit=lambda points, time, truth: points, people=lambda meshes, time: meshes):
    """A take of simulated scans without files, its stage, and its truth."""
    stage = set_stage(scenario, body)
    lidar = Lidar(scenario, Mesh.joined([stage.wall, stage.hall]))
    times = np.arange(0, scenario.seconds, 1 / scenario.scan_rate)
    truth, rng, clouds = stage.truth(times), np.random.default_rng(0), []
    for time, joints in zip(times, truth.joints, strict=True):
        points = lidar.scan(people([person.mesh_at(time) for person in stage.people], time), rng).reshape(
            -1, 3
        )
        clouds.append(Cloud(edit(points[np.isfinite(points[:, 0])], time, joints)))
    scans = Scans(Path("lidar"), times, clouds.__getitem__, np.zeros(3))
    return Take(Path("take"), scans, None, stage.camera, None, None), stage, truth


def flawless_observations(scenario, body):
    """What perfect sensors and a perfect detector would give, and the truth."""
    stage, rng = set_stage(scenario, body), np.random.default_rng(0)
    times = np.arange(0, scenario.seconds, 1 / scenario.scan_rate)
    truth, lidar = stage.truth(times), Lidar(scenario, stage.wall)
    skeleton = body.pose_smpl(truth.poses, truth.trans, truth.betas)
    places = skeleton.skin(place_markers(body).points)[:, FIRST_LANDMARK:FIRST_SKIN].numpy()
    points = []
    for vertices in skeleton.skin(body.mesh).numpy():
        dressed = vertices + 0.008 * vertex_normals(vertices, body.faces)
        rays = dressed.mean(0) + rng.uniform(-1.1, 1.1, (6000, 3))
        rays /= np.linalg.norm(rays, axis=1, keepdims=True)
        hits = Mesh(dressed, body.faces, dressed).cast(np.zeros(3), rays)
        points.append(hits.sample(dressed)[:256])
    static = lidar.scan([], rng).reshape(-1, 3)
    scene = surroundings(truth.joints[:, 0], static[np.isfinite(static[:, 0])], None, np.zeros(3))
    relative = places - places[:, HIPS].mean(1, keepdims=True)
    landmarks = Landmarks(
        stage.camera.project(places), np.ones(places.shape[:2]), relative, np.zeros((len(times), 0))
    )
    counts = np.full(len(times), 256)
    return Observations(
        times, np.array(points), counts, np.zeros(3), landmarks, stage.camera, scene, stage.up
    ), truth


def true_climb(scenario, body):
    """A capture that is the truth itself, with the wall as its scene, and the stage."""
    stage = set_stage(scenario, body)
    truth = stage.truth(np.arange(0, scenario.seconds, 1 / scenario.scan_rate))
    static = Lidar(scenario, Mesh.joined([stage.wall, stage.hall])).scan([], np.random.default_rng(0))
    static = static[np.isfinite(static[..., 0])]
    count = len(truth.times)
    seen = replace(
        Observations.blank(truth.times),
        points=truth.joints,
        point_counts=np.full(count, 24),
        scene=surroundings(truth.joints[:, 0], static, None, np.zeros(3)),
    )
    summary = Summary(count, count, 24, 10, None, 1.7, scenario.seconds, 1, (), ())
    return Capture(truth, summary, Path("take"), Settings(), seen), stage
