"""The last value of each publisher on one topic, so that no publisher overrides another's stop.

Jazzy's rclpy does not identify a message's publisher. It gives the publisher's sequence number, so
messages are grouped into streams of consecutive numbers. A loss can split a publisher's messages
into two streams, which are merged once their numbers and times show one periodic publisher.
`now` is nanoseconds on a steady clock.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

_IDLE_TIMEOUT_NS = 1_000_000_000
"""A stream without a message for this long may be dropped if streams outnumber publishers."""
_MAX_SEQUENCE_GAP = 10
_DUPLICATE_WINDOW_SIZE = 64
_MAX_PERIODIC_GAP = 100
"""Maximum difference of sequence numbers over which a stream's period is extrapolated."""
_MAX_PERIOD_RATIO = 3.0
_HISTORY_SIZE = 256
_MIN_CONTINUATION_NS = 500_000_000
"""Duration from which a stream's period is accurate enough to end another stream's stop."""
_MAX_DRIFT_FRACTION = 0.1
"""Extra messages and missed timer ticks shift a heartbeat's numbers by this part of an outage."""
_MAX_JITTER_PERIODS = 0.2

PublisherIds = frozenset[bytes]


class MessageId(NamedTuple):
    """A message's metadata. `sequence_number` is None if the middleware has none."""

    sequence_number: int | None
    source_timestamp: int


@dataclass(eq=False)
class _Stream[Value]:
    candidate_ids: PublisherIds
    """The publishers that may be its source."""
    value: Value
    created_at: int
    received_at: int = 0
    ids: deque[MessageId] = field(default_factory=lambda: deque(maxlen=_HISTORY_SIZE))
    """The most recent messages, in the order of publication."""

    @property
    def first_number(self) -> int:
        """The number of the earliest message in `ids`, or 0 without numbers."""
        return self.ids[0].sequence_number or 0

    @property
    def last_number(self) -> int:
        """The number of the latest message, or 0 without numbers."""
        return self.ids[-1].sequence_number or 0

    @property
    def duration_ns(self) -> int:
        """The time that `ids` spans, on the publisher's clock."""
        return self.ids[-1].source_timestamp - self.ids[0].source_timestamp

    @property
    def latency_ns(self) -> int:
        """The delay of the latest message, plus the constant offset between the two clocks."""
        return self.received_at - self.ids[-1].source_timestamp

    def is_idle(self, now: int) -> bool:
        """Return whether no message has arrived for `_IDLE_TIMEOUT_NS`."""
        return now - self.received_at > _IDLE_TIMEOUT_NS

    def matches_period(self, message_id: MessageId) -> bool:
        """Return whether a message before or after this stream's range fits its publishing rate.

        Such a message was reordered or follows a loss. It must not count as another publisher's,
        which would hide a silent one. Number 1 is excluded: it is usually a latched initial state.
        """
        number, first, last = message_id.sequence_number or 0, self.first_number, self.last_number
        if number <= 1 or first >= last or first <= number <= last:
            return False
        nearest_id = self.ids[0 if number < first else -1]
        gap = number - (first if number < first else last)
        period_ns = self.duration_ns / (last - first)
        gap_period_ns = (message_id.source_timestamp - nearest_id.source_timestamp) / gap
        return (
            abs(gap) <= _MAX_PERIODIC_GAP
            and period_ns / _MAX_PERIOD_RATIO <= gap_period_ns <= period_ns * _MAX_PERIOD_RATIO
        )

    def is_fragment_of(self, other: "_Stream[Value]", now: int, is_stop: bool) -> bool:
        """Return whether `other` continues this stream, from which a loss has separated it.

        With `is_stop`, this stream must be idle, and the evidence must be stronger.
        """
        is_history_truncated = len(other.ids) == _HISTORY_SIZE
        is_before = self.last_number < other.first_number
        if self.last_number >= other.last_number or (is_before and is_history_truncated):
            return False
        if not is_stop and is_before and other.matches_period(self.ids[-1]):
            return True
        return self.is_idle(now) and self._is_consecutive_with(other)

    def merge_fragment(self, fragment: "_Stream[Value]") -> None:
        """Take over the history and the possible publishers of `fragment`."""
        self.ids = deque(sorted([*fragment.ids, *self.ids]), _HISTORY_SIZE)
        self.candidate_ids |= fragment.candidate_ids
        self.created_at = fragment.created_at

    def _is_consecutive_with(self, other: "_Stream[Value]") -> bool:
        """Return whether one periodic publisher accounts for the numbers and times of both."""
        # An old latched message has a longer latency, and another computer has another clock.
        if (
            other.duration_ns < _MIN_CONTINUATION_NS
            or abs(self.latency_ns - other.latency_ns) > _IDLE_TIMEOUT_NS
            or not all(
                first.sequence_number != second.sequence_number
                and first.source_timestamp < second.source_timestamp
                for first, second in pairwise(sorted([*self.ids, *other.ids]))
            )
        ):
            return False
        next_id = next(one for one in other.ids if one > self.ids[-1])
        gap = (next_id.sequence_number or 0) - self.last_number
        interval_ns = next_id.source_timestamp - self.ids[-1].source_timestamp
        period_ns = other.duration_ns / (other.last_number - other.first_number)
        error_ns = abs(interval_ns - gap * period_ns)
        if self.last_number > _MAX_SEQUENCE_GAP or other.first_number < self.last_number:
            return error_ns <= _IDLE_TIMEOUT_NS + _MAX_DRIFT_FRACTION * interval_ns
        # Low numbers also fit a publisher whose first messages preceded its discovery. So allow
        # one lost message, and no new publisher.
        return (
            gap <= 2
            and other.candidate_ids <= self.candidate_ids
            and error_ns <= _MAX_JITTER_PERIODS * period_ns
        )


class PublisherTracker[Value]:
    """Keeps a publisher's value until it sends another one or leaves the graph."""

    def __init__(self, is_stop: Callable[[Value], bool]) -> None:
        self._is_stop = is_stop
        self._streams: list[_Stream[Value]] = []
        self._publisher_ids: PublisherIds = frozenset()
        self._publisher_added_at = 0
        self._recent_ids: deque[MessageId] = deque(maxlen=_DUPLICATE_WINDOW_SIZE)
        self._latest: list[Value] = []

    @property
    def values(self) -> list[Value]:
        """The value of each publisher, then the latest value, which outlives its publisher."""
        return [stream.value for stream in self._streams] + self._latest

    @property
    def has_silent_publisher(self) -> bool:
        """Whether a publisher exists from which no message has been received."""
        return len(self._streams) < len(self._publisher_ids)

    def update_publishers(self, publisher_ids: PublisherIds, now: int) -> None:
        """Set the publishers that are in the graph, and drop the streams of the others."""
        if publisher_ids - self._publisher_ids:
            self._publisher_added_at = now
        self._publisher_ids = publisher_ids
        self._merge_fragments(now)
        self._streams = [one for one in self._streams if one.candidate_ids & publisher_ids]
        idle = [one for one in self._streams if one.is_idle(now)]
        # If it is ambiguous whose publisher has left, a stop is dropped last.
        idle.sort(key=lambda stream: (self._is_stop(stream.value), stream.received_at))
        # A new stream does not count yet, because it may still be merged.
        stream_count = sum(now - one.created_at > _IDLE_TIMEOUT_NS for one in self._streams)
        for stream in idle[: max(0, stream_count - len(publisher_ids))]:
            self._streams.remove(stream)

    def add_message(self, value: Value, message_id: MessageId, now: int) -> None:
        """Record a message, once even if several subscriptions deliver it.

        Call `update_publishers` first.
        """
        number = message_id.sequence_number
        if message_id in self._recent_ids and any(
            stream.last_number >= (number or 0) for stream in self._streams
        ):
            return
        self._recent_ids.append(message_id)
        if len(self._publisher_ids) <= 1:
            # A sole publisher's stream is kept, since its period is needed if another one appears.
            stream = next((one for one in self._streams if self._is_sole_source(one, number)), None)
            self._streams = [stream] if stream else []
        else:
            stream = self._find_stream(value, message_id, now) or next(
                (
                    one
                    for one in self._streams
                    if one.value == value and one.matches_period(message_id)
                ),
                None,
            )
        if stream is None:
            identified = [one.candidate_ids for one in self._streams if len(one.candidate_ids) == 1]
            candidate_ids = self._publisher_ids.difference(*identified) or self._publisher_ids
            stream = _Stream(candidate_ids, value, now)
            self._streams.append(stream)
        elif number is not None and number < stream.last_number:
            return
        stream.value, stream.received_at = value, now
        stream.ids.append(message_id)
        self._latest = [value]
        self._merge_fragments(now)

    def _is_sole_source(self, stream: _Stream[Value], number: int | None) -> bool:
        """Return whether the only publisher's message `number` follows `stream`."""
        return stream.candidate_ids == self._publisher_ids and stream.last_number < (number or 0)

    def _merge_fragments(self, now: int) -> None:
        """Merge each stream that a loss has ended into the stream that continues it."""
        # If two streams fit the same continuation, a stop is the one that remains.
        for stream in sorted(self._streams, key=lambda one: self._is_stop(one.value)):
            for other in self._streams:
                if stream.is_fragment_of(other, now, self._is_stop(stream.value)):
                    other.merge_fragment(stream)
                    self._streams.remove(stream)
                    break

    def _find_stream(self, value: Value, message_id: MessageId, now: int) -> _Stream[Value] | None:
        """Return the stream that a message continues, preferring one with the same `value`."""
        streams = sorted(self._streams, key=lambda one: (one.value != value, -one.last_number))
        if (number := message_id.sequence_number) is None:
            matches = [
                stream
                for stream in ([] if self.has_silent_publisher else self._streams)
                if stream.value == value or stream.is_idle(now)
            ]
            return min(matches, key=lambda stream: stream.received_at, default=None)
        if periodic := [stream for stream in streams if stream.matches_period(message_id)]:
            # A heartbeat's numbers can pass the last number of an idle publisher.
            streams = [one for one in streams if one in periodic or not one.is_idle(now)]
        if self.has_silent_publisher and now - self._publisher_added_at < _IDLE_TIMEOUT_NS:
            # A new publisher's first number can follow that of a silent stop by coincidence.
            streams = [
                stream
                for stream in streams
                if stream.value == value
                or not self._is_stop(stream.value)
                or stream.received_at > self._publisher_added_at
            ]
        # A gap means lost messages, unless the message may be the first of another publisher.
        for max_gap in (1,) if self.has_silent_publisher else (1, _MAX_SEQUENCE_GAP):
            for stream in streams:
                if 0 < number - stream.last_number <= max_gap:
                    return stream
        if self.has_silent_publisher:
            return None
        predecessors = [stream for stream in streams if stream.last_number < number]
        nearest = max(predecessors, key=lambda stream: stream.last_number, default=None)
        return nearest if nearest and nearest.value == value else None
