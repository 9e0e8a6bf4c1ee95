"""Commands that make and score a capture."""

import json as json_module
from pathlib import Path
from typing import Annotated, Literal

from tyro.conf import Positional, arg

from climbcap.cli.display import shown_progress
from climbcap.cli.flags import Out, Switch, Take, Takes
from climbcap.errors import InputError
from climbcap.settings import Settings
from climbcap.simulate.scenario import Scenario


def capture(
    take: Take,
    out: Out,
    settings: Annotated[Settings, arg(name="")],
    overwrite: Switch = False,
) -> None:
    """Recover the climber's 3D motion from a take.

    Args:
        take: A video, a bag, an Ouster recording, a data set's .pkl, or a folder with lidar/ and video.* or images/.
        out: The folder for motion.npz and its companions.
        overwrite: Replace an earlier result there.
    """
    with shown_progress() as progress:
        from climbcap import pipeline

        result = pipeline.capture(take, out, overwrite=overwrite, progress=progress, **vars(settings))
    print(f"{result.summary}\n{'Written to':<19}{out}")


def batch(
    takes: Takes,
    out: Out,
    settings: Annotated[Settings, arg(name="")],
    workers: int | None = None,
    scheduler: Annotated[str | None, arg(metavar="ADDRESS")] = None,
    overwrite: Switch = False,
) -> None:
    """Capture many takes, here or on a Dask cluster.

    Args:
        takes: Each as for capture.
        out: Gets a folder for each take, and batch.csv.
        workers: Takes at once on this machine; by default one for every two cores.
        scheduler: A Dask scheduler, whose workers see the takes and OUT at the same paths.
        overwrite: Capture finished takes again, instead of skipping them.
    """
    with shown_progress() as progress:
        from climbcap import batching

        outcomes = batching.batch(
            takes,
            out,
            workers=workers,
            scheduler=scheduler,
            overwrite=overwrite,
            progress=progress,
            **vars(settings),
        )
    width = max(len(outcome.out.name) for outcome in outcomes) + 4
    print(f"{'Take':<{width}}{'Status':<10}{'Tracked':>8}{'Seconds':>9}  Note")
    for outcome in outcomes:
        summary = outcome.summary
        figures = (
            f"{summary.tracked / summary.frames:>8.1%}{summary.capture_seconds:>9.1f}"
            if summary
            else " " * 17
        )
        print(f"{outcome.out.name:<{width}}{outcome.status:<10}{figures}  {outcome.note}".rstrip())
    if failed := sum(outcome.status == "failed" for outcome in outcomes):
        raise InputError(f"{failed} of {len(outcomes)} takes failed; see {out / batching.TABLE_NAME}")


def evaluate(
    motion: Annotated[Positional[Path], arg(metavar="MOTION.npz")],
    truth: Annotated[Positional[Path], arg(metavar="TRUTH.npz")],
    json: Switch = False,
    convention: Literal["wham", "lidarcap"] = "wham",
    body: Path | None = None,
) -> None:
    """Score a motion against the truth: placement error and the paper's ten metrics.

    Args:
        motion: A capture's motion.npz.
        truth: A file with at least times and joints, or a data set's .pkl.
        json: Print JSON.
        convention: Whose definitions to follow, where they differ.
        body: The SMPL file of a data set's labels, or of both motions for PVE.
    """
    from climbcap.evaluate import evaluate

    scores = evaluate(motion, truth, convention, body)
    print(json_module.dumps(scores.as_json(), indent=2) if json else scores)


def simulate(out: Take, scenario: Annotated[Scenario, arg(name="")]) -> None:
    """Write a simulated take, with its truth.

    Args:
        out: A new or empty folder.
    """
    with shown_progress() as progress:
        from climbcap.simulate.recording import record

        truth = record(scenario, out, progress)
    print(f"Wrote a simulated take of {len(truth.times)} scans to {out}")


def demo(out: Out = Path("climbcap-demo"), seconds: float = 5.0) -> None:
    """Simulate a short take, capture it, and score and draw the result.

    Args:
        out: Each run gets a numbered folder in here.
        seconds: The length of the take.
    """
    with shown_progress() as progress:
        from climbcap.demo import run_demo

        summary, scores, overlay, report = run_demo(out, seconds, progress)
    print(f"Capture of a simulated take\n{summary}\n\nErrors against its simulated truth\n{scores}")
    print(f"\nOverlay: {overlay}\nReport: {report}")
