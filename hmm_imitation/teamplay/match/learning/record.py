"""A watched match as arrays, one row per tick, with each robot's holds of the ball."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from hmm_imitation.hmm.arrays import Flags, Floats, Integers
from hmm_imitation.teamplay.match.learning.model import ActionKind
from hmm_imitation.teamplay.segmentation import find_runs
from hmm_imitation.teamplay.soccer.geometry import Points
from hmm_imitation.world.ball.events import BallEvent
from hmm_imitation.world.ball.holder import find_holder
from hmm_imitation.world.field import FieldSettings
from hmm_imitation.world.records import Scene
from hmm_imitation.world.stamps import to_seconds

TICK_S = 0.1
MISSING = complex(math.nan, math.nan)

_MIN_GAP_S = 1.0
"""A longer interval between two scenes is a stoppage."""
_MIN_HOLD_TICKS, _MAX_HOLD_GAP_TICKS = 3, 5
_KEEPER_ZONE_FRACTION = 0.14
_BYSTANDER_SPEED_M_S, _BYSTANDER_BALL_DISTANCE_M = 0.3, 1.0
"""A slower robot outside the lines only watches, unless it is this near to the ball."""
_MAX_AIM_ERROR_RAD = math.radians(30)


class Hold(NamedTuple):
    """One robot's contact with the ball.

    Attributes:
        first_tick: Tick of the catch.
        last_tick: Tick of the kick or of the loss.
        column: Index of the robot in `MatchRecord.teammates`, or -1 for an opponent.
        ending: The kick; `carry` if the hold ends without a pass or a shot.
        receiver: Column of the teammate that an own pass was meant for, else -1.
        is_success: Whether the pass was completed or the shot scored.
    """

    first_tick: int
    last_tick: int
    column: int
    ending: ActionKind = "carry"
    receiver: int = -1
    is_success: bool = False

    @property
    def side(self) -> int:
        """1 for the own team and -1 for the opponents."""
        return 1 if self.column >= 0 else -1


class MatchRecord(NamedTuple):
    """T ticks of a match in the field frame. What is not visible is `MISSING`.

    Attributes:
        times_s: [T].
        is_after_gap: Whether a tick is the first after a stoppage, [T].
        ball: [T].
        teammates: Positions of the A own robots, [T, A]; `MISSING` while one keeps goal.
        velocities: Their velocities, [T, A].
        opponents: Positions of the opponents, including their goalkeeper, [T, B].
        goalkeeper: Position of the own goalkeeper, [T].
        holds: The holds of both teams in order of time.
        tracks: Positions by name, [T], of each own robot that mostly plays, also in goal.
        events: The ball events of both teams.
    """

    times_s: Floats
    is_after_gap: Flags
    ball: Points
    teammates: Points
    velocities: Points
    opponents: Points
    goalkeeper: Points
    holds: tuple[Hold, ...]
    tracks: dict[str, Points]
    events: Sequence[BallEvent]

    def get_opponents(self, tick: int) -> Points:
        """Return the positions of the opponents that are visible at `tick`."""
        return np.asarray(self.opponents[tick][np.isfinite(self.opponents[tick])])

    def list_partners(self, tick: int, column: int) -> Integers:
        """Return the columns of the field robots other than `column` that are visible at `tick`."""
        columns = np.flatnonzero(np.isfinite(self.teammates[tick]))
        return np.asarray(columns[columns != column])


def build_record(
    scenes: Sequence[Scene],
    events: Sequence[BallEvent],
    field: FieldSettings,
    control_radius: float,
    field_size: tuple[float, float],
) -> MatchRecord:
    """Build the record of one match.

    Args:
        scenes: At least one scene; one per tick, in the field frame.
        events: Their ball events.
        field: The field of `scenes`.
        control_radius: Distance from a player's centre to a held ball, in m.
        field_size: Length and width to which the positions are stretched, in m.
    """
    rows: dict[str, dict[str, list[tuple[float, ...]]]] = defaultdict(lambda: defaultdict(list))
    for tick, scene in enumerate(scenes):
        for body, team, _, _ in scene.players:
            rows[team][body.name].append((tick, body.x, body.y, body.vx, body.vy))
    x_scale, y_scale = field_size[0] / field.length, field_size[1] / field.width

    def build_arrays(team: str) -> tuple[Points, Points]:
        positions, velocities = np.full((2, len(scenes), max(len(rows[team]), 1)), MISSING)
        for column, samples in enumerate(rows[team].values()):
            ticks, x, y, vx, vy = np.array(samples).T
            positions[ticks.astype(int), column] = x * x_scale + 1j * y * y_scale
            velocities[ticks.astype(int), column] = vx * x_scale + 1j * vy * y_scale
        return positions, velocities

    teammates, velocities = build_arrays("teammate")
    positions = teammates.copy()
    goalkeeper = _remove_goalkeeper(teammates, field_size[0])
    ball = np.array(
        [complex(s.ball.x * x_scale, s.ball.y * y_scale) if s.ball else MISSING for s in scenes]
    )
    is_outside = (abs(teammates.real) > field_size[0] / 2) | (
        abs(teammates.imag) > field_size[1] / 2
    )
    is_at_ball = abs(teammates - ball[:, None]) < _BYSTANDER_BALL_DISTANCE_M
    is_bystander = is_outside & ~is_at_ball & (abs(velocities) < _BYSTANDER_SPEED_M_S)
    teammates[is_bystander] = positions[is_bystander] = MISSING
    is_player = np.isfinite(positions).sum(axis=0) > is_bystander.sum(axis=0)
    tracks = {name: positions[:, i] for i, name in enumerate(rows["teammate"]) if is_player[i]}
    times_s = np.array([to_seconds(scene.stamp) for scene in scenes])
    record = MatchRecord(
        times_s,
        abs(np.diff(times_s, prepend=-math.inf)) > _MIN_GAP_S,
        ball,
        teammates,
        velocities,
        build_arrays("opponent")[0],
        goalkeeper,
        (),
        tracks,
        events,
    )
    columns = {name: column for column, name in enumerate(rows["teammate"])}
    contacts = list(_iter_contacts(scenes, record.is_after_gap, control_radius))
    return record._replace(holds=_build_holds(record, contacts, events, columns))


def _remove_goalkeeper(teammates: Points, field_length: float) -> Points:
    """At each tick, blank the robot nearest the own goal if it is near it; return its positions."""
    distances = np.nan_to_num(abs(teammates + field_length / 2), nan=math.inf)
    ticks = np.flatnonzero(distances.min(axis=1) < _KEEPER_ZONE_FRACTION * field_length)
    columns = distances[ticks].argmin(axis=1)
    goalkeeper = np.full(len(teammates), MISSING)
    goalkeeper[ticks], teammates[ticks, columns] = teammates[ticks, columns], MISSING
    return goalkeeper


def _iter_contacts(
    scenes: Sequence[Scene], is_after_gap: Flags, control_radius: float
) -> Iterator[tuple[int, int, str]]:
    """Yield the first tick, the last tick and the holder of each run of ticks with one holder."""
    holders, name = [], ""
    for scene in scenes:
        holder = find_holder(scene, control_radius, name)
        name = holder.body.name if holder else ""
        holders.append(name)
    names, indices = np.unique(holders, return_inverse=True)
    for code, ticks in find_runs(indices + len(names) * is_after_gap.cumsum()):
        if (name := str(names[code % len(names)])) and ticks.stop - ticks.start >= _MIN_HOLD_TICKS:
            yield ticks.start, ticks.stop - 1, name


def _build_holds(
    record: MatchRecord,
    contacts: Sequence[tuple[int, int, str]],
    events: Sequence[BallEvent],
    columns: dict[str, int],
) -> tuple[Hold, ...]:
    """Join each robot's consecutive contacts, up to and including its kick."""
    items: list[tuple[int, int, str, BallEvent | None]] = [(*item, None) for item in contacts]
    for event in events:
        tick = int(abs(record.times_s - to_seconds(event.stamp)).argmin())
        items.append((tick, tick, event.agent, event))
    holds: list[Hold] = []
    previous_name, was_kicked = "", False
    for first, last, name, kick in sorted(items, key=lambda item: (item[0], item[3] is not None)):
        is_continued = (
            name == previous_name
            and first - holds[-1].last_tick <= _MAX_HOLD_GAP_TICKS
            and not record.is_after_gap[holds[-1].last_tick + 1 : first + 1].any()
        )
        if is_continued and was_kicked:
            continue
        hold = Hold(holds.pop().first_tick if is_continued else first, last, columns.get(name, -1))
        holds.append(hold if kick is None else _add_kick(record, hold, kick, columns))
        previous_name, was_kicked = name, kick is not None
    return tuple(holds)


def _add_kick(record: MatchRecord, hold: Hold, kick: BallEvent, columns: dict[str, int]) -> Hold:
    if kick.kind == "shot":
        return hold._replace(ending="shoot", is_success=kick.outcome == "goal")
    hold = hold._replace(ending="pass", is_success=kick.outcome == "completed")
    if hold.column < 0 or hold.is_success:
        return hold._replace(receiver=columns.get(kick.receiver, -1))
    partners = record.list_partners(hold.last_tick, hold.column)
    offsets = record.teammates[hold.last_tick, partners] - record.ball[hold.last_tick]
    errors = abs(np.angle(offsets * (complex(*kick.end) - complex(*kick.start)).conjugate()))
    if not (errors < _MAX_AIM_ERROR_RAD).any():
        return hold
    return hold._replace(receiver=int(partners[errors.argmin()]))
