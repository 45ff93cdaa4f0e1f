"""Tests of the generated reference page and the example settings."""

from pathlib import Path

from hmm_imitation.nodes.runtime import schema
from hmm_imitation.nodes.runtime.options import OPTIONS_BY_NODE
from hmm_imitation.settings import Settings
from hmm_imitation.settings.loading import load_settings
from tools import generate_reference

ROOT = Path(__file__).parents[2]


def test_reference_page_is_up_to_date():
    page = (ROOT / "docs/reference.md").read_text("utf-8")
    assert page == generate_reference.render_page(), "run `make reference`"


def test_every_setting_is_described_and_every_live_parameter_exists():
    fields = {
        f"{name}.{key}": field
        for name, section in Settings()
        for key, field in type(section).model_fields.items()
    }
    assert [name for name, field in fields.items() if not field.description] == []
    for node, names in schema.LIVE_PARAMETERS.items():
        assert set(names) <= {*fields, *OPTIONS_BY_NODE[node].model_fields}


def test_example_settings_load():
    paths = set((ROOT / "config").glob("*.yaml")) - {ROOT / "config/gazebo_bridge.yaml"}
    examples = [load_settings(path) for path in paths]
    assert examples
    assert Settings() not in examples
