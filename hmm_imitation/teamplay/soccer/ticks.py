"""The fixed tick on which a team model advances, independent of the frame rate."""

from hmm_imitation.world.stamps import is_time_jump, to_stamp


class Ticker:
    """Counts the ticks that pass between frames."""

    def __init__(self, period_s: float) -> None:
        self._period_ns = to_stamp(period_s)
        self._last_stamp: int | None = None
        self._next_tick_stamp = 0

    def is_time_jump(self, stamp: int) -> bool:
        """Return whether `stamp` is the first stamp, or a jump backwards or far
        forwards in time.
        """
        return self._last_stamp is None or is_time_jump(self._last_stamp, stamp)

    def skip_ticks(self, stamp: int) -> None:
        """Discard the ticks up to `stamp`. The skipped time still counts for `is_time_jump`."""
        self._next_tick_stamp = max(self._next_tick_stamp, stamp)

    def count_ticks(self, stamp: int) -> int:
        """Advance to `stamp` and return the number of ticks that became due; 1 after a
        time jump.
        """
        if self.is_time_jump(stamp):
            self._next_tick_stamp = stamp
        self._last_stamp = stamp
        # Accept a frame up to 1/8 tick early, or jitter would skip every other tick.
        tick_count = max(
            (stamp + self._period_ns // 8 - self._next_tick_stamp) // self._period_ns + 1, 0
        )
        self._next_tick_stamp += tick_count * self._period_ns
        return tick_count
