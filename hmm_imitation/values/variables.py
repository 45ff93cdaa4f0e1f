"""State variables (those of Table 1 and analogous ones), measured in an agent's view."""

import math
from typing import NamedTuple, get_args

from hmm_imitation.settings.definitions import Quantity
from hmm_imitation.world.arrays import Floats
from hmm_imitation.world.geometry import get_bearing, is_missing
from hmm_imitation.world.records import Body, View
from hmm_imitation.world.view_table import (
    BALL_SLOT,
    GOAL_SLOT,
    HOLDS_BALL,
    OPPONENT_SLOT,
    OWN_GOAL_SLOT,
    get_position,
    get_velocity,
)


class Situation(NamedTuple):
    """Objects in the agent's frame, with one selected teammate; `held` is ball possession."""

    held: bool
    ball: Body | None
    goal: Body | None
    own_goal: Body | None
    teammate: Body | None
    opponent: Body | None
    station: Body | None = None


class PackedSituation(NamedTuple):
    """A `Situation` for kernels. Vectors are x + iy, indexed like `ENTITIES`; NaN if missing."""

    held: bool
    positions: tuple[complex, ...]
    velocities: tuple[complex, ...]


ENTITIES = Situation._fields[1:]
BALL_INDEX, OPPONENT_INDEX = ENTITIES.index("ball"), ENTITIES.index("opponent")
QUANTITIES: tuple[Quantity, ...] = get_args(Quantity)
DISTANCE, ANGLE = QUANTITIES.index("distance"), QUANTITIES.index("angle")
_MISSING = complex(math.nan, math.nan)


def create_situation(view: View, teammate: Body | None, station: Body | None = None) -> Situation:
    """Create the situation of `view` with the selected `teammate` and `station`."""
    return Situation(
        view.holds_ball, view.ball, view.goal, view.own_goal, teammate, view.opponent, station
    )


def pack_situation(situation: Situation) -> PackedSituation:
    """Convert `situation` to the form that kernels take."""
    bodies = situation[1:]
    return PackedSituation(
        situation.held,
        tuple([complex(body.x, body.y) if body else _MISSING for body in bodies]),
        tuple([complex(body.vx, body.vy) if body else _MISSING for body in bodies]),
    )


def read_situation(
    agent: Floats, bodies: Floats, teammate_slot: int, factor: float
) -> PackedSituation:
    """Return the situation in one row of a `ViewTable`.

    Args:
        agent: The row of `agents`.
        bodies: The row of `bodies`.
        teammate_slot: Slot of the selected teammate; any slot if the behaviour involves none.
        factor: Factor on all positions and velocities.
    """
    ball, goal, own_goal = bodies[BALL_SLOT], bodies[GOAL_SLOT], bodies[OWN_GOAL_SLOT]
    teammate, opponent = bodies[teammate_slot], bodies[OPPONENT_SLOT]
    positions = (
        factor * get_position(ball),
        factor * get_position(goal),
        factor * get_position(own_goal),
        factor * get_position(teammate),
        factor * get_position(opponent),
        _MISSING,
    )
    velocities = (
        factor * get_velocity(ball),
        factor * get_velocity(goal),
        factor * get_velocity(own_goal),
        factor * get_velocity(teammate),
        factor * get_velocity(opponent),
        _MISSING,
    )
    return PackedSituation(bool(agent[HOLDS_BALL]), positions, velocities)


def compute_vector_angle(first: complex, second: complex) -> float:
    """Return the anticlockwise angle from the vector `first` to the vector `second`."""
    return get_bearing(first.conjugate() * second)


def measure_quantity(quantity: int, position: complex, ball: complex, is_held: bool) -> float:
    """Measure a state variable (d_b, d_g, theta_bg, ...); NaN if an object is missing.

    Args:
        quantity: Index in `QUANTITIES`.
        position: Position of the variable's entity, in m.
        ball: Position of the ball, in m.
        is_held: Whether the entity is a held ball.
    """
    if quantity == DISTANCE:
        return 0.0 if is_held and not is_missing(position) else abs(position)
    return compute_vector_angle(ball, position) if quantity == ANGLE else abs(position - ball)
