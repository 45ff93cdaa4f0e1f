"""Sampling what a play consists of and where it happens, without timing."""

import cmath
import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from hmm_imitation.world.field import FieldSettings

_LINE_MARGIN_M = 0.7
_GOAL_AREA_MARGIN_M = 0.4
_PASS_LENGTH_RANGE_M = (2.5, 6.5)
_SHOT_DISTANCE_RANGE_M = (2.5, 7.0)
_SHORT_DRIBBLE_RANGE_M = (0.8, 2.3)
_LONG_DRIBBLE_RANGE_M = (3.3, 5.0)
_MAX_SHOT_ANGLE_RAD = math.radians(50)
_MAX_FIRST_TIME_TURN_RAD = math.radians(100)
_BACK_PASS_ANGLE_RAD = math.radians(110)


class Outline(NamedTuple):
    """The discrete choices of a play. They are sampled once, so rejection does not bias them.

    Attributes:
        role_count: Number of robots. One of them may never have the ball.
        holders: Role index of each possession; the last one shoots.
        dribble_lengths: Distance that the holder drives in each possession, in m.
        receiver_waits: Whether the holder of each possession arrives well before the ball.
        is_cross: Whether the last pass goes from a corner to the front of the goal.
        is_first_time: Whether the shooter kicks on receiving the ball.
    """

    role_count: int
    holders: tuple[int, ...]
    dribble_lengths: tuple[float, ...]
    receiver_waits: tuple[bool, ...]
    is_cross: bool
    is_first_time: bool


class Layout(NamedTuple):
    """Positions of the robots' centres, and the point of the goal line that the shot crosses.

    Attributes:
        starts: Initial position of each role.
        catches: The holder's position at the start of each possession.
        kicks: The holder's position at the end of each possession.
        ends: Final position of each role.
        shot_target: Point on the goal line.
    """

    starts: tuple[complex, ...]
    catches: tuple[complex, ...]
    kicks: tuple[complex, ...]
    ends: tuple[complex, ...]
    shot_target: complex


def sample_outline(role_count: int, rng: np.random.Generator) -> Outline:
    """Sample the order at the ball and the kind of each possession."""
    has_off_ball_role = role_count > 2 and rng.random() < 0.2
    holders = list(range(role_count - has_off_ball_role))
    if rng.random() < 0.35:
        index = int(rng.integers(2, len(holders) + 1))
        holders.insert(index, int(rng.integers(index - 1)))
    dribble_ranges = ((0.0, 0.0), _SHORT_DRIBBLE_RANGE_M, _LONG_DRIBBLE_RANGE_M)
    lengths = [rng.uniform(*dribble_ranges[rng.choice(3, p=(0.4, 0.48, 0.12))]) for _ in holders]
    is_cross, is_first_time = rng.random() < 0.2, rng.random() < 0.3
    if is_cross or is_first_time:
        lengths[-1] = 0.0
    waits = (False, *(rng.random() < 0.4 for _ in holders[1:]))
    return Outline(role_count, tuple(holders), tuple(lengths), waits, is_cross, is_first_time)


def sample_layout(
    outline: Outline, field: FieldSettings, rng: np.random.Generator
) -> Layout | None:
    """Sample positions backwards from the shot. Return None if they do not suit the field."""
    goal = complex(field.length / 2)
    shot_target = goal + 1j * rng.uniform(-0.3, 0.3) * field.goal_width
    shot_distances = (2.5, 4.0) if outline.is_cross else _SHOT_DISTANCE_RANGE_M
    kick = goal - _sample_offset(shot_distances, _MAX_SHOT_ANGLE_RAD, rng)
    catches: list[complex] = []
    kicks: list[complex] = []
    for length in reversed(outline.dribble_lengths):
        kicks.insert(0, kick)
        catches.insert(0, kick - _sample_offset((length, length), math.radians(80), rng))
        if outline.is_cross and len(kicks) == 1:
            wing_y = rng.choice((-1, 1)) * (field.width / 2 - rng.uniform(0.9, 2.0))
            kick = goal - rng.uniform(0.9, 2.2) + 1j * wing_y
        else:
            max_angle = math.pi if rng.random() < 0.5 else math.radians(80)
            kick = catches[0] - _sample_offset(_PASS_LENGTH_RANGE_M, max_angle, rng)

    starts, ends = [], []
    for role in range(outline.role_count):
        indices = [index for index, holder in enumerate(outline.holders) if holder == role]
        if indices:
            run_lengths = (1.0, 3.0) if indices[0] == 0 else (0.0, 5.0)
            starts.append(catches[indices[0]] - _sample_offset(run_lengths, math.pi / 2, rng))
            runs_on = indices[-1] < len(kicks) - 1 and rng.random() < 0.5
            ends.append(kicks[indices[-1]] + runs_on * _sample_offset((1, 3), math.pi / 2, rng))
        else:
            starts.append(catches[0] + _sample_offset((2.5, 6.0), math.pi, rng))
            ends.append(starts[-1] + _sample_offset((2.0, 5.0), math.pi / 3, rng))

    shot_turn = abs(cmath.phase((shot_target - kicks[-1]) / (kicks[-2] - catches[-1])))
    is_valid = (
        all(_is_playable(point, field) for point in (*starts, *catches, *kicks, *ends))
        and kicks[-1].real > _LINE_MARGIN_M
        and not (outline.is_first_time and shot_turn > _MAX_FIRST_TIME_TURN_RAD)
    )
    layout = Layout(tuple(starts), tuple(catches), tuple(kicks), tuple(ends), shot_target)
    return layout if is_valid else None


def list_features(outline: Outline, layout: Layout) -> tuple[str, ...]:
    """Return the names of the play's notable properties, for grouping results."""
    passes = [
        catch - kick
        for (_, kick), (catch, _) in pairwise(zip(layout.catches, layout.kicks, strict=True))
    ]
    features = {
        "back_pass": any(abs(cmath.phase(vector)) > _BACK_PASS_ANGLE_RAD for vector in passes),
        "cross": outline.is_cross,
        "first_time_shot": outline.is_first_time,
        "long_dribble": max(outline.dribble_lengths) >= _LONG_DRIBBLE_RANGE_M[0],
        "off_ball_role": len(set(outline.holders)) < outline.role_count,
        "repeated_holder": len(set(outline.holders)) < len(outline.holders),
        "waiting_receiver": any(outline.receiver_waits),
    }
    return tuple(name for name, is_present in features.items() if is_present)


def _sample_offset(
    length_range_m: tuple[float, float], max_angle_rad: float, rng: np.random.Generator
) -> complex:
    return cmath.rect(rng.uniform(*length_range_m), rng.uniform(-max_angle_rad, max_angle_rad))


def _is_playable(point: complex, field: FieldSettings) -> bool:
    depth, width = field.goal_area
    is_in_goal_area = (
        abs(point.real) > field.length / 2 - depth - _GOAL_AREA_MARGIN_M
        and abs(point.imag) < width / 2 + _GOAL_AREA_MARGIN_M
    )
    return field.contains_point(point.real, point.imag, -_LINE_MARGIN_M) and not is_in_goal_area
