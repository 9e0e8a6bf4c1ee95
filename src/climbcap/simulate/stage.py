"""Setting the stage for a scenario: the rig, the wall and the people, all in the LiDAR's frame."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from climbcap.body.model import Body
from climbcap.camera import Camera
from climbcap.geometry import transform, unit
from climbcap.motion import Motion
from climbcap.raycast import Mesh
from climbcap.simulate.ground import pose_belayer
from climbcap.simulate.gym import Wall, hall_mesh, wall_mesh
from climbcap.simulate.performance import perform
from climbcap.simulate.person import Person, dress, random_shape
from climbcap.simulate.scenario import Scenario
from climbcap.simulate.sensors import FIELD_OF_VIEW, mounted_camera

_RIG_HEIGHT = 1.5


@dataclass(frozen=True)
class Stage:
    wall: Mesh
    hall: Mesh
    people: list[Person]
    """The climber comes first."""
    contact: np.ndarray
    """(F, 4) at the climber's times."""
    camera: Camera
    up: np.ndarray
    light: np.ndarray
    holds: np.ndarray
    """(H, 3) those of the route."""
    clearance: Callable[[np.ndarray], np.ndarray]
    """How far points lie out from the wall."""

    def truth(self, times: np.ndarray) -> Motion:
        return self.people[0].truth(times, self.contact, self.up)


def set_stage(scenario: Scenario, body: Body) -> Stage:
    rng = np.random.default_rng(scenario.seed)
    betas = random_shape(body, scenario.height, rng)
    height = body.height(betas)
    wall, rig_to_gym, region = _lay_out(scenario, height, rng)
    climb = perform(scenario, body, betas, wall, region, rng)
    gym_to_rig, rig = np.linalg.inv(rig_to_gym), rig_to_gym[:3, 3]

    def person(shape: np.ndarray, poses: np.ndarray, trans: np.ndarray) -> Person:
        pelvis = body.rest_joints(shape)[0]
        roots = Rotation.from_matrix(gym_to_rig[:3, :3]) * Rotation.from_rotvec(poses[:, :3])
        moved = np.hstack([roots.as_rotvec(), poses[:, 3:]]), transform(gym_to_rig, trans + pelvis) - pelvis
        return Person(body, shape, *dress(body, shape, rng), climb.times, *moved)

    people = [person(betas, climb.poses, climb.trans)]
    # Annotation keeps the skin out of the wall, so a take for it must not hold its truth inside.
    skin = None
    if scenario.suit_start is not None:
        some = slice(None, None, max(6, len(climb.times) // 300))
        skin = body.vertices(climb.poses[some], climb.trans[some], betas).reshape(-1, 3)
    meshes = wall_mesh(wall, climb.holds, rng, skin), hall_mesh(wall, rig, rng)
    camera = mounted_camera(scenario, rng)
    light = unit(rng.normal((0, -1, 0.6), 0.25))
    if scenario.belayer:
        shape = random_shape(body, None, rng)
        place = (0.3 * rig + (rng.choice([-1, 1]) * rng.uniform(0.9, 1.4), 0, 0)) * (1, 1, 0)
        people.append(person(shape, *pose_belayer(body, shape, place, len(climb.times), rng)))
    wall_in_rig, hall_in_rig = (
        replace(mesh, vertices=transform(gym_to_rig, mesh.vertices)) for mesh in meshes
    )
    return Stage(
        wall_in_rig,
        hall_in_rig,
        people,
        climb.contact,
        camera,
        gym_to_rig[:3, 2],
        gym_to_rig[:3, :3] @ light,
        transform(gym_to_rig, wall.to_gym(climb.holds)),
        lambda points: wall.clearance(transform(rig_to_gym, points)),
    )


def _lay_out(
    scenario: Scenario, height: float, rng: np.random.Generator
) -> tuple[Wall, np.ndarray, np.ndarray]:
    """The wall, the rig's pose, and the region of the wall in which a climber stays in view."""
    lean, tilt = np.radians([scenario.overhang_deg, scenario.tilt_deg])
    bearing = rng.uniform(-0.35, 0.35)
    wall = Wall(lean, 0.6 * scenario.distance + 2, 1.2 * scenario.distance + 3, rng.uniform(0, 2 * np.pi, 2))
    aim = wall.axes[1] * max(_RIG_HEIGHT + scenario.distance * np.sin(tilt), 1.0) / np.cos(lean)
    away = scenario.distance * np.cos(tilt)
    rig_to_gym = np.eye(4)
    rig_to_gym[:3, :3] = Rotation.from_euler(
        "ZYX", [np.pi / 2 + bearing, -tilt, rng.normal(0, 0.02)]
    ).as_matrix()
    rig_to_gym[:3, 3] = (away * np.sin(bearing), aim[1] - away * np.cos(bearing), _RIG_HEIGHT)
    along = np.arange(0.1, wall.length, 0.05)
    sights = unit(along[:, None] * wall.axes[1] - rig_to_gym[:3, 3]) @ rig_to_gym[:3, :3]
    seen = along[(np.abs(np.arcsin(sights[:, 2])) < FIELD_OF_VIEW / 2) & (sights[:, 0] > 0)]
    lowest = max(seen[0] + 0.62 * height, 0.62 * height + 0.6 * np.tan(max(lean, 0)))
    highest = max(seen[-1] - 0.85 * height, lowest + 0.1)
    sideways = 0.22 * scenario.distance
    return wall, rig_to_gym, np.array([[-sideways, lowest], [sideways, highest]])
