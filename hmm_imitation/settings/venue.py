"""Field size and colour settings stored in a camera file."""

import re

from hmm_imitation.settings import Settings
from hmm_imitation.settings.loading import validate_content
from hmm_imitation.world.camera import Camera, Venue
from hmm_imitation.world.colors import NOMINAL_HUES_DEG
from hmm_imitation.world.errors import InputError

_COLOR_OPTIONS = ("ball", "goal", "own-goal", "team", "opponent")


def parse_venue(size: str | None, *colors: str | None) -> Venue:
    """Parse the venue options of `calibrate`.

    Args:
        size: Field size in metres, such as `18x12`, or None.
        *colors: Colour name or None for each of: ball, goal, own goal, team and opponent.

    Raises:
        InputError: The size or a colour is invalid.
    """
    venue_values: dict[str, object] = {}
    if size is not None:
        size_match = re.fullmatch(
            r"\s*(\d+\.?\d*)\s*[x*\u00d7]\s*(\d+\.?\d*)\s*m?\s*", size.lower()
        )
        if size_match is None:
            raise InputError(f"--field is {size!r:.40}; give length and width, such as 18x12")
        venue_values["width"], venue_values["length"] = sorted(map(float, size_match.groups()))
    for option, color in zip(_COLOR_OPTIONS, colors, strict=True):
        if color is not None:
            name = color.strip().lower()
            allowed_names = [hue for hue in NOMINAL_HUES_DEG if hue != "green"] + ["white"] * (
                "goal" in option
            )
            if name not in allowed_names:
                raise InputError(
                    f"--{option} is {color!r:.40}; use one of {', '.join(allowed_names)}"
                )
            venue_values[f"{option.replace('-', '_')}_color"] = name
    if venue_values.get("goal_color") == "white":
        venue_values.setdefault("own_goal_color", "white")
    return validate_content(Venue, venue_values, "--field")


def apply_venue(settings: Settings, camera: Camera) -> Settings:
    """Return `settings` with `camera.venue` applied to every setting that is not set explicitly."""
    venue_values = camera.venue.model_dump(exclude_none=True)
    sections = {}
    for name in ("field", "robot"):
        section = getattr(settings, name)
        model_fields, explicit_keys = type(section).model_fields, section.model_fields_set
        if explicit_keys == set(model_fields):
            # A section that was serialized and parsed again has every field set, so only values
            # that differ from the default count as explicit.
            explicit_keys = {
                key for key in model_fields if getattr(section, key) != model_fields[key].default
            }
        updates = {
            key: value
            for key, value in venue_values.items()
            if key in model_fields and key not in explicit_keys
        }
        sections[name] = section.model_copy(update=updates)
    return settings.model_copy(update=sections)
