"""The robot's side of the dribble rule: a long dribble is split by releasing the ball."""

import math

from hmm_imitation.behavior.primitives import Primitives
from hmm_imitation.settings import Settings
from hmm_imitation.settings.definitions import BUILT_IN_DEFINITIONS
from hmm_imitation.world.geometry import limit_length, rotate_vector
from hmm_imitation.world.records import Motion, Pose, Status, Velocity, View, Views
from hmm_imitation.world.stamps import to_seconds

_TOUCH_GAP_M = 0.08
"""A loose ball this near the dribbler may have been touched, which starts a dribble."""
_RELEASE_DISTANCE_MARGIN_M, _RELEASE_DURATION_MARGIN_S = 0.04, 0.05
_SEPARATION_TIME_S = 0.3
"""Time from the decision to release until the ball no longer touches the robot."""
_RELEASE_TIME_S, _RELEASE_TIMEOUT_S = 1.4, 4.0
"""Typical and longest time from a release until the ball is caught again."""
_MAX_RECATCH_DISTANCE_M = 1.5
_MIN_SPEED_M_S = 0.15
_MIN_OUTWARD_SPEED_M_S = 0.05
_DECELERATION_FRACTION = 0.5
"""Fraction of `robot.max_acceleration` with which the robot slows down for a release."""
_ROLL_CLEARANCE_M = 0.4
"""A released ball stops at least this far from a line, and from the body of an obstacle."""


class DribbleRule:
    """Tracks the current dribble, and releases and catches the ball before a limit is reached.

    Attributes:
        is_releasing: Whether a release is in progress; `compute_release_motion` then has control.
        origin: Position of the ball at the start of the dribble, in the robot frame, or None.
    """

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._primitives = Primitives(settings, BUILT_IN_DEFINITIONS["approach_ball"])
        self.is_releasing = False
        self.origin: tuple[float, float] | None = None
        self._backward_distance = 0.0
        self._stamp = self._last_near_stamp = self._release_stamp = 0
        self._status, self._commanded_velocity = Status(), Velocity()
        self._is_separated = False

    @property
    def radius(self) -> float:
        """Distance in m from `origin` within which the robot's centre may have any heading."""
        settings = self._settings
        margin = settings.robot.hold_distance + settings.behavior.dribble_margin
        return settings.rules.dribble_radius - margin

    def update(self, stamp: int, view: View, status: Status) -> None:
        """Advance the dribble to the frame at `stamp`. Call this first in each frame."""
        rules, ball = self._settings.rules, view.ball
        if self.origin is not None:
            displacement = self._compute_displacement(stamp, status)
            self.origin = displacement.to_local(*self.origin)
            self._backward_distance += max(-displacement.x, 0.0) * view.holds_ball
        self._stamp, self._status = stamp, status
        distance = math.inf if ball is None else ball.distance
        if distance <= rules.release_distance + _RELEASE_DISTANCE_MARGIN_M or view.holds_ball:
            self._last_near_stamp = stamp
        released_s = to_seconds(stamp - self._last_near_stamp)
        if released_s > rules.release_duration + _RELEASE_DURATION_MARGIN_S:
            self.origin, self._is_separated = None, True
        is_touching = distance <= self._settings.robot.hold_distance + _TOUCH_GAP_M
        if self.origin is None and ball is not None and is_touching:
            self.origin, self._backward_distance = (ball.x, ball.y), 0.0
        if (
            (self._is_separated and view.holds_ball)
            or distance > rules.release_distance + _MAX_RECATCH_DISTANCE_M
            or to_seconds(stamp - self._release_stamp) > rules.release_duration + _RELEASE_TIMEOUT_S
        ):
            self.is_releasing = False

    def limit_motion(self, motion: Motion, views: Views, target_distance: float) -> Motion:
        """Slow `motion` down towards the dribble's limit, and start a release there.

        Args:
            motion: Motion that the behaviour requests.
            views: Views of the frame.
            target_distance: Distance in m that the robot still has to go; infinite if unknown.
        """
        view, settings = views.own, self._settings
        self._commanded_velocity = motion.velocity
        if view is None or self.origin is None or not view.holds_ball or motion.kick:
            return motion
        vx, vy, omega = motion.velocity
        distance = math.hypot(*self.origin)
        outward = math.atan2(-self.origin[1], -self.origin[0])
        reserve = self.radius - distance
        backward_reserve = (
            settings.rules.max_backward_distance
            - settings.behavior.dribble_margin
            - self._backward_distance
            - max(-view.vx, 0.0) * _SEPARATION_TIME_S
        )
        is_leaving = rotate_vector(vx, vy, -outward)[0] > _MIN_OUTWARD_SPEED_M_S
        outward_speed = max(rotate_vector(view.vx, view.vy, -outward)[0], 0.0)
        if (
            (is_leaving and reserve < outward_speed * _SEPARATION_TIME_S)
            or reserve < -settings.behavior.dribble_margin / 2
            or (vx < 0 and backward_reserve < 0)
        ):
            self.is_releasing, self._is_separated, self._release_stamp = True, False, self._stamp
            return motion._replace(dribbler=False)
        deceleration = _DECELERATION_FRACTION * settings.robot.max_acceleration
        # A ball that is released in reverse follows the robot, which has to be nearly at rest.
        min_vx = -max(math.sqrt(2 * deceleration * max(backward_reserve, 0.0)), _MIN_SPEED_M_S)
        if vx < min_vx:
            vx = min_vx
            self._commanded_velocity = Velocity(vx, vy, omega)
            motion = motion._replace(velocity=self._commanded_velocity)
        if not is_leaving or target_distance < reserve:
            return motion
        free_distance = min(target_distance, self._measure_free_distance(views, math.atan2(vy, vx)))
        roll_distance = max(free_distance - max(reserve, 0.0), 0.0)
        release_speed = min(
            settings.behavior.release_speed,
            math.sqrt(2 * settings.behavior.ball_deceleration * roll_distance),
        )
        braking_distance = max(reserve - outward_speed * _SEPARATION_TIME_S, 0.0)
        max_speed = math.sqrt(release_speed**2 + 2 * deceleration * braking_distance)
        self._commanded_velocity = Velocity(
            *limit_length(vx, vy, max(max_speed, _MIN_SPEED_M_S)), omega
        )
        return motion._replace(velocity=self._commanded_velocity)

    def compute_release_motion(self, view: View, own_velocity: Velocity) -> Motion:
        """Follow the ball beyond `rules.release_distance` until the dribble ends, then catch it."""
        assert view.ball is not None
        if self._is_separated:
            motion = self._primitives.compute_catching_motion(view.ball, own_velocity)
        else:
            motion = self._primitives.compute_following_motion(view.ball, own_velocity)
        self._commanded_velocity = motion.velocity
        return motion

    def _compute_displacement(self, stamp: int, status: Status) -> Pose:
        """Return the motion since the last frame, by odometry, localization or the last command."""
        previous = self._status
        if previous.odometry and status.odometry:
            return previous.odometry.pose.compute_displacement_to(status.odometry.pose)
        if previous.pose and status.pose:
            return previous.pose.compute_displacement_to(status.pose)
        interval = to_seconds(stamp - self._stamp)
        return Pose(*(interval * component for component in self._commanded_velocity))

    def _measure_free_distance(self, views: Views, direction: float) -> float:
        """Return how far the ball may roll in `direction` (robot frame) from the dribbler, in m."""
        robot, field, pose = self._settings.robot, self._settings.field, views.status.pose
        clearance, distances = robot.hold_distance + _ROLL_CLEARANCE_M, [math.inf]
        for body in views.obstacles:
            approach_speed = max(-rotate_vector(body.vx, body.vy, -body.bearing)[0], 0.0)
            ahead, left = rotate_vector(body.x - robot.hold_distance, body.y, -direction)
            if ahead > 0 and abs(left) < clearance + _RELEASE_TIME_S * approach_speed / 2:
                distances.append(
                    math.hypot(ahead, left) - clearance - _RELEASE_TIME_S * approach_speed
                )
        if pose is not None:
            for position, component, size in zip(
                pose.to_parent(robot.hold_distance, 0.0),
                rotate_vector(1.0, 0.0, pose.heading + direction),
                (field.length, field.width),
                strict=True,
            ):
                gap = size / 2 - _ROLL_CLEARANCE_M - position * math.copysign(1.0, component)
                distances.append(gap / max(abs(component), 1e-6))
        return min(distances)
