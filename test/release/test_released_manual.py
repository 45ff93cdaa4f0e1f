"""The examples in the manual of 0.1.0 still run, and its names still exist."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from hmm_imitation.settings import Settings


def extract_code_blocks(page, language):
    text = Path("docs", page).read_text("utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.M | re.S)


def run_shell(commands):
    script = commands.replace("hmm-imitation", f"{shlex.quote(sys.executable)} -m hmm_imitation")
    result = subprocess.run(["sh", "-ec", script], capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_tutorial_runs_and_scores(released_checkout):
    assert "scored: 1 of 1" in run_shell("".join(extract_code_blocks("tutorial.md", "sh")))


def test_python_examples_run(released_checkout):
    namespace = {}
    exec("".join(extract_code_blocks("python.md", "python")), namespace)
    assert {"pass", "shoot"} < set(namespace["plays"].play)
    assert [list(table["agent"]) for table in namespace["tables"]] == [["ada", "bo"]] * 2


def test_conductor_example_runs(released_checkout, capsys):
    run_shell("hmm-imitation teamplay learn docs/examples/workshop.csv -o team.npz")
    exec("".join(extract_code_blocks("teamplay.md", "python")), {})
    assert capsys.readouterr().out == "drill\n"


def test_gazebo_example_imports(released_checkout):
    (example,) = extract_code_blocks("gazebo.md", "python")
    namespace = {}
    exec(example.partition("\n\n")[0], namespace)
    assert callable(namespace["Gazebo"].episode)
    *_, (simulator, _) = namespace["demonstrate"](Settings(), "direct_shot")
    assert simulator.events[-1].kind == "goal"


@pytest.mark.parametrize("page", ["behaviors.md", "plays.md"])
def test_yaml_examples_are_valid(released_checkout, page):
    (example,) = extract_code_blocks(page, "yaml")
    assert Settings.model_validate(yaml.safe_load(example)) != Settings()


def test_reference_keeps_every_option_topic_and_setting(released_checkout):
    def find_names(path):
        text = path.read_text("utf-8")
        sections = re.split(r"^#+ ", text, flags=re.M)
        return {
            (section.partition("\n")[0], name)
            for section in sections
            for cell in re.findall(r"^\| ([^|]*)\|", section, re.M)
            for name in re.findall(r"`([^`]+)`", cell)
        }

    released = find_names(Path("docs/reference.md"))
    assert len(released) > 150
    assert not released - find_names(Path(__file__).parents[2] / "docs/reference.md")
