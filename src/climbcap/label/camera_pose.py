"""The camera's pose from the climber alone: the LiDAR's body against the video's landmarks."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from climbcap.body.landmarks import LIMB_LANDMARKS
from climbcap.body.markers import FIRST_LANDMARK, FIRST_SKIN, place_markers
from climbcap.body.model import Body
from climbcap.camera import Camera
from climbcap.geometry import rigid, transform
from climbcap.label.finding import Finding
from climbcap.motion import Motion
from climbcap.observations import Observations
from climbcap.timeline import covered, interpolate, thinned

_JOINTS = np.array(LIMB_LANDMARKS)[:, :3].ravel()
_RATE_HZ, _MOST_FRAMES, _LEAST_FRAMES = 20.0, 600, 20
_SIGMA, _AGREEING, _LEAST_AGREEING = 0.02, 0.08, 0.6
_TRIALS, _STRETCHES = 24, 8
_WORST_UNCERTAINTY = 0.03


@dataclass(frozen=True)
class _Pairs:
    places: np.ndarray
    """(F, J, 3) in the world."""
    slopes: np.ndarray
    """(F, J, 2) x and y over z, as the camera saw them."""
    weights: np.ndarray
    """(F, J)"""

    def misses(self, pose: np.ndarray) -> np.ndarray:
        """(F, J, 2) in metres at the climber."""
        local = transform(_matrix(pose), self.places)
        return (local[..., :2] / local[..., 2:].clip(0.1) - self.slopes) * np.linalg.norm(
            local, axis=-1
        ).mean()

    def solved(self, pose: np.ndarray) -> tuple[np.ndarray, float]:
        def softened(trial: np.ndarray) -> np.ndarray:
            misses = self.misses(trial) / _SIGMA
            size = np.square(misses).sum(-1, keepdims=True) + 1e-12
            return (misses * np.sqrt(self.weights[..., None] * np.log1p(size / 4) / size)).ravel()

        fit = least_squares(softened, pose, method="lm", ftol=1e-6)
        return fit.x, fit.cost


def find_camera(motion: Motion, body: Body, filmed: Observations) -> Finding:
    """`world_to_camera`, from a capture by LiDAR alone and the landmarks of video alone, on one clock."""
    assert filmed.camera is not None
    rows = np.flatnonzero(filmed.landmarks.seen & covered(motion.times, motion.valid, filmed.times))
    if len(rows) < _LEAST_FRAMES:
        return Finding(None, None, f"unsure: both sensors see the climber in only {len(rows)} frames")
    rows = rows[thinned(filmed.times[rows], min(_RATE_HZ, _MOST_FRAMES / np.ptp(filmed.times[rows])))]
    landmarks = place_markers(body).points.select(np.arange(FIRST_LANDMARK, FIRST_SKIN)[_JOINTS])
    places = body.pose_smpl(motion.poses, motion.trans, motion.betas).skin(landmarks).double().numpy()
    places, local = (
        interpolate(motion.times, places, filmed.times[rows]),
        filmed.rays[rows][:, _JOINTS] @ filmed.camera.axes.T,
    )
    centre = places.mean((0, 1))
    pairs = _Pairs(
        places - centre, local[..., :2] / local[..., 2:], filmed.landmarks.visibility[rows][:, _JOINTS] ** 2
    )
    pose = min((pairs.solved(start) for start in _starts(pairs)), key=lambda fit: fit[1])[0]
    agreeing = np.average(np.linalg.norm(pairs.misses(pose), axis=-1) < _AGREEING, weights=pairs.weights)
    if agreeing < _LEAST_AGREEING:
        return Finding(
            None,
            None,
            f"unsure: only {agreeing:.0%} of the landmarks fit any one camera; check K and video_start, and that both "
            "sensors follow the same person",
        )
    camera = replace(filmed.camera, world_to_camera=_matrix(pose))
    return _with_uncertainty(camera, pairs, pose, centre)


def _starts(pairs: _Pairs) -> list[np.ndarray]:
    """A climb is nearly flat, so it looks much the same from two sides of its normal: both are tried."""
    places, slopes = pairs.places.reshape(-1, 3), np.ascontiguousarray(pairs.slopes.reshape(-1, 2))
    normal = np.linalg.eigh(places.T @ places)[1][:, 0]
    flat = places - np.outer(places @ normal, normal)
    starts = []
    for points, method in ((places, cv2.SOLVEPNP_SQPNP), (flat, cv2.SOLVEPNP_IPPE)):
        _, turns, shifts, _ = cv2.solvePnPGeneric(points, slopes, np.eye(3), np.zeros(5), flags=method)
        starts += [np.append(turn, shift) for turn, shift in zip(turns, shifts, strict=True)]
    return [start for start in starts if np.isfinite(start).all()]


def _with_uncertainty(camera: Camera, pairs: _Pairs, pose: np.ndarray, centre: np.ndarray) -> Finding:
    """By bootstrap over whole joints and stretches of time, since a landmark's error lasts."""
    rng, (frames, joints) = np.random.default_rng(0), pairs.weights.shape
    # Around the climb as well as on it: the next take will not follow the same line.
    probes = pairs.places.reshape(-1, 3)[:: frames // 20 + 1]
    probes = probes + rng.normal(0, 0.3, probes.shape)
    pixels, metres, degrees = [], [], []
    for _ in range(_TRIALS):
        counts = np.outer(
            rng.exponential(size=_STRETCHES)[np.arange(frames) * _STRETCHES // frames],
            rng.exponential(size=joints),
        )
        trial = replace(
            camera, world_to_camera=_matrix(replace(pairs, weights=pairs.weights * counts).solved(pose)[0])
        )
        pixels.append(np.nanmean(np.linalg.norm(trial.project(probes) - camera.project(probes), axis=-1)))
        metres.append(np.linalg.norm(trial.position - camera.position))
        degrees.append(np.degrees(Rotation.from_matrix(trial.axes @ camera.axes.T).magnitude()))
    px, place, turn = (float(np.sqrt(np.mean(np.square(each)))) for each in (pixels, metres, degrees))
    words = f"{px:.1f} px uncertain near the climb; its place by {100 * place:.0f} cm and its aim by {turn:.1f} degrees"
    if not px / camera.focal_px * np.linalg.norm(camera.position) < _WORST_UNCERTAINTY:
        return Finding(None, px, f"unsure: {words}; use a take in which the climber covers more of the wall")
    return Finding(camera.world_to_camera @ rigid(np.eye(3), -centre), px, words)


def _matrix(pose: np.ndarray) -> np.ndarray:
    return rigid(Rotation.from_rotvec(pose[:3]).as_matrix(), pose[3:])
