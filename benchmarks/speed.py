"""Every command as a whole process, on a small take and a large one, beside the yardsticks. Run it on two cores."""

import json
import subprocess
import sys
import tempfile
import time
import venv
from dataclasses import replace
from pathlib import Path

import numpy as np
from common import COMMAND, options, print_row, simulated, timed
from long_take import lengthened, seam_figures

from climbcap.evaluate import evaluate
from climbcap.io.blazepose_files import model_folder
from climbcap.simulate.scenario import Scenario

HERE = Path(__file__).parent
YARDSTICK = Scenario(seconds=30, distance=8, belayer=True)
SMALL = replace(YARDSTICK, seconds=5)
BRIEF_TRAINING = ["--steps", "20"]


def mediapipe_python(scratch: Path) -> Path:
    """It pins an old NumPy, so it gets an environment of its own."""
    if not (python := scratch / "mediapipe" / "bin" / "python").exists():
        venv.create(python.parents[1], with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", "mediapipe==0.10.21"], check=True)
    return python


def part(name: str, *arguments: Path) -> list[str]:
    return [sys.executable, str(HERE / "speed_parts.py"), name, *map(str, arguments)]


def yardsticks(take: Path, work: Path, python: Path, repeats: int) -> None:
    runs = {
        "Stock MediaPipe": [str(python), str(HERE / "stock_mediapipe.py"), str(take / "video.mp4")],
        "`climbcap capture`": [COMMAND, "capture", str(take), "-o", str(work / "out"), "--overwrite"],
        "`climbcap.capture`": part("api", take, work / "stages.json"),
        "The floor": part("floor", take),
    }
    # In turn, so that a busy spell of the machine falls on all alike.
    figures = dict(
        zip(
            runs,
            np.median([[timed(run) for run in runs.values()] for _ in range(repeats)], axis=0),
            strict=True,
        )
    )
    figures["The paper's recipe"] = np.array(timed(part("recipe", take)))
    long = lengthened(take, work / "long", 10)
    figures["`capture`, ten times as long"] = np.array(
        timed([COMMAND, "capture", str(long), "-o", str(work / "long-out")])
    )
    print_row(
        "30 s, simulated", "Seconds", "Peak memory, MB", "Over MediaPipe", "Over `capture`", is_header=True
    )
    for name, (seconds, memory) in figures.items():
        ratios = (f"{seconds / figures[other][0]:.2f}" for other in list(runs)[:2])
        print_row(name, seconds, round(memory), *ratios)
    stages = json.loads((work / "stages.json").read_text())
    print("\nStages, s:", "; ".join(f"{name} {seconds:.1f}" for name, seconds in stages.items()))
    for name, out, truth in (("30 s", work / "out", take), ("300 s", work / "long-out", long)):
        print(
            f"Placement, {name}: {evaluate(out / 'motion.npz', truth / 'truth.npz').values['placement_mm']:.1f} mm"
        )
    print(
        "Error of a joint's step from frame to frame: {:.1f} mm at windows' borders, {:.1f} elsewhere\n".format(
            *seam_figures(work / "long-out", long)
        )
    )


def commands(take: Path, seconds: float, work: Path, smpl: Path | None) -> dict[str, tuple[float, float]]:
    out, suited = work / "out", work / "suited"
    scenario = ["--seconds", str(seconds), "--image-height", "720", "--suit-start", "-3", "--wall-scan"]
    formats = ["glb", "bvh", "c3d", "trc", "csv", *["amass"] * bool(smpl)]
    lines: dict[str, list[object]] = {
        "--help": ["--help"],
        "capture": ["capture", take, "-o", out],
        "capture, video alone": ["capture", take / "video.mp4", "-o", work / "video"],
        "capture --rate camera": ["capture", take, "-o", work / "fine", "--rate", "camera"],
        "overlay": ["overlay", out],
        "evaluate": ["evaluate", out / "motion.npz", take / "truth.npz"],
        "report": ["report", out],
        "compare": ["compare", out, work / "fine"],
        **{
            f"export {kind}": ["export", out, "--format", kind, *["--body", smpl] * bool(smpl)]
            for kind in formats
        },
        "review": ["review", out],
        "repair": [
            "repair",
            out,
            "--time",
            2,
            "--joint",
            "left_knee",
            "--position",
            *np.load(take / "truth.npz")["joints"][40, 4],
        ],
        "simulate, 720p": ["simulate", suited, *scenario],
        "calibrate": ["calibrate", suited, "--find", "wall", "camera"],
        "annotate": ["annotate", suited, "-o", work / "annotated"],
        "batch of two": ["batch", take, suited, "-o", work / "batch"],
        "train, 20 steps": [
            "train",
            take,
            "--validate",
            suited,
            "-o",
            work / "trained",
            *BRIEF_TRAINING,
            "--simulated",
            0,
        ],
        "adapt, 20 steps": ["adapt", take, "-o", work / "adapted", *BRIEF_TRAINING, "--simulated", 1],
        "experiments, Table 3": ["experiments", take, "--tables", 3],
    }
    figures = {name: timed([COMMAND, *map(str, line)]) for name, line in lines.items()}
    return figures | {"view, until it serves": timed(part("view", out))}


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--seed", type=int, default=int(time.time()), help="by default a new take each run")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", choices=["yardsticks", "commands"])
    parser.add_argument("--body", type=Path, help="an SMPL file, to time the AMASS export too")
    given = parser.parse_args()
    model_folder()
    small, large = (simulated(replace(each, seed=given.seed), given.scratch) for each in (SMALL, YARDSTICK))
    print(f"Seed {given.seed}\n")
    with tempfile.TemporaryDirectory(dir=given.scratch) as work:
        if given.only != "commands":
            yardsticks(large, Path(work), mediapipe_python(given.scratch), given.repeats)
        if given.only != "yardsticks":
            columns = [
                commands(take, each.seconds, Path(work) / take.name, given.body)
                for take, each in ((small, SMALL), (large, YARDSTICK))
            ]
            print_row("Command", "5 s take, s", "MB", "30 s take, s", "MB", is_header=True)
            for name in columns[0]:
                print_row(
                    f"`{name}`",
                    *(cell for column in columns for cell in (column[name][0], round(column[name][1]))),
                )
            print("\n`demo`: {:.1f} s, {:.0f} MB".format(*timed([COMMAND, "demo", "-o", work])))


if __name__ == "__main__":
    main()
