"""The goals of a recording, from the referee's calls or else from the ball events."""

from collections.abc import Sequence
from typing import NamedTuple

from hmm_imitation.world.ball.events import BallEvent
from hmm_imitation.world.referee import RefereeCall

_OTHER_TEAM = {"teammate": "opponent", "opponent": "teammate"}
_SHOOTOUT_PERIOD_PREFIX = "penalt"


class Goal(NamedTuple):
    """One goal.

    Attributes:
        team: Team that is credited: `teammate` or `opponent`.
        kick: Kick that scored; None if the referee called a goal that was not tracked.
        call: Referee's call; None if there is none.
        is_shootout: Whether it belongs to a penalty shoot-out, which has its own score.
    """

    team: str
    kick: BallEvent | None
    call: RefereeCall | None = None
    is_shootout: bool = False


def find_goals(events: Sequence[BallEvent], calls: Sequence[RefereeCall]) -> list[Goal]:
    """Return the goals in order of time.

    Once a referee has started play, only called goals count, less the retracted ones. The exception
    is a shoot-out, whose goals are often not called.

    Args:
        events: Ball events, sorted by stamp.
        calls: Referee's calls, in the order of the log.
    """
    kicks = [event for event in events if event.outcome in ("goal", "own_goal")]
    if not any(call.command == "START" for call in calls):
        return [Goal(_get_credited_team(kick), kick) for kick in kicks]
    goals: list[Goal] = []
    uncalled: list[Goal] = []
    is_shootout = False
    items: list[RefereeCall | BallEvent] = [*calls, *kicks]
    # A kick at the stamp of a START follows it.
    for item in sorted(items, key=lambda item: item.stamp):
        if isinstance(item, BallEvent):
            uncalled.append(Goal(_get_credited_team(item), item, None, is_shootout))
        elif item.command == "START":
            goals += uncalled if is_shootout else []
            uncalled, is_shootout = [], item.period.lower().startswith(_SHOOTOUT_PERIOD_PREFIX)
        elif item.command == "GOAL" and item.team:
            goal = _pop_last_goal(uncalled, item.team) or Goal(item.team, None, None, is_shootout)
            goals.append(goal._replace(call=item))
        elif item.command == "SUBGOAL" and (retracted := _pop_last_goal(goals, item.team)):
            # The operator may call it again, and then it is the same kick.
            uncalled += [] if is_shootout else [retracted]
    return goals + (uncalled if is_shootout else [])


def _get_credited_team(kick: BallEvent) -> str:
    return kick.team if kick.outcome == "goal" else _OTHER_TEAM[kick.team]


def _pop_last_goal(goals: list[Goal], team: str) -> Goal | None:
    indices = [index for index, goal in enumerate(goals) if goal.team == team]
    return goals.pop(indices[-1]) if indices else None
