"""Operator permission to move. `now` is always in nanoseconds on a monotonic clock."""

from hmm_imitation.world.errors import InputError
from hmm_imitation.world.stamps import to_stamp
from hmm_imitation.world.stop_reasons import StopReason

_FIRST_MESSAGE_TIMEOUT_S = 2.0
"""Motion is disabled if a new publisher on `emergency_stop` is silent for this long."""


class SafetySwitches:
    """The enable switch, and an emergency stop that is latched until cleared explicitly."""

    def __init__(self, enabled: bool) -> None:
        self.enabled = enabled
        self.latched = False
        self.discovering = False
        """Whether a publisher on `emergency_stop` may still be undiscovered."""
        self._pressed = False
        self._silent_since: int | None = None
        self._silence_timed_out = False

    def set_button_silent(self, is_silent: bool, now: int) -> None:
        """Stop while a button's state is unknown.

        A button that repeats or latches its state publishes within the timeout. Any other may be
        pressed, so motion is disabled: its release must not start the robot.
        """
        if not is_silent:
            self._silent_since, self._silence_timed_out = None, False
        elif self._silent_since is None:
            self._silent_since = now
        elif now - self._silent_since > to_stamp(_FIRST_MESSAGE_TIMEOUT_S):
            self._silence_timed_out, self.enabled = True, False

    def set_emergency_stop(self, pressed: bool) -> None:
        """Set the emergency button; pressing latches the stop, releasing does not clear it."""
        self._pressed = pressed
        if pressed:
            self.latched, self.enabled = True, False

    def clear_emergency_stop(self) -> None:
        """Unlatch the stop, leaving motion disabled.

        Raises:
            InputError: The button is still pressed.
        """
        if self._pressed:
            raise InputError("emergency_stop is still true; publish false first")
        self.latched = False

    def set_enabled(self, enabled: bool) -> None:
        """Enable or disable motion.

        Raises:
            InputError: The emergency stop is latched, or the state of a button is unknown.
        """
        if enabled and self.latched:
            raise InputError("the emergency stop is latched; clear it first")
        if enabled and self._silence_timed_out:
            raise InputError(StopReason.BUTTON_STATE_UNKNOWN.value)
        self.enabled = enabled

    def get_stop_reason(self) -> StopReason | None:
        """Return why the switches forbid motion, or None if they allow it."""
        if self.latched:
            return StopReason.EMERGENCY_STOP
        if self._silent_since is not None:
            return StopReason.BUTTON_STATE_UNKNOWN
        if not self.enabled:
            return StopReason.DISABLED
        return StopReason.DISCOVERING_BUTTONS if self.discovering else None
