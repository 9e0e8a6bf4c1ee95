"""From sightings in video frames to `Landmarks` on the rows of the result."""

from collections.abc import Sequence

import numpy as np

from climbcap.body.landmarks import HIPS
from climbcap.camera import Camera
from climbcap.geometry import frame_from
from climbcap.observations import Landmarks
from climbcap.observe.blazepose import Sighting
from climbcap.observe.sides import mend_sides
from climbcap.timeline import bracket, distance_to, interpolate, period

_GUESSED = 0.2
"""The visibility of a landmark that is hidden or out of frame: BlazePose still makes a fair guess."""


def landmarks_at(
    times: np.ndarray,
    frame_times: np.ndarray,
    sightings: Sequence[Sighting | None],
    camera: Camera,
    reach: float,
    sways: np.ndarray | None = None,
) -> Landmarks:
    """Landmarks at `times`, interpolated between sightings, and unseen further than `reach` seconds from one."""
    found = [sighting for sighting in sightings if sighting]
    if not found:
        return Landmarks.unseen(len(times))
    is_found = np.array([sighting is not None for sighting in sightings])
    found_times = frame_times[is_found]
    pixels, visibility, relative = (
        np.array([getattr(sighting, name) for sighting in found])
        for name in ("pixels", "visibility", "relative")
    )
    orders, reversed_view = mend_sides(found_times, pixels, relative)
    mended = np.arange(len(found))[:, None], orders
    pixels, visibility, relative = pixels[mended], visibility[mended], relative[mended]
    # A back taken for a front has its depths turned inside out too.
    relative[reversed_view, :, 2] *= -1
    visibility = np.where(camera.contains(pixels), visibility.clip(_GUESSED), _GUESSED)
    # BlazePose's depth runs along the line of sight to the person, not along the camera's axis.
    sight, right = camera.rays(pixels[:, HIPS].mean(1)), camera.axes[0]
    if sways is not None:
        sight, right = (sways[is_found] @ sight[..., None])[..., 0], sways[is_found] @ right
    sight_right_down = frame_from(sight, right)
    relative = relative[..., [2, 0, 1]] @ sight_right_down.transpose(0, 2, 1)
    appearance = np.array([sighting.appearance for sighting in found], np.float32)
    pixels, visibility, relative, appearance = (
        interpolate(found_times, values, times) for values in (pixels, visibility, relative, appearance)
    )
    before, after, _ = bracket(found_times, times)
    # A single frame that the detector missed lies between two that tell as much.
    is_between = (before < after) & (
        found_times[after] - found_times[before] < min(2.5 * period(frame_times), 0.09)
    )
    is_seen = is_between | (distance_to(found_times, times) <= reach)
    return Landmarks(pixels, visibility * is_seen[:, None], relative, appearance)
