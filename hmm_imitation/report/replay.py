"""Replay data of the report: positions, plays and reliabilities of one recording over time."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from hmm_imitation.recordings.bag.reader import BagReader
from hmm_imitation.recordings.events import EventCollector
from hmm_imitation.recordings.natural_sort import make_natural_sort_key
from hmm_imitation.recordings.recording import Period
from hmm_imitation.report.event_list import serialize_events, serialize_periods
from hmm_imitation.report.payload import serialize_field, serialize_patterns
from hmm_imitation.report.robot_merging import iter_merged_records
from hmm_imitation.report.samples import SampleBuffer
from hmm_imitation.report.time_axis import TimeAxis
from hmm_imitation.settings import Settings
from hmm_imitation.teamplay.soccer.patterns import compute_team_patterns
from hmm_imitation.world.ball.events import BallEvent
from hmm_imitation.world.field_transform import FieldTransformer
from hmm_imitation.world.records import Announcement, Intention, Intentions, Scene, Views
from hmm_imitation.world.referee import RefereeCall
from hmm_imitation.world.stamps import NANOSECONDS_PER_SECOND, to_seconds

MAX_SAMPLE_BYTES = 9_000_000
"""Samples are decimated above this size, so that any recording gives a page under 20 MB."""
MAX_DISPLAYED_AGENT_COUNT = 200
"""The longest tracks are kept. A tracker renames a robot each time it reacquires it."""
_MIN_TRACK_DURATION_S = 1.0
"""A track shorter than both this and a tenth of the longest track is hidden as spurious."""
_INITIAL_DECIMATION_PERIOD_NS = NANOSECONDS_PER_SECOND // 20
_DEFAULT_TEAM_LABELS = {"teammate": "Teammates", "opponent": "Opponents"}
_ATTACK_SIGNS = {"teammate": 1, "opponent": -1}


@dataclass
class _AgentSamples:
    """One agent's samples.

    Attributes:
        team: `teammate`, `opponent` or `obstacle`.
        poses: Rows of x and y in cm, heading in mrad, and whether the agent holds the ball.
        plays: Rows of play code (-1 for none) and probability in thousandths.
        intentions: Rows of behaviour code (-1 for none) and reliabilities in thousandths.
    """

    team: str = "teammate"
    poses: SampleBuffer = field(default_factory=lambda: SampleBuffer(4))
    plays: SampleBuffer = field(default_factory=lambda: SampleBuffer(2))
    intentions: SampleBuffer | None = None

    def get_buffers(self) -> dict[str, SampleBuffer]:
        buffers = {"poses": self.poses, "plays": self.plays, "intentions": self.intentions}
        return {
            name: buffer
            for name, buffer in buffers.items()
            if buffer is not None and buffer.byte_count
        }


class Replay:
    """Collects the records of one recording as they stream by, in bounded memory.

    Args:
        title: Heading of the replay.
        settings: Settings of the recording, for the field and the team colours.
        calls: Referee's calls.
        team_names: Displayed name of `teammate` and `opponent`.
        ball_events: Events to list. By default they are detected in the added scenes.

    Attributes:
        agent_names: Displayed name of each track that is renamed. Set it before adding records.
        periods: Periods of a tracks table.
    """

    def __init__(
        self,
        title: str,
        settings: Settings,
        calls: Sequence[RefereeCall] = (),
        team_names: Mapping[str, str] | None = None,
        ball_events: Sequence[BallEvent] | None = None,
    ) -> None:
        self.title = title
        self.agent_names: Mapping[str, str] = {}
        self.periods: Sequence[Period] = ()
        self._settings = settings
        self._calls = calls
        self._team_names = _DEFAULT_TEAM_LABELS | {
            team: name for team, name in (team_names or {}).items() if name != team
        }
        self._transformer = FieldTransformer(settings.field)
        self._ball_events = ball_events
        self._event_collector = EventCollector(settings, calls)
        self._agents: dict[str, _AgentSamples] = {}
        self._ball = SampleBuffer(2)
        self._behaviors: tuple[str, ...] = ()
        self._play_codes: dict[str, int] = {}
        self._is_labeled = False
        self._decimation_period_ns = 1
        self._added_count = 0
        self._last_stamp: int | None = None
        self._stamp_offset_ns = 0

    def add_views(self, views: Views) -> None:
        """Transform the next instant's `views` to the field frame and add them."""
        self.add_scene(self._transformer.build_scene(views))

    def add_intentions(self, intentions: Intentions) -> None:
        """Add the next instant's views and recognition results."""
        self.add_views(intentions.views)
        self.add_reliabilities(intentions.stamp, intentions.behaviors, intentions.agents)

    def add_scene(self, scene: Scene) -> None:
        """Add the next instant's `scene`, which must be in the field frame."""
        if self._last_stamp is not None and scene.stamp < self._last_stamp - NANOSECONDS_PER_SECOND:
            # The clock jumped backwards: offset later stamps so that they follow a stoppage.
            self._stamp_offset_ns += self._last_stamp - scene.stamp + 2 * NANOSECONDS_PER_SECOND
        self._last_stamp = scene.stamp
        stamp = scene.stamp + self._stamp_offset_ns
        if self._ball_events is None:
            self._event_collector.add_scene(scene._replace(stamp=stamp))
        if scene.ball is not None:
            self._add_sample(self._ball, stamp, (100 * scene.ball.x, 100 * scene.ball.y))
        for body, team, heading, holds_ball in scene.players:
            agent = self._get_or_create_agent(body.name)
            agent.team = team
            heading_mrad = math.nan if heading is None else 1000 * heading
            self._add_sample(
                agent.poses, stamp, (100 * body.x, 100 * body.y, heading_mrad, bool(holds_ball))
            )

    def add_reliabilities(
        self, stamp: int, behaviors: tuple[str, ...], agents: Iterable[Intention]
    ) -> None:
        """Add recognition results at `stamp`. The first call fixes the displayed `behaviors`."""
        displayed_behaviors = self._behaviors = self._behaviors or behaviors
        for name, behavior, reliabilities in agents:
            agent = self._get_or_create_agent(name)
            if agent.intentions is None:
                agent.intentions = SampleBuffer(1 + len(displayed_behaviors))
            reliability_by_behavior = dict(zip(behaviors, reliabilities, strict=True))
            code = displayed_behaviors.index(behavior) if behavior in displayed_behaviors else -1
            row = (
                code,
                *(
                    1000 * reliability_by_behavior.get(behavior_name, 0.0)
                    for behavior_name in displayed_behaviors
                ),
            )
            self._add_sample(agent.intentions, stamp + self._stamp_offset_ns, row)

    def add_play(self, stamp: int, agent: str, play: str, probability: float = 1.0) -> None:
        """Add `agent`'s play at `stamp`. Calls need no views and may come in any order."""
        code = self._play_codes.setdefault(play, len(self._play_codes)) if play else -1
        self._add_sample(
            self._get_or_create_agent(agent).plays,
            int(stamp) + self._stamp_offset_ns,
            (code, 1000 * probability),
        )

    def add_labels(self, stamp: int, labels: Mapping[str, str]) -> None:
        """Add the recording's own `labels`, by agent, to be displayed instead of inferred plays."""
        for agent, label in labels.items():
            self._is_labeled = True
            self.add_play(stamp, agent, label)

    def build_page_data(self) -> dict[str, Any] | None:
        """Return the JSON data for the page's scripts, or None if there are no samples."""
        self._limit_size()
        stamp_arrays = [samples.stamps for samples in self._iter_buffers()]
        if not stamp_arrays:
            return None
        intervals_ns = np.diff(np.sort(max(stamp_arrays, key=len)))
        step_s = (
            to_seconds(int(np.median(intervals_ns.astype(float)))) if intervals_ns.size else 0.0
        )
        step_s = step_s or 0.1
        time_axis = TimeAxis(np.concatenate(stamp_arrays), step_s)
        sample_counts = {
            name: max((len(samples) for samples in agent.get_buffers().values()), default=0)
            for name, agent in self._agents.items()
        }
        min_sample_count = max(
            min(_MIN_TRACK_DURATION_S / step_s, 0.1 * max(sample_counts.values(), default=0)), 1
        )
        longest = Counter(sample_counts).most_common(MAX_DISPLAYED_AGENT_COUNT)
        displayed_agents = [
            name for name, sample_count in longest if sample_count >= min_sample_count
        ]
        displayed_agents.sort(
            key=lambda name: (self._agents[name].team != "teammate", make_natural_sort_key(name))
        )
        events = self._finish_events()
        return {
            "title": self.title,
            "field": serialize_field(self._settings.field),
            "robot_radius": self._settings.robot.radius,
            "teams": {
                team: self._serialize_team(team, displayed_agents, events, time_axis)
                for team in _ATTACK_SIGNS
            },
            "time_axis": {
                "first_stamp_s": to_seconds(time_axis.first_stamp),
                "step_s": step_s,
                "gap_s": time_axis.gap_s,
                "slider_knots_s": time_axis.slider_knots_s.tolist(),
                "elapsed_knots_s": time_axis.elapsed_knots_s.tolist(),
            },
            "behaviors": self._behaviors,
            "plays": list(self._play_codes),
            "is_labeled": self._is_labeled,
            "ball": self._ball.serialize_rows(time_axis),
            "agents": [self._serialize_agent(name, events, time_axis) for name in displayed_agents],
            "omitted_agent_count": len(sample_counts) - len(displayed_agents),
            "periods": serialize_periods(self.periods, self._calls, time_axis),
            **serialize_events(events, self._calls, self._team_names, time_axis),
        }

    def _finish_events(self) -> list[BallEvent]:
        events = self._ball_events
        if events is None:
            events = self._event_collector.finish_events()
        return [
            event._replace(
                agent=self.agent_names.get(event.agent, event.agent),
                receiver=self.agent_names.get(event.receiver, event.receiver),
            )
            for event in events
        ]

    def _get_or_create_agent(self, name: str) -> _AgentSamples:
        name = self.agent_names.get(name, name)
        if name not in self._agents:
            self._agents[name] = _AgentSamples()
        return self._agents[name]

    def _add_sample(self, samples: SampleBuffer, stamp: int, values: Iterable[float]) -> None:
        samples.add_row(stamp, values, self._decimation_period_ns)
        self._added_count += 1
        if self._added_count % 50_000 == 0:
            self._limit_size()

    def _iter_buffers(self) -> Iterator[SampleBuffer]:
        if self._ball.byte_count:
            yield self._ball
        for agent in self._agents.values():
            yield from agent.get_buffers().values()

    def _limit_size(self) -> None:
        """Double the decimation period until the samples fit in `MAX_SAMPLE_BYTES`."""
        while (
            sum(buffer.byte_count for buffer in self._iter_buffers()) > MAX_SAMPLE_BYTES
            and self._decimation_period_ns < 2**60
        ):
            self._decimation_period_ns = max(
                2 * self._decimation_period_ns, _INITIAL_DECIMATION_PERIOD_NS
            )
            for samples in self._iter_buffers():
                samples.limit_rate(self._decimation_period_ns)

    def _serialize_team(
        self,
        team: str,
        agent_names: Sequence[str],
        events: Sequence[BallEvent],
        time_axis: TimeAxis,
    ) -> dict[str, Any]:
        positions = {
            name: self._agents[name].poses.get_sorted_rows()[1][:, :2] * (_ATTACK_SIGNS[team] / 100)
            for name in agent_names
            if self._agents[name].team == team
        }
        patterns = compute_team_patterns(positions, events, self._settings.field)
        robot = self._settings.robot
        return {
            "name": self._team_names[team],
            "color": robot.team_color if team == "teammate" else robot.opponent_color,
            "patterns": serialize_patterns(patterns, time_axis),
        }

    def _serialize_agent(
        self, name: str, events: Sequence[BallEvent], time_axis: TimeAxis
    ) -> dict[str, Any]:
        agent = self._agents[name]
        buffers = {
            key: samples.serialize_rows(time_axis) for key, samples in agent.get_buffers().items()
        }
        return {"name": name, "team": agent.team, "counts": _count_events(name, events), **buffers}


def _count_events(agent: str, events: Sequence[BallEvent]) -> dict[str, int]:
    """Return an agent's totals. A pass counts only if a teammate received it."""
    kicks = [event for event in events if event.agent == agent]
    received = Counter(event.outcome for event in events if event.receiver == agent)
    return {
        "passes": sum(kick.outcome == "completed" for kick in kicks),
        "failed_passes": sum(kick.kind == "pass" and kick.outcome != "completed" for kick in kicks),
        "received_passes": received["completed"],
        "interceptions": received["intercepted"],
        "shots": sum(kick.kind == "shot" for kick in kicks),
        "goals": sum(kick.outcome == "goal" for kick in kicks),
    }


def build_replay_from_bag(
    path: Path, settings: Settings, title: str, team_name: str = "teammate"
) -> Replay:
    """Return a replay that merges the recorded stage outputs of every robot in a bag."""
    replay = Replay(title, settings, team_names={"teammate": team_name})
    for record in iter_merged_records(BagReader(path), settings.field):
        if isinstance(record, Scene):
            replay.add_scene(record)
        elif isinstance(record, Announcement):
            belief = record.belief
            replay.add_play(record.stamp, belief.agent, belief.play, belief.probability)
        else:
            replay.add_reliabilities(record.stamp, record.behaviors, record.agents)
    return replay
