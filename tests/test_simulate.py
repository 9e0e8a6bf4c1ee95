from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from climbcap import InputError
from climbcap.body.skeleton import LIMBS
from climbcap.io.bvh import read_bvh
from climbcap.simulate.recorded import act_out
from climbcap.simulate.scenario import Scenario
from climbcap.simulate.stage import set_stage

TIPS = [limb[3] for limb in LIMBS]


@pytest.mark.parametrize("variety", [0, 1])
def test_limbs_in_contact_stay_put_at_the_wall(body, variety):
    stage = set_stage(Scenario(seconds=10, seed=3, moves_per_second=2, variety=variety), body)
    truth = stage.truth(np.arange(0, 10, 0.05))
    tips = truth.joints[:, TIPS]
    speeds = np.linalg.norm(np.diff(tips, axis=0), axis=-1) / 0.05
    assert np.median(speeds[truth.contact[1:] & truth.contact[:-1]]) < 0.02
    assert np.median(speeds[~truth.contact[1:]]) > 0.1
    assert np.median(KDTree(stage.wall.vertices).query(tips[truth.contact])[0]) < 0.07
    assert (truth.joints[-1, 0] - truth.joints[0, 0]) @ truth.up > 0.8


def test_a_climb_can_begin_with_a_walk_and_end_with_a_fall(body):
    truth = set_stage(Scenario(seconds=10, moves_per_second=3, walk_in=True, fall=True), body).truth(
        np.arange(0, 10, 0.05)
    )
    heights = truth.joints[:, 0] @ truth.up
    assert not truth.contact[[0, -1]].any()
    assert heights.max() - 0.8 > heights[0] > heights[-1]
    assert np.linalg.norm(np.diff(truth.joints, axis=0), axis=-1).max() < 0.5


def test_a_real_bvh_keeps_its_limbs_directions(shared, body):
    path, betas = shared / "mocap" / "01_02.bvh", np.zeros(body.shape_count)
    bvh = read_bvh(path)
    joints = body.pose_smpl(*act_out(path, body, betas, np.array([10.0])), betas).joints[0].numpy()
    for start, stop, ours in (("LeftUpLeg", "LeftLeg", (1, 4)), ("RightForeArm", "RightHand", (19, 21))):
        start, stop = bvh.names.index(start), bvh.names.index(stop)
        x, y, z = bvh.rotations[1200, start] @ (bvh.rest[stop] - bvh.rest[start])
        bone = joints[ours[1]] - joints[ours[0]]
        np.testing.assert_allclose(
            bone / np.linalg.norm(bone), np.array([x, -z, y]) / np.linalg.norm([x, y, z]), atol=0.02
        )


def test_an_amass_file_is_acted_out_on_the_floor(body, tmp_path):
    poses = np.zeros((200, 156))
    poses[:, :3], poses[:, 12] = (
        Rotation.from_euler("x", 90, degrees=True).as_rotvec(),
        np.linspace(0, 1.99, 200),
    )
    np.savez(tmp_path / "a.npz", poses=poses, trans=np.full((200, 3), 5.0), mocap_frame_rate=100)
    scenario = Scenario(seconds=1, motion=tmp_path / "a.npz", motion_start=0.5)
    stage = set_stage(scenario, body)
    truth = stage.truth(np.array([0.5]))
    assert truth.poses[0, 12] == pytest.approx(1, abs=1e-3)
    assert (truth.joints[0] @ truth.up).min() == pytest.approx(-1.5, abs=0.05)
    with pytest.raises(InputError, match=r"a\.npz: lasts 2\.0 s"):
        set_stage(replace(scenario, seconds=5), body)


def test_a_cut_bvh_is_refused(shared, tmp_path):
    (tmp_path / "cut.bvh").write_bytes((shared / "mocap" / "01_02.bvh").read_bytes()[:50_000])
    with pytest.raises(InputError, match=r"cut\.bvh"):
        read_bvh(tmp_path / "cut.bvh")
