"""What speed.py times as processes of their own."""

import json
import sys
import time
from collections import Counter
from pathlib import Path


def api(take: Path, stages: Path) -> None:
    """A stage lasts from its first report to the next stage's."""
    seconds, last = Counter[str](), ("Start-up", time.perf_counter())

    def progress(stage: str, done: int, total: int) -> None:
        nonlocal last
        seconds[last[0]] += time.perf_counter() - last[1]
        last = stage, time.perf_counter()

    import climbcap

    climbcap.capture(take, progress=progress)
    progress("", 0, 0)
    stages.write_text(json.dumps(seconds))


def floor(take: Path) -> None:
    """Read the scans, decode the video, and one landmark pass for each scan."""
    import av
    import numpy as np

    from climbcap.io.blazepose_files import model_folder
    from climbcap.observe.blazepose import BlazePose, Crop

    model, image, scans = (
        BlazePose(model_folder(), 2),
        np.zeros((256, 256, 3), np.uint8),
        list(take.glob("lidar/*")),
    )
    for path in scans:
        path.read_bytes()
        model.landmarks(image, Crop(np.full(2, 128.0), 100))
    with av.open(take / "video.mp4") as container:
        container.streams.video[0].thread_type = "AUTO"
        sum(1 for _ in container.decode(video=0))


def recipe(take: Path) -> None:
    """The paper's: the ViT at 168 px in fp32, and 300 steps of Adam."""
    import climbcap
    from climbcap.observe import vit

    vit.SIDE = 168
    climbcap.capture(take, vit=True, solver="adam", steps=300)


def view(out: Path) -> None:
    from climbcap.present.viewer.viewer import Viewer

    Viewer(out).close()


if __name__ == "__main__":
    {each.__name__: each for each in (api, floor, recipe, view)}[sys.argv[1]](*map(Path, sys.argv[2:]))
