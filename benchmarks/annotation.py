"""`annotate` on simulated takes with random faults in the suit, and the paper's Table 2 on them."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from accuracy import TEST_SET
from common import options, print_row, simulated
from scipy.spatial import KDTree

import climbcap
from climbcap.body.skeleton import PLACEMENT_JOINTS
from climbcap.experiments import Study, tables
from climbcap.io.body_file import default_body
from climbcap.io.take_folder import open_take
from climbcap.scene import oriented, with_normals
from climbcap.simulate.scenario import Scenario


def faulty_takes(seed: int) -> dict[str, Scenario]:
    """The test set's rigs and styles, on other seeds, with wall scans and suits."""
    rng = np.random.default_rng(seed)
    starts = rng.permutation(np.append(rng.uniform(-30, 0, len(TEST_SET) - 3), [-30, *rng.uniform(0, 2, 2)]))
    return {
        name: replace(
            scenario,
            seconds=8,
            seed=scenario.seed + 1000 * seed,
            wall_scan=True,
            suit_start=round(float(start), 3),
            suit_heading_deg=round(rng.uniform(-180, 180), 1),
        )
        for (name, scenario), start in zip(TEST_SET.items(), starts, strict=True)
    }


def clear_share(result: climbcap.Capture) -> float:
    """Of the frames with no vertex over 1 cm inside the whole wall scan, by the paper's measure."""
    wall, motion = open_take(result.take).wall, result.motion
    wall = with_normals(wall, wall.points)
    normals, tree = oriented(wall.points, wall.normals, result.seen.viewpoint), KDTree(wall.points)
    clear = []
    for vertices in default_body().vertices(motion.poses, motion.trans, motion.betas)[motion.valid]:
        distance, index = tree.query(vertices, distance_upper_bound=0.1)
        near = index[distance < np.inf]
        clear.append(
            ((vertices[distance < np.inf] - wall.points[near]) * normals[near]).sum(1).min(initial=0) > -0.01
        )
    return float(np.mean(clear))


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--seed", type=int, default=2)
    parser.add_argument("--take", type=Path, nargs="*", default=[], help="other labelled takes with a suit")
    given = parser.parse_args()
    scenarios = faulty_takes(given.seed)
    takes = {name: simulated(scenario, given.scratch) for name, scenario in scenarios.items()}
    header = (
        "Simulated take",
        "Placement, mm",
        "Frames clear, %",
        "Suit's start, s",
        "Its error, ms",
        "Heading's, °",
    )
    print_row(*header, is_header=True)
    for name, take in (takes | {path.name: path for path in given.take}).items():
        result = climbcap.annotate(take)
        errors = (result.motion.joints - np.load(take / "truth.npz")["joints"])[result.motion.valid]
        cells = [
            1000 * np.linalg.norm(errors[:, PLACEMENT_JOINTS], axis=-1).mean(),
            100 * clear_share(result),
        ]
        if scenario := scenarios.get(name):
            suit = result.summary.suit
            heading = abs((suit.heading_deg - scenario.suit_heading_deg + 180) % 360 - 180)
            cells += [scenario.suit_start, 1000 * abs(suit.start - scenario.suit_start), heading]
        print_row(name, *cells)
    print(f"\n{tables(list(takes.values()), [], Study(tables=(2,)))}")


if __name__ == "__main__":
    main()
