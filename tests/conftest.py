import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import SCENARIO
from playwright.sync_api import sync_playwright
from smpl_files import smpl_arrays

from climbcap import capture
from climbcap.io.body_file import default_body
from climbcap.io.motion_file import read_motion
from climbcap.simulate.recording import record


@pytest.fixture(scope="session")
def body():
    return default_body()


@pytest.fixture(scope="session")
def smpl(tmp_path_factory):
    path = tmp_path_factory.mktemp("smpl") / "smpl.npz"
    np.savez(path, **smpl_arrays())
    return path


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the shared test data is not beside this checkout, at ../shared/data")
    return folder


@pytest.fixture(scope="session")
def take(tmp_path_factory):
    """A short simulated take with a belayer. Tests that change it work on `helpers.linked_copy`."""
    folder = tmp_path_factory.mktemp("simulated") / "take"
    record(SCENARIO, folder)
    return folder


@pytest.fixture(scope="session")
def result_folder(take):
    capture(take, take.with_name("out"))
    return take.with_name("out")


@pytest.fixture(scope="session")
def truth(take):
    return read_motion(take / "truth.npz")


@pytest.fixture(scope="module")
def browser():
    if (chromium := shutil.which("chromium") or shutil.which("chromium-browser")) is None:
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        flags = [
            "--disable-background-networking",
            "--disable-component-update",
            "--enable-unsafe-swiftshader",
        ]
        yield playwright.chromium.launch(executable_path=chromium, args=flags)


@pytest.fixture
def out(result_folder, tmp_path):
    """A result that the test may change."""
    return shutil.copytree(result_folder, tmp_path / "out", ignore=shutil.ignore_patterns("overlay.*"))
