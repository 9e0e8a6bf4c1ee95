"""Measure where BlazePose puts each landmark on the body, on simulated pictures.

    python scripts/fit_landmark_offsets.py

Prints the table for climbcap/body/markers.py. Its seeds are used by no test or benchmark.
"""

from collections.abc import Iterator

import numpy as np
from scipy.optimize import least_squares

from climbcap.body.landmarks import HIPS, MIRRORED, Landmark
from climbcap.body.markers import FIRST_LANDMARK, FIRST_SKIN, LEFT_OFFSETS_MM, place_markers
from climbcap.io.blazepose_files import model_folder
from climbcap.io.body_file import default_body
from climbcap.observe.blazepose import BlazePose, Crop
from climbcap.observe.follow import settle
from climbcap.raycast import Mesh
from climbcap.simulate.scenario import Scenario
from climbcap.simulate.sensors import Film
from climbcap.simulate.stage import set_stage

SEEDS = range(9000, 9030)
# Simulated climbers are all seen from behind, so the offsets are held back toward the anatomy.
SHRINKAGE = 0.15


def sightings() -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Per picture: (L, 3) each landmark's miss of its ray, and (L, 3, 3) how an offset would change that."""
    body, model = default_body(), BlazePose(model_folder(), threads=2)
    points = place_markers(body).points
    carriers = points.weights[FIRST_LANDMARK:FIRST_SKIN].argmax(1)
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        view = {
            "distance": rng.uniform(4.5, 8),
            "tilt_deg": rng.uniform(0, 20),
            "overhang_deg": rng.uniform(0, 25),
        }
        stage = set_stage(Scenario(seconds=8, seed=seed, moves_per_second=2, image_height=720, **view), body)
        camera, climber = stage.camera, stage.people[0]
        film = Film(camera, Mesh.joined([stage.wall, stage.hall]), stage.light, rng)
        for time in np.arange(0, 8, 0.4):
            skeleton = body.pose_smpl(*climber.parameters_at(np.array([time])), climber.betas)
            places = skeleton.skin(points)[0, FIRST_LANDMARK:FIRST_SKIN].numpy()
            pixels, hips = camera.project(places), places[HIPS].mean(0)
            crop = Crop(camera.project(hips), camera.focal_px / np.linalg.norm(hips))
            if sighting := settle(model, film.frame([climber.mesh_at(time)]), crop):
                readings = (sighting.pixels, sighting.pixels[MIRRORED])
                rays = camera.rays(min(readings, key=lambda reading: np.abs(reading - pixels).sum()))
                across = np.eye(3) - rays[:, :, None] * rays[:, None]
                yield (
                    np.einsum("lab,lb->la", across, places - camera.position),
                    across @ skeleton.rotations[0, carriers].numpy(),
                )


def fit_offset(misses: np.ndarray, slopes: np.ndarray, now: np.ndarray) -> np.ndarray:
    def residuals(offset: np.ndarray) -> np.ndarray:
        errors = misses + slopes @ (offset - now)
        softened = errors / (1 + (errors**2).sum(-1, keepdims=True) / 0.04**2) ** 0.25
        return np.append(softened, np.sqrt(SHRINKAGE * len(misses)) * offset)

    return least_squares(residuals, now).x


def main() -> None:
    misses, slopes = map(np.array, zip(*sightings(), strict=True))
    for left in (landmark for landmark in Landmark if landmark.name.startswith("LEFT")):
        name, right = left.name.removeprefix("LEFT_"), MIRRORED[left]
        both = (
            np.concatenate([misses[:, left], misses[:, right]]),
            np.concatenate([slopes[:, left], slopes[:, right] * (-1, 1, 1)]),
        )
        offset = fit_offset(*both, np.array(LEFT_OFFSETS_MM.get(name, (0, 0, 0))) / 1000)
        print(f'    "{name}": {tuple(round(1000 * value) for value in offset)},')


if __name__ == "__main__":
    main()
