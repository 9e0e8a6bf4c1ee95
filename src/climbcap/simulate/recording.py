"""Recording a scenario into a take on disk."""

import json
from pathlib import Path

import numpy as np

from climbcap.errors import InputError
from climbcap.io.atomic import staged
from climbcap.io.body_file import default_body
from climbcap.io.calibration import CALIBRATION_NAME, camera_keys
from climbcap.io.motion_file import write_motion
from climbcap.io.pcd import write_pcd
from climbcap.io.ply import ply_bytes
from climbcap.io.stamped import visible_entries
from climbcap.io.truth import TRUTH_NAME
from climbcap.io.video import write_video
from climbcap.motion import Motion
from climbcap.progress import Progress, counted, silent
from climbcap.raycast import Mesh
from climbcap.simulate.scenario import Scenario
from climbcap.simulate.sensors import Film, HandHeld, Lidar, scanned
from climbcap.simulate.stage import set_stage
from climbcap.simulate.suit import record_suit


def record(scenario: Scenario, folder: Path, progress: Progress = silent) -> Motion:
    """Write a take with its truth into a new or empty folder, and return that truth."""
    if folder.exists() and visible_entries(folder):
        raise InputError(f"{folder}: is not empty; a simulated take needs a folder of its own")
    stage = set_stage(scenario, default_body())
    rng = np.random.default_rng([scenario.seed, 1])
    scene = Mesh.joined([stage.wall, stage.hall])
    scan_times, frame_times = (
        np.round(np.arange(0, scenario.seconds - 1e-6, 1 / rate), 6)
        for rate in (scenario.scan_rate, scenario.frame_rate)
    )
    truth = stage.truth(scan_times)

    def people_at(time: float) -> list[Mesh]:
        return [person.mesh_at(time) for person in stage.people]

    with staged(folder) as scratch:
        (scratch / "lidar").mkdir()
        lidar = Lidar(scenario, scene)
        for time in counted(scan_times, len(scan_times), "Simulating scans", progress):
            write_pcd(scratch / "lidar" / f"{time:.6f}.pcd", lidar.scan(people_at(time), rng))
        hand = (
            HandHeld(stage.camera, frame_times, stage.truth(frame_times).joints[:, 0], rng)
            if scenario.hand_held
            else None
        )
        film = Film(hand.wide if hand else stage.camera, scene, stage.light, rng)
        images = (
            film.frame(people_at(time))
            for time in counted(frame_times, len(frame_times), "Rendering video", progress)
        )
        write_video(
            scratch / "video.mp4", frame_times, map(hand.frame, images, frame_times) if hand else images
        )
        (scratch / CALIBRATION_NAME).write_text(
            json.dumps(camera_keys(hand.first if hand else stage.camera), indent=2)
        )
        write_motion(scratch / TRUTH_NAME, truth)
        if scenario.suit_start is not None:
            record_suit(scratch / "imu.mvnx", scenario, stage, scenario.suit_start)
        if scenario.wall_scan:
            (scratch / "wall.ply").write_bytes(ply_bytes(scanned(stage.wall, scenario.seed)))
    return truth
