"""The statistics of a match: the content of `result.json`, and its text form."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from hmm_imitation.sim.match.teams import SIDE_NAMES, get_robot_team
from hmm_imitation.training.match.runner import MatchResult
from hmm_imitation.world.ball.events import BallEvent
from hmm_imitation.world.records import Scene

type MatchSummary = dict[str, Any]
"""The keys are listed in docs/match.md."""

STATISTIC_LABELS = {
    "goal_count": "Goals",
    "disallowed_goal_count": "Disallowed goals",
    "shot_count": "Shots",
    "pass_count": "Completed passes",
    "failed_pass_count": "Failed passes",
    "possession": "Possession",
    "foul_count": "Fouls",
}


def summarize_match(
    result: MatchResult, scenes: Iterable[Scene], events: Sequence[BallEvent]
) -> MatchSummary:
    """Return the times, and each side's statistics under keys that start with its name."""
    summary: MatchSummary = {
        "running_time_s": round(result.running_time, 3),
        "total_time_s": round(result.total_time, 3),
        "dropped_ball_count": sum(not restart.team for restart in result.restarts),
    }
    possession_counts = _count_possession_scenes(scenes)
    for team, side in SIDE_NAMES.items():
        kicks = [event for event in events if event.team == team]
        goals = [goal.is_valid for goal in result.goals if goal.team == team]
        fouls = Counter(foul.kind for foul in result.fouls if get_robot_team(foul.robot) == team)
        statistics = {
            "goal_count": goals.count(True),
            "disallowed_goal_count": goals.count(False),
            "shot_count": sum(kick.kind == "shot" for kick in kicks),
            "pass_count": sum(kick.outcome == "completed" for kick in kicks),
            "failed_pass_count": sum(k.kind == "pass" and k.outcome != "completed" for k in kicks),
            "possession": round(possession_counts[team] / max(possession_counts.total(), 1), 3),
            "foul_count": fouls.total(),
            "fouls": dict(fouls),
            "restarts": dict(Counter(one.kind for one in result.restarts if one.team == team)),
        }
        summary |= {f"{side}_{name}": value for name, value in statistics.items()}
    return summary


def _count_possession_scenes(scenes: Iterable[Scene]) -> Counter[str]:
    """Count each scene for the team that last held the ball."""
    counts, team = Counter[str](), ""
    for scene in scenes:
        team = next((player.team for player in scene.players if player.holds_ball), team)
        counts[team] += bool(team)
    return counts


def format_score(summary: Mapping[str, Any]) -> str:
    """Return the teams and the score, such as `direct 2 : 1 wings`."""
    return "{home_team} {home_goal_count} : {away_goal_count} {away_team}".format_map(summary)


def format_statistics(summary: Mapping[str, Any]) -> list[tuple[str, ...]]:
    """Return one row of label, home value and away value per entry of `STATISTIC_LABELS`."""
    return [
        (
            label,
            *(
                format(summary[f"{side}_{name}"], ".0%" if name == "possession" else "d")
                for side in SIDE_NAMES.values()
            ),
        )
        for name, label in STATISTIC_LABELS.items()
    ]
