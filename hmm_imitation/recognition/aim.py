"""The direction in which an observed agent would send the ball, and its error to a target."""

import math

from hmm_imitation.recognition.motion import compute_smoothing_weight
from hmm_imitation.recognition.state import AgentState, Observation
from hmm_imitation.world.ball.contact import BALL_REST_SPEED_M_S
from hmm_imitation.world.geometry import (
    compute_dot_product,
    get_bearing,
    get_rotation,
    is_missing,
    wrap_angle,
)

_MIN_APPROACH_SPEED_M_S = 0.1
_NOMINAL_PASS_SPEED_M_S = 3.0


def update_aim(state: AgentState, observation: Observation, in_contact: bool) -> None:
    """Update `aim_direction`, `turn`, `turn_rate` and `is_approaching`."""
    ball, interval_s = observation.ball, observation.interval_s
    if is_missing(ball):
        state.aim_direction, state.turn = math.nan, 0.0
        return
    is_at_rest = abs(observation.ball_velocity) < BALL_REST_SPEED_M_S
    relative_velocity = observation.ball_velocity - observation.velocity
    departure_speed = compute_dot_product(relative_velocity, ball) / max(abs(ball), 1e-6)
    state.is_approaching = is_at_rest and departure_speed < -_MIN_APPROACH_SPEED_M_S
    is_carried = in_contact and abs(departure_speed) < BALL_REST_SPEED_M_S
    change = _smooth_direction(state, get_bearing(ball) + observation.heading, interval_s)
    state.turn = change if observation.holds_ball or is_at_rest or is_carried else 0.0
    if interval_s:
        weight = compute_smoothing_weight(interval_s, 0.1 + 1.5 * state.jitter)
        state.turn_rate += weight * (state.turn / interval_s - state.turn_rate)


def compute_aim_error(
    facing: float, direction: float, target_velocity: complex, heading: float
) -> float:
    """Return the smallest angle from `facing` to the interval between the target's direction and
    its lead for a pass.
    """
    offset = wrap_angle(direction - facing)
    lateral_speed = (target_velocity * get_rotation(heading - direction)).imag
    lead = math.atan2(
        math.copysign(max(abs(lateral_speed) - 0.2, 0.0), lateral_speed), _NOMINAL_PASS_SPEED_M_S
    )
    return min(max(0.0, min(offset, offset + lead)), max(offset, offset + lead))


def _smooth_direction(state: AgentState, raw_direction: float, interval_s: float) -> float:
    """Smooth the ball's direction, noisy at close range, by its jitter, and return the change."""
    if math.isnan(state.aim_direction):
        state.aim_direction = raw_direction
        state.older_raw_direction = state.previous_raw_direction = raw_direction
    older, previous = state.older_raw_direction, state.previous_raw_direction
    second_difference = abs(wrap_angle(raw_direction - 2 * previous + older)) / 2
    state.jitter += compute_smoothing_weight(interval_s, 0.3) * (
        min(second_difference, 0.5) - state.jitter
    )
    state.older_raw_direction, state.previous_raw_direction = previous, raw_direction
    weight = compute_smoothing_weight(interval_s, 0.03 + 1.2 * state.jitter)
    change = weight * wrap_angle(raw_direction - state.aim_direction)
    state.aim_direction = wrap_angle(state.aim_direction + change)
    return change
