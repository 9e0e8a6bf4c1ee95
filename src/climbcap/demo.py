"""The demo: a simulated take, captured from its files alone, scored, drawn and reported."""

from itertools import count
from pathlib import Path

from climbcap.evaluate import Scores, evaluate
from climbcap.io.result_folder import MOTION_NAME
from climbcap.io.truth import TRUTH_NAME
from climbcap.pipeline import capture
from climbcap.present.overlay import write_overlay
from climbcap.present.report import report
from climbcap.progress import Progress
from climbcap.result import Summary
from climbcap.simulate.recording import record
from climbcap.simulate.scenario import Scenario


def run_demo(folder: Path, seconds: float, progress: Progress) -> tuple[Summary, Scores, Path, Path]:
    """Work in a new numbered folder inside `folder`, and return the summary, scores, overlay and report."""
    run = next(path for number in count(1) if not (path := folder / str(number)).exists())
    record(Scenario(seconds=seconds, moves_per_second=2.0, belayer=True), run / "take", progress)
    summary = capture(run / "take", run / "out", progress=progress).summary
    scores = evaluate(run / "out" / MOTION_NAME, run / "take" / TRUTH_NAME)
    overlay = write_overlay(run / "out", side_view=True, progress=progress)
    return summary, scores, overlay, report(run / "out", climber="Simulated climber")
