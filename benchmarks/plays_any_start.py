"""The plays of `benchmarks.plays`, seen through a watcher's camera and performed from any start.

Both conditions hold at once. A robot that stands beside the play records its percepts in a bag,
which is all that `api.learn_team` gets. Each attack starts as `simulate --rendered` does without
`--start`: the ball and the robots are anywhere in the own half, at any heading. The robots have
other names than in the demonstration, so holders are numbered by their first possession.
"""

from collections.abc import Iterable

from benchmarks.plays import Conditions, compute_worst_share, evaluate_plays

NAMES = ("plays_as_shown_any_start",)
PLAY_SEEDS = range(90_000, 90_040)


def measure(
    seeds: Iterable[int] = PLAY_SEEDS, job_count: int = -1, **conditions: int
) -> dict[str, float]:
    """Measure the figure. `conditions` overrides fields of `Conditions`, for development."""
    defaults = Conditions(any_start=True, observed=True)
    outcomes = evaluate_plays(seeds, defaults._replace(**conditions), job_count)
    return {"plays_as_shown_any_start": compute_worst_share(outcomes)}
