"""Each export, read back by a library that did not write it."""

import csv
import json
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import bvhio
import c3d
import numpy as np
import pygltflib
import pytest
from scipy.spatial.transform import Rotation
from trc import TRCData

import climbcap
from climbcap.cli.main import main
from climbcap.geometry import upright
from climbcap.io.body_file import load_body
from climbcap.io.motion_file import write_motion
from climbcap.motion import posed_motion

DROPPED, UNSEEN = 10, slice(20, 24)


@pytest.fixture
def motion(out):
    """On an epoch clock, with a dropped scan and a stretch without the climber."""
    motion = climbcap.load(out).motion
    motion.valid[UNSEEN] = False
    motion = replace(motion, times=motion.times + 1.7e9).select(np.arange(50) != DROPPED)
    write_motion(out / "motion.npz", motion)
    return motion


def exported(out, kind, *more):
    assert main(["export", str(out), "--format", kind, *more]) == 0
    return out / f"motion.{kind}"


def check(motion, times, joints, up_axis):
    """Within 1 mm and 0.1 ms on every valid row, and upright."""
    shown = motion.select(motion.valid)
    rows = np.abs(np.subtract.outer(shown.times - motion.times[0], times)).argmin(1)
    np.testing.assert_allclose(np.array(times)[rows], shown.times - motion.times[0], atol=1e-4)
    expected = shown.joints @ upright(motion.up).T
    expected = expected if up_axis == "z" else expected[..., [0, 2, 1]] * (1, 1, -1)
    assert np.linalg.norm(np.array(joints)[rows] - expected, axis=-1).max() < 0.001
    np.testing.assert_allclose(
        np.array(joints)[rows, :, "xyz".index(up_axis)], shown.joints @ motion.up, atol=0.001
    )


def test_glb(out, motion, body):
    file = pygltflib.GLTF2().load(exported(out, "glb"))

    def values(index):
        accessor = file.accessors[index]
        view, kind = file.bufferViews[accessor.bufferView], {5121: "u1", 5126: "<f4"}[accessor.componentType]
        return np.frombuffer(file.binary_blob()[view.byteOffset :][: view.byteLength], kind).reshape(
            accessor.count, -1
        )

    (animation,), (skin,) = file.animations, file.skins
    tracks = {
        (each.target.node, each.target.path): animation.samplers[each.sampler] for each in animation.channels
    }
    times = values(tracks[0, "translation"].input)[:, 0]
    matrices = np.tile(np.eye(4), (len(times), 24, 1, 1))
    for node in skin.joints:
        matrices[:, node, :3, :3] = Rotation.from_quat(values(tracks[node, "rotation"].output)).as_matrix()
        matrices[:, node, :3, 3] = (
            file.nodes[node].translation if node else values(tracks[0, "translation"].output)
        )
    for node in skin.joints:
        for child in file.nodes[node].children:
            matrices[:, child] = matrices[:, node] @ matrices[:, child]
    check(motion, times, matrices[..., :3, 3], "y")
    assert values(tracks[0, "scale"].output)[:, 0].tolist() == motion.valid.tolist()
    mesh = file.meshes[0].primitives[0].attributes
    bones = matrices[0] @ values(skin.inverseBindMatrices).reshape(-1, 4, 4).transpose(0, 2, 1)
    blended = np.einsum("vk,vkab->vab", values(mesh.WEIGHTS_0), bones[values(mesh.JOINTS_0)])
    heights = (blended[:, 1, :3] * values(mesh.POSITION)).sum(1) + blended[:, 1, 3]
    true = body.vertices(motion.poses[:1], motion.trans[:1], motion.betas)[0] @ motion.up
    assert np.abs(heights - true).mean() < 0.001
    assert [each.name for each in file.meshes] == ["climber", "wall"]


def test_glb_passes_the_khronos_validator(out, motion):
    tests = Path(__file__).parent
    if not shutil.which("node") or not (tests / "node_modules" / "gltf-validator").is_dir():
        pytest.skip("needs node, and npm install in tests/")
    script = (
        "require('gltf-validator').validateBytes(new Uint8Array(require('fs').readFileSync(0)))"
        ".then(report => console.log(JSON.stringify(report.issues)))"
    )
    run = subprocess.run(
        ["node", "-e", script], input=exported(out, "glb").read_bytes(), cwd=tests, capture_output=True
    )
    issues = json.loads(run.stdout)
    assert (issues["numErrors"], issues["numWarnings"]) == (0, 0), issues["messages"]


def test_bvh(out, motion):
    path = str(exported(out, "bvh"))
    file, root = bvhio.readAsBvh(path), bvhio.readAsHierarchy(path)
    joints = [
        [list(root.filter(joint.name.lower(), isEqual=True)[0].PositionWorld) for joint in climbcap.Joint]
        for frame in range(file.FrameCount)
        if root.loadPose(frame)
    ]
    check(motion, np.arange(file.FrameCount) * file.FrameTime, np.array(joints) / 100, "y")


@pytest.mark.filterwarnings("ignore:.*(analog|ANALOG)")
def test_c3d(out, motion):
    with exported(out, "c3d").open("rb") as file:
        reader = c3d.Reader(file)
        points = np.array([points for _, points, _ in reader.read_frames()])
    assert reader.get("POINT:UNITS").string_array[0].strip() == "mm"
    assert reader.point_labels[20].strip() == "left_wrist"
    check(motion, np.arange(len(points)) / reader.point_rate, points[..., :3] / 1000, "z")
    assert np.flatnonzero(points[:, 0, 3] < 0).tolist() == [DROPPED, *range(50)[UNSEEN]]


def test_trc(out, motion):
    file = TRCData()
    file.load(exported(out, "trc"))
    assert (file["Units"], file["NumFrames"]) == ("mm", 49)
    joints = np.stack([file[joint.name.lower()] for joint in climbcap.Joint], axis=1)
    check(motion, file["Time"], joints / 1000, "y")
    assert np.isnan(joints[~motion.valid]).all()


def test_csv_and_names_that_look_like_formulas(out, motion):
    record = json.loads((out / "capture.json").read_text())
    (out / "capture.json").write_text(json.dumps(record | {"take": "/takes/=1+1"}))
    with exported(out, "csv", "--climber", '@SUM(A1), "Zoë"').open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    joints = [
        [[float(row[f"{joint.name.lower()}_{axis}"] or "nan") for axis in "xyz"] for joint in climbcap.Joint]
        for row in rows
    ]
    check(motion, [float(row["time"]) - 1.7e9 for row in rows], joints, "z")
    assert (rows[0]["take"], rows[0]["climber"]) == ("'=1+1", """'@SUM(A1), "Zoë\"""")
    assert [row["left_foot_contact"] for row in rows] == [
        str(int(touches)) if valid else ""
        for touches, valid in zip(motion.contact[:, 2], motion.valid, strict=True)
    ]


def test_amass_is_refitted_to_the_users_model(out, motion, smpl, capsys):
    assert main(["export", str(out), "--format", "amass"]) == 1
    assert "--body" in capsys.readouterr().err
    exported(out, "amass", "--body", str(smpl))
    assert float(capsys.readouterr().out.split("lie ")[1].split()[0]) < 15
    file = np.load(out / "amass.npz")
    assert (file["poses"].shape, file["mocap_framerate"]) == ((50, 156), pytest.approx(20))
    poses, up = np.pad(file["poses"][:, :66], ((0, 0), (0, 6))), np.eye(3)[2]
    decoded = posed_motion(load_body(smpl), np.arange(50), poses, file["trans"], file["betas"][:10], up)
    expected = motion.joints[motion.valid] @ upright(motion.up).T
    assert np.linalg.norm(decoded.joints[file["valid"]] - expected, axis=-1)[:, 16:22].mean() < 0.03


def test_a_named_file_is_replaced_only_when_asked(out, tmp_path):
    (mine := tmp_path / "mine.csv").write_text("mine")
    assert main(["export", str(out), "--format", "csv", "--to", str(mine)]) == 1
    assert mine.read_text() == "mine"
    exported(out, "csv", "--to", str(mine), "--overwrite")
    assert mine.read_text().startswith("time,valid,")
