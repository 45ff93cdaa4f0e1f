"""Compact storage of time series, so that a whole match fits in one HTML page."""

import base64
from array import array
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hmm_imitation.report.time_axis import TimeAxis

_INT16_MAX = 2**15 - 1


class SampleBuffer:
    """Stamped rows of `column_count` numbers, added in any order and serialized as int16."""

    def __init__(self, column_count: int) -> None:
        self.column_count = column_count
        self._stamps = array("q")
        self._values = array("f")

    def __len__(self) -> int:
        return len(self._stamps)

    @property
    def byte_count(self) -> int:
        """Serialized size before Base64 encoding."""
        return len(self._stamps) * (4 + 2 * self.column_count)

    @property
    def stamps(self) -> NDArray[np.int64]:
        """Stamps in insertion order."""
        return np.array(self._stamps, np.int64)

    def add_row(self, stamp: int, values: Iterable[float], period_ns: int) -> None:
        """Append a row, unless the previous row lies in the same time bin of `period_ns`."""
        if not self._stamps or self._stamps[-1] // period_ns != stamp // period_ns:
            self._stamps.append(stamp)
            self._values.extend(values)

    def limit_rate(self, period_ns: int) -> None:
        """Keep only the first row in each time bin of `period_ns`."""
        stamps, values = self.get_sorted_rows()
        first_indices = np.unique(stamps // period_ns, return_index=True)[1]
        self._stamps = array("q", stamps[first_indices].tobytes())
        self._values = array("f", values[first_indices].tobytes())

    def get_sorted_rows(self) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
        """Return stamps [N] and values [N, column_count] in chronological order."""
        stamps = self.stamps
        order = np.argsort(stamps, kind="stable")
        return stamps[order], np.array(self._values, np.float32).reshape(-1, self.column_count)[
            order
        ]

    def serialize_rows(self, time_axis: TimeAxis) -> dict[str, Any]:
        """Return Base64 little-endian float32 slider times and int16 values for the page's script.

        Values are rounded and clipped, and NaN is encoded as `-_INT16_MAX`.
        """
        stamps, values = self.get_sorted_rows()
        quantized = np.clip(
            np.rint(np.nan_to_num(values, nan=-_INT16_MAX)), -_INT16_MAX, _INT16_MAX
        )
        return {
            "column_count": self.column_count,
            "times": _encode_base64(time_axis.to_slider_times(stamps).astype("<f4")),
            "values": _encode_base64(quantized.astype("<i2")),
        }


def _encode_base64(numbers: NDArray[Any]) -> str:
    return base64.b64encode(numbers.tobytes()).decode("ascii")
