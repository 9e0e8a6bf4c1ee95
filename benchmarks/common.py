"""Simulated takes for the benchmarks, kept between runs."""

import argparse
import hashlib
import tempfile
from pathlib import Path

from climbcap.simulate.recording import record
from climbcap.simulate.scenario import Scenario


def scratch_folder(description: str | None) -> Path:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--scratch", type=Path, default=Path(tempfile.gettempdir()) / "climbcap-benchmarks")
    return parser.parse_args().scratch


def simulated(scenario: Scenario, scratch: Path) -> Path:
    folder = scratch / hashlib.sha256(repr(scenario).encode()).hexdigest()[:10]
    if not folder.exists():
        record(scenario, folder)
    return folder
