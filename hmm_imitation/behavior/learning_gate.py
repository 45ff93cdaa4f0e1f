"""Decides from `drive_state` and `game_state` which experience is valid for learning."""

from hmm_imitation.settings import Settings
from hmm_imitation.world.heartbeat import HeartbeatMonitor
from hmm_imitation.world.records import Command, DriveState
from hmm_imitation.world.stamps import to_seconds


class LearningGate:
    """Tracks whether `drive` executes the commands, and whether the game is running.

    Args:
        needs_drive_state: Whether own actions are valid only while `drive` confirms them. False in
            training, where the caller executes every command.
        needs_heartbeat: Whether observations are invalid while `game_state` has timed out.
    """

    def __init__(self, needs_drive_state: bool = False, needs_heartbeat: bool = False) -> None:
        self.heartbeat = HeartbeatMonitor(needs_heartbeat)
        self._needs_drive_state = needs_drive_state
        self._confirmed_stamp: int | None = None
        self._kick_stamp, self._kick_speed = 0, 0.0
        self._was_kick_clipped = False

    def record_command(self, command: Command, settings: Settings) -> None:
        """Store the kick of `command`, for comparison with the kick that is executed."""
        if command.motion.kick:
            self._kick_stamp = command.stamp
            self._kick_speed = min(command.motion.kick, settings.robot.max_kick)

    def record_drive_state(self, state: DriveState) -> bool:
        """Record `state`, and return whether the pending experience remains valid.

        It does not after a stop, nor after a kick that `drive` clipped to a lower `robot.max_kick`.
        The ball takes some frames to leave, so a refused repetition of that kick is invalid too.
        """
        self._confirmed_stamp = None if state.stopped else state.stamp
        has_kick_command = self._kick_speed > 0 and state.stamp == self._kick_stamp
        if has_kick_command and state.motion.kick:
            self._was_kick_clipped = state.motion.kick < self._kick_speed
        return not (state.stopped or (has_kick_command and self._was_kick_clipped))

    def is_execution_confirmed(self, stamp: int, settings: Settings) -> bool:
        """Return whether `drive` executed a command within `drive.command_timeout` of `stamp`."""
        return not self._needs_drive_state or (
            self._confirmed_stamp is not None
            and abs(to_seconds(stamp - self._confirmed_stamp)) <= settings.drive.command_timeout
        )
