"""A team learned from Water's side of the RefBox log of 2016 plays `direct`, and practises.

It plays ten five-minute matches. It should keep the rules, complete at least ten passes in ten
minutes, and score a goal in twenty. After 60 minutes of practice against `direct`, on seeds of its
own, it plays the same ten seeds again.
"""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

import joblib

from harness.match_series import compute_rate, play_match, summarize_series
from hmm_imitation import api

NAMES = (
    "match_real_log_passes",
    "match_real_log_goals",
    "match_real_log_fouls",
    "match_real_log_points",
    "match_real_log_points_after_practice",
)

OPPONENTS, FIRST_SEED, PRACTICE_SEED = "direct", 17_000, 17_500


def measure(
    match_count: int = 10, minutes: float = 5, practice_minutes: float = 60
) -> dict[str, float]:
    """Return passes per 10 minutes, goals and fouls per 20, and points; nothing without the log."""
    log = Path(os.environ.get("HMM_IMITATION_DATA", "")) / "matches/refbox-2016/test_log.zip"
    if not log.is_file():
        print("match_real_log: HMM_IMITATION_DATA does not name a directory with the match log")
        return {}

    def play_series(team) -> list[dict]:
        return joblib.Parallel()(
            joblib.delayed(play_match)(team, OPPONENTS, minutes, FIRST_SEED + index)
            for index in range(match_count)
        )

    with TemporaryDirectory() as name, joblib.parallel_config(n_jobs=-1):
        team, practised = api.learn_team(log, source="Water"), Path(name) / "practised.npz"
        results = play_series(team)
        points = summarize_series("Water", results)
        options = {"opponents": OPPONENTS, "minutes": practice_minutes, "seed": PRACTICE_SEED}
        api.train(practised, team=team, **options)
        practised_points = summarize_series("Water after practice", play_series(practised))
    periods = (("home_pass_count", 10), ("home_goal_count", 20), ("home_foul_count", 20))
    rates = (compute_rate(results, *period) for period in periods)
    return dict(zip(NAMES, (*rates, points, practised_points), strict=True))
