"""Deserialization and validation of the stages' messages; the inverse of `serialization`."""

import struct
from collections.abc import Callable
from typing import cast, get_args

import numpy as np

from hmm_imitation.messages.cdr import CdrReader
from hmm_imitation.messages.decoding import MAX_MAGNITUDE, validate_magnitude
from hmm_imitation.messages.views_cache import VIEWS_CACHE
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.records import (
    Announcement,
    Body,
    Command,
    DriveState,
    Intention,
    Intentions,
    Motion,
    ObjectKind,
    Odometry,
    Percepts,
    Play,
    PlayBelief,
    Pose,
    Status,
    Telemetry,
    Track,
    Values,
    ValueTable,
    Velocity,
    View,
    Views,
)
from hmm_imitation.world.stamps import NANOSECONDS_PER_SECOND

MAX_OBJECT_COUNT = 256
"""Maximum length of a sequence, such as tracks or views, in one message. A match has ten robots."""

_OBJECT_KINDS = frozenset(get_args(ObjectKind))
_UNIQUE_KINDS = ("ball", "goal", "own_goal")
_TEAMS = ("teammate", "opponent", "obstacle")


def deserialize_record[Record](record_type: type[Record], data: bytes) -> Record:
    """Convert a serialized message of type `MESSAGE_TYPES[record_type]` into a validated record.

    Raises:
        InputError: If `data` is truncated, or a field is not finite, out of range or inconsistent.
    """
    try:
        return cast(Record, _READERS[record_type](CdrReader(data)))
    except (InputError, UnicodeDecodeError, struct.error) as error:
        cause = "it is truncated" if isinstance(error, struct.error) else error
        raise InputError(f"malformed {record_type.__name__} message: {cause}") from None


def _read_sequence[Item](
    reader: CdrReader,
    description: str,
    read_item: Callable[[CdrReader], Item],
    max_length: int = MAX_OBJECT_COUNT,
) -> tuple[Item, ...]:
    return tuple([read_item(reader) for _ in range(reader.read_length(description, max_length))])


def _read_stamp(reader: CdrReader) -> int:
    """Read a header, and return its stamp in nanoseconds."""
    seconds, nanoseconds = reader.read_numbers("iI")
    reader.read_string()
    return int(seconds * NANOSECONDS_PER_SECOND + nanoseconds)


def _read_track(reader: CdrReader) -> Track:
    (track_id,), kind = reader.read_numbers("q"), reader.read_string()
    if kind not in _OBJECT_KINDS:
        raise InputError(f"kind {kind!r:.40} is none of {', '.join(sorted(_OBJECT_KINDS))}")
    track = Track(track_id, cast(ObjectKind, kind), *reader.read_numbers("10d"))
    nonnegative_fields = (
        track.distance,
        track.distance_sigma,
        track.bearing_sigma,
        track.confidence,
        track.age,
    )
    validate_magnitude(kind, track.bearing, track.vx, track.vy, *nonnegative_fields)
    if min(nonnegative_fields) < 0:
        raise InputError(f"{kind} has a negative distance, sigma, confidence or age")
    return track


def _read_status(reader: CdrReader) -> Status:
    (has_odometry,) = reader.read_numbers("?")
    stamp, *numbers, has_pose = reader.read_numbers("q6d?")
    x, y, heading, *flags = reader.read_numbers("3d3?")
    odometry = pose = None
    if has_odometry:
        validate_magnitude("odometry", *numbers)
        odometry = Odometry(stamp, Pose(*numbers[:3]), Velocity(*numbers[3:]))
    if has_pose:
        validate_magnitude("pose", x, y, heading)
        pose = Pose(x, y, heading)
    return Status(odometry, pose, *flags)


def _read_percepts(reader: CdrReader) -> Percepts:
    stamp, tracks = _read_stamp(reader), _read_sequence(reader, "tracks", _read_track)
    kinds: list[str] = [track.kind for track in tracks]
    for kind in _UNIQUE_KINDS:
        if kinds.count(kind) > 1:
            raise InputError(f"more than one {kind}")
    robots = [(track.kind, track.id) for track in tracks if track.kind not in _UNIQUE_KINDS]
    if len(set(robots)) < len(robots):
        raise InputError("two robots have the same id")
    return Percepts(stamp, tracks, _read_status(reader))


def _read_optional_body(reader: CdrReader) -> Body | None:
    bodies = reader.read_bodies("bodies in an optional field", 1)
    return bodies[0] if bodies else None


def _read_view(reader: CdrReader) -> View:
    agent, team = reader.read_string(), reader.read_string()
    if team not in _TEAMS:
        raise InputError(f"team {team!r:.40} is none of {', '.join(_TEAMS)}")
    x, y, heading, vx, vy, holds_ball = reader.read_numbers("5d?")
    validate_magnitude("a view", x, y, heading, vx, vy)
    return View(
        agent,
        team,
        Pose(x, y, heading),
        vx,
        vy,
        holds_ball,
        ball=_read_optional_body(reader),
        goal=_read_optional_body(reader),
        own_goal=_read_optional_body(reader),
        teammates=tuple(reader.read_bodies("teammates", MAX_OBJECT_COUNT)),
        opponent=_read_optional_body(reader),
    )


def _read_views(reader: CdrReader) -> Views:
    start, stamp = reader.offset, _read_stamp(reader)
    own = _read_sequence(reader, "own views", _read_view, 1)
    others = _read_sequence(reader, "views", _read_view)
    if len({view.agent for view in others}) < len(others):
        raise InputError("two views are of the same agent")
    obstacles = tuple(reader.read_bodies("obstacles", MAX_OBJECT_COUNT))
    views = Views(stamp, own[0] if own else None, others, obstacles, _read_status(reader))
    if reader.byte_order == "<":
        VIEWS_CACHE.set_data(views, reader.data[start : reader.offset])
    return views


def _read_intention(reader: CdrReader) -> Intention:
    agent, behavior = reader.read_string(), reader.read_string()
    reliabilities = tuple(reader.read_floats("reliabilities").tolist())
    validate_magnitude("reliabilities", *reliabilities)
    return Intention(agent, behavior, reliabilities)


def _read_intentions(reader: CdrReader) -> Intentions:
    stamp = _read_stamp(reader)
    behaviors = _read_sequence(reader, "behaviors", CdrReader.read_string)
    agents = _read_sequence(reader, "agents", _read_intention)
    for _, behavior, reliabilities in agents:
        if len(reliabilities) != len(behaviors) or (behavior and behavior not in behaviors):
            raise InputError("an agent's behavior or reliabilities do not match `behaviors`")
    (values_version,) = reader.read_numbers("q")
    return Intentions(stamp, behaviors, agents, values_version, _read_views(reader))


def _read_belief(reader: CdrReader) -> PlayBelief:
    agent, role, play = reader.read_string(), reader.read_string(), reader.read_string()
    (probability,) = reader.read_numbers("d")
    if not 0 <= probability <= 1 + 1e-6:
        raise InputError(f"probability {probability} is not between 0 and 1")
    return PlayBelief(agent, role, play, probability)


def _read_play(reader: CdrReader) -> Play:
    play = Play(
        stamp=_read_stamp(reader),
        play=reader.read_string(),
        module=reader.read_string(),
        kick=reader.read_numbers("?")[0],
        speed=reader.read_numbers("d")[0],
        station=_read_optional_body(reader),
        partner=reader.read_string(),
        role=reader.read_string(),
        partners=_read_sequence(reader, "partners", _read_belief),
        ambiguity=reader.read_numbers("d")[0],
        views=_read_views(reader),
        tactic=reader.read_string(),
        aim=_read_optional_body(reader),
        pass_speed=reader.read_numbers("d")[0],
    )
    if not play.speed >= 0:
        raise InputError(f"speed is {play.speed}; it must be at least 0")
    if not 0 <= play.pass_speed < MAX_MAGNITUDE:
        raise InputError(f"pass_speed is {play.pass_speed}; it must be finite and at least 0")
    validate_magnitude("ambiguity", play.ambiguity)
    return play


def _read_telemetry(reader: CdrReader) -> Telemetry:
    return Telemetry(
        stamp=_read_stamp(reader),
        number=reader.read_numbers("B")[0],
        status=_read_status(reader),
        ball=_read_optional_body(reader),
        station=_read_optional_body(reader),
        obstacles=tuple(reader.read_bodies("obstacles", MAX_OBJECT_COUNT)),
        role=reader.read_string(),
        play=reader.read_string(),
        tactic=reader.read_string(),
        module=reader.read_string(),
        stopped=reader.read_string(),
    )


def _read_motion(reader: CdrReader) -> Motion:
    (vx, vy, omega, dribbler), (kick,) = reader.read_numbers("3d?"), reader.read_numbers("d")
    validate_magnitude("the motion", vx, vy, omega, kick)
    return Motion(Velocity(vx, vy, omega), dribbler, kick)


def _read_value_table(reader: CdrReader) -> ValueTable:
    table = ValueTable(reader.read_string(), reader.read_string(), reader.read_floats("values"))
    if not np.isfinite(table.values).all():
        raise InputError("a value is not finite")
    return table


_READERS: dict[type, Callable[[CdrReader], object]] = {
    Percepts: _read_percepts,
    Views: _read_views,
    Intentions: _read_intentions,
    Play: _read_play,
    Command: lambda reader: Command(
        _read_stamp(reader), reader.read_string(), _read_motion(reader), _read_views(reader)
    ),
    DriveState: lambda reader: DriveState(
        _read_stamp(reader), _read_motion(reader), reader.read_string()
    ),
    Values: lambda reader: Values(
        _read_stamp(reader),
        reader.read_numbers("q")[0],
        _read_sequence(reader, "tables", _read_value_table),
    ),
    Telemetry: _read_telemetry,
    Announcement: lambda reader: Announcement(_read_stamp(reader), _read_belief(reader)),
}
