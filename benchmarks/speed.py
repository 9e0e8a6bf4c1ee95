"""`climbcap capture` as a whole process, against the recording's own length. Run it on two cores."""

import tempfile
from pathlib import Path

from common import COMMAND, options, simulated, timed

from climbcap.evaluate import evaluate
from climbcap.io.blazepose_files import model_folder
from climbcap.simulate.scenario import Scenario

TAKES = {
    "small": Scenario(seconds=5, seed=1001, distance=8, belayer=True),
    "yardstick": Scenario(seconds=30, seed=1002, distance=8, belayer=True),
}


def main() -> None:
    scratch = options(__doc__).parse_args().scratch
    model_folder()
    print(
        "| Simulated take | Recording, s | Capture, s | Ratio | Peak memory, MB | Placement, mm |\n"
        + "|---" * 6
        + "|"
    )
    for name, scenario in TAKES.items():
        take = simulated(scenario, scratch)
        with tempfile.TemporaryDirectory() as out:
            seconds, memory = timed([COMMAND, "capture", str(take), "-o", out])
            error = evaluate(Path(out) / "motion.npz", take / "truth.npz").values["placement_mm"]
        ratio = seconds / scenario.seconds
        print(
            f"| {name} | {scenario.seconds:.0f} | {seconds:.1f} | {ratio:.2f} | {memory:.0f} | {error:.1f} |"
        )


if __name__ == "__main__":
    main()
