"""What a capture gives: the motion, how it was made, and how well it fits."""

import math
import statistics
from dataclasses import dataclass
from pathlib import Path

from climbcap.camera import Camera
from climbcap.motion import Motion
from climbcap.observations import Observations
from climbcap.scene import Scene
from climbcap.settings import Settings


@dataclass(frozen=True)
class SuitSummary:
    frames: int
    """Fitted with the suit; the others are as from `capture`."""
    start: float
    """The suit's first frame, on the take's clock."""
    heading_deg: float
    """From the world's x to the suit's, counter-clockwise from above."""
    residual_deg: float
    """The median angle between the limbs' bones and their corrected segments."""
    mounting_deg: dict[str, list[float]]
    """Each segment's error, as a rotation vector in the rest pose's axes."""

    def __str__(self) -> str:
        sizes = {name: math.hypot(*turn) for name, turn in self.mounting_deg.items()}
        worst = max(sizes, key=sizes.__getitem__)
        return (
            f"{self.frames} frames; starts at {self.start:.3f} s, heading {self.heading_deg:.1f} degrees\n{'':<19}"
            f"residual {self.residual_deg:.1f} degrees; mounted {statistics.median(sizes.values()):.1f} off, "
            f"at most {sizes[worst]:.1f} ({worst})"
        )


@dataclass(frozen=True)
class Summary:
    frames: int
    tracked: int
    points_per_frame: float | None
    """The median count on the climber; None without LiDAR."""
    point_residual_mm: float | None
    """The median distance from those points to the skin. It includes clothes and range noise."""
    landmark_residual_px: float | None
    """The median distance in the image from the body's limb joints to the detected ones."""
    height: float
    recording_seconds: float
    capture_seconds: float
    assumptions: tuple[str, ...]
    warnings: tuple[str, ...]
    suit: SuitSummary | None = None
    found: tuple[str, ...] = ()
    """What the take did not state, but showed: the video's start, a moving camera."""

    def __str__(self) -> str:
        lines = {"Frames tracked": f"{self.tracked} of {self.frames} ({self.tracked / self.frames:.1%})"}
        if self.points_per_frame is not None:
            lines["Points per frame"] = f"{self.points_per_frame:.0f}"
            lines["Point residual"] = f"{self.point_residual_mm:.0f} mm"
        if self.landmark_residual_px is not None:
            lines["Landmark residual"] = f"{self.landmark_residual_px:.1f} px"
        if self.suit is not None:
            lines["Suit"] = str(self.suit)
        lines["Body height"] = f"{self.height:.2f} m"
        lines["Speed"] = (
            f"{self.capture_seconds:.1f} s for {self.recording_seconds:.1f} s of recording "
            f"({self.frames / self.capture_seconds:.1f} frames per second)"
        )
        rows = [
            *lines.items(),
            *(("Found", words) for words in self.found),
            *(("Assumed", assumption) for assumption in self.assumptions),
        ]
        rows += [("Warning", warning) for warning in self.warnings]
        return "\n".join(f"{name:<19}{value}" for name, value in rows)


@dataclass(frozen=True)
class Capture:
    motion: Motion
    summary: Summary
    take: Path
    settings: Settings
    seen: Observations
    """What the sensors saw of the climber, for repairs and pictures."""

    @property
    def name(self) -> str:
        """The take's, without the folders that lead to it."""
        return self.take.name if self.take.is_dir() else self.take.stem

    @property
    def camera(self) -> Camera | None:
        return self.seen.camera

    @property
    def scene(self) -> Scene | None:
        """The surfaces within reach of the climber, where LiDAR or a scan measured them."""
        return self.seen.scene
