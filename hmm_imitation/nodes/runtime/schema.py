"""Maps the settings to flat ROS parameters such as `robot.max_speed`. Imports no ROS."""

from collections.abc import Iterable, Iterator, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from hmm_imitation.nodes.runtime.options import OPTIONS_BY_NODE, Options, parse_optional_path
from hmm_imitation.recordings.cameras import load_camera
from hmm_imitation.settings import Settings
from hmm_imitation.settings.loading import load_settings, validate_content
from hmm_imitation.settings.venue import apply_venue
from hmm_imitation.world.errors import InputError

MOTION_LIMIT_PARAMETERS = tuple(
    f"robot.max_{quantity}"
    for quantity in ("speed", "acceleration", "turn_rate", "turn_acceleration", "kick")
)
"""May change at run time, but never above the initial value, which is the hardware's rated limit.
"""

LIVE_PARAMETERS: dict[str, tuple[str, ...]] = {
    "teamplay": (
        "teamplay.announce",
        "teamplay.ambiguity_threshold",
        "teamplay.tactic",
        "teamplay.disabled_tactics",
    ),
    "behavior": ("behavior.learn", "behavior.explore"),
    "drive": (
        *MOTION_LIMIT_PARAMETERS,
        "drive.robot_clearance",
        "drive.person_clearance",
        "drive.kick_clearance",
        "drive.kick_person_clearance",
        "drive.field_margin",
        "drive.zeros_for",
    ),
    "simulator": ("rate",),
    "gazebo_driver": ("rate",),
    "match_simulator": ("rate",),
    "player": ("rate", "loop", "paused"),
}
"""Parameters that may change at run time, by node name."""
_MIN_MISSPELLING_SIMILARITY = 0.9


def iter_fields(model: BaseModel, prefix: str = "") -> Iterator[tuple[str, FieldInfo, Any]]:
    """Yield the name, field info and value of each setting, except dictionaries, which are
    YAML-only.
    """
    for name, field in type(model).model_fields.items():
        if get_origin(field.annotation) is not dict:
            yield prefix + name, field, getattr(model, name)


def get_bounds(field: FieldInfo) -> dict[str, float]:
    """Return the `gt`, `ge`, `lt` and `le` constraints that `field` defines."""
    names = ("gt", "ge", "lt", "le")
    return {
        n: getattr(constraint, n)
        for constraint in field.metadata
        for n in names
        if hasattr(constraint, n)
    }


def list_unrelated_names(names: Iterable[str]) -> list[str]:
    """Return the `names` that are neither a parameter of any node nor a misspelling of one.

    A parameter file gives the keys under `/**` to every node, also those meant for other software.
    """
    known_names = {name for options in OPTIONS_BY_NODE.values() for name in options.model_fields}
    for section_name, section in Settings():
        if isinstance(section, BaseModel):
            known_names |= {f"{section_name}.{name}" for name in type(section).model_fields}
    return [
        name
        for name in sorted(names)
        if name not in known_names
        and not get_close_matches(name, known_names, 1, _MIN_MISSPELLING_SIMILARITY)
    ]


def apply_overrides(settings: Settings, overrides: Mapping[str, Any]) -> Settings:
    """Return validated `settings` with the `overrides` named `section.setting` applied."""
    content = settings.model_dump(exclude_unset=True)
    for name, value in overrides.items():
        section, dot, key = name.partition(".")
        if dot:
            content.setdefault(section, {})[key] = value
    return validate_content(Settings, content, "parameter")


def parse_options(schema: type[Options], overrides: Mapping[str, Any]) -> Options:
    """Validate a node's options. Other nodes' options are ignored, as one file may
    configure all.
    """
    all_option_names = {
        name for options_class in OPTIONS_BY_NODE.values() for name in options_class.model_fields
    }
    content = {
        name: value
        for name, value in overrides.items()
        if name in schema.model_fields or ("." not in name and name not in all_option_names)
    }
    return validate_content(schema, content, "parameter")


def load_robot_settings(config_path: Path | None, overrides: Mapping[str, Any]) -> Settings:
    """Load the YAML file, then apply `overrides`, then the venue data from the camera file.

    A relative `ros.camera` in the YAML is resolved against the directory of `config_path`.
    """
    settings = load_settings(config_path)
    if config_path and settings.ros.camera:
        camera = config_path.parent / Path(settings.ros.camera).expanduser()
        overrides = {"ros.camera": str(camera), **overrides}
    settings = apply_overrides(settings, overrides)
    camera_file = parse_optional_path(settings.ros.camera)
    return apply_venue(settings, load_camera(camera_file)) if camera_file else settings


def validate_live_change(node: str, name: str, value: Any, initial_value: Any) -> None:
    """Raise `InputError` unless `node` may set parameter `name` to `value` at run time."""
    if name not in LIVE_PARAMETERS.get(node, ()):
        if owners := [owner for owner, names in LIVE_PARAMETERS.items() if name in names]:
            raise InputError(f"{name}: only the {owners[0]} node changes it while running")
        raise InputError(
            f"{name}: is read at start, and the nodes and their models must agree on it;"
            " change the robot's YAML or the launch argument, and restart"
        )
    if name in MOTION_LIMIT_PARAMETERS and isinstance(value, int | float) and value > initial_value:
        raise InputError(
            f"{name}: may not rise above the {initial_value} that the robot started with;"
            " change the robot's YAML and restart"
        )
