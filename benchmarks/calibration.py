"""`calibrate` on simulated takes: the wall scan in a random frame, and the camera with no pose."""

import json
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from annotation import faulty_takes
from common import options, print_row, simulated
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

import climbcap
from climbcap.body.skeleton import PLACEMENT_JOINTS
from climbcap.camera import Camera
from climbcap.geometry import rigid, transform
from climbcap.io.body_file import default_body
from climbcap.io.ply import ply_bytes
from climbcap.io.take_folder import open_take
from climbcap.simulate.stage import set_stage


def scores(take: Path, held_out: np.ndarray, rng: np.random.Generator) -> list[object]:
    true, to_scan = open_take(take), rigid(Rotation.random(rng=rng).as_matrix(), rng.uniform(-50, 50, 3))
    keys = json.loads((take / "calibration.json").read_text())
    with tempfile.TemporaryDirectory() as scratch:
        for name in ("lidar", "video.mp4"):
            (Path(scratch) / name).symlink_to(take.resolve() / name)
        (Path(scratch) / "calibration.json").write_text(json.dumps(keys | {"world_to_camera": None}))
        if true.wall is not None:
            scan = transform(to_scan, true.wall.points) + rng.normal(0, 0.001, true.wall.points.shape)
            (Path(scratch) / "wall.ply").write_bytes(ply_bytes(scan))
        found = climbcap.calibrate(scratch).findings
        if by_pairs := "wall_to_world" in found and found["wall_to_world"].matrix is None:
            middle = np.nanmean(held_out, axis=(0, 1))
            picked = KDTree(true.wall.points).query(middle + np.array([[0, 2, -1], [0, -2, -1], [0, 0, 2]]))[
                1
            ]
            pairs = np.hstack([scan[picked], true.wall.points[picked] + rng.normal(0, 0.03, (3, 3))])
            found |= climbcap.calibrate(scratch, pairs=pairs).findings
    wall, camera = found.get("wall_to_world"), found["world_to_camera"]
    cells: list[object] = ["unsure" if wall else "", "", "unsure", "", "yes" * by_pairs]
    if wall and wall.matrix is not None:
        errors = np.linalg.norm(transform(wall.matrix @ to_scan, true.wall.points) - true.wall.points, axis=1)
        cells[:2] = 1000 * errors.mean(), 1000 * wall.uncertainty
    if camera.matrix is not None:
        cells[2:4] = (
            pixel_error(replace(true.camera, world_to_camera=camera.matrix), true.camera, held_out),
            camera.uncertainty,
        )
    return cells


def pixel_error(found: Camera, true: Camera, joints: np.ndarray) -> float:
    joints = joints[:, PLACEMENT_JOINTS]
    return float(np.nanmean(np.linalg.norm(found.project(joints) - true.project(joints), axis=-1)))


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--seed", type=int, default=2)
    parser.add_argument(
        "--take", type=Path, nargs="*", default=[], help="others; scored on their own true joints"
    )
    given, rng = parser.parse_args(), np.random.default_rng(0)
    print_row(
        "Simulated take", "Scan, mm", "Reported", "Camera, px", "Reported", "Needed pairs", is_header=True
    )
    for name, scenario in faulty_takes(given.seed).items():
        # The same climber, in the seconds after the take's end.
        later = set_stage(replace(scenario, seconds=2 * scenario.seconds), default_body())
        held_out = later.truth(scenario.seconds + np.arange(0, scenario.seconds, 0.2)).joints
        print_row(name, *scores(simulated(scenario, given.scratch), held_out, rng))
    for take in given.take:
        print_row(take.name, *scores(take, np.load(take / "truth.npz")["joints"], rng))


if __name__ == "__main__":
    main()
