"""The climbing measures against the truth of simulated takes, and the time and size of a long report."""

import tempfile
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
from common import COMMAND, options, print_row, simulated, timed

import climbcap
from climbcap.analysis.climb import analyse_motion
from climbcap.analysis.holds import SAME_HOLD
from climbcap.analysis.posture import mid_hip
from climbcap.body.skeleton import TIPS
from climbcap.io.body_file import default_body
from climbcap.io.motion_file import read_motion
from climbcap.io.result_folder import save
from climbcap.motion import Motion
from climbcap.simulate.scenario import Scenario
from climbcap.simulate.stage import set_stage
from climbcap.timeline import runs

_SHORTEST_REST_ROWS = 4


def scenarios(seed: int) -> list[Scenario]:
    """Ten of plain climbing, and five with flags, hovering hands and dynos."""
    base = Scenario(seconds=8, image_height=720, moves_per_second=1.3)
    return [
        replace(
            base, seed=seed + k, variety=variety, distance=5 + k % 4, traverse=k % 3 == 2, wall_scan=k % 2 > 0
        )
        for k, variety in enumerate([0] * 10 + [0.4, 0.55, 0.7, 0.85, 1])
    ]


def balanced_recall(found: np.ndarray, true: np.ndarray) -> float:
    return float(found[true].mean() + (~found[~true]).mean()) / 2


def true_moves(truth: Motion, least_reach: float) -> str:
    """The landings that far from the rest before: without and with those that the take's end cuts short."""
    starts = [
        rest.start
        for contact, tips in zip(truth.contact.T, truth.joints[:, TIPS].swapaxes(0, 1), strict=True)
        for before, rest in pairwise([None, *runs(contact)])
        if rest.start
        and (not before or np.linalg.norm(tips[rest].mean(0) - tips[before].mean(0)) > least_reach)
    ]
    whole = sum(start <= len(truth.times) - _SHORTEST_REST_ROWS for start in starts)
    return " or ".join(map(str, dict.fromkeys([whole, len(starts)])))


def long_report(result: climbcap.Capture) -> None:
    """The capture, climbed up and down for five minutes."""
    count = len(result.motion.times)
    rows = np.resize(np.append(np.arange(count), np.arange(count)[::-1]), 6000)
    motion = replace(result.motion.select(rows), times=np.arange(len(rows)) / 20)
    with tempfile.TemporaryDirectory() as out:
        save(replace(result, motion=motion), Path(out))
        seconds, _ = timed([COMMAND, "report", out])
        print(
            f"\nA report of 5 minutes: {seconds:.1f} s, {(Path(out) / 'report.html').stat().st_size / 1e6:.1f} MB"
        )


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--seed", type=int, default=8000)
    parser.add_argument("--take", type=Path, nargs="*", default=[], help="other takes with true contacts")
    given = parser.parse_args()
    print_row(
        "Variety", "Contact recall", "Moves", "With re-placements", "Holds, cm", "Hip distance, cm",
        "Entropy", "Path, %",
        is_header=True,
    )  # fmt: skip
    for scenario in scenarios(given.seed):
        take, stage = simulated(scenario, given.scratch), set_stage(scenario, default_body())
        result, truth = climbcap.capture(take), read_motion(take / "truth.npz")
        found = climbcap.analyse(result)
        attempt, moves = found.attempts[0], [move for each in found.attempts for move in each.moves]
        truth_within = truth.select((truth.times >= attempt.start) & (truth.times <= attempt.end))
        true = analyse_motion(truth_within, result.scene, result.seen.viewpoint, True).attempts[0].measures
        holds = [np.linalg.norm(stage.holds - hold.position, axis=1).min() for hold in found.holds]
        distance = attempt.paths.hip_distance - stage.clearance(mid_hip(truth_within.joints))
        print_row(
            f"{scenario.variety:.2f}",
            f"{balanced_recall(result.motion.contact, truth.contact):.3f}",
            f"{sum(not move.is_replacement for move in moves)} / {true_moves(truth, SAME_HOLD)}",
            f"{len(moves)} / {true_moves(truth, 0)}",
            100 * np.median(holds),
            100 * np.abs(distance).mean(),
            f"{attempt.measures['entropy'].value - true['entropy'].value:+.3f}",
            100 * (attempt.measures["hip_path"].value / true["hip_path"].value - 1),
        )
    for take in given.take:
        recall = balanced_recall(
            climbcap.capture(take).motion.contact, np.load(take / "truth.npz")["contact"]
        )
        print_row(take.name, f"{recall:.3f}")
    long_report(result)


if __name__ == "__main__":
    main()
