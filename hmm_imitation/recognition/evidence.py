"""Support and cost of one hypothesis, from the agent's course, its aim, or its kick's flight."""

import math

from hmm_imitation.recognition.aim import compute_aim_error
from hmm_imitation.recognition.motion import compute_ramp, compute_smoothing_weight
from hmm_imitation.recognition.state import AgentState, Hypothesis, Observation
from hmm_imitation.recognition.value_gradient import ValueGradientModel
from hmm_imitation.world.ball.contact import KICK_WINDOW_S, Contact
from hmm_imitation.world.geometry import compute_dot_product, get_bearing, wrap_angle

_COURSE_AVERAGING_DISTANCE_M = 0.5
"""Distance driven over which the course is averaged."""
_COURSE_ERROR_RAMP_RAD = (1.3, 0.8)
"""Angles between course and gradient that give zero and full support."""
_COURSE_LENGTH_RAMP_M = (0.04, 0.12)
"""Lengths of the averaged course that give zero and full support."""
_KICK_ERROR_RAMP_RAD = (0.6, 0.3)
_LOG_DISTANCE_COST_RAD = 0.1
"""Cost per unit of log distance to the target, so that the nearer of two collinear targets wins."""
_LINE_UP_CLEARANCE_M = 0.9
"""Lateral distance at which an agent may pass the ball while lining up a kick."""
_AIM_TURN_RAD, _AIM_ORBIT_RAD, _AIM_CARRY_M = 0.3, 0.6, 0.5
"""Turn with the ball, orbit around it, and distance carried that each count as full evidence of
aiming.
"""
_ORBIT_RADIUS_M = 2.5
"""Orbiting the ball counts as aiming within this distance of it."""
_PRECISE_AIM_RAMP_RAD = (0.12, 0.06)
_AIM_PROGRESS_TIME_CONSTANT_S = 3.0
_MIN_AIM_DISTANCE_M = 0.18
"""A ball that a tracker draws nearer to the agent's centre has no direction."""


def score_contact(
    hypothesis: Hypothesis, is_approach: bool, contact: Contact, interval_s: float
) -> None:
    """Set support and cost in contact: the approach is complete, and further motion is aiming.

    `is_approach` says that the behaviour only approaches the ball.
    """
    hypothesis.cost, hypothesis.support = math.inf, 0.0
    hypothesis.course *= 1 - compute_smoothing_weight(interval_s, 0.3)
    if is_approach:
        fading = compute_ramp(contact.contact_time, 2.0, 1.0)
        hypothesis.support = hypothesis.approach_support * fading


def score_course(
    hypothesis: Hypothesis,
    model: ValueGradientModel,
    gradient: complex,
    target: complex,
    state: AgentState,
    observation: Observation,
) -> None:
    """Set support and cost from the angle between the agent's course and the value `gradient`."""
    ball, interval_s = observation.ball, observation.interval_s
    hypothesis.cost, hypothesis.support = math.inf, 0.0
    hypothesis.course *= math.exp(-interval_s * (state.speed / _COURSE_AVERAGING_DISTANCE_M + 0.7))
    if gradient == 0:
        return
    hypothesis.course += observation.velocity * gradient.conjugate() * interval_s
    error = get_bearing(hypothesis.course) if hypothesis.course != 0 else math.pi
    distance = abs(ball if model.approaches_ball else target)
    course_error = cost = abs(error)
    if not math.isnan(model.aim):
        line_up_angle = wrap_angle(get_bearing(target - ball) - get_bearing(ball))
        if line_up_angle * error < 0:
            clearance_angle = math.asin(min(_LINE_UP_CLEARANCE_M / max(abs(ball), 1e-6), 1.0))
            clearance_angle = min(clearance_angle, abs(line_up_angle))
            course_error = max(course_error - clearance_angle, 0.0)
            cost = max(cost - 0.8 * clearance_angle, 0.2 * cost)
    hypothesis.cost = cost + _LOG_DISTANCE_COST_RAD * math.log(max(distance, 0.5))
    hypothesis.support = (
        state.activity
        * compute_ramp(course_error, *_COURSE_ERROR_RAMP_RAD)
        * compute_ramp(abs(hypothesis.course), *_COURSE_LENGTH_RAMP_M)
    )
    if distance > 0.8 or hypothesis.support > hypothesis.approach_support:
        hypothesis.approach_support = hypothesis.support


def score_aim(
    hypothesis: Hypothesis,
    aim: float,
    target: complex,
    target_velocity: complex,
    state: AgentState,
    observation: Observation,
    in_contact: bool,
) -> None:
    """Set support and cost from the error to `aim` and the agent's progress in reducing it."""
    heading, interval_s = observation.heading, observation.interval_s
    ball_distance, target_distance = abs(observation.ball), abs(target)
    hypothesis.target_direction = heading + get_bearing(target - observation.ball)
    offset = compute_aim_error(
        state.aim_direction, hypothesis.target_direction, target_velocity, heading
    )
    error, side = abs(abs(offset) - aim), math.copysign(1.0, offset * (abs(offset) - aim))
    hypothesis.aim_error = error if in_contact and ball_distance > _MIN_AIM_DISTANCE_M else math.pi
    progress = hypothesis.aim_progress * (
        1 - compute_smoothing_weight(interval_s, _AIM_PROGRESS_TIME_CONSTANT_S)
    )
    # Ignore turning within 0.1 rad of the aim, so that overshoot does not undo progress.
    turn = side * state.turn if error > 0.1 else 0.0
    if in_contact:
        progress += turn / _AIM_TURN_RAD
        carry_speed = compute_dot_product(observation.ball_velocity, target) / max(
            target_distance, 1e-6
        )
        if error < 0.8 and abs(carry_speed) > 0.15:
            progress += carry_speed * interval_s / _AIM_CARRY_M
    elif ball_distance < _ORBIT_RADIUS_M:
        progress += state.activity * turn / _AIM_ORBIT_RAD
    hypothesis.aim_progress = progress = min(max(progress, -0.3), 2.0)
    # Precise alignment is unlikely by chance, so it requires less progress.
    precise_support = compute_ramp(progress, 0.1, 0.35) * compute_ramp(
        error, *_PRECISE_AIM_RAMP_RAD
    )
    progress_support = compute_ramp(progress, 0.3, 1.0)
    hypothesis.aim_support = max(progress_support * compute_ramp(error, 0.4, 0.2), precise_support)
    if in_contact:
        predicted_error = error * 3.0 ** -math.tanh(side * state.turn_rate / 0.5)
        hypothesis.cost = predicted_error + 0.02 * math.log(max(target_distance, 0.5))
        hypothesis.support = max(
            progress_support * compute_ramp(predicted_error, 1.4, 0.8), precise_support
        )
    elif (
        ball_distance < _ORBIT_RADIUS_M / 2
        and hypothesis.aim_support > hypothesis.support
        and state.is_approaching
    ):
        # After an orbit around the ball, the averaged course still reflects the orbit.
        hypothesis.support, hypothesis.cost = hypothesis.aim_support, min(hypothesis.cost, error)


def score_flight(
    hypothesis: Hypothesis,
    aim: float,
    target: complex,
    target_velocity: complex,
    state: AgentState,
    observation: Observation,
    kick_direction: float,
) -> None:
    """Set support and cost from `kick_direction`, while the ball rolls towards `target`."""
    hypothesis.course, hypothesis.aim_progress = 0j, 0.0
    hypothesis.support = hypothesis.approach_support = hypothesis.aim_support = 0.0
    if math.isnan(aim):
        hypothesis.cost = math.inf
        return
    if state.flight_time_s < KICK_WINDOW_S:
        error = compute_aim_error(
            kick_direction, hypothesis.target_direction, target_velocity, observation.heading
        )
        hypothesis.kick_error = abs(error)
        hypothesis.cost = abs(error) + 0.02 * math.log(max(abs(target), 0.5))
    offset = target - observation.ball
    if compute_dot_product(observation.ball_velocity, offset) > 0.3 * abs(offset):
        hypothesis.support = compute_ramp(hypothesis.kick_error, *_KICK_ERROR_RAMP_RAD)
