"""Key frames."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

import climbcap
from climbcap import Edit, Joint
from climbcap.cli.main import main
from climbcap.io.result_folder import save
from climbcap.label.doubts import doubts

WRONG = slice(15, 36)
ARM = [Joint.LEFT_ELBOW, Joint.LEFT_WRIST]


@pytest.fixture
def out(result_folder, tmp_path):
    return shutil.copytree(result_folder, tmp_path / "out")


def put_wrong(out, body, joint, turn):
    """For a second, in the result and in the landmarks that would have misled it."""
    result = climbcap.load(out)
    poses, pixels = result.motion.poses.copy(), result.seen.landmarks.pixels.copy()
    poses[WRONG, 3 * joint : 3 * joint + 3] += turn
    joints = body.pose_smpl(poses, result.motion.trans, result.motion.betas).joints.double().numpy()
    if joint == Joint.LEFT_SHOULDER:
        pixels[WRONG, 5:12:2] = result.camera.project(joints[WRONG][:, [18, 20, 22, 22]])
    seen = replace(result.seen, landmarks=replace(result.seen.landmarks, pixels=pixels))
    save(replace(result, motion=replace(result.motion, poses=poses, joints=joints), seen=seen), out)
    return climbcap.load(out).motion


@pytest.mark.parametrize(
    ("root", "limb", "turn"),
    [
        (Joint.LEFT_SHOULDER, ARM, (0, 0.3, -0.9)),
        (Joint.RIGHT_HIP, [Joint.RIGHT_KNEE, Joint.RIGHT_ANKLE], (0.6, 0, 0.4)),
    ],
)
def test_two_key_frames_mend_a_limb_that_is_wrong_for_a_second(out, truth, body, root, limb, turn):
    wrong = put_wrong(out, body, root, turn)
    (doubt, *_) = doubts(wrong)
    assert doubt.joint in limb
    assert WRONG.start - 1 <= doubt.row <= WRONG.stop
    for row in (WRONG.start, WRONG.stop - 1):
        place = map(str, truth.joints[row, limb[1]])
        assert (
            main(["repair", str(out), "--time", str(row / 20), "--joint", limb[1].name, "--position", *place])
            == 0
        )
    mended = climbcap.load(out).motion
    before, after = (np.linalg.norm(each.joints - truth.joints, axis=-1)[:, limb] for each in (wrong, mended))
    assert before[WRONG].mean() > 0.15
    assert after[WRONG].mean() < 0.035
    assert after.max() < 0.1
    np.testing.assert_array_equal(mended.joints[np.r_[:5, 46:50]], wrong.joints[np.r_[:5, 46:50]])
    np.testing.assert_allclose(
        body.pose_smpl(mended.poses, mended.trans, mended.betas).joints, mended.joints, atol=1e-5
    )


@pytest.mark.parametrize(("joint", "still"), [(Joint.RIGHT_WRIST, [0, 7, 8, 20]), (Joint.PELVIS, [7, 8])])
def test_a_nudge_is_met_and_fades_smoothly(result_folder, joint, still):
    edit = Edit.open(result_folder)
    nudged = edit.with_key(1.25, joint, edit.motion.joints[25, joint] - 0.05 * edit.motion.up)
    moved = np.linalg.norm(nudged.motion.joints - edit.motion.joints, axis=-1)
    assert nudged.miss(nudged.keys[0]) < 0.003
    assert np.abs(np.diff(moved[:, joint])).max() < 0.015
    assert moved[[20, 30], joint].min() > 0.015
    assert moved[:, still].max() < 0.015
    np.testing.assert_array_equal(nudged.without_key(1.25, joint).motion.joints, edit.motion.joints)


def test_a_key_set_by_its_pixel_survives_a_new_run(take, out, capsys):
    result = climbcap.load(out)
    pixel = result.camera.project(result.motion.joints[20, Joint.LEFT_KNEE]) + (0, 8)
    assert main(["repair", str(out), "--time", "1", "--joint", "left knee", "--pixel", *map(str, pixel)]) == 0
    text = (out / "keyframes.json").read_text()
    assert json.loads(text)["keyframes"][0]["joint"] == "left_knee"
    climbcap.capture(take, out, overwrite=True, steps=4)
    assert (out / "keyframes.json").read_text() == text
    np.testing.assert_allclose(
        result.camera.project(climbcap.load(out).motion.joints[20, Joint.LEFT_KNEE]), pixel, atol=1
    )
    assert main(["repair", str(out), "--time", "1", "--joint", "left_knee", "--remove"]) == 0
    assert (
        np.abs(result.camera.project(climbcap.load(out).motion.joints[20, Joint.LEFT_KNEE]) - pixel).max() > 5
    )
    assert main(["review", str(out), "--most", "2"]) == 0
    assert len(capsys.readouterr().out.split("Why\n")[1].splitlines()) == 2


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"joint": "left_paw"}, "key frame 1: there is no joint"),
        ({"position": [1, 2]}, "must be written like"),
        ({"time": 60}, "no frame at 60"),
        ({"position": [7000, 0, 0]}, "give metres"),
        ({"pelvis": [0, 0, 0]}, "another take"),
    ],
)
def test_a_bad_key_frame_is_named_and_changes_nothing(out, capsys, change, message):
    before = (out / "motion.npz").read_bytes()
    key = {"time": 1, "joint": "left_wrist", "position": climbcap.load(out).motion.joints[20, 20].tolist()}
    (out / "keyframes.json").write_text(json.dumps({"keyframes": [key | change]}))
    assert main(["repair", str(out)]) == 1
    error = capsys.readouterr().err
    assert message in error
    assert "keyframes.json" in error
    assert (out / "motion.npz").read_bytes() == before
