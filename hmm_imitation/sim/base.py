"""A holonomic base with command delay, command timeout, limits, motor noise and odometry drift."""

import math
from collections import deque
from random import Random

from hmm_imitation.settings import Settings
from hmm_imitation.sim.starts import Placement
from hmm_imitation.world.geometry import clamp_magnitude, limit_length, rotate_vector, wrap_angle
from hmm_imitation.world.records import Motion, Pose, Velocity, create_tuple

_STOP = Motion()


class RobotBase:
    """One robot's drive. `x`, `y`, `heading`, `vx` and `vy` are ground truth in the field frame."""

    def __init__(self, settings: Settings, placement: Placement, random: Random) -> None:
        self.name, self.team = placement.name, placement.team
        self.x, self.y, self.heading = map(float, placement.pose)
        self.vx = self.vy = self.omega = 0.0
        self.dribbler = False
        self.kick_speed = 0.0
        self._limits, self._sim, self._gauss = settings.robot, settings.sim, random.gauss
        self._period = 1 / settings.sim.frame_rate
        delay_steps, self._delay_fraction = divmod(
            settings.sim.delay * settings.sim.frame_rate, 1.0
        )
        self._command_queue = deque([_STOP] * (int(delay_steps) + 2), maxlen=int(delay_steps) + 2)
        self._time_since_command_s = 0.0
        drift = settings.sim.odometry_drift
        self._wheel_scales = [1 + self._gauss(0.0, drift) for _ in range(3)]
        self._heading_drift_rad_m = self._gauss(0.0, drift / 2)
        self._odometry_pose = (0.0, 0.0, 0.0)
        self._odometry_velocity = (0.0, 0.0, 0.0)

    @property
    def pose(self) -> Pose:
        """The true pose."""
        return Pose(self.x, self.y, self.heading)

    @property
    def odometry(self) -> tuple[Pose, Velocity]:
        """Pose and velocity by wheel odometry, relative to the start."""
        return create_tuple(Pose, self._odometry_pose), create_tuple(
            Velocity, self._odometry_velocity
        )

    def set_command(self, motion: Motion | None) -> None:
        """Queue this step's command. None or a non-finite one repeats the last velocity until
        `sim.base_timeout`.
        """
        if motion is None or not math.isfinite(sum(motion.velocity) + motion.kick):
            self._time_since_command_s += self._period
            last = self._command_queue[-1]
            is_within_timeout = self._time_since_command_s < self._sim.base_timeout
            motion = Motion(last.velocity, last.dribbler) if is_within_timeout else _STOP
        else:
            self._time_since_command_s = 0.0
        self._command_queue.append(motion)
        active = self._command_queue[1]
        self.dribbler, self.kick_speed = active.dribbler, min(active.kick, self._limits.max_kick)

    def update_velocity(self) -> None:
        """Move the velocity towards the delayed command, within the acceleration limits."""
        limits, delay_fraction = self._limits, self._delay_fraction
        (x0, y0, w0), (x1, y1, w1) = (
            self._command_queue[0].velocity,
            self._command_queue[1].velocity,
        )
        # If the delay is not a whole number of steps, interpolate between two commands.
        vx, vy = limit_length(
            x1 + delay_fraction * (x0 - x1), y1 + delay_fraction * (y0 - y1), limits.max_speed
        )
        omega = clamp_magnitude(w1 + delay_fraction * (w0 - w1), limits.max_turn_rate)
        if vx or vy or omega:
            noise, speed = self._sim.motor_noise, math.hypot(vx, vy)
            vx += self._gauss(0.0, noise * speed)
            vy += self._gauss(0.0, noise * speed)
            omega += self._gauss(0.0, noise * (abs(omega) + speed))
        vx, vy = rotate_vector(vx, vy, self.heading)
        dx, dy = limit_length(vx - self.vx, vy - self.vy, limits.max_acceleration * self._period)
        self.vx += dx
        self.vy += dy
        self.omega += clamp_magnitude(
            omega - self.omega, limits.max_turn_acceleration * self._period
        )

    def update_pose(self) -> None:
        """Integrate the velocity over one step."""
        self.x += self.vx * self._period
        self.y += self.vy * self._period
        self.heading = wrap_angle(self.heading + self.omega * self._period)

    def update_odometry(self, previous_pose: tuple[float, float, float]) -> None:
        """Add the displacement since `previous_pose` to the odometry, with wheel scale errors and
        drift.
        """
        ahead, left = rotate_vector(
            self.x - previous_pose[0], self.y - previous_pose[1], -previous_pose[2]
        )
        scale_ahead, scale_left, scale_turn = self._wheel_scales
        turn = (
            wrap_angle(self.heading - previous_pose[2]) * scale_turn
            + self._heading_drift_rad_m * ahead
        )
        ahead, left = ahead * scale_ahead, left * scale_left
        x, y, heading = self._odometry_pose
        dx, dy = rotate_vector(ahead, left, heading)
        self._odometry_pose = (x + dx, y + dy, wrap_angle(heading + turn))
        ahead, left = rotate_vector(ahead, left, -turn)
        self._odometry_velocity = (ahead / self._period, left / self._period, turn / self._period)


class KinematicBase(RobotBase):
    """A base without delay, limits or motor noise."""

    _motion = _STOP

    def set_command(self, motion: Motion | None) -> None:
        """Use `motion` in this step. None stops the base."""
        self._motion = motion or _STOP
        self.dribbler, self.kick_speed = self._motion.dribbler, self._motion.kick

    def update_velocity(self) -> None:
        """Take on the commanded velocity."""
        vx, vy, self.omega = self._motion.velocity
        self.vx, self.vy = rotate_vector(vx, vy, self.heading)


def create_base(settings: Settings, placement: Placement, random: Random) -> RobotBase:
    """Return the base of the kind that `placement` asks for."""
    return (KinematicBase if placement.is_kinematic else RobotBase)(settings, placement, random)
