"""Interleaved timing of competing implementations, robust to other load on the machine."""

import time
from collections.abc import Callable

MIN_BATCH_DURATION_S = 0.05
MIN_ROUND_COUNT, MIN_TOTAL_DURATION_S = 7, 20.0
"""Timing continues until both minimums are reached."""


def measure_best_times(**calls: Callable[[], object]) -> dict[str, float]:
    """Return the seconds per call of each of `calls`, as the best of interleaved rounds."""
    repeat_counts = {}
    for name, call in calls.items():
        call()
        repeat_counts[name] = max(1, round(MIN_BATCH_DURATION_S / _measure_mean_time(call, 1)))
    rounds, deadline = [], time.perf_counter() + MIN_TOTAL_DURATION_S
    while len(rounds) < MIN_ROUND_COUNT or time.perf_counter() < deadline:
        rounds.append(
            {name: _measure_mean_time(calls[name], repeat_counts[name]) for name in calls}
        )
    return {name: min(times[name] for times in rounds) for name in calls}


def _measure_mean_time(call: Callable[[], object], repeat_count: int) -> float:
    start = time.perf_counter()
    for _ in range(repeat_count):
        call()
    return (time.perf_counter() - start) / repeat_count
