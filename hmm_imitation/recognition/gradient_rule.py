"""The default recognition rule: alignment of an agent's motion with each value function's gradient.

Evidence accumulates per metre driven and per radian turned, not per frame, so it depends on neither
the frame rate nor the agent's speed. Mutually exclusive behaviours compete for it.
"""

import math
from typing import Any, NamedTuple

from hmm_imitation.kernels import Records
from hmm_imitation.recognition.aim import update_aim
from hmm_imitation.recognition.evidence import score_aim, score_contact, score_course, score_flight
from hmm_imitation.recognition.kick_choice import compute_kick_weight
from hmm_imitation.recognition.motion import compute_ramp, update_locomotion
from hmm_imitation.recognition.state import AgentState, Hypothesis, Observation, start_hypothesis
from hmm_imitation.recognition.value_gradient import ValueGradientModel, compute_gradient
from hmm_imitation.values.packed_grids import (
    NO_STATE,
    Grid,
    compute_state_index,
    get_teammate_slots,
)
from hmm_imitation.values.variables import PackedSituation, read_situation
from hmm_imitation.world.arrays import Floats
from hmm_imitation.world.ball.contact import KICK_WINDOW_S, NO_STAMP, Contact
from hmm_imitation.world.geometry import get_rotation, is_missing
from hmm_imitation.world.stamps import to_seconds
from hmm_imitation.world.view_table import (
    BALL_SLOT,
    BODY_INDEX,
    HEADING,
    HOLDS_BALL,
    OPPONENT_SLOT,
    SIGMA,
    get_position,
    get_velocity,
)

_OFF_BALL_TEAMMATE_COUNT = 4
"""A player off the ball can approach this many nearest teammates: all of a robot team."""
_COST_TEMPERATURE_RAD = 0.035
"""Cost margin at which a behaviour is e times as likely as its best competitor."""
_HYSTERESIS_COST_RAD = 0.05
_UNAIMED_KICK_FACTOR = 0.9
"""Reliability of a kicking behaviour relative to approaching the ball, until aiming is observed."""
_FLIGHT_TIMEOUT_S = 3.0
_MIN_LINE_UP_SUPPORT = 0.5
_AIM_ERROR_RAMP_RAD = (0.3, 0.1)
"""Errors of the ball's direction that give zero and full support in the choice of a kick."""


class _Frame(NamedTuple):
    """What the agents of one frame share.

    Attributes:
        first_row: First row of the view table that is an observed agent.
        heading: Heading of the observer's frame in a fixed frame, in rad.
        scale: Size of the players relative to a robot; lengths and speeds are divided by it.
        idle_speed: `recognition.idle_speed`.
        off_ball_period: `recognition.off_ball_period`.
    """

    stamp: int
    first_row: int
    heading: float
    scale: float
    idle_speed: float
    off_ball_period: float


def update_agents(
    frame_fields: tuple[Any, ...],
    agents: Floats,
    bodies: Floats,
    contacts: Records,
    grids: Records,
    variables: Records,
    bounds: Floats,
    models: Records,
    slopes: Records,
    kick_preferences: Floats,
    states: Records,
    hypotheses: Records,
    reliabilities: Floats,
    updated_rows: Records,
    active_indices: Records,
) -> int:
    """Update each agent that is due with one frame. This is a kernel.

    Args:
        frame_fields: Those of a `_Frame`; numba is slow to dispatch on a named tuple.
        agents: With `bodies`, the arrays of the frame's `ViewTable`.
        contacts: Each row's `Contact`.
        grids: With the next two, the behaviours' `PackedGrids`.
        models: With the next two, their `GradientModels`.
        states: Each row's `AgentState`.
        hypotheses: `Hypothesis` [row, teammate, behaviour]; without a teammate, [row, row].
        reliabilities: Zeros [row, behaviour]; the updated rows receive values from 0 to 1.
        updated_rows: Receives the indices of those rows.
        active_indices: Scratch space [hypothesis, 2] for the teammate and behaviour indices.

    Returns:
        The number of updated rows.
    """
    frame = _Frame(*frame_fields)
    updated_count, factor = 0, 1 / frame.scale
    for row in range(frame.first_row, len(agents)):
        state, contact, agent = states[row], contacts[row], agents[row]
        interval_s = 0.0 if state.stamp == NO_STAMP else to_seconds(frame.stamp - state.stamp)
        has_opponent = not is_missing(get_position(bodies[row, OPPONENT_SLOT]))
        is_off_ball = has_opponent and not contact.is_next
        if is_off_ball and state.is_off_ball and interval_s < frame.off_ball_period:
            continue
        state.stamp, state.is_off_ball = frame.stamp, is_off_ball
        observation = Observation(
            factor * get_velocity(agent),
            factor * get_position(bodies[row, BALL_SLOT]),
            factor * get_velocity(bodies[row, BALL_SLOT]),
            agent[HOLDS_BALL] > 0,
            has_opponent,
            frame.heading + agent[HEADING],
            interval_s,
        )
        velocity = observation.velocity * get_rotation(observation.heading)
        update_locomotion(
            state, velocity, factor * agent[SIGMA], interval_s, factor * frame.idle_speed
        )
        update_aim(state, observation, contact.in_contact)
        _update_flight(state, contact, observation)
        state.update_count += 1
        has_kick_option, active_count = False, 0
        for index in range(len(grids)):
            grid, model = grids[index], models[index]
            can_kick = contact.can_have_ball or state.is_in_flight
            if model.first_slope == model.end_slope or (grid.ends_with_kick and not can_kick):
                continue
            first_slot, end_slot = get_teammate_slots(grid, agent)
            if is_off_ball:
                end_slot = min(end_slot, first_slot + _OFF_BALL_TEAMMATE_COUNT)
            for slot in range(first_slot, end_slot):
                situation = read_situation(agent, bodies[row], slot, factor)
                if is_missing(situation.positions[grid.target]):
                    continue
                teammate = int(bodies[row, slot, BODY_INDEX]) if grid.has_teammate else row
                hypothesis = hypotheses[row, teammate, index]
                active_indices[active_count, 0], active_indices[active_count, 1] = teammate, index
                active_count += 1
                _score_hypothesis(
                    hypothesis, grid, model, slopes, situation, state, contact, observation
                )
                if grid.ends_with_kick and has_opponent:
                    holding = PackedSituation(True, situation.positions, situation.velocities)
                    axes = variables[grid.first_axis : grid.first_condition]
                    grid_state = compute_state_index(axes, bounds, holding)
                    preference = (
                        0.0
                        if grid_state == NO_STATE
                        else kick_preferences[model.first_preference + grid_state]
                    )
                    hypothesis.kick_weight = compute_kick_weight(
                        preference / (end_slot - first_slot),
                        compute_ramp(hypothesis.aim_error, *_AIM_ERROR_RAMP_RAD),
                    )
                    has_kick_option = True
        active = active_indices[:active_count]
        _compute_reliabilities(
            hypotheses[row], active, grids, models, state, contact, reliabilities[row]
        )
        if has_kick_option:
            _apply_kick_choice(hypotheses[row], active, grids, state, contact, reliabilities[row])
        updated_rows[updated_count] = row
        updated_count += 1
    return updated_count


def _update_flight(state: AgentState, contact: Contact, observation: Observation) -> None:
    """Follow the agent's kick until it times out. Among opponents, the ball is free at once."""
    state.flight_time_s += observation.interval_s
    if contact.has_kick and contact.kick_stamp != state.kick_stamp:
        state.kick_stamp, state.is_in_flight, state.flight_time_s = contact.kick_stamp, True, 0.0
        if observation.has_opponent:
            # Skipping a count restarts every hypothesis.
            state.update_count += 1
    if (
        not contact.has_kick
        or is_missing(observation.ball)
        or state.flight_time_s > _FLIGHT_TIMEOUT_S
        or observation.has_opponent
    ):
        state.is_in_flight = False
    elif state.is_in_flight:
        state.displacement = 0j


def _score_hypothesis(
    hypothesis: Hypothesis,
    grid: Grid,
    model: ValueGradientModel,
    slopes: Records,
    situation: PackedSituation,
    state: AgentState,
    contact: Contact,
    observation: Observation,
) -> None:
    """Activate `hypothesis`, and set its support and costs."""
    if hypothesis.update_count != state.update_count - 1:
        start_hypothesis(hypothesis)
    hypothesis.update_count = state.update_count
    aim, target, velocity = (
        model.aim,
        situation.positions[grid.target],
        situation.velocities[grid.target],
    )
    if state.is_in_flight:
        score_flight(hypothesis, aim, target, velocity, state, observation, contact.kick_direction)
    else:
        if contact.in_contact:
            is_approach = model.approaches_ball and not grid.ends_with_kick
            score_contact(hypothesis, is_approach, contact, observation.interval_s)
        else:
            gradient = compute_gradient(slopes[model.first_slope : model.end_slope], situation)
            score_course(hypothesis, model, gradient, target, state, observation)
        if not (math.isnan(aim) or is_missing(observation.ball)):
            score_aim(hypothesis, aim, target, velocity, state, observation, contact.in_contact)
    hypothesis.biased_cost = hypothesis.cost - _HYSTERESIS_COST_RAD * hypothesis.reliability


def _compute_reliabilities(
    hypotheses: Records,
    active: Records,
    grids: Records,
    models: Records,
    state: AgentState,
    contact: Contact,
    reliabilities: Floats,
) -> None:
    """Weight each of one agent's `hypotheses` at the indices `active` against its best competitor.

    A flight that no hypothesis supports ends.
    """
    is_loose = not contact.in_contact and not state.is_in_flight
    max_aim_support = max_support = 0.0
    for entry in range(len(active)):
        index = active[entry, 1]
        hypothesis = hypotheses[active[entry, 0], index]
        max_support = max(max_support, hypothesis.support)
        if is_loose:
            max_aim_support = max(max_aim_support, hypothesis.aim_support)
        elif grids[index].ends_with_kick:
            max_aim_support = max(max_aim_support, hypothesis.support)
    for entry in range(len(active)):
        index = active[entry, 1]
        hypothesis = hypotheses[active[entry, 0], index]
        reliability, approaches_ball = hypothesis.support, models[index].approaches_ball
        if reliability and hypothesis.cost < math.inf:
            rival_cost = _find_rival_cost(hypotheses, active, models, index, state, is_loose)
            margin = rival_cost - hypothesis.biased_cost
            reliability *= 0.5 + 0.5 * math.tanh(margin / (2 * _COST_TEMPERATURE_RAD))
        hypothesis.reliability = reliability
        if approaches_ball and not grids[index].ends_with_kick:
            reliability *= 1 - max_aim_support * (0.15 if is_loose else 1.0)
        elif approaches_ball and is_loose:
            reliability *= (
                _UNAIMED_KICK_FACTOR
                + (1 - _UNAIMED_KICK_FACTOR) * hypothesis.aim_support
                - (max_aim_support - hypothesis.aim_support) / 2
            )
        reliabilities[index] = max(reliabilities[index], reliability)
    if state.flight_time_s > KICK_WINDOW_S and not max_support:
        state.is_in_flight = False


def _find_rival_cost(
    hypotheses: Records,
    active: Records,
    models: Records,
    index: int,
    state: AgentState,
    is_loose: bool,
) -> float:
    """Return the lowest cost among the competitors of the behaviour `index`.

    Behaviours that approach a loose ball do not compete with each other.
    """
    is_fetching, cost = is_loose and models[index].approaches_ball, math.inf
    for entry in range(len(active)):
        other = active[entry, 1]
        rival = hypotheses[active[entry, 0], other]
        is_exempt = other == index or (is_fetching and models[other].approaches_ball)
        if not is_exempt and (rival.support > 0 or state.is_in_flight):
            cost = min(cost, rival.biased_cost)
    return cost


def _apply_kick_choice(
    hypotheses: Records,
    active: Records,
    grids: Records,
    state: AgentState,
    contact: Contact,
    reliabilities: Floats,
) -> None:
    """Adjust `reliabilities` among opponents, by the weights of the kicking behaviours.

    An active player on the ball gets the likeliest kick. Any other is named a kick only while it
    lines up behind a loose ball.
    """
    max_weight = max_kick_reliability = max_other_reliability = max_aim_support = 0.0
    for index in range(len(grids)):
        weight, aim_support = _sum_hypotheses(hypotheses, active, index)
        max_aim_support = max(max_aim_support, aim_support)
        if grids[index].ends_with_kick:
            max_weight = max(max_weight, weight)
            max_kick_reliability = max(max_kick_reliability, reliabilities[index])
        else:
            max_other_reliability = max(max_other_reliability, reliabilities[index])
    support = max(state.activity, max_kick_reliability)
    is_unaimed = contact.in_contact or contact.has_kick or max_aim_support < _MIN_LINE_UP_SUPPORT
    for index in range(len(grids)):
        if contact.is_on_ball and grids[index].ends_with_kick:
            weight, _ = _sum_hypotheses(hypotheses, active, index)
            reliabilities[index] = support * (weight / max_weight) if max_weight else 0.0
        elif contact.is_on_ball:
            reliabilities[index] *= 1 - support
        elif is_unaimed and grids[index].ends_with_kick:
            limit = _UNAIMED_KICK_FACTOR * max_other_reliability
            reliabilities[index] = min(reliabilities[index], limit)


def _sum_hypotheses(hypotheses: Records, active: Records, index: int) -> tuple[float, float]:
    """Return the total kick weight and the largest aim support of the behaviour `index`."""
    weight = aim_support = 0.0
    for entry in range(len(active)):
        if active[entry, 1] == index:
            hypothesis = hypotheses[active[entry, 0], index]
            weight += hypothesis.kick_weight
            aim_support = max(aim_support, hypothesis.aim_support)
    return weight, aim_support
