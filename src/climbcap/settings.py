"""The settings of a capture: they give the command's flags, and are saved with its result."""

import math
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, get_args

from climbcap.errors import InputError

Solver = Literal["gauss-newton", "adam"]
ExportFormat = Literal["glb", "bvh", "c3d", "trc", "csv", "amass", "ascendmotion"]
LOWEST_RATE, HIGHEST_RATE = 0.1, 2000
_SHORTEST, _TALLEST = 0.9, 2.3


@dataclass(frozen=True)
class Pick:
    """The person at a pixel of the upright frame, some seconds after the first."""

    u: float
    v: float
    seconds: float = 0.0


@dataclass(frozen=True)
class PickPoint:
    """The person at a place in the world, some seconds after the first scan, or else whoever passes nearest."""

    x: float
    y: float
    z: float
    seconds: float | None = None


@dataclass(frozen=True)
class TermWeights:
    """How much each term of the refinement counts, as a multiple of its default. 0 switches it off."""

    lwd: float = 1.0
    """LiDAR points lie on the body, weighted by body part."""
    sds: float = 1.0
    """Joints change speed and direction smoothly."""
    vlr: float = 1.0
    """Unexplained points draw the nearest visible limb end."""
    gr: float = 1.0
    """With a suit, in place of lwd and vlr: points and skin meet, within a threshold for torso and for limbs."""
    suit: float = 1.0
    """Bones turn as the suit's segments do, and the pelvis moves as its does."""
    scene: float = 1.0
    """The body stays out of the wall and the floor."""
    rays: float = 1.0
    """Each landmark lies on its ray from the camera."""
    guess: float = 1.0
    """Bones point as the network's first guess has them."""
    contact: float = 1.0
    """Resting hands and feet stay put, on the wall."""
    limits: float = 1.0
    """Joints keep within their ranges."""
    posture: float = 1.0
    """What no sensor sees stays near the first guess and changes slowly."""
    shape: float = 1.0
    """The shape is a likely one, of the given height."""

    def __post_init__(self) -> None:
        for name, weight in vars(self).items():
            if not 0 <= weight < math.inf:
                raise InputError(f"the weight of {name} must be zero or more, not {weight}")


NO_TERMS = TermWeights(**dict.fromkeys(vars(TermWeights()), 0.0))


@dataclass(frozen=True)
class TakeOptions:
    """What the take's own files leave open."""

    calibration: Path | None = None
    """A calibration file: our JSON, or one of ROS, Kalibr, OpenCV or KITTI."""
    lidar_topic: str | None = None
    """In a bag that has several; none leaves the LiDAR out."""
    camera_topic: str | None = None
    """Likewise. It also chooses among a calibration's cameras, such as cam1 or P3."""
    scan_rate: float | None = None
    """Scans per second, where they are named by a counter."""
    frame_rate: float | None = None
    """Frames per second, for images named by a counter, or a video saved in slow motion."""


@dataclass(frozen=True)
class Settings(TakeOptions):
    pick: Pick | None = None
    """Capture the person at this pixel of the upright frame, by default the first, not the one who climbs."""
    pick_point: PickPoint | None = None
    """Capture the person at this place in the LiDAR's frame."""
    rate: Literal["lidar", "camera"] = "lidar"
    """With both sensors, one row for each scan, or for each video frame."""
    height: float | None = None
    """The climber's height in metres. It sets the scale of video alone; LiDAR measures it."""
    refine: bool = True
    """Refine the first guess."""
    body: Path | None = None
    """Your own SMPL model (.pkl or .npz), instead of the default body."""
    weights: Path | None = None
    """The network's weights, from train or adapt, instead of the shipped ones."""
    vit: bool = False
    """Feed the network the ViT's features of each crop as well. It needs the train extra."""
    solver: Solver = "gauss-newton"
    """Adam is the paper's solver, and much slower."""
    steps: int | None = None
    """The solver's steps; by default 12 for Gauss-Newton and 300 for Adam."""
    device: str = "auto"
    """Where the network and the solver run: cpu, cuda or cuda:N; by default a GPU where there is one."""
    term: TermWeights = field(default_factory=TermWeights)

    def __post_init__(self) -> None:
        # Python callers pass a pick as a tuple, and a path as text.
        if isinstance(self.pick, tuple | list):
            object.__setattr__(self, "pick", Pick(*map(float, self.pick)))
        if isinstance(self.pick_point, tuple | list):
            object.__setattr__(self, "pick_point", PickPoint(*map(float, self.pick_point)))
        if not re.fullmatch(r"auto|cpu|cuda(:[0-9]+)?", self.device):
            raise InputError(f"the device must be auto, cpu, cuda or cuda:N, not {self.device!r}")
        if self.pick and self.pick_point:
            raise InputError("give --pick or --pick-point, not both")
        if self.rate not in ("lidar", "camera"):
            raise InputError(f"the rate must be lidar or camera, not {self.rate!r}")
        if any(
            not LOWEST_RATE <= rate <= HIGHEST_RATE
            for rate in (self.scan_rate, self.frame_rate)
            if rate is not None
        ):
            raise InputError(f"a rate must lie between {LOWEST_RATE} and {HIGHEST_RATE} per second")
        for name in ("body", "weights", "body_scan", "calibration"):
            if getattr(self, name, None) is not None:
                object.__setattr__(self, name, Path(getattr(self, name)).resolve())
        if self.solver not in get_args(Solver):
            raise InputError(f"the solver must be {' or '.join(get_args(Solver))}, not {self.solver!r}")
        if self.height is not None and not _SHORTEST <= self.height <= _TALLEST:
            raise InputError(
                f"the height must be in metres, from {_SHORTEST} to {_TALLEST}, not {self.height:g}"
            )
        if self.steps is not None and self.steps < 1:
            raise InputError(f"the solver needs at least one step, not {self.steps}")


@dataclass(frozen=True)
class AnnotateSettings(Settings):
    anchor: tuple[tuple[float, int], ...] = ()
    """Seconds on the take's clock and the suit's frame number, from 0, of one moment; several pairs may follow.
    By default the clocks are matched by the motion."""
    body_scan: Path | None = None
    """A scan of the climber, standing and cut from the floor, to take the shape from."""

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "anchor", tuple(map(tuple, self.anchor)))
        if self.rate == "camera":
            raise InputError("annotation has one row for each scan; --rate camera is for capture")
        if not self.refine:
            raise InputError("annotation is a refinement: for the first guess alone, use capture --no-refine")
