"""Standard fields, and the dimensions and speed limits that follow from a field's length."""

import math
from typing import NamedTuple

from hmm_imitation.settings import Settings
from hmm_imitation.world.ball.scale import ControlRadius
from hmm_imitation.world.ball.touches import get_max_ball_speed
from hmm_imitation.world.field import FieldSettings

STANDARD_FIELDS = (
    FieldSettings(),
    FieldSettings(length=22, width=14),
    FieldSettings(
        length=105,
        width=68,
        border=4,
        circle_radius=9.15,
        goal_width=7.32,
        goal_height=2.44,
        goal_depth=2,
        goal_area=(5.5, 18.32),
        penalty_area=(16.5, 40.32),
    ),
)
"""The league's two fields and that of human soccer, by increasing length."""
MAX_FIELD_LENGTH_M, MAX_FIELD_WIDTH_M = 120.0, 90.0

_SAME_SIZE_TOLERANCE = 0.15
"""Relative difference in length up to which a standard field's other dimensions apply unscaled."""
_OVERRUN_FACTOR = 1.08
"""Players stay within this multiple of the field's length."""
_MIN_PLAYER_SPEED_LIMIT_M_S, _PLAYER_SPEED_LIMIT_RADII_S = 7.0, 12.0


class FieldScale(NamedTuple):
    """Distance at which a player controls the ball, and speeds above which a sample is a jump."""

    control_radius_m: float
    max_ball_speed_m_s: float
    max_player_speed_m_s: float


def compute_field_scale(settings: Settings) -> FieldScale:
    """Return the scale of play on `settings.field`."""
    radius = ControlRadius(settings.field.length, settings.robot.hold_distance).value
    player_speed = max(_MIN_PLAYER_SPEED_LIMIT_M_S, _PLAYER_SPEED_LIMIT_RADII_S * radius)
    return FieldScale(radius, get_max_ball_speed(radius), player_speed)


def find_enclosing_length(span_m: float) -> float:
    """Return the smallest standard length on which players can be `span_m` apart."""
    lengths = (field.length for field in STANDARD_FIELDS)
    return next((x for x in lengths if span_m <= _OVERRUN_FACTOR * x), MAX_FIELD_LENGTH_M)


def apply_field_length(settings: Settings, length_m: float) -> Settings:
    """Return `settings` with a field of `length_m`, keeping every dimension that they state.

    The other dimensions are those of the standard field nearest in length. If the lengths differ
    by over 15%, the width, areas and circle are scaled with the length; the goals never are.
    """
    stated = {name: getattr(settings.field, name) for name in settings.field.model_fields_set}
    length_m = stated.get("length", length_m)
    standard = min(STANDARD_FIELDS, key=lambda field: abs(math.log(field.length / length_m)))
    dimensions = {name: getattr(standard, name) for name in standard.model_fields_set}
    scale = length_m / standard.length
    if abs(scale - 1) > _SAME_SIZE_TOLERANCE:
        dimensions["width"] = round(scale * standard.width, 2)
        dimensions["circle_radius"] = scale * standard.circle_radius
        for name in ("goal_area", "penalty_area"):
            depth, width = getattr(standard, name)
            dimensions[name] = (scale * depth, max(scale * width, standard.goal_width))
    field = settings.field.model_copy(update=dimensions | {"length": length_m} | stated)
    return settings.model_copy(update={"field": field})
