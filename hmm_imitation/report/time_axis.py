"""The report's time axis, on which stoppages are compressed."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hmm_imitation.world.stamps import NANOSECONDS_PER_SECOND, to_seconds

_MIN_STOPPAGE_S = 1.0
_CLIP_LEAD_S, _CLIP_TAIL_S, _MIN_CLIP_S = 3.0, 2.0, 6.0


class TimeAxis:
    """Piecewise linear map from stamps to slider time in seconds.

    An interval without samples that exceeds `2 * gap_s` is a stoppage, and is shortened to that
    duration.

    Args:
        stamps: Stamps of all samples in nanoseconds, in any order.
        step_s: Typical interval between samples.
    """

    def __init__(self, stamps: NDArray[np.int64], step_s: float) -> None:
        stamps = np.unique(stamps)
        self.first_stamp = int(stamps[0])
        seconds = (stamps - stamps[0]) / NANOSECONDS_PER_SECOND
        self.gap_s = max(_MIN_STOPPAGE_S / 2, 3 * step_s)
        stoppage_indices = np.flatnonzero(np.diff(seconds) > 2 * self.gap_s)
        # Each interval of running play has two knots: its start and its end.
        self.elapsed_knots_s = seconds[
            np.sort(np.concatenate([[0, len(seconds) - 1], stoppage_indices, stoppage_indices + 1]))
        ]
        durations_s = np.diff(self.elapsed_knots_s)
        durations_s[1::2] = 2 * self.gap_s
        self.slider_knots_s = np.concatenate([[0.0], np.cumsum(durations_s)])

    def to_slider_times(self, stamps: ArrayLike) -> NDArray[np.float64]:
        """Return the slider time in seconds of each of `stamps`."""
        seconds = (np.asarray(stamps, np.int64) - self.first_stamp) / NANOSECONDS_PER_SECOND
        return np.asarray(np.interp(seconds, self.elapsed_knots_s, self.slider_knots_s))

    def find_clip(self, stamp: int, end_stamp: int, is_restart: bool = False) -> list[float]:
        """Return the slider times at which an event's replay starts and ends, both within play.

        Args:
            stamp: Start of the event, in ns.
            end_stamp: End of the event, in ns.
            is_restart: Whether an event in a stoppage replays the next play, not the previous one.
        """
        start_s = self._snap_to_play(to_seconds(stamp - self.first_stamp), is_restart)
        end_s = max(start_s, to_seconds(end_stamp - self.first_stamp))
        start_s = self._snap_to_play(start_s - _CLIP_LEAD_S, forward=True)
        end_s = self._snap_to_play(max(end_s + _CLIP_TAIL_S, start_s + _MIN_CLIP_S), forward=False)
        return [
            round(float(t), 4)
            for t in np.interp([start_s, end_s], self.elapsed_knots_s, self.slider_knots_s)
        ]

    def _snap_to_play(self, elapsed_s: float, forward: bool) -> float:
        """Move a time in a stoppage to the start of the next play or the end of the previous."""
        index = int(np.searchsorted(self.elapsed_knots_s, elapsed_s, "right"))
        if index % 2 or elapsed_s == self.elapsed_knots_s[index - 1]:
            return elapsed_s
        return float(
            self.elapsed_knots_s[np.clip(index - (not forward), 0, len(self.elapsed_knots_s) - 1)]
        )
