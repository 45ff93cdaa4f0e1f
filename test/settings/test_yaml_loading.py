import pytest

from hmm_imitation.settings import Settings
from hmm_imitation.settings.loading import load_settings
from hmm_imitation.world.errors import InputError

VALID_YAML = "robot:\n  max_speed: 0.5\n  team_color: cyan\n"
EXPONENTIAL_ALIAS_YAML = "a0: &a0 [x, x]\n" + "".join(
    f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60)
)


def load_content(tmp_path, content):
    (tmp_path / "r.yaml").write_bytes(content.encode() if isinstance(content, str) else content)
    return load_settings(tmp_path / "r.yaml")


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + VALID_YAML.replace("\n", "\r\n"),
        VALID_YAML.encode("utf-16"),
        VALID_YAML.replace("0.5", "5e-1"),
        VALID_YAML.replace("0.5", '"0.5"'),
        f"---\n{VALID_YAML}drive:\n  # command_timeout: 1\n",
    ],
)
def test_format_variants_yield_identical_settings(tmp_path, saved):
    assert load_content(tmp_path, saved) == Settings.model_validate({"robot": {"max_speed": 0.5}})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (VALID_YAML + "robot:\n  radius: 0.2\n", "line 4: .*'robot' is also on line 1"),
        (VALID_YAML.replace("max_speed", "Max_Sped"), "robot.Max_Sped: .*did you mean max_speed"),
        (VALID_YAML.replace("0.5", "0,5"), "robot.max_speed: .*not '0,5'"),
        (VALID_YAML.replace("0.5", ".nan"), "robot.max_speed: .*finite"),
        (VALID_YAML.replace("  ", "\t"), "line 2: .*indent with spaces"),
        (VALID_YAML.replace("0.5", "2020-13-45"), "impossible value"),
        ("robot: 3", "robot: needs lines of the form"),
        ("a: &a [*a]", "nest too deeply"),
        pytest.param("a: " + "[" * 600, "nest too deeply", id="brackets"),
        pytest.param(EXPONENTIAL_ALIAS_YAML, "nest too deeply", id="aliases"),
        pytest.param("#" * 2**21, "at most 1 MiB", id="size"),
    ],
)
def test_invalid_yaml_raises_descriptive_error(tmp_path, content, message):
    with pytest.raises(InputError, match=rf"r\.yaml: .*{message}"):
        load_content(tmp_path, content)
