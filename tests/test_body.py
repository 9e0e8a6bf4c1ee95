import os
import pickle

import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation
from smpl_files import smpl_arrays, write_chumpy_pickle

from climbcap import InputError
from climbcap.body.posing import blend_poses
from climbcap.body.rotations import right_jacobian, rotvec_to_matrix
from climbcap.body.skeleton import PARENTS, Joint
from climbcap.io.body_file import load_body


def textbook_smpl(arrays, pose, trans, betas):
    """The SMPL paper's equations, one joint at a time."""
    shaped = arrays["v_template"] + arrays["shapedirs"][..., : len(betas)] @ betas
    rest = arrays["J_regressor"] @ shaped
    local = Rotation.from_rotvec(pose.reshape(-1, 3)).as_matrix()
    shaped = shaped + arrays["posedirs"] @ (local[1:] - np.eye(3)).ravel()
    chain, vertices = [], 0
    for joint, parent in enumerate(PARENTS):
        step = np.eye(4)
        step[:3, :3], step[:3, 3] = local[joint], rest[joint] - (rest[parent] if joint else 0)
        chain.append(chain[parent] @ step if joint else step)
        moved = (shaped - rest[joint]) @ chain[-1][:3, :3].T + chain[-1][:3, 3]
        vertices = vertices + arrays["weights"][:, [joint]] * moved
    return vertices + trans, np.array(chain)[:, :3, 3] + trans


@pytest.mark.parametrize("name", ["model.pkl", "model.npz"])
def test_an_smpl_file_is_posed_as_smpl_defines(tmp_path, name):
    arrays, path, rng = smpl_arrays(), tmp_path / name, np.random.default_rng(1)
    write_chumpy_pickle(path, arrays) if name.endswith(".pkl") else np.savez(path, **arrays)
    body = load_body(path)
    pose, trans, betas = rng.normal(0, 0.5, 72), rng.normal(0, 2, 3), rng.normal(0, 1, 10)
    vertices, joints = textbook_smpl(arrays, pose, trans, betas)
    assert body.name.startswith("smpl-")
    np.testing.assert_allclose(body.vertices(pose[None], trans[None], betas)[0], vertices, atol=2e-5)
    np.testing.assert_allclose(body.pose_smpl(pose[None], trans[None], betas).joints[0], joints, atol=2e-5)


def test_a_pickle_cannot_run_code(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    (tmp_path / "model.pkl").write_bytes(pickle.dumps({"v_template": Trap()}))
    np.savez(tmp_path / "model.npz", **smpl_arrays() | {"f": np.array([Trap()])})
    with pytest.raises(InputError, match=r"model\.pkl: refused.*mkdir"):
        load_body(tmp_path / "model.pkl")
    with pytest.raises(InputError, match=r"model\.npz"):
        load_body(tmp_path / "model.npz")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"kintree_table": np.zeros((2, 55))}, "55 joints"),
        ({"weights": np.zeros((3, 24))}, "weights has shape"),
        ({"J_regressor": None}, "lacks J_regressor"),
    ],
)
def test_another_kind_of_model_is_named(tmp_path, change, message):
    np.savez(tmp_path / "model.npz", **{k: v for k, v in (smpl_arrays() | change).items() if v is not None})
    with pytest.raises(InputError, match=message):
        load_body(tmp_path / "model.npz")


@pytest.mark.parametrize("height", [1.15, 1.7, 2.05])
def test_the_default_body_is_a_t_pose_of_any_height(body, height):
    betas = body.with_height(np.zeros(body.shape_count), height)
    rest = np.zeros((1, 72)), np.zeros((1, 3)), betas
    vertices, joints = body.vertices(*rest)[0], body.pose_smpl(*rest).joints[0].numpy()
    assert np.ptp(vertices[:, 1]) == pytest.approx(height, abs=0.005)
    assert np.ptp(vertices[:, 0]) == pytest.approx(height, rel=0.08)
    np.testing.assert_allclose(joints[Joint.LEFT_WRIST, 1:], joints[Joint.LEFT_SHOULDER, 1:], atol=1e-3)
    assert joints[Joint.LEFT_WRIST, 0] > 0
    assert joints[Joint.LEFT_FOOT, 2] > joints[Joint.LEFT_ANKLE, 2]


def test_rotations_agree_with_scipy_and_their_jacobian():
    rotvecs = np.vstack([np.random.default_rng(0).normal(0, 1.5, (20, 3)), np.zeros(3), [1e-7, 0, 0]])
    turns, nudge = Rotation.from_rotvec(rotvecs), np.array([1e-6, -2e-6, 3e-6])
    np.testing.assert_allclose(rotvec_to_matrix(torch.tensor(rotvecs)), turns.as_matrix(), atol=1e-9)
    local = (turns.inv() * Rotation.from_rotvec(rotvecs + nudge)).as_rotvec()
    np.testing.assert_allclose(right_jacobian(torch.tensor(rotvecs)).numpy() @ nudge, local, atol=1e-10)


def test_poses_blend_the_short_way_round():
    halfway = blend_poses(np.array([[0, 0, 3.0]]), np.array([[0, 0, -3.0]]), np.array([0.5]))
    np.testing.assert_allclose(np.abs(halfway), [[0, 0, np.pi]], atol=1e-9)
