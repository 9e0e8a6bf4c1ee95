"""A person's motion in the world: the content of `motion.npz`."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Motion:
    times: np.ndarray
    """(F,) seconds on the take's clock, rising."""
    joints: np.ndarray
    """(F, 24, 3) world positions, in SMPL's joint order."""
    poses: np.ndarray
    """(F, 72) axis-angle rotations, in SMPL's layout."""
    trans: np.ndarray
    """(F, 3) translation, in SMPL's sense: the pelvis lies at `trans` plus its rest position."""
    betas: np.ndarray
    """(B,) shape, one for the whole take."""
    valid: np.ndarray
    """(F,) false where the person was not observed; such rows are finite but mean nothing."""
    contact: np.ndarray
    """(F, 4) left hand, right hand, left foot, right foot rests on the wall."""
    confidence: np.ndarray
    """(F, 24) from 0 to 1: how well the sensors saw each joint."""
    up: np.ndarray
    """(3,) the vertical, in the world frame."""
    body: str
    """The name of the body model that the parameters belong to."""
