"""Joint angles and the centre of mass, from the joints' positions."""

import numpy as np

from climbcap.body.skeleton import LIMBS, Joint
from climbcap.geometry import unit

LIMB_NAMES = ("left hand", "right hand", "left foot", "right foot")
HIDDEN = 0.3
"""Below this confidence, a joint was guessed more than seen."""

# De Leva's (1996) shares of the body's mass, and where along the bone each lies; the mean of men and women.
_ARM = ((0.0263, 0.576), (0.015, 0.457), (0.0059, 0.77))
_LEG = ((0.1447, 0.385), (0.0457, 0.444), (0.0133, 0.4))
_TRUNK, _HEAD = (0.4302, 0.568), (0.0681, 1.6)


def mid_hip(joints: np.ndarray) -> np.ndarray:
    return joints[..., [Joint.LEFT_HIP, Joint.RIGHT_HIP], :].mean(-2)


def centre_of_mass(joints: np.ndarray) -> np.ndarray:
    """(F, 3) from (F, 24, 3)."""
    neck = joints[:, Joint.NECK]
    parts = [(mid_hip(joints), neck, *_TRUNK), (neck, joints[:, Joint.HEAD], *_HEAD)]
    for limb, bones in zip(LIMBS, (_ARM, _ARM, _LEG, _LEG), strict=True):
        parts += [(joints[:, limb[k]], joints[:, limb[k + 1]], *bone) for k, bone in enumerate(bones)]
    shares, centres = zip(
        *((share, start + along * (end - start)) for start, end, share, along in parts), strict=True
    )
    return np.average(centres, axis=0, weights=shares)


def joint_angles_deg(joints: np.ndarray) -> dict[Joint, np.ndarray]:
    """A straight elbow, knee or hip has 180 degrees, and a shoulder has 0 with the arm hanging down."""
    spine, angles = joints[:, Joint.NECK] - mid_hip(joints), {}
    for (root, hinge, end, _), trunk in zip(LIMBS, (-spine, -spine, spine, spine), strict=True):
        upper = joints[:, hinge] - joints[:, root]
        angles[root] = _between(trunk, upper)
        angles[hinge] = _between(-upper, joints[:, end] - joints[:, hinge])
    return dict(sorted(angles.items()))


def _between(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.degrees(np.arccos((unit(first) * unit(second)).sum(-1).clip(-1, 1)))
