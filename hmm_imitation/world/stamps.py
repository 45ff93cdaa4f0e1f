"""Timestamps as integer nanoseconds, so that every stage and file preserves them exactly."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, pairwise

from hmm_imitation.world.errors import InputError

NANOSECONDS_PER_SECOND = 1_000_000_000
_MAX_LATENESS_NS = 250_000_000
"""A larger step back is a reset of the clock, such as a bag that loops."""
MAX_REPEATED_STAMPS = 4
"""A clock that repeats one stamp more often than this has stopped."""
_STOPPED_FROM_START_FRAMES = 100


def to_seconds(stamp: int) -> float:
    """Convert a stamp, or a difference of stamps, from nanoseconds to seconds."""
    return stamp / NANOSECONDS_PER_SECOND


def to_stamp(seconds: float) -> int:
    """Convert `seconds` to the nearest integer number of nanoseconds."""
    return round(seconds * NANOSECONDS_PER_SECOND)


def is_time_jump(previous_stamp: int, current_stamp: int) -> bool:
    """Return whether `current_stamp` is before `previous_stamp` or more than 1 s after it.

    Stages discard their temporal state on such a jump.
    """
    return not 0 <= current_stamp - previous_stamp <= NANOSECONDS_PER_SECOND


def is_late(latest: int | None, stamp: int) -> bool:
    """Whether `stamp` is slightly before `latest`: its record is dropped, and nothing is reset."""
    return latest is not None and 0 < latest - stamp <= _MAX_LATENESS_NS


def drop_late_frames[T](
    items: Iterable[T], get_stamp: Callable[[T], int], source: object, notes: list[str]
) -> Iterator[T]:
    """Filter out late frames, repeated stamps, and single frames stamped far from their neighbours.

    Args:
        items: The frames of a recording, in recorded order.
        get_stamp: Gives a frame's stamp in nanoseconds.
        source: The file and topic, for messages.
        notes: Receives a line on what was dropped, once `items` is exhausted.

    Raises:
        InputError: The stamps are constant from the first frame on.
    """
    latest: int | None = None
    kept_count = dropped_count = repeat_count = longest_repeat = 0
    for item, successor in pairwise(chain(items, [None])):
        assert item is not None
        stamp = get_stamp(item)
        repeat_count = repeat_count + 1 if stamp == latest else 0
        longest_repeat = max(longest_repeat, repeat_count)
        if kept_count == 1 and repeat_count >= _STOPPED_FROM_START_FRAMES:
            break
        following = None if successor is None else get_stamp(successor)
        if repeat_count or is_late(latest, stamp) or _is_outlier(latest, stamp, following):
            dropped_count += 1
        else:
            latest, kept_count = stamp, kept_count + 1
            yield item
    problem = (
        f"{source}: the camera's clock has stopped: {longest_repeat + 1} consecutive frames have "
        "the same stamp; make the driver set header.stamp to the capture time"
    )
    if kept_count == 1 and longest_repeat:
        raise InputError(problem)
    note = f"{source}: frames dropped for a repeated or out-of-order stamp: {dropped_count}"
    if longest_repeat > MAX_REPEATED_STAMPS:
        note = f"{problem}; {dropped_count} frames were dropped"
    if dropped_count and note not in notes:
        notes.append(note)


def _is_outlier(previous: int | None, stamp: int, following: int | None) -> bool:
    """Whether the clock jumps at `stamp` and continues from `previous` in the next frame."""
    if previous is None or following is None or is_time_jump(previous, following):
        return False
    return stamp < previous or (stamp > following and not is_late(stamp, following))
