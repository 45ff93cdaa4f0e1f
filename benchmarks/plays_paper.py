"""`--method paper` in closed-loop soccer: each robot samples its switches from Noda's equation 1.

The first 20 plays of `benchmarks.plays`, five for each number of roles, are learned by
`api.learn_team(method="paper")` and performed once from the demonstrated start moved by up to
0.3 m, on noisy tracks with the default behaviour modules. `plays_as_shown_paper` is the share of
all attacks that count as in `benchmarks.plays`.
"""

from collections.abc import Iterable

from benchmarks.plays import PLAY_SEEDS, Conditions, evaluate_plays

NAMES = ("plays_as_shown_paper",)


def measure(seeds: Iterable[int] = PLAY_SEEDS[:20], job_count: int = -1) -> dict[str, float]:
    """Measure the figure."""
    conditions = Conditions(rendered=False, start_count=1, method="paper")
    outcomes = evaluate_plays(seeds, conditions, job_count)
    return {"plays_as_shown_paper": sum(not one.failure for one in outcomes) / len(outcomes)}
