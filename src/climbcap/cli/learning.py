"""Commands that train the network and put it to the test."""

from pathlib import Path
from typing import Annotated, Literal

from tyro.conf import arg

from climbcap.cli.display import shown_progress
from climbcap.cli.flags import Out, Switch, Takes
from climbcap.errors import needs_extra
from climbcap.settings import Settings
from climbcap.train.recipe import ADAPTATION_RECIPE, ADAPTATION_SIMULATION, Recipe, Simulation


def train(
    takes: Takes = (),
    *,
    out: Out,
    validate: tuple[Path, ...] = (),
    weights: Path | None = None,
    vit: Switch = False,
    body: Path | None = None,
    simulation: Annotated[Simulation, arg(name="")],
    recipe: Annotated[Recipe, arg(name="")],
) -> None:
    """Train the network on labelled takes, on simulated sequences, or on both.

    Args:
        takes: Takes that hold a truth.npz in the layout of motion.npz, or a data set's .pkl files.
        out: The run's folder. Run the same command again to go on after a stop.
        validate: Labelled takes of other people and walls; by default the last fifth of the takes.
        weights: Start from these weights, not from scratch.
        vit: Give the takes' frames the ViT's features.
        body: The SMPL file that labels belong to. They are refitted to the default body.
    """
    with shown_progress() as progress, needs_extra("train"):
        from climbcap.train.training import train

        last = train(out, takes, validate, simulation, recipe, weights, vit, progress, body)[-1]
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
    vit: Switch = False,
    body: Path | None = None,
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
        body: The SMPL file that labels belong to. They are refitted to the default body.
    """
    with shown_progress() as progress, needs_extra("train"):
        from climbcap.train.adaptation import adapt

        teacher = Settings(weights=weights, height=height, vit=vit)
        results = adapt(out, takes, labelled, simulation, recipe, teacher, progress, body)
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
    tables: tuple[Literal[2, 3, 4, 5], ...] = (2, 3, 4, 5),
) -> None:
    """Print the paper's Tables 2 to 5 for labelled takes, in Markdown.

    Args:
        takes: Takes that hold a truth.npz, for Tables 3 and 5 and, with a suit, 2.
        other: Labelled takes of another data set, for Table 4.
        weights: The network's weights; by default the shipped ones.
        adapted: Weights from adapt. They are then the full model, and Table 5 gets its row without adaptation.
        methods: A folder for each other method, holding NAME.npz for the take NAME.
        convention: Whose definitions of the metrics to follow.
        body: The SMPL file of the labels, and of other methods' parameters.
        tables: Only these.
    """
    with shown_progress() as progress:
        from climbcap import experiments as paper

        text = paper.tables(
            takes,
            other,
            paper.Study(weights, adapted, methods, convention, body, tables or (2, 3, 4, 5)),
            progress,
        )
    print(text)
