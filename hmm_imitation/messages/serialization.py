"""Serialization of the stages' records, field by field as in `msg/`.

A `Views` message of ten robots has a hundred submessages, and every stage forwards it. Creating an
object for each would take longer than the stages' own work, so none is created.
"""

from collections.abc import Callable
from typing import Any

from hmm_imitation.messages.cdr import CdrWriter
from hmm_imitation.messages.views_cache import VIEWS_CACHE
from hmm_imitation.world.records import (
    Announcement,
    Command,
    DriveState,
    Intentions,
    Motion,
    Odometry,
    Percepts,
    Play,
    PlayBelief,
    Pose,
    Status,
    Telemetry,
    Values,
    Velocity,
    View,
    Views,
)
from hmm_imitation.world.stamps import NANOSECONDS_PER_SECOND

_NO_ODOMETRY = Odometry(0, Pose(), Velocity())


def serialize_record(record: Any, frame_id: str = "") -> bytes:
    """Return a stage's `record` as a serialized message, which an `rclpy` publisher accepts.

    The `Views` object that was received or serialized last keeps the `frame_id` that it had then.
    """
    writer = CdrWriter()
    if isinstance(record, Views):
        _write_views(writer, record, frame_id)
    else:
        _write_header(writer, record.stamp, frame_id)
        _WRITERS[type(record)](writer, record, frame_id)
    return writer.build_message()


def _write_header(writer: CdrWriter, stamp: int, frame_id: str) -> None:
    writer.write_numbers("iI", *divmod(int(stamp), NANOSECONDS_PER_SECOND))
    writer.write_strings(frame_id)


def _write_status(writer: CdrWriter, status: Status) -> None:
    stamp, odometry_pose, velocity = status.odometry or _NO_ODOMETRY
    writer.write_numbers("?", status.odometry is not None)
    writer.write_numbers("q6d?", int(stamp), *odometry_pose, *velocity, status.pose is not None)
    flags = status.ball_held, status.calibrated, status.frozen
    writer.write_numbers("3d3?", *(status.pose or _NO_ODOMETRY.pose), *flags)


def _write_percepts(writer: CdrWriter, percepts: Percepts, _: str) -> None:
    writer.write_length(percepts.tracks)
    for track in percepts.tracks:
        writer.write_numbers("q", track.id)
        writer.write_strings(track.kind)
        writer.write_numbers("10d", *track[2:])
    _write_status(writer, percepts.status)


def _write_view(writer: CdrWriter, view: View) -> None:
    writer.write_strings(view.agent, view.team)
    writer.write_numbers("5d?", *view.pose, view.vx, view.vy, view.holds_ball)
    for bodies in ([view.ball], [view.goal], [view.own_goal], view.teammates, [view.opponent]):
        writer.write_bodies(bodies)


def _write_views(writer: CdrWriter, views: Views, frame_id: str) -> None:
    if data := VIEWS_CACHE.get_data(views):
        writer.data += data
        return
    start = len(writer.data)
    _write_header(writer, views.stamp, frame_id)
    for items in ([views.own] if views.own else [], views.others):
        writer.write_length(items)
        for view in items:
            _write_view(writer, view)
    writer.write_bodies(views.obstacles)
    _write_status(writer, views.status)
    VIEWS_CACHE.set_data(views, bytes(writer.data[start:]))


def _write_intentions(writer: CdrWriter, intentions: Intentions, frame_id: str) -> None:
    writer.write_length(intentions.behaviors)
    writer.write_strings(*intentions.behaviors)
    writer.write_length(intentions.agents)
    for agent, behavior, reliabilities in intentions.agents:
        writer.write_strings(agent, behavior)
        writer.write_floats(reliabilities)
    writer.write_numbers("q", intentions.values_version)
    _write_views(writer, intentions.views, frame_id)


def _write_belief(writer: CdrWriter, belief: PlayBelief) -> None:
    writer.write_strings(belief.agent, belief.role, belief.play)
    writer.write_numbers("d", belief.probability)


def _write_play(writer: CdrWriter, play: Play, frame_id: str) -> None:
    writer.write_strings(play.play, play.module)
    writer.write_numbers("?", play.kick)
    writer.write_numbers("d", play.speed)
    writer.write_bodies([play.station])
    writer.write_strings(play.partner, play.role)
    writer.write_length(play.partners)
    for belief in play.partners:
        _write_belief(writer, belief)
    writer.write_numbers("d", play.ambiguity)
    _write_views(writer, play.views, frame_id)
    writer.write_strings(play.tactic)
    writer.write_bodies([play.aim])
    writer.write_numbers("d", play.pass_speed)


def _write_telemetry(writer: CdrWriter, telemetry: Telemetry, _: str) -> None:
    writer.write_numbers("B", telemetry.number)
    _write_status(writer, telemetry.status)
    for bodies in ([telemetry.ball], [telemetry.station], telemetry.obstacles):
        writer.write_bodies(bodies)
    writer.write_strings(
        telemetry.role, telemetry.play, telemetry.tactic, telemetry.module, telemetry.stopped
    )


def _write_motion(writer: CdrWriter, motion: Motion) -> None:
    writer.write_numbers("3d?", *motion.velocity, motion.dribbler)
    writer.write_numbers("d", motion.kick)


def _write_command(writer: CdrWriter, command: Command, frame_id: str) -> None:
    writer.write_strings(command.behavior)
    _write_motion(writer, command.motion)
    _write_views(writer, command.views, frame_id)


def _write_drive_state(writer: CdrWriter, state: DriveState, _: str) -> None:
    _write_motion(writer, state.motion)
    writer.write_strings(state.stopped)


def _write_values(writer: CdrWriter, values: Values, _: str) -> None:
    writer.write_numbers("q", values.version)
    writer.write_length(values.tables)
    for behavior, definition, numbers in values.tables:
        writer.write_strings(behavior, definition)
        writer.write_floats(numbers)


_WRITERS: dict[type, Callable[[CdrWriter, Any, str], None]] = {
    Percepts: _write_percepts,
    Intentions: _write_intentions,
    Play: _write_play,
    Command: _write_command,
    DriveState: _write_drive_state,
    Values: _write_values,
    Telemetry: _write_telemetry,
    Announcement: lambda writer, announcement, _: _write_belief(writer, announcement.belief),
}
