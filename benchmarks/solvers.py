"""Gauss-Newton against Adam: same terms, same first guess, same process.

Adam runs 300 steps at each of several rates, and the best rate sets the target: its mean placement error
over the simulated takes. Gauss-Newton gets as few steps as reach it.
"""

import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from common import options, simulated
from threadpoolctl import threadpool_limits

from climbcap.body.markers import place_markers
from climbcap.body.skeleton import PLACEMENT_JOINTS
from climbcap.io.body_file import default_body
from climbcap.io.motion_file import read_motion
from climbcap.io.take_folder import open_take
from climbcap.network.guess import guess
from climbcap.network.weights import read_network
from climbcap.observe.observer import observe
from climbcap.progress import silent
from climbcap.refine.adam import AdamSteps
from climbcap.refine.estimate import Estimate
from climbcap.refine.gauss_newton import gauss_newton_step
from climbcap.refine.problem import Posed, Problem
from climbcap.refine.solve import descend
from climbcap.refine.terms import all_rows
from climbcap.settings import Settings, TermWeights
from climbcap.simulate.scenario import Scenario

TAKES = [
    Scenario(seconds=4, seed=1011),
    Scenario(seconds=4, seed=1012, distance=10, moves_per_second=3.5, belayer=True),
    Scenario(seconds=4, seed=1013, distance=8, moves_per_second=2, traverse=True, overhang_deg=25),
]
ADAM_STEPS, ADAM_RATES = 300, (0.02, 0.04, 0.08, 0.16)
GAUSS_NEWTON_STEPS = (4, 6, 8, 10, 12, 16, 20, 30)


@dataclass(frozen=True)
class Case:
    problem: Problem
    truth: np.ndarray


def prepare(take: Path) -> Case:
    body = default_body()
    seen = observe(open_take(take), Settings(), silent)
    start = Estimate.from_smpl(*guess(read_network(None), seen.select(seen.usable), body, None))
    problem = Problem(body, place_markers(body), seen.select(seen.usable), start, TermWeights())
    return Case(problem, read_motion(take / "truth.npz").joints[seen.usable])


def trial(cases: list[Case], steps: int, adam_rate: float | None = None) -> tuple[float, float]:
    """Print and return the mean placement error in mm, and the seconds that all the cases took."""
    errors, costs, seconds = [], [], 0.0
    for case in cases:
        step = gauss_newton_step if adam_rate is None else AdamSteps(case.problem.guess, steps, adam_rate)
        started = time.perf_counter()
        posed = Posed(case.problem, descend(case.problem, case.problem.guess, step, steps, lambda: None))
        seconds += time.perf_counter() - started
        misses = (posed.skeleton.joints.numpy() - case.truth)[:, PLACEMENT_JOINTS]
        errors.append(1000 * np.linalg.norm(misses, axis=-1).mean())
        costs.append(sum(float(rows.cost()) for rows in all_rows(posed)))
    name = "Gauss-Newton" if adam_rate is None else f"Adam, rate {adam_rate}"
    print(f"| {name} | {steps} | {np.mean(errors):.2f} | {np.mean(costs):.0f} | {seconds:.1f} |", flush=True)
    return float(np.mean(errors)), seconds


def main() -> None:
    scratch = options(__doc__).parse_args().scratch
    cases = [prepare(simulated(scenario, scratch)) for scenario in TAKES]
    print("| Solver | Steps | Placement, mm | Cost | Seconds |\n" + "|---" * 5 + "|")
    target, adam_seconds = min(trial(cases, ADAM_STEPS, rate) for rate in ADAM_RATES)
    for steps in GAUSS_NEWTON_STEPS:
        error, seconds = trial(cases, steps)
        if error <= target:
            print(f"Gauss-Newton reaches Adam's best error in {seconds / adam_seconds:.3f} of its time.")
            return
    print("Gauss-Newton does not reach Adam's best error.")


if __name__ == "__main__":
    with threadpool_limits(1, user_api="blas"):
        main()
