"""Placement error with default settings, on simulated takes that nothing was tuned on."""

import tempfile
from pathlib import Path

import numpy as np
from common import scratch_folder, simulated

from climbcap import capture
from climbcap.evaluate import evaluate
from climbcap.simulate.scenario import Scenario

TAKES = {
    "boulder at 5 m, with a wall scan": Scenario(seed=2001, distance=5, wall_scan=True),
    "traverse on a slab, belayer": Scenario(
        seed=2002, traverse=True, overhang_deg=-12, distance=8, belayer=True
    ),
    "30 degree overhang, LiDAR tilted 25": Scenario(seed=2003, overhang_deg=30, tilt_deg=25, distance=7),
    "speed at 10 m, belayer": Scenario(seed=2004, moves_per_second=5, distance=10, belayer=True),
    "lead at 16 m, belayer": Scenario(seed=2005, moves_per_second=2, distance=16, belayer=True),
    "resting for 85% of the take": Scenario(seed=2006, rest_share=0.85),
    "child of 1.25 m": Scenario(seed=2007, height=1.25, moves_per_second=2),
    "32 beams at 10 Hz, 720p": Scenario(seed=2008, beams=32, scan_rate=10, image_height=720, height=2.0),
}


def main() -> None:
    scratch = scratch_folder(__doc__)
    print(
        "| Simulated take | First guess, mm | Refined, mm | Coverage | Error of up, degrees |\n"
        + "|---" * 5
        + "|"
    )
    for name, scenario in TAKES.items():
        take, scores = simulated(scenario, scratch), []
        for refine in (False, True):
            with tempfile.TemporaryDirectory() as out:
                up = capture(take, out, refine=refine).motion.up
                scores.append(evaluate(Path(out) / "motion.npz", take / "truth.npz").values)
        tilt = np.degrees(np.arccos(min(up @ np.load(take / "truth.npz")["up"], 1)))
        first, refined = (score["placement_mm"] for score in scores)
        print(
            f"| {name} | {first:.0f} | {refined:.1f} | {scores[1]['coverage']:.0%} | {tilt:.2f} |", flush=True
        )


if __name__ == "__main__":
    main()
