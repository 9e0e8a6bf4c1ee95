"""Gauss-Newton against Adam: same terms, same first guess, same process.

Adam runs 300 steps at each of several rates and keeps its best. Gauss-Newton gets as few steps as reach that error.
"""

import time
from collections.abc import Callable
from functools import partial

import numpy as np
from common import scratch_folder, simulated
from threadpoolctl import threadpool_limits

from climbcap.body.markers import place_markers
from climbcap.body.skeleton import PLACEMENT_JOINTS
from climbcap.io.blazepose_files import model_folder
from climbcap.io.body_file import default_body
from climbcap.io.motion_file import read_motion
from climbcap.io.take_folder import open_take
from climbcap.observe.blazepose import BlazePose
from climbcap.observe.observer import observe
from climbcap.progress import silent
from climbcap.refine.adam import AdamSteps
from climbcap.refine.estimate import Estimate
from climbcap.refine.first_guess import first_guess
from climbcap.refine.gauss_newton import gauss_newton_step
from climbcap.refine.problem import Posed, Problem
from climbcap.refine.solve import Step, descend
from climbcap.settings import Weights
from climbcap.simulate.scenario import Scenario

TAKES = {
    "boulder at 6 m": Scenario(seed=1011),
    "fast at 10 m": Scenario(seed=1012, distance=10, moves_per_second=3.5, belayer=True),
}
ADAM_STEPS, ADAM_RATES = 300, (0.005, 0.01, 0.02, 0.04, 0.08)
GAUSS_NEWTON_STEPS = (3, 4, 6, 8, 10, 12, 16, 20, 25, 30, 40)


def trial(
    problem: Problem, start: Estimate, truth: np.ndarray, make_step: Callable[[], Step], steps: int
) -> tuple[float, float]:
    """Placement error in mm, and seconds."""
    step, started = make_step(), time.perf_counter()
    estimate = descend(problem, start, step, steps, lambda: None)
    seconds = time.perf_counter() - started
    errors = Posed(problem, estimate).skeleton.joints.numpy() - truth
    return 1000 * float(np.linalg.norm(errors[:, PLACEMENT_JOINTS], axis=-1).mean()), seconds


def main() -> None:
    scratch, body = scratch_folder(__doc__), default_body()
    print("| Simulated take | Adam's best rate | Adam | Gauss-Newton | Time ratio |\n" + "|---" * 5 + "|")
    for name, scenario in TAKES.items():
        take = simulated(scenario, scratch)
        seen = observe(open_take(take), BlazePose(model_folder(), threads=2), None, silent)
        problem = Problem(body, place_markers(body), seen.select(seen.usable), Weights())
        start = first_guess(body, problem.markers, problem.seen, None)
        run = partial(trial, problem, start, read_motion(take / "truth.npz").joints[seen.usable])
        (target, adam_seconds), rate = min(
            (run(partial(AdamSteps, start, ADAM_STEPS, rate), ADAM_STEPS), rate) for rate in ADAM_RATES
        )
        for steps in GAUSS_NEWTON_STEPS:
            error, seconds = run(lambda: gauss_newton_step, steps)
            if error <= target:
                break
        ratio = f"{seconds / adam_seconds:.3f}" if error <= target else "not reached"
        print(
            f"| {name} | {rate} | {target:.1f} mm in {adam_seconds:.1f} s | "
            f"{error:.1f} mm in {seconds:.2f} s, {steps} steps | {ratio} |"
        )


if __name__ == "__main__":
    with threadpool_limits(1, user_api="blas"):
        main()
