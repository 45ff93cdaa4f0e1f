"""The strength of the three scripted teams, in five-minute matches at 10 Hz.

Each pair plays ten matches, with the sides changed after each. Each team also plays one match
against `still`.
"""

from itertools import combinations

import joblib

from harness.match_series import compute_rate, format_share, get_points, play_match

NAMES = ("scripted_min_points", "scripted_min_goals_vs_still")

TEAMS = ("direct", "possession", "wings")
FIRST_SEED = 18_000


def play_pair(team: str, opponents: str, minutes: float, seed: int) -> float:
    """Return the points of `team`, which is at home for an even `seed`."""
    if seed % 2:
        return 1 - get_points(play_match(opponents, team, minutes, seed))
    return get_points(play_match(team, opponents, minutes, seed))


def measure(match_count: int = 10, minutes: float = 5) -> dict[str, float]:
    """Return the weakest team's mean points, and the fewest goals per 10 min against `still`."""
    points: dict[str, list[float]] = {team: [] for team in TEAMS}
    for team, opponents in combinations(TEAMS, 2):
        results = joblib.Parallel(-1)(
            joblib.delayed(play_pair)(team, opponents, minutes, FIRST_SEED + index)
            for index in range(match_count)
        )
        print(f"  {team} against {opponents}: points {format_share(results)}", flush=True)
        points[team] += results
        points[opponents] += [1 - result for result in results]
    rates = []
    for team in TEAMS:
        result = play_match(team, "still", minutes, FIRST_SEED)
        rates.append(compute_rate([result], "home_goal_count"))
        score = f"{result['home_goal_count']} : {result['away_goal_count']}"
        print(f"  {team}: points {format_share(points[team])}; {score} against still", flush=True)
    min_points = min(sum(values) / len(values) for values in points.values())
    return dict(zip(NAMES, (min_points, min(rates)), strict=True))
