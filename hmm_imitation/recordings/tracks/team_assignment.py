"""Assignment of the team labels of tracked objects to our side, the opponents or neither."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import numpy as np

from hmm_imitation.recordings.tracks.trajectories import Trajectory
from hmm_imitation.settings import Settings
from hmm_imitation.world.errors import InputError

OWN_TEAM_LABELS = ("teammate", "own", "ours", "us", "home")
OPPONENT_TEAM_LABELS = ("opponent", "opponents", "theirs", "them", "away")
_NEUTRAL_PATTERN = re.compile(
    r"(?:(?:main|assistant|match|fourth)[\W_]*)?"
    r"(?:obstacle|ref|referee|umpire|official|linesman|linesmen|neutral|coach|staff|spectator"
    r"|ball[\W_]?boy)(?:e?s)?(?:[\W_]*\d+)?",
    re.IGNORECASE,
)


def is_neutral(label: str) -> bool:
    """Return whether a team label or an object's name denotes someone on neither side."""
    return bool(_NEUTRAL_PATTERN.fullmatch(label))


def classify_team(team: str, own_team: str) -> str:
    """Return `teammate`, `opponent` or `obstacle` for a case-folded team label."""
    if is_neutral(team):
        return "obstacle"
    return "teammate" if team in ("", own_team) else "opponent"


def select_own_team(
    path: Path,
    source_name: str | None,
    labels: Collection[str],
    goal_teams: Sequence[str],
    settings: Settings,
) -> str | None:
    """Return our team's label, or None if neither the labels nor the user determine it.

    Args:
        path: Recording, for error messages.
        source_name: Value of `--source`.
        labels: Case-folded team labels of the robots; empty for a robot without one.
        goal_teams: Labels of the `goal` rows.
        settings: Settings, for the robot's team colour.
    """
    teams = sorted(label for label in set(labels) if label and not is_neutral(label))
    if source_name is not None:
        if source_name.casefold() not in teams:
            raise InputError(
                f"{path}: has no team {source_name!r}; its teams: {', '.join(teams) or 'none'}"
            )
        return source_name.casefold()
    attacker = goal_teams if len(goal_teams) == 1 else ()
    for team in (*attacker, *OWN_TEAM_LABELS, settings.robot.team_color, *goal_teams):
        if team in teams:
            return team
    candidates = [team for team in teams if team not in OPPONENT_TEAM_LABELS]
    if not candidates or "" in labels:
        return candidates[0] if candidates and len(teams) == 1 else "teammate"
    return candidates[0] if len(candidates) == 1 else None


def find_team_nearest_ball(
    players: Sequence[Trajectory], team_by_name: Mapping[str, str], ball: Trajectory | None
) -> str:
    """Return the team that most often has the player nearest the ball."""
    nearest = np.zeros(1, np.intp)
    if ball is not None:
        nearest = np.zeros(len(ball.stamps), np.intp)
        min_distances = np.full(len(ball.stamps), np.inf)
        for index, player in enumerate(players):
            positions = player.states[player.find_preceding_indices(ball.stamps), :2]
            distances = np.hypot(*(positions - ball.states[:, :2]).T)
            nearest[distances < min_distances] = index
            min_distances = np.minimum(min_distances, distances)
    counts = Counter(team_by_name[players[index].name] for index in nearest.tolist())
    return counts.most_common(1)[0][0]
