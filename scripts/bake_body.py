"""Bake the default body from Anny into SMPL's file layout.

    pip install ".[bake]"
    python scripts/bake_body.py src/climbcap/body/anny.npz

Stored motions name the body they were fitted to. A bake with other numbers is another body: it needs a
new name, and the old file stays.
"""

import sys

import anny
import fast_simplification
import numpy as np
import torch
import trimesh
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from climbcap.body.skeleton import HINGE_AXES, JOINT_COUNT, LIMBS, PARENTS, Joint
from climbcap.geometry import frame_from

PEOPLE = 3000
SHAPE_COUNT = 16
FACE_COUNT = 9000
ANNY_TO_SMPL_AXES = np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])
JOINT_BONES = [
    "root", "upperleg01.L", "upperleg01.R", "spine04", "lowerleg01.L", "lowerleg01.R", "spine02",
    "foot.L", "foot.R", "spine01", "toe3-1.L", "toe3-1.R", "neck01", "clavicle.L", "clavicle.R", "head",
    "upperarm01.L", "upperarm01.R", "lowerarm01.L", "lowerarm01.R", "wrist.L", "wrist.R",
    "finger3-1.L", "finger3-1.R",
]  # fmt: skip
# Anny's phenotypes tie limb lengths to stature; real people of one stature differ in these.
PROPORTIONS = [
    "measure-upperarm-length-incr",
    "measure-lowerarm-length-incr",
    "measure-upperleg-height-incr",
    "measure-lowerleg-height-incr",
    "measure-shoulder-dist-incr",
    "measure-napetowaist-dist-incr",
    "measure-waist-circ-incr",
    "measure-hips-circ-incr",
    "torso-vshape-incr",
]


def sample_people(model: anny.Anny, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Rest vertices and joints of children and adults from 1.05 to 2.1 m, with the pelvis at the origin."""
    child = rng.random(PEOPLE) < 0.12
    phenotypes = {
        "gender": rng.beta(0.6, 0.6, PEOPLE),
        "age": np.where(child, rng.uniform(0.2, 0.5, PEOPLE), rng.uniform(0.5, 0.9, PEOPLE)),
        "muscle": rng.beta(2.5, 2, PEOPLE),
        "weight": rng.beta(2, 2.2, PEOPLE),
        "height": rng.normal(0.44, 0.11, PEOPLE).clip(0, 1),
        "proportions": rng.beta(2, 2, PEOPLE),
    }
    changes = {name: rng.normal(0, 0.2, PEOPLE).clip(-1, 1) for name in PROPORTIONS}
    bones = [model.bone_labels.index(name) for name in JOINT_BONES]
    vertices, joints = [], []
    for batch in np.array_split(np.arange(PEOPLE), PEOPLE // 50):
        output = model(
            phenotype_kwargs={name: torch.tensor(values[batch]) for name, values in phenotypes.items()},
            local_changes_kwargs={name: torch.tensor(values[batch]) for name, values in changes.items()},
        )
        heads = output["rest_bone_heads"].numpy()[:, bones]
        vertices.append((output["rest_vertices"].numpy() - heads[:, :1]) @ ANNY_TO_SMPL_AXES.T)
        joints.append((heads - heads[:, :1]) @ ANNY_TO_SMPL_AXES.T)
    all_vertices, all_joints = np.concatenate(vertices), np.concatenate(joints)
    heights = np.ptp(all_vertices[..., 1], axis=1)
    plausible = (heights > 1.05) & (heights < 2.1)
    return all_vertices[plausible], all_joints[plausible]


def merged_weights(model: anny.Anny) -> np.ndarray:
    """(V, 24) skinning weights: each of Anny's bones goes to the nearest joint above it."""

    def joint_of(bone: int) -> int:
        name = model.bone_labels[bone]
        if name.startswith("toe"):
            return JOINT_BONES.index("toe3-1" + name[-2:])
        if name.startswith("finger") and not name.startswith("finger1"):
            return JOINT_BONES.index("finger3-1" + name[-2:])
        return JOINT_BONES.index(name) if name in JOINT_BONES else joint_of(model.bone_parents[bone])

    joints = np.array([joint_of(bone) for bone in range(model.bone_count)])[model.vertex_bone_indices.numpy()]
    weights = np.zeros((len(joints), JOINT_COUNT))
    np.add.at(weights, (np.arange(len(joints))[:, None], joints), model.vertex_bone_weights.numpy())
    return weights / weights.sum(1, keepdims=True)


def thin_mesh(vertices: np.ndarray, faces: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The indices of the vertices to keep, and the faces between them. Anny spends most on the face."""
    parts = trimesh.Trimesh(vertices, faces, process=False).split(only_watertight=False)
    skin = max(parts, key=lambda part: part.area)
    points, thin_faces = fast_simplification.simplify(skin.vertices, skin.faces, target_count=FACE_COUNT)
    originals = KDTree(vertices).query(points)[1][thin_faces]
    originals = originals[(originals != np.roll(originals, 1, axis=1)).all(1)]
    kept, renumbered = np.unique(originals, return_inverse=True)
    return kept, renumbered.reshape(-1, 3)


def t_pose(vertices: np.ndarray, joints: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """One person's joints, then vertices, with straight limbs whose hinges lie along `HINGE_AXES`."""
    turns = np.tile(np.eye(3), (JOINT_COUNT, 1, 1))
    for (root, hinge, end, tip), hinge_axis in zip(LIMBS, np.array(HINGE_AXES), strict=True):
        upper, lower = joints[hinge] - joints[root], joints[end] - joints[hinge]
        is_arm = root >= Joint.LEFT_SHOULDER
        along = np.array([np.sign(upper[0]), 0, 0]) if is_arm else np.array([0.0, -1, 0])
        # Anny's elbows rest bent, which shows their axis; its knees rest almost straight.
        axis_now = np.cross(upper, lower) if is_arm else hinge_axis
        target = frame_from(along, hinge_axis)
        turns[root] = target @ frame_from(upper, axis_now).T
        turns[hinge] = target @ frame_from(lower, axis_now).T
        if is_arm:
            hand = turns[hinge] @ (joints[tip] - joints[end])
            turns[[end, tip]] = Rotation.align_vectors(along, hand)[0].as_matrix() @ turns[hinge]
    moved = joints.copy()
    for joint, parent in enumerate(PARENTS[1:], start=1):
        moved[joint] = moved[parent] + turns[parent] @ (joints[joint] - joints[parent])
    by_joint = (vertices[None] - joints[:, None]) @ turns.transpose(0, 2, 1) + moved[:, None]
    return np.concatenate([moved, np.einsum("vj,jvc->vc", weights, by_joint)])


def shape_space(people: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean, and (N, 3, B) principal directions scaled so that each coefficient has unit variance."""
    mean = people.mean(0)
    deviations = (people - mean).reshape(len(people), -1)
    scores = np.linalg.eigh(deviations @ deviations.T)[1][:, ::-1][:, :SHAPE_COUNT]
    directions = deviations.T @ scores
    missed = np.linalg.norm((deviations - scores @ directions.T).reshape(people.shape), axis=-1)
    print(f"{SHAPE_COUNT} shape directions miss {missed.mean() * 1000:.1f} mm on average")
    directions *= np.sign(directions[np.abs(directions).argmax(0), np.arange(SHAPE_COUNT)])
    return mean, directions.reshape(*mean.shape, SHAPE_COUNT) / np.sqrt(len(people))


def joint_regressor(joints: np.ndarray, vertices: np.ndarray) -> np.ndarray:
    """(24, V) weights that give each joint from the skin around it. Inputs are (N, 3, 1 + B)."""
    regressor = np.zeros((JOINT_COUNT, len(vertices)))
    neighbours = KDTree(vertices[..., 0]).query(joints[..., 0], k=300)[1]
    for joint, near in enumerate(neighbours):
        system = np.vstack([vertices[near].reshape(len(near), -1).T, np.ones(len(near))])
        regressor[joint, near] = np.linalg.lstsq(system, np.append(joints[joint], 1.0), rcond=1e-5)[0]
    return regressor


def main(path: str) -> None:
    model = anny.Anny(topology="notoes", local_changes=PROPORTIONS, skinning_method="lbs")
    vertices, joints = sample_people(model, np.random.default_rng(0))
    kept, faces = thin_mesh(vertices.mean(0), model.get_triangular_faces().numpy())
    weights = merged_weights(model)[kept]
    people = np.stack([t_pose(*person, weights) for person in zip(vertices[:, kept], joints, strict=True)])
    mean, directions = shape_space(people)
    both = np.concatenate([mean[..., None], directions], axis=-1)
    np.savez_compressed(
        path,
        v_template=mean[JOINT_COUNT:].astype(np.float32),
        shapedirs=directions[JOINT_COUNT:].astype(np.float32),
        J_regressor=joint_regressor(both[:JOINT_COUNT], both[JOINT_COUNT:]).astype(np.float32),
        weights=weights.astype(np.float32),
        kintree_table=np.array([PARENTS, range(JOINT_COUNT)]),
        f=faces.astype(np.int32),
    )


if __name__ == "__main__":
    main(sys.argv[1])
