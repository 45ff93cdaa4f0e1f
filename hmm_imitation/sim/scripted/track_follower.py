"""A robot that repeats a recorded track and its kicks, whatever the other robots do."""

import cmath
import math
from collections import deque
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmm_imitation.settings import Settings
from hmm_imitation.sim.simulator import Simulator
from hmm_imitation.world.geometry import clamp_magnitude, rotate_vector, wrap_angle
from hmm_imitation.world.records import Motion, Velocity

_AIM_LEAD_S = 0.3
"""A holder starts to aim this long before its kick is due."""
_MAX_SIDESTEP_M = 0.04
"""In the step of a kick, the robot leaves its track by up to this much to correct the aim."""
_RECEPTION_RADIUS_M = 1.5
"""A robot faces a ball this near, which need not arrive as it did in the recording."""
_MAX_SPEED_M_S = 10.0
"""Limits the return to the track after a collision."""


class RecordedKick(NamedTuple):
    """A kick at `time` (s) that reaches `target` (x + iy, m) at a mean speed of `speed` (m/s)."""

    time: float
    target: complex
    speed: float


class RecordedTrack(NamedTuple):
    """One robot's motion in the field frame. The robot stands before and after it.

    Attributes:
        times: Increasing times from the start of the episode, in s, [sample].
        positions: x + iy in m, [sample].
        headings: Headings in rad, or NaN where the robot is to face the ball, [sample].
        kicks: Its kicks, in order of time.
    """

    times: NDArray[np.float64]
    positions: NDArray[np.complex128]
    headings: NDArray[np.float64]
    kicks: tuple[RecordedKick, ...] = ()


class TrackFollower:
    """Drives a robot whose `Placement.is_kinematic` is set along a track.

    The ball stays physical. A kick is made once it is due and the robot holds the ball. An
    opponent's dribbler runs only while it has a kick left to make.
    """

    def __init__(self, settings: Settings, name: str, track: RecordedTrack) -> None:
        self._settings, self._name, self._track = settings, name, track
        self._pending_kicks = deque(track.kicks)

    def compute_motion(self, simulator: Simulator) -> Motion:
        """Return the command that puts the robot on its track after the next step."""
        robot, ball, track = simulator.robots[self._name], simulator.ball, self._track
        period, time = simulator.period, simulator.time + simulator.period
        position, ball_position = complex(robot.x, robot.y), complex(ball.x, ball.y)
        velocity = (self._interpolate_position(time) - position) / period
        velocity *= _MAX_SPEED_M_S / max(abs(velocity), _MAX_SPEED_M_S)
        dribbler = robot.team == "teammate" or bool(self._pending_kicks)
        is_holder = ball.holder is robot
        is_receiving = (
            dribbler and not is_holder and abs(ball_position - position) < _RECEPTION_RADIUS_M
        )
        sample_count = int(np.searchsorted(track.times, time, "right"))
        heading = float(track.headings[max(sample_count - 1, 0)])
        if is_receiving or math.isnan(heading):
            heading = cmath.phase(ball_position - position)

        kick = self._pending_kicks[0] if is_holder and self._pending_kicks else None
        ball_velocity = 0j
        if kick and time >= kick.time - _AIM_LEAD_S:
            # The kicker adds to the robot's own velocity.
            ball_velocity = self._compute_ball_velocity(kick, ball_position)
            displacement = position - self._interpolate_position(time - period - _AIM_LEAD_S)
            heading = cmath.phase(ball_velocity - displacement / _AIM_LEAD_S)
        max_turn_rate = self._settings.robot.max_turn_rate_with_ball if is_holder else math.inf
        omega = clamp_magnitude(wrap_angle(heading - robot.heading) / period, max_turn_rate)

        kick_speed, axis = 0.0, cmath.rect(1.0, robot.heading + omega * period)
        if kick and time >= kick.time:
            impulse = (ball_velocity - velocity) / axis
            if impulse.real > 0 and abs(impulse.imag) * period <= _MAX_SIDESTEP_M:
                velocity, kick_speed = velocity + 1j * impulse.imag * axis, impulse.real
                self._pending_kicks.popleft()
        vx, vy = rotate_vector(velocity.real, velocity.imag, -robot.heading)
        return Motion(Velocity(vx, vy, omega), dribbler, kick_speed)

    def _interpolate_position(self, time: float) -> complex:
        return complex(np.interp(time, self._track.times, self._track.positions))

    def _compute_ball_velocity(self, kick: RecordedKick, ball_position: complex) -> complex:
        offset = kick.target - ball_position
        friction_loss = self._settings.sim.rolling_friction * abs(offset) / kick.speed
        return cmath.rect(kick.speed + friction_loss / 2, cmath.phase(offset))
