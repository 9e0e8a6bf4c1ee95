"""What one would script: each landmark lifted to the depth of the LiDAR points beside it."""

import numpy as np

from climbcap.body.landmarks import EARS, HIPS, LIMB_LANDMARKS, SHOULDERS
from climbcap.body.skeleton import JOINT_COUNT, LIMBS, Joint
from climbcap.observations import Observations

_SKIN_TO_JOINT = 0.05
# Each trunk joint's share of the way from the hips to the shoulders.
_ALONG_SPINE = {
    Joint.PELVIS: 0.0,
    Joint.SPINE1: 0.2,
    Joint.SPINE2: 0.5,
    Joint.SPINE3: 0.8,
    Joint.LEFT_COLLAR: 1.05,
    Joint.RIGHT_COLLAR: 1.05,
    Joint.NECK: 1.2,
}


def lifted_joints(seen: Observations) -> np.ndarray:
    """(F, 24, 3)"""
    sights = seen.points - seen.viewpoint
    along = seen.rays @ sights.transpose(0, 2, 1)
    closest = np.argsort((sights**2).sum(-1)[:, None] - along**2, axis=-1)[..., :3]
    depths = np.median(np.take_along_axis(along, closest, -1), axis=-1, keepdims=True) + _SKIN_TO_JOINT
    places = seen.viewpoint + seen.rays * depths
    joints = np.zeros((len(places), JOINT_COUNT, 3))
    joints[:, np.ravel(LIMBS)], joints[:, Joint.HEAD] = (
        places[:, np.ravel(LIMB_LANDMARKS)],
        places[:, EARS].mean(1),
    )
    hips, shoulders = places[:, HIPS].mean(1), places[:, SHOULDERS].mean(1)
    for joint, share in _ALONG_SPINE.items():
        joints[:, joint] = hips + share * (shoulders - hips)
    return joints
