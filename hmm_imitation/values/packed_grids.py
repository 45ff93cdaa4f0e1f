"""State grids as arrays, and the kernel functions that evaluate them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from hmm_imitation.kernels import Records
from hmm_imitation.values.variables import BALL_INDEX, PackedSituation, measure_quantity
from hmm_imitation.world.arrays import Floats
from hmm_imitation.world.view_table import FIRST_TEAMMATE_SLOT, TEAMMATE_COUNT

NO_STATE = -1
NO_TEAMMATE_SLOT = FIRST_TEAMMATE_SLOT - 1
"""The one slot that is visited for a behaviour without a teammate."""


@dataclass(slots=True)
class Variable:
    """An axis of a grid, or a goal condition, whose range is its only bin.

    Attributes:
        quantity: Index in `QUANTITIES`.
        entity: Index in `ENTITIES`.
        first_bound: Index in `bounds` of the first of the variable's `bin_count` + 1 bounds.
        stride: Difference between the state indices of adjacent bins.
    """

    quantity: int
    entity: int
    first_bound: int
    bin_count: int
    stride: int


@dataclass(slots=True)
class Grid:
    """One behaviour. In `variables`, its axes are followed by its goal conditions.

    Attributes:
        target: Index in `ENTITIES`.
        action_bits: Bit a is set if the action a is available.
        has_teammate: Whether the behaviour involves a teammate.
    """

    first_axis: int
    first_condition: int
    end_condition: int
    target: int
    action_bits: int
    kick_range: float
    ends_with_kick: bool
    has_teammate: bool


class PackedGrids(NamedTuple):
    """`Grid` records, the `Variable` records that they index, and the bin bounds of those."""

    grids: Records
    variables: Records
    bounds: Floats


Variables = Sequence[Variable] | Records
Bounds = Sequence[float] | Floats


def measure_variable(variable: Variable, situation: PackedSituation) -> float:
    """Return the value of `variable`, or NaN if a required object is not visible."""
    entity, positions = variable.entity, situation.positions
    is_held = situation.held and entity == BALL_INDEX
    return measure_quantity(variable.quantity, positions[entity], positions[BALL_INDEX], is_held)


def compute_state_index(axes: Variables, bounds: Bounds, situation: PackedSituation) -> int:
    """Return the state of `situation`, or `NO_STATE`. A bin edge belongs to the lower bin."""
    state = 0
    for axis in axes:
        value = measure_variable(axis, situation)
        if math.isnan(value):
            return NO_STATE
        index = 1
        while index < axis.bin_count and bounds[axis.first_bound + index] < value:
            index += 1
        state += (index - 1) * axis.stride
    return state


def are_conditions_met(conditions: Variables, bounds: Bounds, situation: PackedSituation) -> bool:
    """Return whether the absolute value of each of `conditions` is within its bounds."""
    for condition in conditions:
        value = abs(measure_variable(condition, situation))
        if not bounds[condition.first_bound] <= value <= bounds[condition.first_bound + 1]:
            return False
    return True


def get_teammate_slots(grid: Grid, agent: Floats) -> tuple[int, int]:
    """Return the range of slots to visit for `grid` in the row `agent` of a `ViewTable`."""
    if grid.has_teammate:
        return FIRST_TEAMMATE_SLOT, FIRST_TEAMMATE_SLOT + int(agent[TEAMMATE_COUNT])
    return NO_TEAMMATE_SLOT, FIRST_TEAMMATE_SLOT
