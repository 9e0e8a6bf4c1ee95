"""Simulated training sequences. Each has its own body, clothes, wall, motion and rigs, all from one seed."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from climbcap.body.landmarks import HIPS, MIRRORED
from climbcap.body.markers import FIRST_LANDMARK, FIRST_SKIN, Markers
from climbcap.body.model import Body
from climbcap.camera import Camera
from climbcap.geometry import frame_from, reject, unit
from climbcap.motion import Motion
from climbcap.network.inputs import POINTS
from climbcap.observations import LEAST_POINTS_ALONE, Landmarks, Observations
from climbcap.observe.blazepose import BlazePose, Crop
from climbcap.observe.follow import Describe, Follower, Hint
from climbcap.observe.landmarks import landmarks_at
from climbcap.raycast import Mesh
from climbcap.simulate.gym import Wall, hall_mesh, wall_mesh
from climbcap.simulate.performance import perform
from climbcap.simulate.person import Person, dress, random_shape
from climbcap.simulate.quick_sensors import DetectorErrors, QuickLidar, hidden_landmarks
from climbcap.simulate.recorded import motion_seconds
from climbcap.simulate.scenario import Scenario
from climbcap.simulate.sensors import Film

SECONDS, RATE_HZ = 4.5, 7.0
_RECORDED_SHARE = 0.27
_UP = np.array([0.0, 0, 1])


@dataclass(frozen=True)
class Shoot:
    """One performance, ready to be seen from any number of rigs."""

    wall: Wall
    holds: np.ndarray
    truth: Motion
    meshes: list[Mesh]
    landmarks: np.ndarray
    """(F, L, 3) true positions."""


def stage_shoot(body: Body, markers: Markers, motions: Sequence[Path], rng: np.random.Generator) -> Shoot:
    height = (
        rng.uniform(1.1, 1.5) if rng.random() < 0.12 else float(np.clip(rng.normal(1.73, 0.13), 1.45, 2.08))
    )
    betas = random_shape(body, height, rng) + np.append(0, rng.normal(0, 0.5, body.shape_count - 1))
    path = motions[int(rng.integers(len(motions)))] if motions and rng.random() < _RECORDED_SHARE else None
    seconds = SECONDS if path is None else min(SECONDS, motion_seconds(path))
    lean = 0 if path else rng.uniform(45, 85) if rng.random() < 0.1 else rng.triangular(-20, 5, 45)
    scenario = Scenario(
        seconds=seconds,
        moves_per_second=rng.uniform(1.5, 5),
        traverse=rng.random() < 0.3,
        rest_share=0.3 * (rng.random() < 0.05),
        variety=min(1.0, rng.uniform(0.2, 1.4)),
        walk_in=lean < 30 and rng.random() < 0.1,
        fall=rng.random() < 0.1,
        motion=path,
        motion_start=0 if path is None else rng.uniform(0, motion_seconds(path) - seconds),
    )
    wall = Wall(np.radians(lean), 5, 7 + 2 / np.cos(np.radians(lean)), rng.uniform(0, 2 * np.pi, 2))
    lowest = (0.62 * height + (0 if scenario.walk_in else rng.uniform(0.2, 1.2))) / np.cos(wall.lean)
    climb = perform(scenario, body, betas, wall, np.array([[-1.5, lowest], [1.5, lowest + 3]]), rng)
    poses = climb.poses.copy()
    if path:  # A few minutes of one person would be learned by heart.
        poses[:, 3:66] = poses[:, 3:66] * rng.uniform(0.8, 1.2, 63) + rng.normal(0, 0.06, 63)
    clothes = dress(body, betas, rng, looseness=rng.choice([0.3, 1, 2], p=[0.2, 0.6, 0.2]))
    person = Person(body, betas, *clothes, climb.times, poses, climb.trans)
    truth = person.truth(np.arange(0, seconds, 1 / RATE_HZ), climb.contact, _UP)
    skeleton = body.pose_smpl(truth.poses, truth.trans, betas)
    meshes = [
        Mesh(vertices, body.faces, person.colours)
        for vertices in skeleton.skin(person.clothes).contiguous().numpy()
    ]
    return Shoot(
        wall, climb.holds, truth, meshes, skeleton.skin(markers.points)[:, FIRST_LANDMARK:FIRST_SKIN].numpy()
    )


def sense(shoot: Shoot, errors: DetectorErrors, rng: np.random.Generator) -> Observations:
    """From a random rig, with landmarks that carry errors drawn from the real detector's."""
    lidar, camera = _random_rig(shoot, rng)
    axes = _sight_axes(shoot, camera)
    misses, depth_errors, visibility = errors.draw(_hidden(shoot, camera), rng)
    relative = shoot.landmarks - shoot.landmarks[:, HIPS].mean(1, keepdims=True)
    # The detector's 3D is of a person of usual size, whatever their own.
    relative = relative * _usual_scale(relative) + depth_errors @ axes
    places = shoot.landmarks + misses @ axes
    if rng.random() < 0.06:  # A swap of the legs or arms that was not mended.
        start, limbs = rng.integers(len(places)), np.s_[15:] if rng.random() < 0.7 else np.s_[5:13]
        places[start : start + 3, limbs] = places[start : start + 3][:, MIRRORED[limbs]]
    pixels = np.nan_to_num(camera.project(places))
    landmarks = Landmarks(pixels, visibility, relative, np.zeros((len(places), 0)))
    return _observations(shoot, lidar, camera, landmarks, rng)


def film(
    shoot: Shoot, model: BlazePose, describe: Describe, rng: np.random.Generator
) -> tuple[Observations, DetectorErrors]:
    """From a random rig, rendered and passed through the real detector; and that detector's errors."""
    lidar, camera = _random_rig(shoot, rng)
    scene = Mesh.joined(
        [wall_mesh(shoot.wall, shoot.holds, rng), hall_mesh(shoot.wall, camera.position, rng)]
    )
    studio = Film(
        camera, scene, unit(rng.normal(0.6 * _UP - camera.axes[2], 0.4)) * rng.uniform(0.6, 1.1), rng
    )
    hints: list[Hint | None] = []
    for places in shoot.landmarks:
        pixels, hips = camera.project(places), places[HIPS].mean(0)
        per_metre = camera.focal_px / float(np.linalg.norm(hips - camera.position))
        hint = Hint(Crop(camera.project(hips), 0.95 * per_metre), pixels, 0.17 * per_metre)
        hints.append(hint if camera.contains(pixels).mean() > 0.7 and np.isfinite(pixels).all() else None)
    follower = Follower(model, describe)
    sightings = [
        follower.step(studio.frame([mesh]), hint, mirrored=index % 2 == 1)
        for index, (mesh, hint) in enumerate(zip(shoot.meshes, hints, strict=True))
    ]
    landmarks = landmarks_at(shoot.truth.times, shoot.truth.times, sightings, camera, reach=0)
    to_sight, found = _sight_axes(shoot, camera).transpose(0, 2, 1), landmarks.seen
    relative = shoot.landmarks - shoot.landmarks[:, HIPS].mean(1, keepdims=True)
    errors = DetectorErrors(
        misses=(reject(camera.position - shoot.landmarks, camera.rays(landmarks.pixels)) @ to_sight)[found],
        depth_errors=((landmarks.relative - relative * _usual_scale(relative)) @ to_sight)[found],
        visibility=landmarks.visibility[found],
        hidden=_hidden(shoot, camera)[found],
    )
    return _observations(shoot, lidar, camera, landmarks, rng), errors


def _random_rig(shoot: Shoot, rng: np.random.Generator) -> tuple[QuickLidar, Camera]:
    hips = shoot.truth.joints[:, 0]
    centre, spread = (hips.min(0) + hips.max(0)) / 2, np.linalg.norm(np.ptp(hips, axis=0)) / 2
    for _ in range(100):
        distance = max(3 * (20 / 3) ** rng.beta(1.6, 1.9), spread + 2.5)
        bearing, rise = rng.normal(0, 0.45), rng.triangular(-0.2, 0.05, 0.8)
        rig = centre - distance * np.array(
            [np.sin(bearing) * np.cos(rise), np.cos(bearing) * np.cos(rise), np.sin(rise)]
        )
        rig[2] = max(rig[2], rng.uniform(0.3, 1.6))
        if shoot.wall.clearance(rig) > 0.3 * distance or shoot.wall.lean > 1:
            break
    position = rig + rng.normal(0, 0.1 if rng.random() < 0.85 else 0.5, 3) * (1, 1, 0.3)
    forward, down, left = frame_from(centre - position, -_UP + rng.normal(0, 0.02, 3)).T
    pose = np.eye(4)
    pose[:3, :3] = -left, down, forward
    pose[:3, 3] = -pose[:3, :3] @ position
    side = int(np.clip(2 * (spread + 1.4) * rng.uniform(90, 190), 256, 800))
    focal = side / 2 * np.linalg.norm(centre - position) / (spread + 1.4)
    K = np.array([[focal, 0, side / 2], [0, focal, side / 2], [0, 0, 1]])
    return QuickLidar.random(rig, rng), Camera(side, side, K, np.zeros(5), pose)


def _observations(
    shoot: Shoot, lidar: QuickLidar, camera: Camera, landmarks: Landmarks, rng: np.random.Generator
) -> Observations:
    """Only the frames that both sensors saw."""
    clouds = [lidar.points(mesh, shoot.wall, rng) for mesh in shoot.meshes]
    points, counts = (
        np.array([np.resize(cloud, (POINTS, 3)) for cloud in clouds]),
        np.array(list(map(len, clouds))),
    )
    seen = Observations(shoot.truth.times, points, counts, lidar.origin, landmarks, camera, None, _UP)
    return seen.select((counts >= LEAST_POINTS_ALONE) & landmarks.seen & landmarks.pixels.all((1, 2)))


def _hidden(shoot: Shoot, camera: Camera) -> np.ndarray:
    frames = zip(shoot.meshes, shoot.landmarks, strict=True)
    return np.array([hidden_landmarks(mesh, camera.position, places) for mesh, places in frames])


def _sight_axes(shoot: Shoot, camera: Camera) -> np.ndarray:
    """(F, 3, 3) rows: along the line of sight, up, and sideways."""
    return frame_from(shoot.truth.joints[:, 0] - camera.position, _UP).transpose(0, 2, 1)


def _usual_scale(relative: np.ndarray) -> float:
    """The factor that gives these landmarks a thigh of 0.4 m."""
    return 0.4 / float(np.linalg.norm(relative[0, HIPS[0]] - relative[0, HIPS[0] + 2]))
