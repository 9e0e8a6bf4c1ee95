"""The commands. Their signatures and docstrings are the flags and the help."""

import json as json_module
from pathlib import Path
from typing import Annotated, Literal

from tyro.conf import FlagCreatePairsOff, Positional, arg

from climbcap.cli.display import shown_progress
from climbcap.errors import needs_train_extra
from climbcap.settings import Settings
from climbcap.simulate.scenario import Scenario
from climbcap.train.recipe import ADAPTATION_RECIPE, ADAPTATION_SIMULATION, Recipe, Simulation

Out = Annotated[Path, arg(aliases=["-o"], metavar="OUT")]
Takes = Annotated[Positional[tuple[Path, ...]], arg(metavar="TAKES")]


def capture(
    take: Annotated[Positional[Path], arg(metavar="TAKE")],
    out: Out,
    settings: Annotated[Settings, arg(name="")],
    overwrite: FlagCreatePairsOff[bool] = False,
) -> None:
    """Recover the climber's 3D motion from a take.

    Args:
        take: A video, or a folder with lidar/, video.* or images/, and calibration.json.
        out: The folder for motion.npz and its companions.
        overwrite: Replace an earlier result there.
    """
    with shown_progress() as progress:
        from climbcap import pipeline

        result = pipeline.capture(take, out, overwrite=overwrite, progress=progress, **vars(settings))
    print(f"{result.summary}\n{'Written to':<19}{out}")


def overlay(
    out: Annotated[Positional[Path], arg(metavar="OUT")],
    side_view: FlagCreatePairsOff[bool] = False,
    take: Path | None = None,
) -> None:
    """Draw the fitted mesh on the video.

    Args:
        out: The folder that capture wrote.
        side_view: Add a view from the side, where errors in depth show.
        take: Where the take is now, if it has moved.
    """
    with shown_progress() as progress:
        from climbcap.present.overlay import write_overlay

        path = write_overlay(out, side_view, take, progress)
    print(path)


def evaluate(
    motion: Annotated[Positional[Path], arg(metavar="MOTION.npz")],
    truth: Annotated[Positional[Path], arg(metavar="TRUTH.npz")],
    json: FlagCreatePairsOff[bool] = False,
    convention: Literal["wham", "lidarcap"] = "wham",
    body: Path | None = None,
) -> None:
    """Score a motion against the truth: placement error and the paper's ten metrics.

    Args:
        motion: A capture's motion.npz.
        truth: A file with at least times and joints.
        json: Print JSON.
        convention: Whose definitions to follow, where they differ.
        body: The SMPL file that both motions belong to, for PVE.
    """
    from climbcap.evaluate import evaluate

    scores = evaluate(motion, truth, convention, body)
    print(json_module.dumps(scores.as_json(), indent=2) if json else scores)


def simulate(
    out: Annotated[Positional[Path], arg(metavar="TAKE")], scenario: Annotated[Scenario, arg(name="")]
) -> None:
    """Write a simulated take, with its truth.

    Args:
        out: A new or empty folder.
    """
    with shown_progress() as progress:
        from climbcap.simulate.recording import record

        truth = record(scenario, out, progress)
    print(f"Wrote a simulated take of {len(truth.times)} scans to {out}")


def train(
    takes: Annotated[Positional[tuple[Path, ...]], arg(metavar="TAKES")] = (),
    *,
    out: Out,
    validate: tuple[Path, ...] = (),
    weights: Path | None = None,
    vit: FlagCreatePairsOff[bool] = False,
    simulation: Annotated[Simulation, arg(name="")],
    recipe: Annotated[Recipe, arg(name="")],
) -> None:
    """Train the network on labelled takes, on simulated sequences, or on both.

    Args:
        takes: Takes that hold a truth.npz in the layout of motion.npz.
        out: The run's folder. Run the same command again to go on after a stop.
        validate: Labelled takes of other people and walls; by default the last fifth of the takes.
        weights: Start from these weights, not from scratch.
        vit: Give the takes' frames the ViT's features.
    """
    with shown_progress() as progress, needs_train_extra():
        from climbcap.train.training import train

        last = train(out, takes, validate, simulation, recipe, weights, vit, progress)[-1]
    for name, error in last.items():
        if name.startswith("mm "):
            print(f"Validation error, {name.removeprefix('mm ')}: {error:.0f} mm")
    print(
        f"Curves: {out / 'curves.png'}\nUse it with: climbcap capture --weights {out / 'weights.safetensors'}"
    )


def adapt(
    takes: Takes,
    out: Out,
    labelled: tuple[Path, ...] = (),
    weights: Path | None = None,
    height: float | None = None,
    vit: FlagCreatePairsOff[bool] = False,
    simulation: Annotated[Simulation, arg(name="")] = ADAPTATION_SIMULATION,
    recipe: Annotated[Recipe, arg(name="")] = ADAPTATION_RECIPE,
) -> None:
    """Adapt the network to your own unlabelled takes.

    Args:
        takes: Videos or take folders.
        out: The run's folder. Run the same command again to go on after a stop.
        labelled: Takes with a truth.npz, to mix in beside the simulated sequences.
        weights: The teacher's weights; by default the shipped ones.
        height: The climber's height in metres, where it is the same in all takes.
        vit: Give the takes' frames the ViT's features.
    """
    with shown_progress() as progress, needs_train_extra():
        from climbcap.train.adaptation import adapt

        teacher = Settings(weights=weights, height=height, vit=vit)
        results = adapt(out, takes, labelled, simulation, recipe, teacher, progress)
    for result in results:
        print(f"{result.take}: {result.kept_frames} model-labelled frames kept")
    print(f"Use it with: climbcap capture --weights {out / 'weights.safetensors'}")


def experiments(
    takes: Takes,
    other: tuple[Path, ...] = (),
    weights: Path | None = None,
    adapted: Path | None = None,
    methods: tuple[Path, ...] = (),
    convention: Literal["wham", "lidarcap"] = "wham",
    body: Path | None = None,
) -> None:
    """Print the paper's Tables 3, 4 and 5 for labelled takes, in Markdown.

    Args:
        takes: Takes that hold a truth.npz, for Tables 3 and 5.
        other: Labelled takes of another data set, for Table 4.
        weights: The network's weights; by default the shipped ones.
        adapted: Weights from adapt. They are then the full model, and Table 5 gets its row without adaptation.
        methods: A folder for each other method, holding NAME.npz for the take NAME.
        convention: Whose definitions of the metrics to follow.
        body: The SMPL file of the labels, and of other methods' parameters.
    """
    with shown_progress() as progress:
        from climbcap.experiments import Study, tables

        text = tables(takes, other, Study(weights, adapted, methods, convention, body), progress)
    print(text)


def demo(out: Out = Path("climbcap-demo"), seconds: float = 5.0) -> None:
    """Simulate a short take, capture it, and score and draw the result.

    Args:
        out: Each run gets a numbered folder in here.
        seconds: The length of the take.
    """
    with shown_progress() as progress:
        from climbcap.demo import run_demo

        summary, scores, overlay_path = run_demo(out, seconds, progress)
    print(f"Capture of a simulated take\n{summary}\n\nErrors against its simulated truth\n{scores}")
    print(f"\nOverlay: {overlay_path}")
