"""The start of an attack, and the tracks of its replayed robots, from a recording."""

import cmath
import math
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hmm_imitation.recordings.events import find_ball_events
from hmm_imitation.recordings.recording import Recording
from hmm_imitation.settings import Settings
from hmm_imitation.sim.scripted.track_follower import RecordedKick, RecordedTrack
from hmm_imitation.sim.starts import Placement, Start
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.field import FieldSettings
from hmm_imitation.world.geometry import rotate_vector, wrap_angle
from hmm_imitation.world.records import Body, Pose
from hmm_imitation.world.stamps import to_seconds

_MIN_ROLLING_SPEED_M_S = 0.5
"""A slower ball starts at rest, since the velocity at a table's first instant is noisy."""
_HOLD_TOLERANCE_M = 0.1
"""A ball this near the position of a held ball starts in the dribbler."""
_MIN_KICK_SPEED_M_S = 0.5


class RecordedStart(NamedTuple):
    """A start, the tracks of its replayed robots, and the settings with its field."""

    start: Start
    tracks: dict[str, RecordedTrack]
    settings: Settings
    notes: list[str]


class _Sample(NamedTuple):
    time: float
    position: complex
    heading: float


def extract_start(
    recording: Recording, replayed_teammates: Collection[str], duration_s: float
) -> RecordedStart:
    """Read the first `duration_s` of a recording into the field frame.

    Each object starts at its first position. A robot without a heading faces the ball. A recording
    without goals is taken to be in the field frame already, on the field of its base settings.

    Args:
        recording: A tracks table.
        replayed_teammates: Teammates to replay. Robots of other teams always are.
        duration_s: Length of the tracks.
    """
    samples: dict[str, list[_Sample]] = {}
    teams: dict[str, str] = {}
    ball: Body | None = None
    first_stamp, frame = None, Pose()
    settings, notes = recording.base_settings, []
    for scene, _ in recording.iter_scenes():
        if first_stamp is None:
            first_stamp = scene.stamp
            if scene.goal is not None:
                frame = recording.get_field_pose(scene)
                settings, notes = recording.settings, recording.notes
        if (time := to_seconds(scene.stamp - first_stamp)) > duration_s:
            break
        ball = ball or scene.ball
        for body, team, heading, _ in scene.players:
            if heading is None and scene.ball is not None:
                heading = math.atan2(scene.ball.y - body.y, scene.ball.x - body.x)
            angle = math.nan if heading is None else wrap_angle(heading + frame.heading)
            position = complex(*frame.to_parent(body.x, body.y))
            samples.setdefault(body.name, []).append(_Sample(time, position, angle))
            teams[body.name] = team
    if ball is None or first_stamp is None:
        raise InputError(f"{recording.path}: has no ball; add a row whose `object` is ball")
    teammates = [name for name, team in teams.items() if team == "teammate"]
    if not teammates:
        raise InputError(f"{recording.path}: has no robot of the attacking team; check `team`")
    for name in replayed_teammates:
        if name not in teams:
            raise InputError(
                f"{recording.path}: has no robot {name!r} for --replay; "
                f"choose from {', '.join(teammates)}"
            )

    replayed = [name for name in teams if name in replayed_teammates or name not in teammates]
    kicks = _extract_kicks(recording, first_stamp, frame, samples) if replayed else {}
    tracks = {}
    for name in replayed:
        times, positions, headings = map(np.array, zip(*samples[name], strict=True))
        tracks[name] = RecordedTrack(times, positions, headings, tuple(kicks.get(name, ())))
    ball_position = complex(*frame.to_parent(ball.x, ball.y))
    robots = tuple(
        _create_placement(name, teams[name], samples[name][0], ball_position) for name in teams
    )
    start = Start(robots, (ball_position.real, ball_position.imag))
    _validate_positions(start, settings.field, recording.path)
    hold_distance = settings.robot.hold_distance
    for robot in robots:
        if math.dist(robot.pose.to_parent(hold_distance, 0.0), start.ball) <= _HOLD_TOLERANCE_M:
            return RecordedStart(start._replace(holder=robot.name), tracks, settings, notes)
    if math.hypot(ball.vx, ball.vy) >= _MIN_ROLLING_SPEED_M_S:
        start = start._replace(ball_velocity=rotate_vector(ball.vx, ball.vy, frame.heading))
    return RecordedStart(start, tracks, settings, notes)


def _create_placement(name: str, team: str, sample: _Sample, ball: complex) -> Placement:
    _, position, heading = sample
    heading = cmath.phase(ball - position) if math.isnan(heading) else heading
    return Placement(name, Pose(position.real, position.imag, heading), team)


def _extract_kicks(
    recording: Recording, first_stamp: int, frame: Pose, samples: dict[str, list[_Sample]]
) -> dict[str, list[RecordedKick]]:
    """Return each robot's kicks. A completed pass goes to the receiver's centre, catchably."""
    kicks: dict[str, list[RecordedKick]] = {}
    for event in find_ball_events(recording):
        time, end_time = (to_seconds(x - first_stamp) for x in (event.stamp, event.end_stamp))
        if end_time <= time:
            continue
        speed = max(math.dist(event.start, event.end) / (end_time - time), _MIN_KICK_SPEED_M_S)
        target = complex(*frame.to_parent(*event.end))
        if event.outcome == "completed" and event.receiver in samples:
            target = min(samples[event.receiver], key=lambda one: abs(one.time - end_time)).position
            speed = min(speed, recording.settings.sim.catch_speed)
        kicks.setdefault(event.agent, []).append(RecordedKick(time, target, speed))
    return kicks


def _validate_positions(start: Start, field: FieldSettings, path: Path) -> None:
    positions = [("the ball", *start.ball, 0.0)]
    positions += [(robot.name, *robot.pose[:2], field.border) for robot in start.robots]
    for name, x, y, margin in positions:
        if not field.contains_point(x, y, margin):
            raise InputError(
                f"{path}: {name} starts at ({x:.2f}, {y:.2f}), off the "
                f"{field.length:g} x {field.width:g} m field; move it, or set `field` in --config"
            )
