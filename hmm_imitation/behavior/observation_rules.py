"""The two rules of Tamura's section 2.5.1 for observational learning, as a kernel.

Rule 1 credits a transition to each behaviour that is recognised as reliable. Rule 2 credits the
remaining path to a behaviour whose goal the agent is then observed to reach.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

from hmm_imitation.behavior.action_inference import infer_action
from hmm_imitation.behavior.agent_history import (
    NO_SAMPLE,
    History,
    RingBuffer,
    append_sample,
    get_stamp,
)
from hmm_imitation.kernels import Records
from hmm_imitation.values.actions import Action
from hmm_imitation.values.counts import SUCCESS
from hmm_imitation.values.drift import compute_axis_drift
from hmm_imitation.values.packed_grids import (
    NO_STATE,
    Grid,
    are_conditions_met,
    compute_state_index,
    get_teammate_slots,
)
from hmm_imitation.values.variables import PackedSituation, read_situation
from hmm_imitation.world.arrays import Floats
from hmm_imitation.world.stamps import to_seconds
from hmm_imitation.world.view_table import (
    BODY_INDEX,
    FIRST_TEAMMATE_SLOT,
    HOLDS_BALL,
    TEAMMATE_COUNT,
    get_velocity,
)

NO_COLUMN = -1
_TRANSITION_CREDIT, _KICK_CREDIT = 1, 2
"""A behaviour has been credited with the transition into a sample, or with a kick from it."""


@dataclass(slots=True)
class BehaviorState:
    """Whether an agent was last seen outside a behaviour's goal, and its last reliability."""

    is_outside: bool = False
    reliability: float = 1.0


@dataclass(slots=True)
class Update:
    """A transition to count for the behaviour `index`, after `stay_count` self-transitions.

    The first `drift_count` entries of its row of drifts are valid.
    """

    index: int = 0
    state: int = 0
    action: int = 0
    successor: int = 0
    stay_count: int = 0
    drift_count: int = 0


class _Trace(NamedTuple):
    """One agent's samples under the behaviour `behavior`, and the kernel's output arrays."""

    buffer: RingBuffer
    behavior: int
    grid: Grid
    axes: Records
    bounds: Floats
    goal_mask: Records
    tick_ns: int
    updates: Records
    drifts: Floats


def apply_rules(
    stamp: int,
    tick_ns: int,
    threshold: float,
    grids: Records,
    variables: Records,
    bounds: Floats,
    goal_masks: Records,
    first_row: int,
    agents: Floats,
    bodies: Floats,
    ids: Floats,
    contacts: Records,
    reliabilities: Floats,
    columns: Records,
    histories: Records,
    buffers: RingBuffer,
    states: Records,
    updates: Records,
    drifts: Floats,
) -> int:
    """Process one frame, and return the number of `updates`.

    Args:
        threshold: Reliability that rule 1 requires. If NaN, it must rise or be 1, as in the paper.
        grids: With the next two, the behaviours' `PackedGrids`.
        goal_masks: Each behaviour's `StateGrid.goal_mask`, [behaviour, state].
        first_row: With the next two, the frame's `ViewTable`, whose names have `ids`.
        contacts: Each row's `Contact`.
        reliabilities: [row - `first_row`, column]; NaN if unknown.
        columns: Each behaviour's column, or `NO_COLUMN`.
        histories: Each row's `History` in `buffers`.
        states: `BehaviorState` [row, teammate, behaviour]; without a teammate, [row, row].
        updates: Receives each `Update`, and `drifts` [update, axis] its drift.
    """
    count = 0
    for row in range(first_row, len(agents)):
        history, agent = histories[row], agents[row]
        i = history.buffer
        buffer = RingBuffer(
            buffers.stamps[i], buffers.credits[i], buffers.agents[i], buffers.bodies[i]
        )
        is_tick = history.end > 0 and stamp - get_stamp(buffer, history.end - 1) >= 0.9 * tick_ns
        if is_tick or history.end == 0:
            append_sample(history, buffer, stamp, agent, bodies[row], ids)
        had_kicked, history.has_kicked = history.has_kicked, contacts[row].has_kick
        if contacts[row].touch_stamp == stamp:
            history.last_contact = history.end - 1
        for index in range(len(grids)):
            grid = grids[index]
            axes = variables[grid.first_axis : grid.first_condition]
            trace = _Trace(
                buffer, index, grid, axes, bounds, goal_masks[index], tick_ns, updates, drifts
            )
            if is_tick and columns[index] != NO_COLUMN:
                reliability = reliabilities[row - first_row, columns[index]]
                is_reliable = _update_reliability(states[row, row, index], reliability, threshold)
                if is_reliable and not (grid.ends_with_kick and had_kicked):
                    count = _apply_reliability_rule(trace, history, count)
            conditions = variables[grid.first_condition : grid.end_condition]
            first_slot, end_slot = get_teammate_slots(grid, agent)
            for slot in range(first_slot, end_slot):
                teammate = int(bodies[row, slot, BODY_INDEX]) if grid.has_teammate else row
                state = states[row, teammate, index]
                situation = read_situation(agent, bodies[row], slot, 1.0)
                is_outside = not are_conditions_met(conditions, bounds, situation)
                if is_outside == state.is_outside:
                    continue
                if compute_state_index(axes, bounds, situation) != NO_STATE:
                    state.is_outside = is_outside
                    # A reward is inferred when the goal condition changes from false to true.
                    if not is_outside:
                        count = _apply_reward_rule(trace, history, ids[teammate], stamp, count)
    return count


def _update_reliability(state: BehaviorState, reliability: float, threshold: float) -> bool:
    """Store `reliability`, and return whether it satisfies rule 1."""
    previous, state.reliability = state.reliability, reliability
    if math.isnan(threshold):
        return reliability > previous or reliability >= 1.0
    return reliability >= threshold


def _apply_reliability_rule(trace: _Trace, history: History, count: int) -> int:
    """Apply rule 1 to the last transition; return the new `count` of updates."""
    last, buffer = history.end - 1, trace.buffer
    index = last % len(buffer.stamps)
    if not trace.grid.has_teammate:
        teammate_id = 0.0
    elif buffer.agents[index, TEAMMATE_COUNT] == 1:
        teammate_id = buffer.bodies[index, FIRST_TEAMMATE_SLOT, BODY_INDEX]
    else:
        # With several teammates, the intended one is known only when the goal is reached.
        return count
    return _record_path(trace, teammate_id, max(history.first, last - 1), last, NO_SAMPLE, count)


def _apply_reward_rule(
    trace: _Trace, history: History, teammate_id: float, stamp: int, count: int
) -> int:
    """Apply rule 2 to the path to the last touch or tick; return the new `count` of updates."""
    grid, buffer = trace.grid, trace.buffer
    if grid.ends_with_kick:
        last = holding = history.last_contact
        index = last % len(buffer.stamps)
        if (
            last == NO_SAMPLE
            or not history.has_kicked
            or buffer.credits[index, trace.behavior] & _KICK_CREDIT
        ):
            return count
        # A first-touch kick counts as holding the ball at that tick, which is a new transition.
        kept = buffer.credits[index, trace.behavior] if buffer.agents[index, HOLDS_BALL] else 0
        buffer.credits[index, trace.behavior] = kept | _KICK_CREDIT
    else:
        last = history.end - (1 if get_stamp(buffer, history.end - 1) < stamp else 2)
        holding = NO_SAMPLE
        if last < history.first:
            return count
    state, situation, velocity = _read_sample(trace, teammate_id, last, holding)
    if state == NO_STATE:
        return count
    action = (
        Action.KICK.value
        if grid.ends_with_kick
        else infer_action(grid, velocity, situation, situation)
    )
    if action == Action.STAY.value:
        return count
    count = _record_path(trace, teammate_id, history.first, last, holding, count)
    if grid.ends_with_kick and abs(situation.positions[grid.target]) > grid.kick_range:
        return count
    _set_update(trace.updates[count], trace.behavior, state, action, SUCCESS)
    return count + 1


def _record_path(
    trace: _Trace, teammate_id: float, first: int, last: int, holding: int, count: int
) -> int:
    """Record the uncredited transitions from the sample `first` to `last`; return the new `count`.

    The agent is taken to hold the ball in the sample `holding`.
    """
    buffer, axes = trace.buffer, trace.axes
    for number in range(first + 1, last + 1):
        index = number % len(buffer.stamps)
        if buffer.credits[index, trace.behavior] & _TRANSITION_CREDIT:
            continue
        buffer.credits[index, trace.behavior] |= _TRANSITION_CREDIT
        state, before, velocity = _read_sample(trace, teammate_id, number - 1, holding)
        successor, after, _ = _read_sample(trace, teammate_id, number, holding)
        # Skip losses of the ball: the camera cannot distinguish them from detection errors.
        if min(state, successor) == NO_STATE or (before.held and not after.held):
            continue
        action = infer_action(trace.grid, velocity, before, after)
        is_idle = action == Action.STAY.value and state == successor
        if is_idle or trace.goal_mask[state] or trace.goal_mask[successor]:
            continue
        update, interval = (
            trace.updates[count],
            buffer.stamps[index] - get_stamp(buffer, number - 1),
        )
        _set_update(update, trace.behavior, state, action, successor)
        if interval > 1.5 * trace.tick_ns:
            update.stay_count = round(interval / trace.tick_ns) - 1
        if before.held == after.held:
            update.drift_count = len(axes)
            for axis in range(len(axes)):
                trace.drifts[count, axis] = compute_axis_drift(
                    axes[axis], trace.bounds, state, before, after, to_seconds(interval)
                )
        count += 1
    return count


def _read_sample(
    trace: _Trace, teammate_id: float, number: int, holding: int
) -> tuple[int, PackedSituation, complex]:
    """Return the state, situation and velocity; the state is `NO_STATE` without the teammate."""
    index = number % len(trace.buffer.stamps)
    agent, bodies = trace.buffer.agents[index], trace.buffer.bodies[index]
    slot, end_slot = get_teammate_slots(trace.grid, agent)
    while trace.grid.has_teammate and slot < end_slot and bodies[slot, BODY_INDEX] != teammate_id:
        slot += 1
    held, positions, velocities = read_situation(agent, bodies, min(slot, end_slot - 1), 1.0)
    situation = PackedSituation(held or number == holding, positions, velocities)
    state = (
        compute_state_index(trace.axes, trace.bounds, situation) if slot < end_slot else NO_STATE
    )
    return state, situation, get_velocity(agent)


def _set_update(update: Update, index: int, state: int, action: int, successor: int) -> None:
    update.index, update.state, update.action, update.successor = index, state, action, successor
    update.stay_count = update.drift_count = 0
