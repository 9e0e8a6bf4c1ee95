"""AscendMotion's and CIMI4D's documented layouts."""

import os
import pickle
import shutil

import numpy as np
import pytest
from helpers import placement_mm

import climbcap
from climbcap.cli.main import main
from climbcap.evaluate import evaluate
from climbcap.geometry import transform
from climbcap.io.body_file import load_body
from climbcap.io.data_set import Sequence
from climbcap.io.safe_pickle import read_pickle
from climbcap.io.take_folder import open_take
from climbcap.present.export import export
from climbcap.refine.refit import refit
from climbcap.train.sources import read_labels


@pytest.fixture(scope="module")
def exported(result_folder, smpl, tmp_path_factory):
    folder = export(result_folder, "ascendmotion", tmp_path_factory.mktemp("export") / "set", body=smpl).path
    return folder / "Dataset_Train" / "filtered_take_label_visualization_IMU_GT.pkl"


def as_published(exported, folder):
    """Without what our export adds."""
    path = shutil.copytree(exported.parents[1], folder) / "Dataset_Train" / exported.name
    content = read_pickle(path)
    del content["second_person"]["point_frame"]
    path.write_bytes(pickle.dumps({key: content[key] for key in ("frame_num", "second_person")}))
    return path


def as_cimi(exported, folder):
    content, path = read_pickle(exported), folder / "climb.pkl"
    person = content["second_person"]
    ours = {
        "gt_pose_3D": person["opt_pose"].reshape(-1, 24, 3),
        "gt_trans": person["opt_trans"],
        "beta": person["beta"],
    }
    ours |= {"human_point_clouds": [cloud[cloud.any(1)] for cloud in person["point_clouds"]]}
    ours |= {"IMU_pose": person["opt_pose"], "IMU_trans": person["opt_trans"] + 3}
    path.write_bytes(pickle.dumps(ours | {"frame_num": content["frame_num"]}))
    return path


def test_a_refit_keeps_the_skin_and_comes_back(truth, body, smpl):
    there, residual = refit(truth, body, load_body(smpl))
    assert there.body == load_body(smpl).name
    assert residual < 0.006
    assert placement_mm(refit(there, load_body(smpl), body)[0].joints, truth.joints) < 10


def test_a_round_trip_through_each_layout_gives_the_same_joints(
    result_folder, exported, smpl, body, tmp_path
):
    model = load_body(smpl)
    expected = refit(climbcap.load(result_folder).motion, body, model)[0]
    np.testing.assert_allclose(Sequence.read(exported).labels(model).joints, expected.joints, atol=1e-5)
    upright = transform(np.linalg.inv(Sequence.read(exported).to_take), expected.joints)
    np.testing.assert_allclose(upright[..., 2], expected.joints @ expected.up, atol=1e-5)
    for path in (as_published(exported, tmp_path / "set"), as_cimi(exported, tmp_path)):
        labels = Sequence.read(path).labels(model)
        np.testing.assert_allclose(labels.joints, upright, atol=1e-5)
        np.testing.assert_allclose(labels.times, expected.times)
    assert b"numpy._core" not in exported.read_bytes()


def test_a_sequence_is_captured_scored_and_learned_from(exported, smpl, truth, tmp_path):
    assert main(["capture", str(exported), "-o", str(tmp_path), "--body", str(smpl)]) == 0
    assert climbcap.load(tmp_path).summary.landmark_residual_px < 4
    scores = evaluate(tmp_path / "motion.npz", exported, body=smpl).values
    assert scores["placement_mm"] < 15
    assert scores["pve_mm"] < 30
    assert placement_mm(read_labels(exported, smpl).joints, truth.joints) < 25


def test_a_published_sequence_says_what_it_assumed(exported, tmp_path):
    path = as_published(exported, tmp_path / "set")
    with pytest.raises(climbcap.InputError, match="another image size"):
        open_take(path)
    path.with_name("calibration.json").write_text('{"K": [[900, 0, 640], [0, 900, 360], [0, 0, 1]]}')
    take = open_take(path)
    assert (len(take.frames.times), take.up.tolist()) == (50, [0, 0, 1])
    assert "the LiDAR stands at the camera" in take.assumptions[0]
    assert 100 < len(take.scans.read(3).points) <= 256


def test_a_cimi4d_sequence_is_annotated_with_its_own_suit(exported, smpl, tmp_path):
    path = as_cimi(exported, tmp_path)
    result = climbcap.annotate(path, tmp_path / "out", body=smpl)
    assert result.summary.suit.start == pytest.approx(0, abs=0.015)
    assert evaluate(tmp_path / "out" / "motion.npz", path, body=smpl).values["placement_mm"] < 15


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"gt_trans": None}, "lacks gt_trans; it holds .*gt_pose_3D: \\(50, 24, 3\\)"),
        ({"gt_pose_3D": np.zeros((50, 66))}, "gt_pose_3D must have shape \\(50, 72\\); it holds"),
        ({"frame_num": "soon"}, "frame_num must be an array"),
        ({"beta": os.getcwd}, "refused: this pickle calls posix.getcwd"),
    ],
)
def test_another_layout_gets_a_list_of_what_the_file_holds(exported, smpl, tmp_path, change, words):
    path = as_cimi(exported, tmp_path)
    path.write_bytes(pickle.dumps(read_pickle(path) | change))
    with pytest.raises(climbcap.InputError, match=f"climb.pkl: {words}"):
        Sequence.read(path).labels(load_body(smpl))


def test_smpl_parameters_are_refused_without_the_smpl_file(result_folder, exported, capsys):
    assert main(["export", str(result_folder), "--format", "ascendmotion"]) == 1
    assert main(["evaluate", str(result_folder / "motion.npz"), str(exported)]) == 1
    assert capsys.readouterr().err.count("--body") == 2
