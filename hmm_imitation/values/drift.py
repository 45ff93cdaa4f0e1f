"""Estimate of the transition model (equation 1) from the drift of the state variables.

Only about one tick in twenty crosses a bin edge, and at an edge noise causes crossings under any
action, so counting crossings is slow and biased. The drift within a bin is measured in every tick,
and its noise averages out. An action that drifts 0.1 bin widths per tick leaves the bin with
probability 0.1.
"""

import numpy as np

from hmm_imitation.values.counts import (
    SUCCESS,
    TransitionCounts,
    Transitions,
    concatenate_transitions,
)
from hmm_imitation.values.grid import StateGrid
from hmm_imitation.values.packed_grids import Bounds, Variable, measure_variable
from hmm_imitation.values.variables import (
    ANGLE,
    BALL_INDEX,
    PackedSituation,
    Situation,
    measure_quantity,
    pack_situation,
)
from hmm_imitation.world.geometry import clamp_magnitude, wrap_angle


def compute_drift(
    grid: StateGrid, state: int, previous: Situation, current: Situation, interval_s: float
) -> list[float]:
    """Compute the change of each state variable that the agent's own motion caused.

    The motion of other objects is subtracted, so that a ball that rolls away does not count against
    approaching it.

    Args:
        grid: State grid of the behaviour.
        state: State whose bin widths are the unit.
        previous: Situation at the start of the step.
        current: Situation at the end of the step.
        interval_s: Duration of the step.

    Returns:
        Change per variable in bin widths, clamped to [-1, 1] to limit the effect of track jumps;
        empty if possession changed.
    """
    if previous.held != current.held:
        return []
    before, after = pack_situation(previous), pack_situation(current)
    return [
        compute_axis_drift(axis, grid.bounds, state, before, after, interval_s)
        for axis in grid.axes
    ]


def compute_axis_drift(
    axis: Variable,
    bounds: Bounds,
    state: int,
    before: PackedSituation,
    after: PackedSituation,
    interval_s: float,
) -> float:
    """Return the entry of `compute_drift` for one `axis`, whose bins are in `bounds`."""
    position, ball = _rewind(after, axis.entity, interval_s), _rewind(after, BALL_INDEX, interval_s)
    is_held = after.held and axis.entity == BALL_INDEX
    change = measure_quantity(axis.quantity, position, ball, is_held) - measure_variable(
        axis, before
    )
    if axis.quantity == ANGLE:
        change = wrap_angle(change)
    index = axis.first_bound + state // axis.stride % axis.bin_count
    width = bounds[index + 1] - bounds[index]
    return clamp_magnitude(change / width, 1.0) if width else 0.0


def estimate_transitions(counts: TransitionCounts, grid: StateGrid) -> Transitions:
    """Convert `counts` into transitions to neighbouring bins, in proportion to the drift.

    Terminal transitions and changes of possession keep their counted values. Once any reward has
    been counted, a drift into a goal state counts as `SUCCESS`.
    """
    counted, (states, actions, axes, drifts) = counts.to_transitions(), counts.to_drifts()
    sizes, entries, bins = np.array(grid.shape)[axes], np.arange(len(axes)), grid.bins[:, states]
    shifted_bins = bins[axes, entries] + np.sign(drifts).astype(np.int64)
    is_angle = np.array([grid.is_angle(axis) for axis in range(len(grid.shape))])[axes]
    bins[axes, entries] = np.where(
        is_angle, shifted_bins % sizes, np.clip(shifted_bins, 0, sizes - 1)
    )
    neighbors = np.asarray(np.ravel_multi_index(tuple(bins), grid.shape))
    rewarded = grid.goal_mask[neighbors] & (SUCCESS in counted.successors)
    successors = np.where(rewarded, SUCCESS, neighbors)
    neighbor_transitions = Transitions(states, actions, successors, np.abs(drifts)).select_entries(
        neighbors != states
    )
    is_discrete_event = (counted.successors < 0) | (
        grid.held_mask[counted.states] != grid.held_mask[np.maximum(counted.successors, 0)]
    )
    gradual = counted.select_entries(~is_discrete_event)
    # Ticks not explained by a transition to a neighbouring bin are self-transitions.
    signed_counts = concatenate_transitions(
        gradual, neighbor_transitions._replace(counts=-neighbor_transitions.counts)
    )
    _, first_indices, pair_indices = np.unique(
        signed_counts.state_action_keys, return_index=True, return_inverse=True
    )
    stay_counts = np.maximum(np.bincount(pair_indices, signed_counts.counts), 0.0)
    self_transitions = Transitions(
        signed_counts.states[first_indices],
        signed_counts.actions[first_indices],
        signed_counts.states[first_indices],
        stay_counts,
    )
    return concatenate_transitions(
        counted.select_entries(is_discrete_event), neighbor_transitions, self_transitions
    )


def _rewind(situation: PackedSituation, entity: int, interval_s: float) -> complex:
    """Return the position of `entity` `interval_s` earlier. A held ball moves with the agent."""
    if entity == BALL_INDEX and situation.held:
        return situation.positions[entity]
    return situation.positions[entity] - situation.velocities[entity] * interval_s
