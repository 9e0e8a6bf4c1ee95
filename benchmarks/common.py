"""Simulated takes for the benchmarks, kept between runs."""

import argparse
import hashlib
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from climbcap.simulate.recording import record
from climbcap.simulate.scenario import Scenario

COMMAND = str(Path(sys.executable).with_name("climbcap"))
_MEASURE = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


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
    # Through a small process, since a child's peak starts from its parent's size.
    done = subprocess.run([sys.executable, "-S", "-c", _MEASURE, *command], capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"failed: {' '.join(command)}\n{done.stderr}")
    seconds, peak = map(float, done.stdout.split())
    return seconds, peak / (2**20 if sys.platform == "darwin" else 2**10)


def print_row(*cells: object, is_header: bool = False) -> None:
    texts = [f"{cell:.1f}" if isinstance(cell, float | np.floating) else str(cell) for cell in cells]
    print(f"| {' | '.join(texts)} |" + ("\n" + "|---" * len(cells) + "|") * is_header, flush=True)
