"""Placement error of the network alone and refined, with each set of sensors.

On the fixed simulated test set, which nothing was trained on, and on any other labelled takes.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
from common import options, print_row, simulated
from threadpoolctl import threadpool_limits

from climbcap.body.skeleton import PLACEMENT_JOINTS
from climbcap.io.body_file import default_body
from climbcap.io.take_folder import open_take
from climbcap.network.weights import read_network
from climbcap.observations import Observations
from climbcap.observe.observer import observe
from climbcap.pipeline import fit_observations
from climbcap.progress import silent
from climbcap.settings import Settings
from climbcap.simulate.scenario import Scenario

_TAKE = Scenario(seconds=5, image_height=720, moves_per_second=2)
TEST_SET = {
    "boulder at 5 m, wall scan": replace(_TAKE, seed=2001, distance=5, wall_scan=True, variety=0.5),
    "30 degree overhang, LiDAR tilted 25": replace(
        _TAKE, seed=2003, overhang_deg=30, tilt_deg=25, distance=7
    ),
    "speed at 10 m, belayer": replace(_TAKE, seed=2004, moves_per_second=5, distance=10, belayer=True),
    "lead at 16 m, belayer": replace(
        _TAKE, seed=2005, distance=16, belayer=True, image_height=1080, variety=0.3
    ),
    "child of 1.25 m, every trick": replace(_TAKE, seed=2007, height=1.25, variety=1),
    "traverse on a slab, belayer": replace(
        _TAKE, seed=2002, traverse=True, overhang_deg=-12, distance=8, belayer=True
    ),
    "traverse, every trick": replace(_TAKE, seed=2006, traverse=True, variety=1, distance=7),
    "traverse, 32 beams at 10 Hz": replace(
        _TAKE, seed=2008, traverse=True, beams=32, scan_rate=10, variety=0.5
    ),
}
# Left out of training. In these stretches the person turns right round.
HELD_OUT_MOTIONS = {"01_03.bvh": 0.0, "01_10.bvh": 14.0}


def held_out_scenarios(mocap: Path) -> dict[str, Scenario]:
    acted = replace(_TAKE, seconds=9, distance=8, tilt_deg=3, overhang_deg=0)
    return {
        f"real motion, {name}": replace(
            acted, seed=2100 + index, motion=mocap.resolve() / name, motion_start=start
        )
        for index, (name, start) in enumerate(HELD_OUT_MOTIONS.items())
    }


def error_mm(seen: Observations, truth: np.ndarray, settings: Settings) -> float:
    """From the mid-hip for video alone. Infinite under 98% coverage."""
    network = read_network(settings.weights)
    motion = fit_observations(seen.times, seen, network, default_body(), settings, silent).motion
    errors = (motion.joints - truth)[motion.valid]
    errors = errors if seen.has_lidar else errors - errors[:, 1:3].mean(1, keepdims=True)
    return (
        1000 * np.linalg.norm(errors[:, PLACEMENT_JOINTS], axis=-1).mean()
        if motion.valid.mean() >= 0.98
        else np.inf
    )


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--mocap", type=Path, help="the folder of CMU subject 1's BVH files")
    parser.add_argument("--take", nargs=2, action="append", default=[], metavar=("FOLDER", "HEIGHT"))
    parser.add_argument("--vit", action="store_true")
    given = parser.parse_args()
    scenarios = TEST_SET | (held_out_scenarios(given.mocap) if given.mocap else {})
    takes = [(name, simulated(scenario, given.scratch), None) for name, scenario in scenarios.items()]
    takes += [(Path(folder).name, Path(folder), float(height)) for folder, height in given.take]
    print_row(
        "Simulated take", "Video and LiDAR", "LiDAR alone", "Video alone", "Up, degrees", is_header=True
    )
    for name, take, height in takes:
        truth, seen = np.load(take / "truth.npz"), observe(open_take(take), Settings(vit=given.vit), silent)
        height = height or default_body().height(truth["betas"])
        cells = [
            " / ".join(
                f"{error_mm(part, truth['joints'], Settings(height=known, refine=refine)):.0f}"
                for refine in (False, True)
            )
            for part, known in ((seen, None), (seen.without_camera(), None), (seen.without_lidar(), height))
        ]
        print_row(name, *cells, f"{np.degrees(np.arccos(min(seen.up @ truth['up'], 1))):.2f}")


if __name__ == "__main__":
    with threadpool_limits(1, user_api="blas"):
        main()
