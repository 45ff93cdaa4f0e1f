"""Correction of ball events by what followed them: the referee's calls, or a kick-off.

Positions have no height and often lose a fast ball, so they cannot tell a goal from a shot over
the bar. What happens next can.
"""

from bisect import bisect_left
from collections.abc import Sequence

from hmm_imitation.world.ball.events import BallEvent
from hmm_imitation.world.referee import RefereeCall
from hmm_imitation.world.stamps import to_seconds

_OUT_COMMANDS = ("THROWIN", "GOALKICK", "CORNER")
_MAX_CELEBRATION_S = 150.0
_MAX_CALL_DELAY_S = 6.0
"""Longest time from the end of an event to the STOP that the referee calls for it."""
_DEFLECTION_S = 2.0


def apply_referee_calls(
    events: Sequence[BallEvent], calls: Sequence[RefereeCall]
) -> list[BallEvent]:
    """Make the events of each interval of play agree with the calls before and after it.

    The first kick after a penalty call is a shot. A goal is the scoring team's last kick, and a
    ball that the referee did not call a goal is none. Goals in a penalty shoot-out are often not
    called, so there the positions decide.

    Args:
        events: Events sorted by stamp.
        calls: Calls in the order of the log.
    """
    starts = [index for index, call in enumerate(calls) if call.command == "START"]
    stamps = [event.stamp for event in events]
    bounds = [bisect_left(stamps, calls[index].stamp) for index in starts] + [len(events)]
    result = list(events[: bounds[0]])
    for number, start in enumerate(starts):
        before = calls[starts[number - 1] if number else 0 : start]
        after = calls[start + 1 : (*starts, len(calls))[number + 1]]
        commands = [call.command for call in before if call.team and call.command]
        is_penalty = commands[-1:] == ["PENALTY"]
        interval = list(events[bounds[number] : bounds[number + 1]])
        if is_penalty and interval and interval[0].kind != "shot":
            interval[0] = _convert_to_shot(interval[0], "missed")
        result += _apply_stoppage(interval, after, is_penalty)
    return result


def _apply_stoppage(
    events: list[BallEvent], calls: Sequence[RefereeCall], is_penalty: bool
) -> list[BallEvent]:
    """Apply the calls of one stoppage to the events of the interval of play before it."""
    stop = next((call for call in calls if call.command == "STOP"), None)
    if stop is None or not events:
        return events
    if scoring_team := _find_scoring_team(calls):
        indices = [index for index, event in enumerate(events) if event.team == scoring_team]
        if indices and events[-1].outcome != "own_goal":
            *events, last = events[: indices[-1] + 1]
            if last.outcome == "completed":
                # The receiver's shot was not tracked.
                events.append(last)
                last = last._replace(stamp=last.end_stamp, agent=last.receiver, start=last.end)
            events.append(_convert_to_shot(last, "goal"))
        return [*map(_revoke_goal, events[:-1]), events[-1]]
    if not is_penalty:
        events = list(map(_revoke_goal, events))
    last = events[-1]
    is_out = any(call.command in _OUT_COMMANDS for call in calls)
    is_recent = to_seconds(stop.stamp - last.end_stamp) < _MAX_CALL_DELAY_S
    if is_out and is_recent and last.outcome == "lost":
        events[-1] = last._replace(outcome="out")
    return events


def _find_scoring_team(calls: Sequence[RefereeCall]) -> str:
    scores = {"teammate": 0, "opponent": 0}
    for call in calls:
        if call.team and call.command in ("GOAL", "SUBGOAL"):
            scores[call.team] += 1 if call.command == "GOAL" else -1
    return next((team for team, score in scores.items() if score > 0), "")


def apply_kickoffs(events: Sequence[BallEvent], revokes_goals: bool) -> list[BallEvent]:
    """Make the shots of one period agree with the kick-offs that follow them.

    Args:
        events: Events of one period, sorted by stamp.
        revokes_goals: Whether a ball over the goal line is `missed` if play goes on without a
            kick-off. That holds in a match, but not in a practice session.
    """
    result = list(events)
    for index, event in enumerate(events):
        later = _take_following(events, index)
        if event.outcome in ("goal", "own_goal"):
            is_confirmed = any(other.is_kickoff for other in later)
            if revokes_goals and later and not is_confirmed:
                result[index] = _revoke_goal(event)
        elif event.kind == "shot":
            # The ball may be deflected once more before it goes in.
            later = [
                e
                for e in later
                if to_seconds(e.stamp - event.end_stamp) > _DEFLECTION_S or e.kind == "shot"
            ]
            if later and later[0].is_kickoff and later[0].team != event.team:
                result[index] = _convert_to_shot(event, "goal")
    return result


def _take_following(events: Sequence[BallEvent], index: int) -> list[BallEvent]:
    """Return the events soon after the one at `index`, up to and including the next shot."""
    following = []
    for later_index in range(index + 1, len(events)):
        event = events[later_index]
        if to_seconds(event.stamp - events[index].stamp) > _MAX_CELEBRATION_S:
            break
        following.append(event)
        if event.kind == "shot":
            break
    return following


def _convert_to_shot(event: BallEvent, outcome: str) -> BallEvent:
    return event._replace(kind="shot", outcome=outcome, receiver="")


def _revoke_goal(event: BallEvent) -> BallEvent:
    outcomes = {"goal": "missed", "own_goal": "out"}
    return event._replace(outcome=outcomes.get(event.outcome, event.outcome))
