"""Each command and its `api` function accept the same options."""

import inspect
import subprocess
import sys
from enum import Enum
from pathlib import Path

import pytest
import typer

from hmm_imitation import api
from hmm_imitation.cli.main import build_app

API_NAMES = {"learn": "learn_team", "match": "play_match", "simulate": "simulate_attack"}
"""Commands whose `api` function has another name."""
TABLE_COMMANDS = {"detect", "events", "export", "generate", "recognize", "segment", "simulate"}
"""Commands whose `--output` is the table that the `api` function returns."""
COMMAND_ONLY_PARAMETERS = {"as_json", "additional_recordings"}
"""The format of printed text, and the continuation of `--observe`."""
DIFFERENT_DEFAULTS = {("detect", "tracks"), ("learn", "output"), ("match", "output")}


def list_commands(group):
    for name, command in group.commands.items():
        yield from list_commands(command) if hasattr(command, "commands") else [(name, command)]


COMMANDS = dict(list_commands(typer.main.get_command(build_app())))


def normalize_default(value):
    if isinstance(value, Enum):
        return value.value
    return str(value) if isinstance(value, Path) else None if value == () else value


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_and_its_api_function_have_the_same_options_and_defaults(name):
    function = getattr(api, API_NAMES.get(name, name))
    assert function.__name__ in api.__all__
    api_parameters = inspect.signature(function).parameters
    parameters = inspect.signature(COMMANDS[name].callback).parameters
    excluded = COMMAND_ONLY_PARAMETERS | ({"output"} if name in TABLE_COMMANDS else set())
    assert set(api_parameters) == set(parameters) - excluded
    for key, parameter in api_parameters.items():
        if (name, key) not in DIFFERENT_DEFAULTS:
            expected = normalize_default(parameters[key].default)
            assert normalize_default(parameter.default) == expected, key


@pytest.mark.parametrize(
    ("function", "arguments", "options"),
    [
        (api.train, ["new.npz"], {"trials": -1}),
        (api.train, ["new.npz"], {"method": "best"}),
        (api.train, ["new.npz"], {"seed": -1}),
        (api.evaluate, [], {"starts": 0}),
        (api.detect, ["frames"], {"fps": 0}),
        (api.demo, ["new"], {"show": "corner"}),
        (api.doctor, [], {"seconds": 0}),
    ],
)
def test_the_api_rejects_a_value_that_the_command_rejects(
    function, arguments, options, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(api.InputError, match=f"^{next(iter(options))}: is .*; choose"):
        function(*arguments, **options)
    assert list(tmp_path.iterdir()) == []


def test_building_the_command_line_imports_no_workflow():
    script = (
        "import sys; from hmm_imitation.cli.main import build_app; build_app(); print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert {"hmm_imitation.workflows", "numpy", "pydantic"} & set(modules) == set()
