"""Fixtures shared by all test directories."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

from hmm_imitation.recordings.bag.writer import BagWriter
from hmm_imitation.recordings.table.csv_io import write_table
from hmm_imitation.settings import Settings
from hmm_imitation.sim.mentors import OBSERVER, demonstrate
from hmm_imitation.viewpoint.stage import Viewpoint

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data_directory():
    """Directory of the public recordings (not in the repository); skips the test if unset."""
    directory = os.environ.get("HMM_IMITATION_DATA", "")
    if not directory or not Path(directory).is_dir():
        pytest.skip("HMM_IMITATION_DATA does not name the directory of real recordings")
    return Path(directory)


@pytest.fixture(scope="session")
def run_cli():
    """Function that runs `hmm-imitation` in a subprocess and asserts that it prints no traceback.

    The exit status must be non-zero if `fails` is True, and zero otherwise.
    """

    def run_command(*arguments, fails=False):
        command = [sys.executable, "-m", "hmm_imitation", *map(str, arguments)]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        assert (result.returncode != 0) == fails, result.stderr
        assert "Traceback" not in result.stderr, result.stderr
        return result

    return run_command


@pytest.fixture(scope="session")
def simulated_demonstration():
    """True scenes and plays, and the observer's percepts and views, as X passes and Y scores."""
    demonstration = SimpleNamespace(scenes=[], percepts=[], plays=[])
    for simulator, plays in demonstrate(Settings(), seed=3):
        demonstration.scenes.append(simulator.get_scene())
        demonstration.percepts.append(simulator.sample_percepts(OBSERVER))
        demonstration.plays.append(dict(plays))
    demonstration.views = list(map(Viewpoint(Settings()).step, demonstration.percepts))
    return demonstration


@pytest.fixture(scope="session")
def observer_bag(simulated_demonstration, tmp_path_factory):
    directory = tmp_path_factory.mktemp("bags") / "watcher"
    with BagWriter(directory, "r1") as bag:
        for percepts, views in zip(
            simulated_demonstration.percepts, simulated_demonstration.views, strict=True
        ):
            bag.write("/r1/percepts", percepts)
            bag.write("/r1/views", views)
    return directory


@pytest.fixture(scope="session")
def tracks_file(simulated_demonstration, tmp_path_factory):
    rows = [(0.0, "goal", 9.0, 0.0, "")]
    for scene, plays in zip(
        simulated_demonstration.scenes, simulated_demonstration.plays, strict=True
    ):
        bodies = [
            scene.ball,
            *(player.body for player in scene.players if player.body.name in plays),
        ]
        t = round(scene.stamp / 1e9, 3)
        rows += [
            (t, body.name, round(body.x, 3), round(body.y, 3), plays.get(body.name))
            for body in bodies
        ]
    path = tmp_path_factory.mktemp("tables") / "tracks.csv"
    write_table(path, ("t", "object", "x", "y", "play"), rows)
    return path


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    names = "chromium", "chromium-browser", "google-chrome"
    executable = next(filter(None, map(shutil.which, names)), None)
    if executable is None:
        pytest.skip("no Chromium on PATH")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=executable, args=["--disable-gpu"])
        yield browser
        browser.close()


@pytest.fixture
def open_page(browser):
    """Open a file offline. A script error or a request for another resource fails the test."""
    context, errors = browser.new_context(offline=True), []
    page = context.new_page()
    page.on("pageerror", errors.append)
    page.on("console", lambda message: errors.append(message.text))
    page.on(
        "request", lambda request: request.is_navigation_request() or errors.append(request.url)
    )

    def open_page(path, fragment="", viewport=None):
        if viewport:
            page.set_viewport_size(viewport)
        page.goto(path.as_uri() + fragment)
        return page

    yield open_page
    context.close()
    assert not errors
