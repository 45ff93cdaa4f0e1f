"""Aiming and kicking in the least time. Vectors are complex numbers x + iy in the robot frame."""

import cmath
import math

from hmm_imitation.settings import Settings
from hmm_imitation.world.geometry import clamp_magnitude, wrap_angle
from hmm_imitation.world.records import Motion, Velocity
from hmm_imitation.world.stamps import to_seconds

_NOMINAL_PERIOD_S, _MAX_PERIOD_S = 0.03, 0.1
"""`behavior.command_latency` includes the first frame period; the rest is the command's delay."""
_BRAKING_FRACTION, _MAX_TURN_GAIN_PER_S = 0.75, 9.0
_MAX_KICK_TURN_RATE_RAD_S = 1.2
"""The ball is kicked only while the robot turns more slowly than this."""
_SHOT_TOLERANCE_RAD, _PASS_TOLERANCE_RAD = 0.008, 0.03
_MIN_KICK_SPEED_M_S = 1.0
"""A pass waits until it leaves the robot this fast, so that it ends the dribble."""
_MAX_DRIFT_FRACTION = 0.8
"""A kick compensates a sideways velocity of at most this fraction of its speed."""


class KickController:
    """Predicts the heading at which a kick takes effect, so that it need not wait for the turn to
    end.
    """

    def __init__(self, settings: Settings) -> None:
        self._robot, self._hardest_pass = settings.robot, settings.drive.hardest_pass
        self._delay_s = max(settings.behavior.command_latency - _NOMINAL_PERIOD_S, 0.0)
        self._period_s, self._stamp, self._turn_rate = _NOMINAL_PERIOD_S, 0, 0.0

    def record_command(self, stamp: int, turn_rate: float) -> None:
        """Record the turn rate that is commanded for the frame at `stamp`, by any primitive."""
        if 0 < (period_s := to_seconds(stamp - self._stamp)) <= 2 * _MAX_PERIOD_S:
            self._period_s = min(period_s, _MAX_PERIOD_S)
        max_change = self._robot.max_turn_acceleration * self._period_s
        self._turn_rate += clamp_magnitude(turn_rate - self._turn_rate, max_change)
        self._stamp = stamp

    def compute_kick_motion(
        self, target: complex, velocity: Velocity, course: complex, ball_speed: float | None
    ) -> Motion:
        """Drive at the velocity `course`, turn to `target`, and kick when the ball would hit it.

        Args:
            target: Point to kick at.
            velocity: The robot's velocity.
            course: Velocity to approach meanwhile, m/s.
            ball_speed: Speed of a pass over the ground in m/s; None shoots as hard as possible.
        """
        robot, delay_s, period_s = self._robot, self._delay_s, self._period_s
        current = complex(velocity.vx, velocity.vy)
        change, max_change = course - current, robot.max_acceleration * (delay_s + period_s / 2)
        final = current + change * min(1.0, max_change / max(abs(change), 1e-9))
        lane = target - (current + final) / 2 * (delay_s + period_s / 2)
        distance = max(abs(lane), robot.hold_distance + 0.5)
        drift = final * lane.conjugate() / distance
        kick_speed, tolerance = robot.max_kick, _SHOT_TOLERANCE_RAD
        if ball_speed is not None:
            kick_speed = min(abs(ball_speed - drift), self._hardest_pass, kick_speed)
            tolerance = _PASS_TOLERANCE_RAD
        # The robot's velocity adds to the kick's, and the ball starts ahead of the robot's centre.
        lead = -math.asin(clamp_magnitude(drift.imag / max(kick_speed, 1e-6), _MAX_DRIFT_FRACTION))
        lead *= 1 - robot.hold_distance / distance
        max_rate_change = robot.max_turn_acceleration * period_s
        rate = velocity.omega + clamp_magnitude(
            self._turn_rate - velocity.omega, robot.max_turn_acceleration * delay_s
        )
        error = wrap_angle(cmath.phase(lane) + lead - rate * delay_s)
        turn_rate = clamp_magnitude(
            self._turn_rate
            + clamp_magnitude(2 * error / period_s - self._turn_rate, max_rate_change),
            _MAX_KICK_TURN_RATE_RAD_S,
        )
        is_aligned = (
            abs(error - turn_rate * period_s / 2) < tolerance
            and abs(turn_rate - self._turn_rate) <= max_rate_change + 1e-9
            and (ball_speed is None or ball_speed - drift.real > _MIN_KICK_SPEED_M_S)
        )
        if not is_aligned:
            turn_rate = self._compute_turn_rate(error) - drift.imag / distance
        command = course * cmath.rect(1.0, -rate * (delay_s + period_s / 2))
        turn_rate = clamp_magnitude(turn_rate, robot.max_turn_rate_with_ball)
        return Motion(
            Velocity(command.real, command.imag, turn_rate), True, kick_speed * is_aligned
        )

    def _compute_turn_rate(self, error: float) -> float:
        deceleration = _BRAKING_FRACTION * self._robot.max_turn_acceleration
        step = deceleration * self._period_s / 2
        braking_limit = math.sqrt(step**2 + 2 * deceleration * abs(error)) - step
        return clamp_magnitude(_MAX_TURN_GAIN_PER_S * error, braking_limit)
