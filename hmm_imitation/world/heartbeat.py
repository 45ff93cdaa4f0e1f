"""Monitors the operator's `game_state`. `now` is in nanoseconds on a monotonic clock."""

from hmm_imitation.world.records import GameState
from hmm_imitation.world.stamps import to_stamp
from hmm_imitation.world.stop_reasons import StopReason


class HeartbeatMonitor:
    """A stop state always stops the robot; a timeout does if `required`."""

    def __init__(self, required: bool) -> None:
        self._required = required
        self._received_at: int | None = None
        self._playing = True

    def handle_game_state(self, state: GameState, now: int) -> None:
        """Record the game `state` received at time `now`."""
        self._received_at, self._playing = now, state.playing

    def get_stop_reason(self, now: int, timeout_s: float) -> StopReason | None:
        """Return why the robot must neither move nor learn, or None if it may."""
        if self._required and (
            self._received_at is None or not 0 <= now - self._received_at <= to_stamp(timeout_s)
        ):
            return StopReason.HEARTBEAT_TIMEOUT
        return None if self._playing else StopReason.GAME_STOPPED
