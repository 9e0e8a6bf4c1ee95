import csv
import json
import os
import signal
import threading
import time

import pytest
from distributed import Client, LocalCluster
from helpers import linked_copy

import climbcap
from climbcap.batching import _names, _OwnProcesses
from climbcap.cli.main import main


def short_copy(take, target):
    return linked_copy(take, target, without=["video.mp4", "*.json", "[12].*.pcd"])


def test_a_bad_take_stops_nothing_and_finished_ones_are_skipped(take, tmp_path, capsys):
    (bad := tmp_path / "=bad").mkdir()
    arguments = ["batch", str(bad), str(short_copy(take, tmp_path / "good")), "-o", str(tmp_path / "out")]

    def run(*more):
        assert main([*arguments, *more]) == 1
        with (tmp_path / "out" / "batch.csv").open() as file:
            return list(csv.DictReader(file))

    first, second = run("--workers", "2")
    assert (first["name"], first["status"], second["status"], second["tracked"]) == (
        "'=bad",
        "failed",
        "captured",
        "20",
    )
    assert "not a take" in first["note"]
    assert "1 of 2 takes failed" in capsys.readouterr().err
    arguments.remove(str(bad))
    assert main(arguments) == 0
    assert "skipped" in capsys.readouterr().out
    assert "other settings" in run("--height", "1.8")[0]["note"]
    (tmp_path / "good" / "lidar" / "0.500000.pcd").unlink()
    assert "before a change" in run()[0]["note"]


def test_a_process_that_dies_takes_no_other_with_it():
    with _OwnProcesses(2) as processes:
        dying, living = processes.submit(os._exit, 1), processes.submit(abs, -2)
        assert (bool(dying.exception()), living.result()) == (True, 2)


def test_takes_of_one_name_get_folders_of_their_own(tmp_path):
    takes = [tmp_path / name for name in ("mon/a.mp4", "tue/a.mp4", "tue/b.mp4", "tue/c.mp4", "tue/c.bag")]
    assert _names(takes) == ["mon-a.mp4", "tue-a.mp4", "b", "c.mp4", "c.bag"]


def test_every_take_finishes_once_though_a_dask_worker_is_killed(take, tmp_path):
    takes, out, killed = [short_copy(take, tmp_path / name) for name in "abcd"], tmp_path / "out", []
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster,
        Client(cluster) as client,
    ):
        pids = client.run(os.getpid)

        def kill_one_at_work():
            while not killed:
                time.sleep(0.02)
                if any(out.glob("*/.climbcap-stages")):
                    busy = next(address for address, tasks in client.processing().items() if tasks)
                    os.kill(pids[busy], signal.SIGKILL)
                    killed.append(busy)

        threading.Thread(target=kill_one_at_work, daemon=True).start()
        outcomes = climbcap.batch(takes, out, scheduler=cluster.scheduler_address)
    assert killed
    assert [outcome.status for outcome in outcomes] == ["captured"] * 4
    for outcome in outcomes:
        record = json.loads((outcome.out / "capture.json").read_text())
        assert (record["take"], record["summary"]["capture_seconds"]) == (
            str(outcome.take),
            outcome.summary.capture_seconds,
        )
        assert climbcap.load(outcome.out).motion.valid.all()


def test_a_gpu_that_is_not_there_is_refused(take):
    with pytest.raises(climbcap.InputError, match="no device cuda:99"):
        climbcap.capture(take, device="cuda:99")
