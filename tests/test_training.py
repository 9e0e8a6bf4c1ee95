import os
import socket
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import tiny_training
import torch
from helpers import linked_copy, replace_file
from tiny_training import SHORT, run, tiny_pool

import climbcap
from climbcap.cli.main import main
from climbcap.io.motion_file import read_motion
from climbcap.io.take_folder import open_take
from climbcap.io.tensor_file import read_tensors
from climbcap.pipeline import fit_take
from climbcap.progress import silent
from climbcap.train import dataset, synthetic
from climbcap.train.adaptation import well_fitted
from climbcap.train.batches import training_batch
from climbcap.train.recipe import Recipe


def test_a_tiny_model_overfits_a_tiny_set(tmp_path):
    recipe = Recipe(steps=250, clips=4, learning_rate=6e-3, report_every=125)
    untrained = run(
        tmp_path / "none", replace(recipe, steps=1, learning_rate=1e-9), validation=[tiny_pool()]
    )[1][-1]
    trained = run(tmp_path / "run", recipe, validation=[tiny_pool()])[1][-1]
    for name in ("mm video and LiDAR", "mm LiDAR alone", "mm video alone"):
        assert untrained[name] > 250 > 60 > trained[name]
    assert (tmp_path / "run" / "curves.png").stat().st_size > 10_000


def test_a_resumed_run_equals_an_uninterrupted_one(tmp_path):
    def stop_at_three(stage, done, total):
        if done == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(tmp_path / "stopped", progress=stop_at_three)
    steps = []
    resumed, whole = (
        run(tmp_path / "stopped", progress=lambda *call: steps.append(call[1])),
        run(tmp_path / "whole"),
    )
    assert steps[0] == 2
    assert torch.equal(resumed[0], whole[0])
    assert resumed[1] == whole[1]
    with pytest.raises(climbcap.InputError, match="other seed"):
        run(tmp_path / "stopped", replace(SHORT, seed=1))


def test_two_processes_train_together(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    environment = os.environ | {
        "ACCELERATE_USE_CPU": "true",
        "GLOO_SOCKET_IFNAME": socket.if_nameindex()[0][1],
    }
    command = [*launch, f"--master-port={port}", tiny_training.__file__, tmp_path / "two"]
    subprocess.run(command, env=environment, check=True, timeout=180)
    first, second = (torch.load(tmp_path / "two" / f"process-{index}.pt") for index in (0, 1))
    assert torch.equal(first, second)
    assert (first - run(tmp_path / "one")[0]).abs().max() > 1e-4


def test_batches_drop_streams_but_never_all_of_them():
    inputs, _ = training_batch([tiny_pool()], 200, 0.66, np.random.default_rng(0))
    streams = torch.stack([inputs.visibility.any(-1), inputs.has_points], dim=-1)[:, 0]
    assert streams.unique(dim=0).tolist() == [[False, True], [True, False], [True, True]]


def test_shards_carry_the_real_detectors_errors_and_the_vits_features(tmp_path, monkeypatch):
    monkeypatch.setattr(dataset, "FILMED_PER_SHARD", 1)
    monkeypatch.setattr(dataset, "SENSED_PER_SHARD", 1)
    monkeypatch.setattr(synthetic, "SECONDS", 2.0)
    dataset._film_shard([], tmp_path / "filmed")
    dataset._sense_shard([], [tmp_path / "filmed"], tmp_path / "sensed")
    filmed, sensed = read_tensors(tmp_path / "filmed")[0], read_tensors(tmp_path / "sensed")[0]
    assert filmed["appearance"].float().std(0).min() > 0
    assert 0.005 < filmed["detector_misses"].norm(dim=-1).median() < 0.08
    assert set(sensed["visibility"].flatten().tolist()) <= set(
        filmed["detector_visibility"].half().flatten().tolist()
    )


def test_poor_fits_are_not_learned_from(take):
    fit = fit_take(open_take(take), climbcap.Settings(), silent)
    assert well_fitted(fit).valid.all()
    fit.quality.point_residual[5], fit.quality.ray_residual[6], fit.quality.confidence[7] = 0.05, 0.1, 0.2
    assert np.flatnonzero(~well_fitted(fit).valid).tolist() == [5, 6, 7]


def test_adapt_reads_no_truth_and_capture_uses_its_weights(take, tmp_path, capsys):
    unlabelled, out = linked_copy(take, tmp_path / "unlabelled"), tmp_path / "run"
    replace_file(unlabelled / "truth.npz", b"not to be read")
    flags = [
        "--labelled",
        str(take),
        "--simulated",
        "0",
        "--steps",
        "20",
        "--clips",
        "8",
        "--learning-rate",
        "2e-4",
    ]
    assert main(["adapt", str(unlabelled), "-o", str(out), *flags]) == 0
    assert "50 model-labelled frames" in capsys.readouterr().out
    labels = read_motion(next((out / "model-labelled").iterdir())).joints
    teacher, student = (
        np.linalg.norm(
            climbcap.capture(take, refine=False, weights=weights).motion.joints - labels, axis=-1
        ).mean()
        for weights in (None, out / "weights.safetensors")
    )
    assert student < teacher


def test_train_needs_labels(take, tmp_path, capsys):
    bare = linked_copy(take, tmp_path / "take", without=["truth.npz"])
    assert main(["train", str(bare), "-o", str(tmp_path / "run")]) == 1
    assert "truth.npz" in capsys.readouterr().err
    assert not (tmp_path / "run").exists()


def test_the_experiments_take_other_methods_as_rows(take, tmp_path, capsys):
    truth = read_motion(take / "truth.npz")
    (tmp_path / "Shifted").mkdir()
    np.savez(
        tmp_path / "Shifted" / "take.npz", times=truth.times, joints=truth.joints + np.array([0, 0, 0.1])
    )
    assert main(["experiments", str(take), "--methods", str(tmp_path / "Shifted")]) == 0
    text = capsys.readouterr().out
    placement = {
        cells[1].strip(): cells[2] for line in text.splitlines() if len(cells := line.split("|")) > 2
    }
    assert "Table 3, vertical scenes" in text
    assert "horizontal" not in text
    assert float(placement["Shifted"]) == 100
    assert (
        float(placement["climbcap"])
        < float(placement["Without LWD"])
        < float(placement["Landmarks lifted by depth"])
    )
