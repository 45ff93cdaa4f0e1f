"""A team that watches and plays through rendered cameras alone, at 10 Hz.

Four robots on the touch lines record ten minutes of `direct` against itself, and `learn_team` reads
their bags. The learner then plays eight five-minute matches against `direct`.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import joblib

from harness.match_series import play_match, summarize_series
from hmm_imitation import api

NAMES = ("match_points_rendered",)

MENTOR, WATCHER_COUNT = "direct", 4
WATCH_SEED, TEST_SEED = 19_000, 20_000


def measure(
    match_count: int = 8, minutes: float = 5, watch_minutes: float = 10
) -> dict[str, float]:
    """Return the figure, and print each match's score."""
    with TemporaryDirectory() as name:
        directory = Path(name) / "watched"
        options = {"minutes": watch_minutes, "watchers": WATCHER_COUNT, "seed": WATCH_SEED}
        api.play_match(MENTOR, MENTOR, directory, **options)
        team = api.learn_team(sorted(directory.glob("watcher*")))
    results = []
    for result in joblib.Parallel(-1, return_as="generator")(
        joblib.delayed(play_match)(team, MENTOR, minutes, TEST_SEED + index, rendered=True)
        for index in range(match_count)
    ):
        score = f"{result['home_goal_count']} : {result['away_goal_count']}"
        print(f"  {score}; fouls {result['home_fouls']}", flush=True)
        results.append(result)
    return {NAMES[0]: summarize_series(f"rendered against {MENTOR}", results)}
