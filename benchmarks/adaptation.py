"""What `climbcap adapt` gains for the network alone, on frames that it did not adapt to.

Simulated: a rig and a style of climbing that the shipped network never saw. With --video, also a real clip, of
which every third stretch of three seconds is left out.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
from accuracy import error_mm
from common import options, print_row, simulated

from climbcap.io.body_file import default_body
from climbcap.io.images import write_image
from climbcap.io.take_folder import open_take
from climbcap.network.weights import read_network
from climbcap.observe.observer import observe
from climbcap.pipeline import fit_observations
from climbcap.progress import silent
from climbcap.settings import Settings
from climbcap.simulate.scenario import Scenario
from climbcap.train.adaptation import adapt
from climbcap.train.recipe import ADAPTATION_RECIPE, ADAPTATION_SIMULATION

UNSEEN = Scenario(
    seconds=8, layback=True, moves_per_second=2.5, camera_aside=4, distance=6,
    scan_rate=10, frame_rate=10, image_height=540,
)  # fmt: skip
UNLABELLED_SEEDS, HELD_OUT_SEEDS = range(3000, 3016), range(3100, 3104)


def adapted(takes: list[Path], name: str, scratch: Path) -> Path:
    adapt(
        scratch / name,
        takes,
        [],
        replace(ADAPTATION_SIMULATION, cache=scratch / "data"),
        ADAPTATION_RECIPE,
        Settings(),
    )
    return scratch / name / "weights.safetensors"


def on_an_unseen_rig(scratch: Path) -> list[float]:
    unlabelled, held_out = (
        [simulated(replace(UNSEEN, seed=seed), scratch) for seed in seeds]
        for seeds in (UNLABELLED_SEEDS, HELD_OUT_SEEDS)
    )
    student = adapted(unlabelled, "adapted-to-laybacks", scratch)
    cases = [
        (observe(open_take(take), Settings(), silent), np.load(take / "truth.npz")["joints"])
        for take in held_out
    ]
    return [
        float(np.mean([error_mm(*case, Settings(refine=False, weights=weights)) for case in cases]))
        for weights in (None, student)
    ]


def on_real_video(video: Path, scratch: Path) -> list[float]:
    take, folder = open_take(video), scratch / f"{video.stem}-in-part" / "images"
    left_out = take.times // 3 % 3 == 1
    if take.frames and not folder.exists():
        folder.mkdir(parents=True)
        for time, image in zip(
            take.times[~left_out], take.frames.read(np.flatnonzero(~left_out).tolist()), strict=True
        ):
            write_image(folder / f"{time:.6f}.jpg", image)
    student, seen = (
        adapted([folder.parent], f"adapted-to-{video.stem}", scratch),
        observe(take, Settings(), silent),
    )
    fits = (
        fit_observations(
            seen.times, seen, read_network(weights), default_body(), Settings(refine=False), silent
        )
        for weights in (None, student)
    )
    return [float(fit.quality.landmark_residual_px[left_out[seen.usable]].mean()) for fit in fits]


if __name__ == "__main__":
    parser = options(__doc__)
    parser.add_argument("--video", type=Path)
    given = parser.parse_args()
    print_row("Held out", "Shipped", "Adapted", "Change", is_header=True)
    before, after = on_an_unseen_rig(given.scratch)
    print_row(
        "Simulated laybacks, camera 4 m from the LiDAR: placement, mm",
        before,
        after,
        f"{after / before - 1:+.0%}",
    )
    if given.video:
        before, after = on_real_video(given.video, given.scratch)
        print_row(f"{given.video.name}: landmark residual, px", before, after, f"{after / before - 1:+.0%}")
