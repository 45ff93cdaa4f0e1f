"""Runs the tutorial's commands and the Python examples exactly as the manual prints them."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

DOCS_DIRECTORY = Path(__file__).parents[2] / "docs"


def extract_code_blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", (DOCS_DIRECTORY / page).read_text("utf-8"), re.M | re.S
    )


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    (tmp_path / "docs").symlink_to(DOCS_DIRECTORY)
    monkeypatch.setenv("PYTHONPATH", str(DOCS_DIRECTORY.parent), prepend=":")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def run_commands(commands):
    script = commands.replace("hmm-imitation", f"{shlex.quote(sys.executable)} -m hmm_imitation")
    result = subprocess.run(["sh", "-ec", script], capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_tutorial_commands_print_documented_output(checkout):
    stdout = run_commands("".join(extract_code_blocks("tutorial.md", "sh")))
    for line in "".join(extract_code_blocks("tutorial.md", "text")).splitlines():
        assert line in stdout
    assert "look_up" in (checkout / "out/tutorial/report.html").read_text("utf-8")


@pytest.mark.usefixtures("checkout")
def test_simulate_example_prints_documented_output():
    stdout = run_commands(extract_code_blocks("simulate.md", "sh")[0])
    (expected,) = extract_code_blocks("simulate.md", "text")
    duration = r"after [\d.]+ s"
    assert re.sub(duration, "", expected) in re.sub(duration, "", stdout)


def test_pages_name_only_existing_source_files():
    package_directory = DOCS_DIRECTORY.parent / "hmm_imitation"
    missing = [
        (page.name, path)
        for page in DOCS_DIRECTORY.glob("*.md")
        for path in re.findall(r"`([\w/]+/\w+\.py)`", page.read_text("utf-8"))
        if not any((root / path).exists() for root in (package_directory, DOCS_DIRECTORY.parent))
    ]
    assert missing == []


def test_python_examples_run(checkout):
    namespace = {}
    exec("".join(extract_code_blocks("python.md", "python")), namespace)
    assert {"dribble", "pass", "shoot"} < set(namespace["plays"].play)
    assert [list(table["agent"]) for table in namespace["tables"]] == [["ada", "bo"]] * 2


def test_python_page_lists_every_api_function():
    from hmm_imitation import api

    page = (DOCS_DIRECTORY / "python.md").read_text("utf-8")
    assert [name for name in api.__all__ if name.islower() and f"`{name}(" not in page] == []
