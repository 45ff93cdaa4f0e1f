"""Filter for an observed agent's locomotion, in a fixed frame."""

import math

from hmm_imitation.recognition.state import AgentState

_VELOCITY_TIME_CONSTANT_S = 0.2
_DISPLACEMENT_TIME_CONSTANT_S = 1.5
_IDLE_RAMP_S = (0.6, 1.4)
"""Stationary times at which `activity` starts to fall and reaches zero."""


def compute_ramp(value: float, zero_at: float, one_at: float) -> float:
    """Interpolate linearly from 0 at `zero_at` to 1 at `one_at`, clamped to that range."""
    return min(max((value - zero_at) / (one_at - zero_at), 0.0), 1.0)


def compute_smoothing_weight(interval_s: float, time_constant_s: float) -> float:
    """Return a new sample's weight in an exponential moving average, for any frame interval."""
    return -math.expm1(-interval_s / time_constant_s)


def update_locomotion(
    state: AgentState, velocity: complex, sigma: float, interval_s: float, idle_speed: float
) -> None:
    """Update `speed`, and `activity`, which needs a net displacement and so rejects noise.

    Args:
        state: State of the agent.
        velocity: Velocity in the fixed frame, in m/s.
        sigma: Standard deviation of the position, in m.
        interval_s: Time since the previous sample.
        idle_speed: Speed below which the agent is stationary, in m/s.
    """
    state.velocity += compute_smoothing_weight(interval_s, _VELOCITY_TIME_CONSTANT_S) * (
        velocity - state.velocity
    )
    state.displacement += compute_smoothing_weight(interval_s, _DISPLACEMENT_TIME_CONSTANT_S) * (
        velocity * _DISPLACEMENT_TIME_CONSTANT_S - state.displacement
    )
    state.speed = abs(state.velocity)
    state.idle_time_s = 0.0 if state.speed > idle_speed else state.idle_time_s + interval_s
    min_displacement = idle_speed + min(sigma, 0.3)
    displacement_factor = compute_ramp(
        abs(state.displacement), min_displacement, min_displacement + idle_speed
    )
    state.activity = displacement_factor * compute_ramp(
        state.idle_time_s, _IDLE_RAMP_S[1], _IDLE_RAMP_S[0]
    )
