"""The whole motion of a scenario's climber, in the gym's frame."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from climbcap.body.model import Body
from climbcap.body.skeleton import TIPS
from climbcap.simulate.climber import RATE, pose_climber
from climbcap.simulate.ground import fall, walk_in
from climbcap.simulate.gym import Wall
from climbcap.simulate.recorded import act_out
from climbcap.simulate.route import Route, plan_route
from climbcap.simulate.scenario import Scenario
from climbcap.timeline import runs

_WALK_SECONDS, _FALL_SECONDS, _LONGEST_SHARE = 2.2, 1.8, 0.4
_ARM_SPAN, _OFF_HOLD = 1.0, 0.05


@dataclass(frozen=True)
class Performance:
    times: np.ndarray
    poses: np.ndarray
    trans: np.ndarray
    contact: np.ndarray
    holds: np.ndarray
    """(H, 3) in wall coordinates."""


def perform(
    scenario: Scenario,
    body: Body,
    betas: np.ndarray,
    wall: Wall,
    region: np.ndarray,
    rng: np.random.Generator,
) -> Performance:
    times = np.arange(int(scenario.seconds * RATE) + 2) / RATE
    if scenario.motion is not None:
        poses, trans = act_out(scenario.motion, body, betas, times + scenario.motion_start)
        # Facing anywhere, in front of the wall and clear of it.
        turn = Rotation.from_euler("z", rng.uniform(0, 2 * np.pi))
        poses[:, :3] = (turn * Rotation.from_rotvec(poses[:, :3])).as_rotvec()
        trans = turn.apply(trans - trans.mean(0) * (1, 1, 0))
        trans[:, 1] -= (_ARM_SPAN - wall.clearance(trans).min()) / np.cos(wall.lean)
        return Performance(times, poses, trans, np.zeros((len(times), 4), bool), np.empty((0, 3)))
    before, after = (
        int(wanted * min(seconds * RATE, _LONGEST_SHARE * len(times)))
        for wanted, seconds in ((scenario.walk_in, _WALK_SECONDS), (scenario.fall, _FALL_SECONDS))
    )
    route = plan_route(scenario, times[: len(times) - before - after], body.height(betas), region, rng)
    poses, trans = pose_climber(body, betas, wall, route, scenario.variety, rng)
    contact, parts = _reached(body, betas, poses, trans, wall, route), [(poses, trans)]
    if before:
        parts.insert(0, walk_in(body, betas, poses[0], trans[0], before, rng))
    if after:
        parts.append(fall(body, betas, poses[-1], trans[-1], after, rng))
    poses, trans = map(np.concatenate, zip(*parts, strict=True))
    return Performance(times, poses, trans, np.pad(contact, ((before, after), (0, 0))), route.holds)


def _reached(
    body: Body, betas: np.ndarray, poses: np.ndarray, trans: np.ndarray, wall: Wall, route: Route
) -> np.ndarray:
    """The route's contacts, less those where the limb is too short or too stiff and stays in the air."""
    tips = body.pose_smpl(poses, trans, betas).joints[:, TIPS].numpy()
    misses, contact = np.linalg.norm(tips - wall.to_gym(route.tips), axis=-1), route.contact.copy()
    for limb, planned in enumerate(route.contact.T):
        for rest in runs(planned):
            contact[rest, limb] = np.median(misses[rest, limb]) < _OFF_HOLD
    return contact
