"""A user's correction: where one joint belongs at one time."""

from dataclasses import dataclass

from climbcap.body.skeleton import Joint

Point = tuple[float, float, float]


@dataclass(frozen=True)
class KeyFrame:
    time: float
    joint: Joint
    position: Point
    pelvis: Point | None = None
    """Where the unrepaired pelvis was, so that a later run can tell whether the key still belongs."""
