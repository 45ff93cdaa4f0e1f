"""Kick interlock: the ball must be in the dribbler, and the lane ahead of it must be clear."""

from hmm_imitation.drive.clearance import iterate_obstacles_with_team
from hmm_imitation.drive.crossing import MIN_WALKING_SPEED_M_S
from hmm_imitation.settings import Settings
from hmm_imitation.world.field import BALL_RADIUS_M
from hmm_imitation.world.records import Body, Pose, Views
from hmm_imitation.world.stop_reasons import KickRefusal, KickRefusalReason

_MAX_RECEIVER_BEARING_RAD = 0.35
_MEAN_SPEED_FRACTION = 0.7
"""A rolling ball's mean speed over its path, relative to the speed of the kick."""


def find_kick_refusal(
    views: Views, pose: Pose | None, speed: float, settings: Settings
) -> KickRefusal | None:
    """Return why a kick must be refused, or None if it is allowed.

    Args:
        views: Provides the ball and the obstacles in the robot frame.
        pose: Pose in the field frame, or None; used to recognize people beyond the carpet.
        speed: Requested ball speed, m/s.
        settings: Robot size and kick clearances.
    """
    robot, drive = settings.robot, settings.drive
    ball = None if views.own is None else views.own.ball
    if ball is None or not ball.age <= drive.oldest_ball:
        return KickRefusal(KickRefusalReason.BALL_NOT_DETECTED)
    gap_tolerance = drive.kick_held_ball_gap if views.status.ball_held else drive.kick_ball_gap
    if not (
        ball.distance <= robot.hold_distance + gap_tolerance
        and abs(ball.bearing) <= drive.kick_ball_bearing
    ):
        return KickRefusal(KickRefusalReason.BALL_NOT_IN_DRIBBLER)
    person_range = max(
        ball.x + max(drive.kick_clearance, drive.kick_person_clearance) + robot.radius,
        _measure_target_distance(views, speed, settings),
    )
    for body, team in iterate_obstacles_with_team(views):
        if team == "teammate" and speed <= drive.hardest_pass:
            continue
        # A person beyond the carpet is behind a net or the barrier, so the robot clearance
        # suffices.
        if team == "obstacle" and not _is_beyond_carpet(body.x, body.y, pose, settings):
            is_blocking = 0 < body.x < person_range and _is_entering_lane(body, speed, settings)
        else:
            robot_range = ball.x + drive.kick_clearance + robot.radius
            is_blocking = 0 < body.x < robot_range and abs(body.y) < robot.radius + BALL_RADIUS_M
        if is_blocking:
            return KickRefusal(KickRefusalReason.LANE_BLOCKED, body.name)
    return None


def _measure_target_distance(views: Views, speed: float, settings: Settings) -> float:
    """Return the forward distance (m) to the receiver or goal of the kick, or 0 without one."""
    if views.own is None:
        return 0.0
    if speed <= settings.drive.hardest_pass:
        for teammate in views.own.teammates:
            if abs(teammate.bearing) < _MAX_RECEIVER_BEARING_RAD:
                return teammate.x
    goal, field = views.own.goal, settings.field
    if goal is not None and abs(goal.y) < field.goal_width / 2:
        return goal.x + field.goal_depth
    return 0.0


def _is_entering_lane(person: Body, speed: float, settings: Settings) -> bool:
    """Return whether `person` is in the ball's lane, or enters it before the ball passes."""
    drive = settings.drive
    half_width = (
        settings.robot.radius
        + BALL_RADIUS_M
        + drive.robot_clearance
        + drive.kick_lane_widening * person.x
    )
    final_y = person.y
    if abs(person.vy) >= MIN_WALKING_SPEED_M_S:
        final_y += person.vy * (drive.reaction_time + person.x / (_MEAN_SPEED_FRACTION * speed))
    return min(person.y, final_y) < half_width and max(person.y, final_y) > -half_width


def _is_beyond_carpet(x: float, y: float, pose: Pose | None, settings: Settings) -> bool:
    field = settings.field
    return pose is not None and not field.contains_point(*pose.to_parent(x, y), field.border)
