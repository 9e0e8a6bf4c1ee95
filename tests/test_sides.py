import numpy as np
import pytest
from helpers import flawless_observations

from climbcap.body.landmarks import LANDMARK_COUNT, MIRRORED, Landmark
from climbcap.observe.sides import mend_sides
from climbcap.simulate.scenario import Scenario

LEGS_SWAPPED = np.where(np.arange(LANDMARK_COUNT) >= Landmark.LEFT_HIP, MIRRORED, range(LANDMARK_COUNT))


@pytest.fixture(scope="module")
def seen(body):
    return flawless_observations(Scenario(seconds=3, seed=41, moves_per_second=3), body)[0]


@pytest.mark.parametrize(
    ("frames", "swap"),
    [(np.s_[:0], MIRRORED), (np.s_[7:9], MIRRORED), (np.s_[:45], MIRRORED), (np.s_[20:30], LEGS_SWAPPED)],
    ids=["none", "a flicker", "most of the take", "the legs alone"],
)
def test_swapped_sides_are_put_back(seen, frames, swap):
    pixels, relative = seen.landmarks.pixels.copy(), seen.landmarks.relative.copy()
    pixels[frames], relative[frames] = pixels[frames][:, swap], relative[frames][:, swap]
    orders, _ = mend_sides(seen.times, pixels, relative)
    np.testing.assert_array_equal(np.take_along_axis(pixels, orders[..., None], 1), seen.landmarks.pixels)
