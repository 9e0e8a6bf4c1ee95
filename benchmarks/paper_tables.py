"""`climbcap experiments` on the fixed simulated test set, after adapting to unlabelled takes like its own."""

from dataclasses import replace
from pathlib import Path

from accuracy import TEST_SET
from common import options, simulated

from climbcap.experiments import Study, tables
from climbcap.settings import Settings
from climbcap.train.adaptation import adapt
from climbcap.train.recipe import ADAPTATION_RECIPE, ADAPTATION_SIMULATION

if __name__ == "__main__":
    parser = options(__doc__)
    parser.add_argument(
        "--other", type=Path, nargs="*", default=[], help="labelled takes of another data set"
    )
    given = parser.parse_args()
    takes, unlabelled = (
        [
            simulated(replace(scenario, seed=scenario.seed + shift), given.scratch)
            for scenario in TEST_SET.values()
        ]
        for shift in (0, 500)
    )
    run = given.scratch / "adapted-to-the-test-rigs"
    adapt(
        run,
        unlabelled,
        [],
        replace(ADAPTATION_SIMULATION, cache=given.scratch / "data"),
        ADAPTATION_RECIPE,
        Settings(),
    )
    print(tables(takes, given.other, Study(adapted=run / "weights.safetensors")))
