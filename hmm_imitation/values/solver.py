"""Optimal values of an MDP: equations 3 and 4, or equation 7 with a lower bound on the values.

Three changes make this faster than plain value iteration. Self-transitions are solved in closed
form. The first Gauss-Seidel sweep runs in breadth-first order from the rewards, which propagates
them to every state. Sweeps over all actions alternate with cheaper sweeps over the greedy actions,
in descending order of value (modified policy iteration).
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmm_imitation.jit import compile_kernel
from hmm_imitation.values.model import SparseMdp
from hmm_imitation.world.arrays import Floats

DEFAULT_TOLERANCE = 1e-6
_FULL_SWEEPS_PER_CYCLE, _MAX_POLICY_SWEEPS = 4, 60
"""How many sweeps go over all actions, and then over the best ones, in turn."""

Integers = NDArray[np.int64]


class MdpSolution(NamedTuple):
    """Value V and greedy action of each state; the action is -1 where no reward is reachable."""

    values: Floats
    policy: Integers


def solve_mdp(
    model: SparseMdp,
    discount: float,
    floor: Floats | None = None,
    tolerance: float = DEFAULT_TOLERANCE,
) -> MdpSolution:
    """Solve an MDP with non-negative rewards.

    Args:
        model: Transition and reward model.
        discount: Discount factor gamma per tick, below 1.
        floor: Lower bound on each state's value (the observed value), [states]. If given, the
            result is V' = max(V, floor).
        tolerance: Maximum absolute error of the values.

    Returns:
        Values and policy, each [states].
    """
    floor = np.zeros(len(model.first_row) - 1) if floor is None else floor
    return MdpSolution(
        *_run_value_iteration(*model, discount, floor, tolerance * (1 - discount) / discount)
    )


@compile_kernel
def _run_value_iteration(
    first_row: Integers,
    actions: Integers,
    rewards: Floats,
    first_entry: Integers,
    successors: Integers,
    probabilities: Floats,
    discount: float,
    floor: Floats,
    change_threshold: float,
) -> tuple[Floats, Integers]:
    """Return values and policy once a full sweep changes them by at most `change_threshold`."""
    values, best_rows = floor.copy(), np.full(len(floor), -1)
    order = _find_rewarding_states(first_row, rewards, first_entry, successors, floor)
    tables = (rewards, first_entry, successors, probabilities, discount, floor, values)
    max_change, sweep_count = _run_full_sweep(order, best_rows, first_row, *tables), 0
    # The first sweep has propagated the rewards, so further full sweeps are fastest in memory
    # order.
    ascending = np.flatnonzero(first_row[1:] - first_row[:-1])
    descending = ascending[::-1].copy()
    while max_change > change_threshold:
        sweep_count += 1
        if sweep_count % _FULL_SWEEPS_PER_CYCLE == 0:
            order = _sort_by_descending_value(order, values)
            _run_policy_sweeps(
                order, best_rows, max(change_threshold / 2, max_change / 1000), *tables
            )
        max_change = _run_full_sweep(
            ascending if sweep_count % 2 else descending, best_rows, first_row, *tables
        )
    for state in order:
        if best_rows[state] >= 0:
            best_rows[state] = actions[best_rows[state]]
    return values, best_rows


@compile_kernel
def _find_rewarding_states(
    first_row: Integers, rewards: Floats, first_entry: Integers, successors: Integers, floor: Floats
) -> Integers:
    """Return the states that can reach a reward or a positive `floor`, in breadth-first order."""
    state_count = len(floor)
    # Reverse adjacency: one linked list per state of the entries that lead to it.
    list_heads, next_entries = (
        np.full(state_count, -1, np.int32),
        np.empty(len(successors), np.int32),
    )
    source_states = np.empty(len(successors), np.int32)
    queue, queued, queue_length = (
        np.empty(state_count, np.int64),
        np.zeros(state_count, np.bool_),
        0,
    )
    for state in range(state_count):
        immediate_value = floor[state]
        for row in range(first_row[state], first_row[state + 1]):
            immediate_value += rewards[row]
        if immediate_value > 0:
            queue[queue_length], queued[state] = state, True
            queue_length += 1
        for entry in range(first_entry[first_row[state]], first_entry[first_row[state + 1]]):
            successor = successors[entry]
            source_states[entry], next_entries[entry] = state, list_heads[successor]
            list_heads[successor] = entry
    queue_head = 0
    while queue_head < queue_length:
        entry = list_heads[queue[queue_head]]
        while entry >= 0:
            if not queued[source_states[entry]]:
                queue[queue_length], queued[source_states[entry]] = source_states[entry], True
                queue_length += 1
            entry = next_entries[entry]
        queue_head += 1
    return queue[:queue_length]


@compile_kernel
def _sort_by_descending_value(states: Integers, values: Floats) -> Integers:
    """Sort `states` by descending value with an approximate, linear-time counting sort."""
    count, max_value = len(states), 0.0
    for state in states:
        max_value = max(max_value, values[state])
    ranks, starts = np.empty(count, np.int64), np.zeros(count + 2, np.int64)
    for index, state in enumerate(states):
        ranks[index] = min(max(int(count * (1 - values[state] / max_value)), 0), count)
        starts[ranks[index] + 1] += 1
    for rank in range(count):
        starts[rank + 1] += starts[rank]
    ordered = np.empty(count, np.int64)
    for index, state in enumerate(states):
        ordered[starts[ranks[index]]] = state
        starts[ranks[index]] += 1
    return ordered


@compile_kernel
def _run_full_sweep(
    order: Integers,
    best_rows: Integers,
    first_row: Integers,
    rewards: Floats,
    first_entry: Integers,
    successors: Integers,
    probabilities: Floats,
    discount: float,
    floor: Floats,
    values: Floats,
) -> float:
    """Sweep once over all actions, updating `values` and `best_rows`; return the largest change."""
    max_change = 0.0
    for state in order:
        max_value = 0.0
        for row in range(first_row[state], first_row[state + 1]):
            successor_value, stay_probability = 0.0, 0.0
            for entry in range(first_entry[row], first_entry[row + 1]):
                successor = np.uint64(successors[np.uint64(entry)])
                probability = probabilities[np.uint64(entry)]
                is_self_transition = successor == np.uint64(state)
                stay_probability += probability if is_self_transition else 0.0
                successor_value += 0.0 if is_self_transition else probability * values[successor]
            action_value = (rewards[row] + discount * successor_value) / (
                1.0 - discount * stay_probability
            )
            if action_value > max_value:
                max_value, best_rows[state] = action_value, row
        max_value = max(max_value, floor[state])
        max_change = max(max_change, abs(max_value - values[state]))
        values[state] = max_value
    return max_change


@compile_kernel
def _run_policy_sweeps(
    order: Integers,
    best_rows: Integers,
    change_threshold: float,
    rewards: Floats,
    first_entry: Integers,
    successors: Integers,
    probabilities: Floats,
    discount: float,
    floor: Floats,
    values: Floats,
) -> None:
    """Evaluate the policy `best_rows` in place, visiting the states in `order`.

    Stops after `_MAX_POLICY_SWEEPS`, or when no value changes by more than `change_threshold`.
    """
    entry_count = 0
    for state in order:
        if best_rows[state] >= 0:
            entry_count += first_entry[best_rows[state] + 1] - first_entry[best_rows[state]]
    sources, weights = np.empty(entry_count, np.uint32), np.empty(entry_count)
    ends, constants = np.empty(len(order), np.uint32), np.zeros(len(order))
    packed_count = 0
    for index, state in enumerate(order):
        row, row_start, stay_probability = best_rows[state], packed_count, 0.0
        if row >= 0:
            for entry in range(first_entry[row], first_entry[row + 1]):
                if successors[entry] == state:
                    stay_probability += probabilities[entry]
                else:
                    sources[packed_count], weights[packed_count] = (
                        successors[entry],
                        probabilities[entry],
                    )
                    packed_count += 1
            scale = 1.0 / (1.0 - discount * stay_probability)
            constants[index] = rewards[row] * scale
            for entry in range(row_start, packed_count):
                weights[entry] *= discount * scale
        ends[index] = packed_count
    for _ in range(_MAX_POLICY_SWEEPS):
        max_change, start = 0.0, np.uint32(0)
        for index in range(len(order)):
            action_value, state_index = constants[index], np.uint64(order[index])
            for packed_entry in range(start, ends[index]):
                action_value += (
                    weights[np.uint64(packed_entry)] * values[sources[np.uint64(packed_entry)]]
                )
            action_value, start = max(action_value, floor[state_index]), ends[index]
            max_change = max(max_change, abs(action_value - values[state_index]))
            values[state_index] = action_value
        if max_change <= change_threshold:
            return
