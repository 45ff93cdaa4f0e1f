"""The files and the manual of release 0.1.0."""

import subprocess
from pathlib import Path

import pytest

RELEASE_COMMIT = "84eab02"
ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def released_directory(data_directory):
    """Directory of the files that 0.1.0 wrote, beside the public recordings."""
    directory = data_directory.parent / "released" / "0.1.0"
    if not directory.is_dir():
        pytest.skip(f"{directory} does not exist")
    return directory


@pytest.fixture
def released_checkout(tmp_path, monkeypatch):
    """Working directory with the `docs/` of 0.1.0, in which Python imports today's package."""
    command = ["git", "-C", ROOT, "archive", RELEASE_COMMIT, "docs"]
    archive = subprocess.run(command, capture_output=True, check=False)
    if archive.returncode:
        pytest.skip(f"the repository's history lacks commit {RELEASE_COMMIT}")
    subprocess.run(["tar", "-x", "-C", tmp_path], input=archive.stdout, check=True)
    monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=":")
    monkeypatch.chdir(tmp_path)
    return tmp_path
