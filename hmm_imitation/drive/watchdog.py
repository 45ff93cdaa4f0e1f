"""Watchdog that stops the robot on stale, missing or invalid commands."""

import math

from hmm_imitation.settings.drive import DriveSettings
from hmm_imitation.world.records import Command
from hmm_imitation.world.stamps import MAX_REPEATED_STAMPS, is_late, is_time_jump, to_seconds
from hmm_imitation.world.stop_reasons import StopReason

_TIME_JUMP_HOLDOFF_S = 0.5
"""Duration of the stop after a time jump, in which the upstream trackers reinitialize."""


class Watchdog:
    """Validates each command and the time between commands. `now` is monotonic, in nanoseconds."""

    def __init__(self) -> None:
        self._stamp: int | None = None
        self._stamp_advanced_at: int | None = None
        self._received_at = 0
        self._jump_stamp: int | None = None
        self._repeat_count = 0
        self._fault: StopReason | None = None
        self.frame_interval_s = 0.0
        """Time between the frames of the last two commands; 0 after a time jump."""

    def record_command(
        self, command: Command, now: int, clock: int | None, settings: DriveSettings
    ) -> None:
        """Record and validate `command`; `clock` is the time on its stamp's clock, or None."""
        latest, stamp, self.frame_interval_s = self._stamp, command.stamp, 0.0
        if latest is not None and (stamp == latest or is_late(latest, stamp)):
            stamp, self._repeat_count = latest, self._repeat_count + 1
        else:
            self._stamp, self._stamp_advanced_at, self._repeat_count = stamp, now, 0
            if latest is not None and is_time_jump(latest, stamp):
                self._jump_stamp = stamp
            elif latest is not None:
                self.frame_interval_s = to_seconds(stamp - latest)
        self._received_at = now
        age = 0.0 if clock is None else to_seconds(clock - stamp)
        if (
            self._jump_stamp is not None
            and to_seconds(stamp - self._jump_stamp) < _TIME_JUMP_HOLDOFF_S
        ):
            self._fault = StopReason.TIME_JUMP
        elif age > settings.oldest_frame:
            self._fault = StopReason.STALE_FRAMES
        elif age < -settings.oldest_frame:
            self._fault = StopReason.FUTURE_FRAMES
        else:
            self._fault = _find_command_fault(command)

    def get_stop_reason(self, now: int, settings: DriveSettings) -> StopReason | None:
        """Return the timeout or fault that forbids motion, or None if there is none."""
        timeout = settings.command_timeout
        is_receiving = to_seconds(now - self._received_at) <= timeout
        if is_receiving and self._repeat_count > MAX_REPEATED_STAMPS:
            return StopReason.CLOCK_STOPPED
        if (
            self._stamp_advanced_at is None
            or not abs(to_seconds(now - self._stamp_advanced_at)) <= timeout
        ):
            return StopReason.COMMAND_TIMEOUT
        return self._fault


def _find_command_fault(command: Command) -> StopReason | None:
    """Return the sensor fault or non-finite value in `command`, or None."""
    views, status = command.views, command.views.status
    if status.frozen:
        return StopReason.CAMERA_FROZEN
    if status.odometry is None:
        return StopReason.ODOMETRY_LOST
    if not status.calibrated:
        return StopReason.UNCALIBRATED
    numbers = [*command.motion.velocity, command.motion.kick, *(status.pose or ())]
    numbers += (*status.odometry.pose, *status.odometry.velocity)
    for body in views.obstacles:
        numbers += body[1:]
    return None if math.isfinite(sum(numbers)) else StopReason.NON_FINITE_COMMAND
