"""An inertial suit on the simulated climber, with the faults of a real one."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from climbcap.body.posing import blend_poses
from climbcap.body.retarget import Y_UP_TO_Z_UP
from climbcap.body.skeleton import LIMBS, Joint
from climbcap.geometry import upright
from climbcap.io.mvnx import write_mvnx
from climbcap.simulate.climber import RATE, wander
from climbcap.simulate.scenario import Scenario
from climbcap.simulate.stage import Stage, set_stage
from climbcap.timeline import ease

# The joint that carries each of Xsens's segments.
_CARRIERS = [Joint.PELVIS, Joint.SPINE1, Joint.SPINE1, Joint.SPINE2, Joint.SPINE3, Joint.NECK, Joint.HEAD]
_CARRIERS += [Joint.RIGHT_COLLAR, *LIMBS[1][:3], Joint.LEFT_COLLAR, *LIMBS[0][:3], *LIMBS[3], *LIMBS[2]]
_MOUNTING, _WOBBLE, _DRIFT_SPEED = np.radians(2.5), np.radians(0.8), 0.03


def record_suit(path: Path, scenario: Scenario, stage: Stage, start: float) -> None:
    """From `start` on the take's clock to its end. Before the take, the person was on another climb."""
    rng, person = np.random.default_rng([scenario.seed, 2]), stage.people[0]
    times = np.arange(start, scenario.seconds, 1 / RATE)
    poses, trans = person.parameters_at(times)
    if start < 0:
        other = replace(scenario, seconds=1 - start, seed=scenario.seed + 1, motion=None, suit_start=None)
        earlier, earlier_trans = set_stage(other, person.body).people[0].parameters_at(times - start)
        share = ease(-times)
        poses, trans = blend_poses(poses, earlier, share), trans + share[:, None] * (earlier_trans - trans)
    skeleton, count = person.body.pose_smpl(poses, trans, person.betas), len(_CARRIERS)
    to_suit = Rotation.from_euler("z", -scenario.suit_heading_deg, degrees=True).as_matrix() @ upright(
        stage.up
    )
    errors = rng.normal(0, _MOUNTING, 3 * count) + wander(len(times), [_WOBBLE] * 3 * count, rng)
    mounted = Rotation.from_rotvec(errors.reshape(-1, 3)).as_matrix().reshape(-1, count, 3, 3)
    drift = (
        np.cumsum(rng.normal(0, _DRIFT_SPEED, 3) + wander(len(times), [_DRIFT_SPEED] * 3, rng), axis=0) / RATE
    )
    places = skeleton.joints.numpy()[:, _CARRIERS]
    write_mvnx(
        path,
        skeleton.rest_joints.numpy()[_CARRIERS] @ Y_UP_TO_Z_UP.T,
        times - start,
        to_suit @ skeleton.rotations.numpy()[:, _CARRIERS] @ mounted @ Y_UP_TO_Z_UP.T,
        (places - places[0, 0]) @ to_suit.T + drift[:, None],
    )
