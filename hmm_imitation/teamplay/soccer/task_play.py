"""Construction of the `Play` record with which the `behavior` stage executes a task."""

import math

from hmm_imitation.settings import Settings
from hmm_imitation.settings.teamplay import PlayDefinition
from hmm_imitation.teamplay.soccer.play_record import (
    BALL_DISTANCE_DEADBAND_M,
    MIN_PLAY_SPEED_M_S,
    SPEED_GAIN_PER_S,
)
from hmm_imitation.teamplay.soccer.playbook import Task
from hmm_imitation.teamplay.soccer.team_state import Mover
from hmm_imitation.world.records import Body, Play, Pose, Views

_MIN_BALL_SPEED_M_S = 1.5
"""Lower bound on the speed limit of a robot that fetches a moving ball, or kicks."""
_MAX_BALL_REST_SPEED_M_S = 0.3
_MIN_PASS_SPEED_M_S = 1.0
_MIN_PASS_SPEED_FRACTION = 0.8
"""A pass arrives at no less than this fraction of `behavior.pass_arrival_speed`."""
_RECEPTION_TOLERANCE_M = 1.0
_MAX_MISS_M, _COURSE_ERROR_RAD = 0.25, 0.06
_MEAN_PASS_SPEED_M_S = 2.5
_MAX_LEAD_ERROR_M, _MIN_RUN_SPEED_M_S = 0.5, 0.35
_FETCH_MODULE, _TRAVEL_MODULE = "approach_ball", "keep_station"


def build_task_play(
    task: Task,
    origin: complex,
    target: complex,
    views: Views,
    pose: Pose,
    settings: Settings,
    *,
    has_arrived: bool,
    is_last: bool,
    is_shot_taken: bool,
) -> Play:
    """Build the `Play` record that executes `task` in one frame.

    The play's own module runs whenever the ball is where the play's definition has it. Otherwise
    the robot first fetches the ball, or carries it to the target.

    Args:
        task: This robot's task.
        origin: The task's origin in the field frame.
        target: Its target in the field frame.
        views: Views of the frame.
        pose: This robot's pose in the field frame.
        settings: Current settings.
        has_arrived: Whether the robot has reached `target`.
        is_last: Whether the task is the role's last in its phase.
        is_shot_taken: Whether the attack's last kick has been made.
    """
    definition = settings.teamplay.all_plays[task.play]
    tolerance = settings.teamplay.position_tolerance if is_last and task.kind == "position" else 0.0
    station = Body("station", *pose.to_local(target.real, target.imag), sigma=tolerance)
    excess = max(station.distance - abs(target - origin), 0.0)
    speed = max(task.speed, MIN_PLAY_SPEED_M_S) + SPEED_GAIN_PER_S * excess
    play = Play(views.stamp, task.play, definition.module, views, False, speed, station)
    if task.kind == "position":
        return play if definition.ball == "partner" else play._replace(module=_TRAVEL_MODULE)
    if is_shot_taken:
        return play._replace(module="")
    # A kicking module fetches a dropped ball itself, and does not run after one that it kicked.
    is_kicking = task.kind == "kick" and has_arrived
    if task.kind == "receive" or not (views.status.ball_held or is_kicking):
        return _build_fetch_play(play, task, definition)
    module = settings.behavior.definitions.get(definition.module)
    is_aiming = module is not None and module.ends_with_kick and has_arrived
    if is_aiming:
        kick = task.kind == "kick" and definition.kick
        pass_speed = _limit_pass_speed(task.pass_speed, settings)
        return play._replace(
            kick=kick, speed=max(speed, _MIN_BALL_SPEED_M_S), pass_speed=pass_speed
        )
    if definition.ball == "own" and module is not None and module.target == "station":
        return play
    return play._replace(module=_TRAVEL_MODULE)


def is_pass_premature(passer: complex, receiver: Mover, reception_point: complex) -> bool:
    """Return whether a pass ahead of the running `receiver` would overshoot where it stops."""
    offset, speed = reception_point - receiver.position, abs(receiver.velocity)
    lead = speed * abs(receiver.position - passer) / _MEAN_PASS_SPEED_M_S
    is_approaching = (receiver.velocity * offset.conjugate()).real > -_MAX_LEAD_ERROR_M * speed
    return speed > _MIN_RUN_SPEED_M_S and is_approaching and lead > abs(offset) + _MAX_LEAD_ERROR_M


def _limit_pass_speed(speed: float, settings: Settings) -> float:
    """Limit a demonstrated arrival `speed` to those that arrive and can be caught; 0 stays 0."""
    behavior = settings.behavior
    min_speed = _MIN_PASS_SPEED_FRACTION * behavior.pass_arrival_speed
    max_speed = max(behavior.contested_pass_arrival_speed, behavior.pass_arrival_speed)
    return speed and min(max(speed, min_speed), max_speed)


def _build_fetch_play(play: Play, task: Task, definition: PlayDefinition) -> Play:
    ball = play.views.own and play.views.own.ball
    speed = max(task.speed, MIN_PLAY_SPEED_M_S)
    if ball is None or math.hypot(ball.vx, ball.vy) > _MAX_BALL_REST_SPEED_M_S:
        speed = max(speed, _MIN_BALL_SPEED_M_S)
    if ball is not None:
        speed += SPEED_GAIN_PER_S * max(ball.distance - BALL_DISTANCE_DEADBAND_M, 0.0)
    if task.kind == "receive" and ball is not None and _is_on_course(ball, play.station):
        return play._replace(module=_TRAVEL_MODULE, speed=speed)
    return play._replace(
        module=definition.module if definition.ball == "loose" else _FETCH_MODULE,
        speed=speed,
        station=None if task.kind == "receive" else play.station,
    )


def _is_on_course(ball: Body, station: Body | None) -> bool:
    """Return whether `ball` rolls at a robot that is near `station`, which can then wait for it."""
    speed = math.hypot(ball.vx, ball.vy)
    max_miss = _MAX_MISS_M + _COURSE_ERROR_RAD * ball.distance
    return (
        station is not None
        and station.distance < _RECEPTION_TOLERANCE_M
        and ball.x * ball.vx + ball.y * ball.vy < -_MIN_PASS_SPEED_M_S * ball.distance
        and abs(ball.x * ball.vy - ball.y * ball.vx) < max_miss * speed
    )
