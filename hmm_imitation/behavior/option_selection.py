"""The options of a robot among opponents, and their learned values."""

import cmath
import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from hmm_imitation.behavior.reception import RECEIVER_LEAD_S
from hmm_imitation.settings import Settings
from hmm_imitation.values.layout import Layout
from hmm_imitation.values.option_table import Floats, OptionKind, OptionTable
from hmm_imitation.values.option_variables import (
    CARRY_HORIZON_S,
    Points,
    list_aim_points,
    measure_carries,
    measure_passes,
    measure_receptions,
    measure_shots,
)

type OptionTables = Mapping[OptionKind, OptionTable]

_CARRY_DIRECTIONS = np.exp(1j * np.radians([0, 30, -30, 60, -60, 90, -90, 115, -115]))
"""Relative to the direction to the goal."""
_MOMENTUM_FRACTION = 0.4
"""Share of the present velocity in the mean velocity of a carry."""
_FREE_POSITION_OFFSETS_M = np.outer((1.0, 2.5), np.exp(1j * np.arange(8) * math.pi / 4)).ravel()
_MIN_PASS_DISTANCE_M = 1.5
_LINE_MARGIN_M = 0.6


class Option(NamedTuple):
    """One thing that the ball holder can do.

    Attributes:
        kind: `shot`, `pass` or `carry`.
        target: The aim of a kick, or a point in the direction of a carry, in the layout's frame.
        value: Expected discounted number of goals.
        variables: The variables of each table that `value` was read from.
        receiver: Name of the teammate that a pass is for.
    """

    kind: OptionKind
    target: complex
    value: float
    variables: Mapping[OptionKind, Floats]
    receiver: str = ""


def list_shots(layout: Layout, tables: OptionTables, settings: Settings) -> list[Option]:
    """Return a shot at each candidate aim, or none from where a goal would not count."""
    min_x = settings.rules.min_goal_kick_x + settings.behavior.dribble_margin
    if layout.agent.position.real < min_x:
        return []
    aims = list_aim_points(settings)
    variables = measure_shots(layout, aims, settings.robot.max_kick, settings)
    values = tables["shot"].get_values(variables)
    return [
        Option("shot", complex(aim), float(value), {"shot": column})
        for aim, value, column in zip(aims, values, variables.T, strict=True)
    ]


def list_passes(layout: Layout, tables: OptionTables, settings: Settings) -> list[Option]:
    """Return a pass to each teammate, valued by its lane and by the receiver's position."""
    if not layout.teammates:
        return []
    targets = np.array([r.position + RECEIVER_LEAD_S * r.velocity for r in layout.teammates])
    values, lanes, positions = _evaluate_passes(layout, targets, tables, settings)
    return [
        Option("pass", complex(target), float(value), {"pass": lane, "reception": position}, name)
        for (name, *_), target, value, lane, position in zip(
            layout.teammates, targets, values, lanes.T, positions.T, strict=True
        )
        if abs(target - layout.agent.position) >= _MIN_PASS_DISTANCE_M
    ]


def list_carries(
    layout: Layout, origin: complex, radius: float, tables: OptionTables, settings: Settings
) -> list[Option]:
    """Return a carry in each direction that stays on the field and out of the goal area.

    The robot must release the ball at `radius` m from the dribble's `origin`.
    """
    agent, goal = layout.agent, settings.field.length / 2
    directions = _CARRY_DIRECTIONS * cmath.rect(1.0, cmath.phase(goal - agent.position))
    speed = (1 - _MOMENTUM_FRACTION) * settings.robot.max_speed
    positions = agent.position + CARRY_HORIZON_S * (
        _MOMENTUM_FRACTION * agent.velocity + speed * directions
    )
    variables = measure_carries(layout, positions, radius - np.abs(positions - origin), settings)
    values = tables["carry"].get_values(variables)
    targets = agent.position + settings.field.length * directions
    return [
        Option("carry", complex(targets[i]), float(values[i]), {"carry": variables[:, i]})
        for i in np.flatnonzero(_is_playable(positions, settings))
    ]


def select_free_position(
    layout: Layout, receiver: complex, previous: complex, tables: OptionTables, settings: Settings
) -> complex:
    """Return the position near `receiver` at which a pass is worth most.

    Args:
        layout: Layout of the ball holder.
        receiver: The receiver's position.
        previous: The position selected last, which is also a candidate.
        tables: Learned values.
        settings: Field and robot limits.
    """
    candidates = np.concatenate([[previous, receiver], receiver + _FREE_POSITION_OFFSETS_M])
    values, _, _ = _evaluate_passes(layout, candidates, tables, settings)
    travel_times = np.abs(candidates - receiver) / settings.robot.max_speed
    values *= settings.behavior.discount ** (travel_times / settings.behavior.tick)
    values *= np.abs(candidates - layout.agent.position) >= 2 * _MIN_PASS_DISTANCE_M
    return complex(candidates[np.argmax(values * _is_playable(candidates, settings))])


def _evaluate_passes(
    layout: Layout, targets: Points, tables: OptionTables, settings: Settings
) -> tuple[Floats, Floats, Floats]:
    """Return the value of a pass to each target, and the variables of its lane and its target."""
    lanes = measure_passes(
        layout, targets, settings.behavior.contested_pass_arrival_speed, settings
    )
    positions = measure_receptions(layout, targets, settings)
    values = tables["pass"].get_values(lanes) * tables["reception"].get_values(positions)
    return values, lanes, positions


def _is_playable(points: Points, settings: Settings) -> Floats:
    """Return 1 for each point that is clear of the lines and of the goal area, else 0."""
    field = settings.field
    depths = field.length / 2 - np.abs(points.real) - _LINE_MARGIN_M
    sides = np.abs(points.imag)
    is_in_goal_area = (depths < field.goal_area[0]) & (
        sides < field.goal_area[1] / 2 + _LINE_MARGIN_M
    )
    is_on_field = (depths > 0) & (sides < field.width / 2 - _LINE_MARGIN_M)
    return np.asarray(is_on_field & ~is_in_goal_area, float)
