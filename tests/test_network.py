from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import flawless_observations, placement_mm
from safetensors.torch import save_file
from scipy.spatial.transform import Rotation

from climbcap import InputError
from climbcap.body.markers import FIRST_SKIN, place_markers
from climbcap.body.model import as_tensor
from climbcap.network.guess import _clips, guess
from climbcap.network.inputs import FINE_CENTRES, encode
from climbcap.network.keypoints import Keypoints
from climbcap.network.view import flipped, mirrored_rotations
from climbcap.network.weights import SHIPPED_WEIGHTS, read_network
from climbcap.simulate.scenario import Scenario


@pytest.fixture(scope="module")
def climb(body):
    return flawless_observations(Scenario(seconds=2, seed=71, moves_per_second=3, variety=0.5), body)


def guessed_joints(body, seen, height=None):
    return body.pose_smpl(*guess(read_network(None), seen, body, height)).joints.numpy()


def test_keypoints_are_the_bodys_own_and_mirror_with_it(body, climb):
    truth, markers = climb[1], place_markers(body)
    skeleton, keypoints = body.pose_smpl(truth.poses, truth.trans, truth.betas), Keypoints(markers)
    found = keypoints(skeleton.rotations, skeleton.joints[:, 0], skeleton.betas)
    np.testing.assert_allclose(found, skeleton.skin(markers.points)[:, :FIRST_SKIN], atol=1e-4)
    mirror = keypoints(mirrored_rotations(skeleton.rotations), flipped(skeleton.joints[:, 0]), skeleton.betas)
    np.testing.assert_allclose(flipped(mirror)[:, [7, 20]], found[:, [8, 21]], atol=2e-3)


def test_groups_are_each_farthest_centres_nearest_points(climb):
    inputs = encode(climb[0], 1.7)
    points = inputs.points[0].float()
    apart = torch.cdist(points, points)
    for centre in range(1, FINE_CENTRES):
        assert apart[centre, :centre].min() > apart[centre:, :centre].min(1).values.max() - 2e-3
        assert (
            apart[centre, inputs.fine_groups[0, centre].long()].max() < apart[centre].sort().values[5] + 2e-3
        )
    np.testing.assert_allclose(inputs.centroid, as_tensor(climb[0].points[:, :128].mean(1)), atol=1e-4)


@pytest.mark.parametrize("phase", [0, 3])
@pytest.mark.parametrize("times", [np.zeros(1), np.arange(4) / 30, np.r_[0:50, 80:83, 120:171] / 20])
def test_clips_hold_every_row_and_cross_no_gap(times, phase):
    clips = _clips(times, phase)
    assert set(clips.ravel()) == set(range(len(times)))
    assert np.diff(times[clips]).max() < 0.2


def test_one_checkpoint_serves_every_set_of_sensors(body, climb):
    seen, truth = climb
    assert SHIPPED_WEIGHTS.stat().st_size <= 15e6
    assert placement_mm(guessed_joints(body, seen), truth.joints) < 40
    blind = seen.without_camera()
    assert placement_mm(guessed_joints(body, blind), truth.joints) < 55
    flat = seen.without_lidar()
    joints = guessed_joints(body, flat, body.height(truth.betas))
    assert placement_mm(joints - joints[:, :1], truth.joints - truth.joints[:, :1]) < 65


def test_the_guess_turns_and_moves_with_the_world(body, climb):
    seen = climb[0].without_camera()
    turn, shift = Rotation.from_rotvec([1, -2, 0.5]).as_matrix(), np.array([3.0, -8, 2])
    moved = replace(seen, points=seen.points @ turn.T + shift, lidar_origin=shift, up=turn @ seen.up)
    assert placement_mm(guessed_joints(body, moved), guessed_joints(body, seen) @ turn.T + shift) < 2


@pytest.mark.parametrize(
    ("metadata", "message"),
    [(None, "no climbcap weights"), ({"climbcap": '{"format_version": 2}'}, "upgrade")],
)
def test_other_weights_are_named(tmp_path, metadata, message):
    save_file({"a": torch.zeros(1)}, tmp_path / "w.safetensors", metadata)
    with pytest.raises(InputError, match=f"w.safetensors: .*{message}"):
        read_network(tmp_path / "w.safetensors")
