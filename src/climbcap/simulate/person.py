"""A dressed person in motion, as the sensors see them."""

from dataclasses import dataclass, replace

import numpy as np

from climbcap.body.model import Body, BodyPoints, as_tensor
from climbcap.body.posing import interpolate_poses
from climbcap.body.skeleton import Joint
from climbcap.geometry import vertex_normals
from climbcap.motion import Motion, posed_motion
from climbcap.raycast import Mesh
from climbcap.timeline import interpolate, nearest

_LIGHT_SKIN, _DARK_SKIN = np.array([0.93, 0.75, 0.64]), np.array([0.36, 0.23, 0.16])


@dataclass(frozen=True)
class Person:
    body: Body
    betas: np.ndarray
    clothes: BodyPoints
    colours: np.ndarray
    times: np.ndarray
    poses: np.ndarray
    trans: np.ndarray

    def parameters_at(self, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return interpolate_poses(self.times, self.poses, times), interpolate(self.times, self.trans, times)

    def truth(self, times: np.ndarray, contact: np.ndarray, up: np.ndarray) -> Motion:
        """`contact` is given at the person's own times."""
        motion = posed_motion(self.body, times, *self.parameters_at(times), self.betas, up)
        return replace(motion, contact=contact[nearest(self.times, times)])

    def mesh_at(self, time: float) -> Mesh:
        skeleton = self.body.pose_smpl(*self.parameters_at(np.array([time])), self.betas)
        return Mesh(skeleton.skin(self.clothes)[0].contiguous().numpy(), self.body.faces, self.colours)


def random_shape(body: Body, height: float | None, rng: np.random.Generator) -> np.ndarray:
    usual_height = rng.uniform(1.55, 1.92)
    return body.with_height(rng.normal(0, 0.8, body.shape_count), height or usual_height)


def dress(
    body: Body, betas: np.ndarray, rng: np.random.Generator, looseness: float = 1.0
) -> tuple[BodyPoints, np.ndarray]:
    """The mesh grown by loose, creased clothes, shoes and hair, and its (V, 3) colours."""
    rest, joints = (points.shaped(as_tensor(betas)).numpy() for points in (body.mesh, body.joints))
    x, y, z = rest.T
    sleeve_end = joints[Joint.LEFT_ELBOW, 0] + rng.choice([-0.2, -0.1, 0.18])
    trouser_end = rng.choice([joints[Joint.LEFT_KNEE, 1], joints[Joint.LEFT_ANKLE, 1] + 0.08], p=[0.25, 0.75])
    waist, head = joints[Joint.SPINE1, 1] - 0.03, joints[Joint.HEAD]
    garments = [
        ((y > waist) & (y < joints[Joint.NECK, 1] - 0.02) & (np.abs(x) < sleeve_end), (0.1, 0.95), 0.016),
        ((y <= waist) & (y > trouser_end), (0.05, 0.5), 0.016),
        (y < joints[Joint.LEFT_ANKLE, 1], (0.03, 0.3), 0.005),
        ((y - head[1] > 0.85 * (z - head[2]) + 0.02) & (y > head[1] - 0.03), (0.08, 0.2), 0.016),
    ]
    colours = np.tile(_LIGHT_SKIN + rng.uniform() * (_DARK_SKIN - _LIGHT_SKIN), (len(rest), 1))
    creases = np.sin(rest @ rng.normal(0, 25, (3, 4)) + rng.uniform(0, 6, 4)).mean(1)
    thickness = np.zeros(len(rest))
    for covered, tones, thickest in garments:
        colours[covered] = rng.uniform(*tones, 3) * (1 + 0.15 * creases[covered, None])
        if rng.random() < 0.25:
            colours[covered & (np.sin(rest @ rng.normal(0, 30, 3)) > 0.3)] = rng.uniform(*tones, 3)
        thickness[covered] = rng.uniform(0.25, 1) * looseness * thickest * (1 + 0.7 * creases[covered])
    grown = body.mesh.rest + as_tensor(vertex_normals(rest, body.faces) * thickness[:, None])
    return replace(body.mesh, rest=grown), colours.clip(0, 1)
