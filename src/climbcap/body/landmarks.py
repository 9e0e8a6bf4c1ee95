"""The image landmarks that the fit uses: those of BlazePose's 33 that sit steadily on a body."""

from enum import IntEnum


class Landmark(IntEnum):
    NOSE = 0
    LEFT_EAR = 1
    RIGHT_EAR = 2
    LEFT_SHOULDER = 3
    RIGHT_SHOULDER = 4
    LEFT_ELBOW = 5
    RIGHT_ELBOW = 6
    LEFT_WRIST = 7
    RIGHT_WRIST = 8
    LEFT_PINKY = 9
    RIGHT_PINKY = 10
    LEFT_INDEX = 11
    RIGHT_INDEX = 12
    LEFT_HIP = 13
    RIGHT_HIP = 14
    LEFT_KNEE = 15
    RIGHT_KNEE = 16
    LEFT_ANKLE = 17
    RIGHT_ANKLE = 18
    LEFT_HEEL = 19
    RIGHT_HEEL = 20
    LEFT_TOE = 21
    RIGHT_TOE = 22


def pair(name: str) -> list[int]:
    """The left and right landmarks of this name."""
    return [Landmark[f"{side}_{name}"].value for side in ("LEFT", "RIGHT")]


LANDMARK_COUNT = len(Landmark)
MIRRORED = [0, *(index + 1 if index % 2 else index - 1 for index in range(1, LANDMARK_COUNT))]
"""Each landmark's counterpart on the other side."""

EARS, SHOULDERS, WRISTS, HIPS, KNEES = map(pair, ("EAR", "SHOULDER", "WRIST", "HIP", "KNEE"))
LIMB_LANDMARKS = [
    [pair(name)[side] for name in names]
    for names in (("SHOULDER", "ELBOW", "WRIST", "INDEX"), ("HIP", "KNEE", "ANKLE", "TOE"))
    for side in (0, 1)
]
"""Each limb's root, hinge, end and tip, in the order of `skeleton.LIMBS`."""

BONES = [
    *([limb[step], limb[step + 1]] for limb in LIMB_LANDMARKS for step in range(3)),
    *map(list, zip(SHOULDERS, HIPS, strict=True)),
    *map(list, zip(EARS, SHOULDERS, strict=True)),
    SHOULDERS,
    HIPS,
]
"""Pairs of landmarks with body between them."""
