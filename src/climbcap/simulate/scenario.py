"""What to simulate. Light enough for the command line to import."""

from dataclasses import dataclass
from pathlib import Path

from climbcap.errors import InputError

_RANGES = {
    "seconds": (0.05, 3600),
    "seed": (0, 2**63),
    "height": (1.1, 2.1),
    "moves_per_second": (0.1, 8),
    "rest_share": (0, 1),
    "variety": (0, 1),
    "motion_start": (0, 1e6),
    "overhang_deg": (-20, 45),
    "distance": (4, 25),
    "tilt_deg": (-10, 30),
    "beams": (16, 256),
    "columns": (256, 4096),
    "scan_rate": (2, 60),
    "range_noise": (0, 0.1),
    "dropout": (0, 0.9),
    "camera_aside": (-6, 6),
    "frame_rate": (2, 240),
    "suit_start": (-600, 3600),
    "suit_heading_deg": (-360, 360),
    "image_height": (120, 2160),
}


@dataclass(frozen=True)
class Scenario:
    seconds: float = 6.0
    """Length of the take."""
    seed: int = 0
    """Chooses the body, clothes, wall, route and viewpoint."""
    height: float | None = None
    """The climber's height in metres; by default the seed chooses."""
    moves_per_second: float = 1.2
    """Hand and foot moves; about 4 is speed climbing."""
    traverse: bool = False
    """Climb sideways instead of up."""
    rest_share: float = 0.0
    """The share of the take that the climber spends hanging still in one place."""
    variety: float = 0.0
    """From 0, plain square-on climbing, to 1: any stance, with flags, drop knees, heel hooks, matches and dynos."""
    layback: bool = False
    """Climb leaning sideways off the hands, with one foot high. The shipped network never saw this style."""
    walk_in: bool = False
    """Begin by walking up to the wall."""
    fall: bool = False
    """End by dropping to the floor."""
    motion: Path | None = None
    """Act out this BVH or AMASS file in front of the wall, instead of climbing it."""
    motion_start: float = 0.0
    """Seconds into that file."""
    belayer: bool = False
    """Add a person on the floor, nearer to the sensors."""
    overhang_deg: float = 10.0
    """The wall's lean toward the sensors; negative is a slab."""
    distance: float = 6.0
    """Metres from the sensors to the middle of the route."""
    tilt_deg: float = 8.0
    """How far the LiDAR and the camera point above the horizon."""
    beams: int = 128
    """LiDAR beams, over 42.5 degrees."""
    columns: int = 1024
    """LiDAR columns in a whole turn."""
    scan_rate: float = 20.0
    """Scans per second."""
    range_noise: float = 0.02
    """Standard deviation of each return, in metres."""
    dropout: float = 0.03
    """The share of returns that are missing."""
    camera_aside: float = 0.0
    """Metres from the LiDAR to the camera, to its left."""
    hand_held: bool = False
    """Zoom the camera in, and pan and tilt it after the climber with an unsteady hand."""
    frame_rate: float = 30.0
    """Video frames per second."""
    image_height: int = 1080
    """Pixels; the video is 16:9."""
    wall_scan: bool = False
    """Also write wall.ply."""
    suit_start: float | None = None
    """Also write imu.mvnx, which starts at this time of the take, drifts, and sits askew on each segment."""
    suit_heading_deg: float = 0.0
    """From the world's x to that suit's."""

    def __post_init__(self) -> None:
        for name, (low, high) in _RANGES.items():
            value = getattr(self, name)
            if value is not None and not low <= value <= high:
                raise InputError(f"{name} must lie between {low} and {high}, not {value}")
        if self.suit_start is not None and self.suit_start > self.seconds - 0.1:
            raise InputError(f"suit_start must lie before the take's end, not at {self.suit_start}")
