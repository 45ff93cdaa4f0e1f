"""The robot's own motion between frames, from wheel odometry."""

import math

from hmm_imitation.world.records import Odometry, Pose, Velocity
from hmm_imitation.world.stamps import to_seconds

_MAX_SPEED_M_S = 8.0
_MAX_TURN_RATE_RAD_S = 20.0


class EgoMotion:
    """Integrates odometry into a continuous `pose` in the ground-fixed odometry frame.

    While odometry is missing or stale, the robot is assumed to be stationary.
    """

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._last_odometry_pose: Pose | None = None
        self.odometry: Odometry | None = None
        self.pose = Pose()
        self.velocity = Velocity()

    def step(self, stamp: int, dt: float, odometry: Odometry | None) -> Pose:
        """Advance to the frame at `stamp`, `dt` seconds after the previous one.

        Returns:
            The displacement since the previous frame, in the robot frame at that time.
        """
        lag_s = math.inf if odometry is None else to_seconds(stamp - odometry.stamp)
        if (
            odometry is None
            or abs(lag_s) > self._timeout
            or not math.isfinite(sum(odometry.pose) + sum(odometry.velocity))
        ):
            self.odometry, self.velocity = None, Velocity()
            return Pose()
        self.odometry, self.velocity = odometry, odometry.velocity
        current_pose = odometry.pose.apply_displacement(self._integrate_velocity(lag_s))
        displacement = (
            Pose()
            if self._last_odometry_pose is None
            else self._last_odometry_pose.compute_displacement_to(current_pose)
        )
        self._last_odometry_pose = current_pose
        max_interval_s = dt + self._timeout / 5
        if math.hypot(displacement.x, displacement.y) > _MAX_SPEED_M_S * max_interval_s or (
            abs(displacement.heading) > _MAX_TURN_RATE_RAD_S * max_interval_s
        ):
            # An implausible jump means that the base restarted its odometry at a new origin; use
            # the velocity instead.
            displacement = self._integrate_velocity(min(dt, self._timeout))
        self.pose = self.pose.apply_displacement(displacement)
        return displacement

    def _integrate_velocity(self, duration_s: float) -> Pose:
        return Pose(*(rate * duration_s for rate in self.velocity))
