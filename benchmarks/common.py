"""Simulated takes for the benchmarks, kept between runs."""

import argparse
import hashlib
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from climbcap.simulate.recording import record
from climbcap.simulate.scenario import Scenario

COMMAND = str(Path(sys.executable).with_name("climbcap"))


def options(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--scratch", type=Path, default=Path(tempfile.gettempdir()) / "climbcap-benchmarks")
    return parser


def simulated(scenario: Scenario, scratch: Path) -> Path:
    folder = scratch / hashlib.sha256(repr(scenario).encode()).hexdigest()[:10]
    if not folder.exists():
        record(scenario, folder)
    return folder


def timed(command: list[str]) -> tuple[float, float]:
    """A whole process's seconds, and its peak memory in MB."""
    started = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    if status:
        raise SystemExit(f"failed: {' '.join(command)}")
    return time.perf_counter() - started, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def print_row(*cells: object, is_header: bool = False) -> None:
    texts = [f"{cell:.1f}" if isinstance(cell, float | np.floating) else str(cell) for cell in cells]
    print(f"| {' | '.join(texts)} |" + ("\n" + "|---" * len(cells) + "|") * is_header, flush=True)
