"""The ball events and referee's calls of a recording, and their rows in an events table."""

import math
from collections.abc import Iterable, Mapping, Sequence

from hmm_imitation.recordings.recording import Recording
from hmm_imitation.settings import Settings
from hmm_imitation.world.ball.events import BallEvent, BallEventDetector
from hmm_imitation.world.ball.reconciliation import apply_kickoffs, apply_referee_calls
from hmm_imitation.world.records import Pose, Scene
from hmm_imitation.world.referee import RefereeCall
from hmm_imitation.world.stamps import to_seconds

EVENT_COLUMNS = (
    *("t", "kind", "agent", "text", "team", "receiver", "outcome"),
    *("t_end", "x", "y", "x_end", "y_end"),
)
type EventRow = tuple[float, str, str, str, str, str, str, float, float, float, float, float]

_MIN_HUMAN_FIELD_LENGTH_M = 60.0
"""A recording on a longer field is taken as a match, in which a kick-off follows every goal."""
_POSITION_DECIMALS = 3
_DESCRIPTIONS = {
    "completed": "to {}",
    "intercepted": "stopped by {}",
    "saved": "stopped by {}",
    "blocked": "stopped by {}",
    "goal": "into the goal",
    "own_goal": "into the own goal",
}


class EventCollector:
    """Collects the ball events of a whole recording, and corrects them by what followed."""

    def __init__(self, settings: Settings, calls: Sequence[RefereeCall] = ()) -> None:
        self._detector = BallEventDetector(settings.field, settings.robot.hold_distance)
        self._is_match = settings.field.length > _MIN_HUMAN_FIELD_LENGTH_M
        self._calls = calls
        self._events: list[BallEvent] = []
        self._period, self._earlier_events = 0, list[BallEvent]()

    def add_scene(self, scene: Scene, frame: Pose = Pose()) -> None:  # noqa: B008
        """Add the next scene, whose frame has the pose `frame` in the field frame."""
        if scene.period != self._period:
            self._earlier_events, self._events = self.finish_events(), []
            self._period = scene.period
        self._events += self._detector.step(scene, frame)

    def finish_events(self) -> list[BallEvent]:
        """Return all events in order of time. Call this after the last scene."""
        self._events += self._detector.flush()
        if any(call.command == "START" for call in self._calls):
            return apply_referee_calls(sorted(self._events), self._calls)
        return self._earlier_events + apply_kickoffs(self._events, self._is_match)


def find_ball_events(recording: Recording) -> list[BallEvent]:
    """Read the recording and return its passes, shots and other kicks."""
    collector = EventCollector(recording.settings, recording.events)
    for scene, _ in recording.iter_scenes():
        collector.add_scene(scene, recording.get_field_pose(scene))
    return collector.finish_events()


def describe_outcome(event: BallEvent) -> str:
    """Return the outcome in words, as in the `text` column."""
    return _DESCRIPTIONS.get(event.outcome, event.outcome).format(event.receiver)


def build_event_rows(
    events: Iterable[BallEvent], calls: Iterable[RefereeCall], names: Mapping[str, str]
) -> list[EventRow]:
    """Return `events` and `calls` as rows of `EVENT_COLUMNS`, by time, with the teams' `names`."""
    nan = math.nan
    rows: list[EventRow] = [
        (
            to_seconds(stamp),
            "referee",
            "",
            text,
            names.get(team, ""),
            "",
            "",
            nan,
            nan,
            nan,
            nan,
            nan,
        )
        for stamp, text, _, _, team in calls
    ]
    for event in events:
        x, y, x_end, y_end = (round(v, _POSITION_DECIMALS) + 0.0 for v in event.start + event.end)
        what = event.kind, event.agent, describe_outcome(event), names[event.team]
        outcome = event.receiver, event.outcome, to_seconds(event.end_stamp)
        rows.append((to_seconds(event.stamp), *what, *outcome, x, y, x_end, y_end))
    return sorted(rows, key=lambda row: row[0])
