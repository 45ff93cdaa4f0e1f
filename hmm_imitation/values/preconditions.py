"""The states in which each action may be the greedy one."""

import numpy as np
from numpy.typing import NDArray

from hmm_imitation.values.actions import ACTION_COUNT, MAX_KICK_TRIM_RAD, Action
from hmm_imitation.values.grid import StateGrid


def compute_action_mask(grid: StateGrid, is_exploring: bool) -> NDArray[np.bool_]:
    """Return which actions the default method's policy may select, [states, actions].

    Motion left over from the previous action makes any action's counts look like progress, also
    those of one that can continue without end. Such actions are excluded for kicking behaviours
    with a held ball, and for behaviours that only measure their target's distance. Whether to
    turn, carry or kick, and from where, is still learned.
    """
    mask, definition = np.ones((grid.size, ACTION_COUNT), bool), grid.definition
    if not definition.ends_with_kick:
        if not is_exploring and list(grid.variable_names) == [f"{definition.target}_distance"]:
            # Circling keeps the distance constant. While exploring, trying it corrects its counts.
            mask[:, (Action.LEFT_OF_TARGET, Action.RIGHT_OF_TARGET)] = False
        return mask
    # `TO_BALL` stands still, and reversing never leaves the state if the receiver follows.
    mask[np.ix_(grid.held_mask, (Action.TO_BALL, Action.FROM_BALL, Action.FROM_TARGET))] = False
    angle_name, distance_name = f"ball_{definition.target}_angle", f"{definition.target}_distance"
    if angle_name not in grid.variable_names:
        return mask
    low, high = _get_bin_bounds(grid, angle_name)
    aligned = grid.held_mask & (low < 0) & (high > 0)
    # `KICK` stands still beyond its trim, and a turn away from the target oscillates at a bin edge.
    mask[grid.held_mask & ~aligned & (np.maximum(-low, high) > MAX_KICK_TRIM_RAD), Action.KICK] = (
        False
    )
    mask[grid.held_mask & (high > 0), Action.LEFT_OF_BALL] = False
    mask[grid.held_mask & (low < 0), Action.RIGHT_OF_BALL] = False
    if distance_name in grid.variable_names:
        # `TO_TARGET` ends at a standstill in the nearest bin.
        low, high = _get_bin_bounds(grid, distance_name)
        mask[aligned & (low == 0) & (high <= definition.kick_range), Action.TO_TARGET] = False
    return mask


def _get_bin_bounds(grid: StateGrid, name: str) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return the lower and upper bound of the variable `name` in each state, [states] each."""
    axis = grid.variable_names.index(name)
    bounds, bins = grid.compute_bin_bounds(axis), grid.bins[axis]
    return bounds[bins], bounds[bins + 1]
