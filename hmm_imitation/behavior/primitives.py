"""Motor primitives: the motion of each action. The policy decides when an action is used."""

import math

from hmm_imitation.settings import Settings
from hmm_imitation.settings.definitions import BehaviorDefinition
from hmm_imitation.values.actions import MAX_KICK_TRIM_RAD, Action
from hmm_imitation.values.variables import Situation
from hmm_imitation.world.geometry import clamp_magnitude, limit_length, rotate_vector, wrap_angle
from hmm_imitation.world.records import Body, Motion, Velocity

_APPROACH_GAIN_PER_S = 2.0
_BRAKING_FRACTION = 0.55
"""Fraction of the maximum acceleration that braking is planned with; the rest covers latency."""
_FOLLOWING_MARGIN_M, _FOLLOWING_GAIN_PER_S, _MAX_FOLLOWING_SPEED_M_S = 0.15, 4.0, 0.55
"""A released ball is followed this far beyond `rules.release_distance`, with this gain and at most
this relative speed."""
_LINE_GAIN_PER_S, _LINE_BRAKING_FRACTION, _MAX_YIELD_SPEED_M_S = 5.0, 0.7, 0.5
_STATION_TURN_DISTANCE_M = 0.5
"""A carrier nearer than this to its station keeps its heading."""
_BALL_SPEED_DEADBAND_M_S = 0.15
_BALL_CLEARANCE_M = 0.6
_ORBIT_SPEED_M_S = 1.0
_MIN_TURN_RATE_RAD_S = 0.3
_KICK_TURN_RATE_TOLERANCE_RAD_S = 0.3
_MIN_SHOT_ANGLE_SINE = 0.35
"""Minimum sine of the angle to the goal line at which a shot fits between the posts."""
_MAX_TARGET_AGE_S = 0.3


class Primitives:
    """Converts the actions of one behaviour to motions in the robot frame.

    Attributes:
        pass_arrival_speed: Speed in m/s at which a pass is to reach its receiver.
    """

    def __init__(self, settings: Settings, definition: BehaviorDefinition) -> None:
        self._robot, self._behavior = settings.robot, settings.behavior
        self._target, self._kicks = definition.target, definition.ends_with_kick
        self._following_distance = settings.rules.release_distance + _FOLLOWING_MARGIN_M
        self.pass_arrival_speed = settings.behavior.pass_arrival_speed
        self._uses_possession = definition.uses_possession
        self._hold_distance = settings.robot.hold_distance
        low, high = definition.goal.get(f"{definition.target}_distance", (0.0, 0.0))
        self._standoff = 2 * self._hold_distance + 0.3 if self._kicks else (low + high) / 2

    def predict_receiver(self, situation: Situation) -> Situation:
        """Return `situation` with a moving receiver at the point where a pass would meet it."""
        teammate = situation.teammate
        if not self._kicks or self._target != "teammate" or teammate is None:
            return situation
        vx, vy = _apply_velocity_deadband(teammate.vx, teammate.vy, 0.25)
        x, y = teammate.x, teammate.y
        for _ in range(2):
            distance = max(math.hypot(x, y) - 2 * self._hold_distance, 0.0)
            flight_time = (
                2 * distance / (self._compute_pass_speed(distance) + self.pass_arrival_speed)
            )
            # Limit the lead, so that an approaching receiver is not predicted beyond the passer.
            dx, dy = limit_length(vx * flight_time, vy * flight_time, 0.6 * teammate.distance)
            x, y = teammate.x + dx, teammate.y + dy
        return situation._replace(teammate=Body(teammate.name, x, y, *teammate[3:]))

    def compute_motion(self, action: int, situation: Situation, own_velocity: Velocity) -> Motion:
        """Compute the motion for one frame.

        Args:
            action: An `Action`.
            situation: Ball and targets in the robot frame.
            own_velocity: The robot's current velocity in the robot frame.

        Returns:
            Velocity in the robot frame, dribbler state and kick speed.
        """
        ball, target = situation.ball, getattr(situation, self._target)
        if situation.held:
            return self._compute_motion_with_ball(action, situation, target, own_velocity)
        vx = vy = 0.0
        if action == Action.TO_BALL and ball is not None:
            vx, vy = self._compute_intercept_velocity(ball)
            if not self._uses_possession:
                # No state would show the catch, so the robot would stand with the ball for good.
                vx, vy = self._apply_ball_avoidance(ball, vx, vy)
        elif Action.FROM_BALL <= action <= Action.RIGHT_OF_BALL and ball is not None:
            vx, vy = self._compute_orbit_velocity(ball, action - Action.FROM_BALL)
        elif action == Action.TO_TARGET:
            vx, vy = self._apply_ball_avoidance(ball, *self._compute_approach_velocity(target))
        elif Action.FROM_TARGET <= action <= Action.RIGHT_OF_TARGET:
            vx, vy = self._apply_ball_avoidance(
                ball, *self._compute_orbit_velocity(target, action - Action.FROM_TARGET)
            )
        elif action == Action.STAY and self._target == "station":
            vx, vy = self._apply_ball_avoidance(ball, target.vx, target.vy)
        elif action == Action.STAY:
            return Motion()
        dribbler = action == Action.TO_BALL and self._uses_possession
        return Motion(self._face_ball(vx, vy, ball, own_velocity), dribbler)

    def compute_catching_motion(self, ball: Body, own_velocity: Velocity) -> Motion:
        """Intercept `ball` with the dribbler running, whatever the behaviour."""
        velocity = self._compute_intercept_velocity(ball)
        return Motion(self._face_ball(*velocity, ball, own_velocity), dribbler=True)

    def compute_reception_motion(self, ball: Body, own_velocity: Velocity) -> Motion:
        """Move onto the line of a rolling `ball` at once, and back away from a fast one."""
        robot, behavior = self._robot, self._behavior
        speed, direction = math.hypot(ball.vx, ball.vy), math.atan2(ball.vy, ball.vx)
        if speed < behavior.max_catch_speed / 2:
            return self.compute_catching_motion(ball, own_velocity)
        _, offset = rotate_vector(
            ball.x - own_velocity.vx * behavior.command_latency,
            ball.y - own_velocity.vy * behavior.command_latency,
            -direction,
        )
        braking_limit = math.sqrt(2 * _LINE_BRAKING_FRACTION * robot.max_acceleration * abs(offset))
        across = clamp_magnitude(_LINE_GAIN_PER_S * offset, min(braking_limit, robot.max_speed))
        along = clamp_magnitude(speed - behavior.max_catch_speed, _MAX_YIELD_SPEED_M_S)
        vx, vy = rotate_vector(along, across, direction)
        return Motion(self._face_ball(vx, vy, ball, own_velocity), dribbler=True)

    def compute_standing_kick_motion(self, situation: Situation, own_velocity: Velocity) -> Motion:
        """Turn on the spot with the held ball, and kick it at the target."""
        target = getattr(situation, self._target)
        if abs(target.bearing) <= MAX_KICK_TRIM_RAD:
            return self._compute_kick_motion(situation, target, own_velocity)
        omega = self._compute_turn_rate(target, own_velocity, self._robot.max_turn_rate_with_ball)
        return Motion(Velocity(0.0, 0.0, omega), dribbler=True)

    def compute_following_motion(self, ball: Body, own_velocity: Velocity) -> Motion:
        """Follow `ball` just beyond `rules.release_distance`, with the dribbler off."""
        speed = clamp_magnitude(
            _FOLLOWING_GAIN_PER_S * (ball.distance - self._following_distance),
            _MAX_FOLLOWING_SPEED_M_S,
        )
        dx, dy = rotate_vector(speed, 0.0, ball.bearing)
        vx, vy = _apply_velocity_deadband(ball.vx, ball.vy, _BALL_SPEED_DEADBAND_M_S)
        return Motion(self._face_ball(vx + dx, vy + dy, ball, own_velocity))

    def _face_ball(
        self, vx: float, vy: float, ball: Body | None, own_velocity: Velocity
    ) -> Velocity:
        """Return (`vx`, `vy`) in the axes in which it will act, with a turn towards `ball`."""
        omega = (
            0.0
            if ball is None
            else self._compute_turn_rate(ball, own_velocity, self._robot.max_turn_rate)
        )
        turn = own_velocity.omega * self._behavior.command_latency
        return Velocity(*rotate_vector(vx, vy, -turn), omega)

    def _compute_motion_with_ball(
        self, action: int, situation: Situation, target: Body, own_velocity: Velocity
    ) -> Motion:
        robot, vx, vy, omega = self._robot, 0.0, 0.0, 0.0
        max_turn_rate = robot.max_turn_rate_with_ball
        if action == Action.KICK:
            return self._compute_kick_motion(situation, target, own_velocity)
        if action == Action.FROM_BALL:
            vx = -robot.max_reverse_with_ball
        elif action in (Action.LEFT_OF_BALL, Action.RIGHT_OF_BALL):
            # Orbiting a held ball to the left is a right turn. The rate falls as the target's
            # bearing does.
            side = -1 if action == Action.LEFT_OF_BALL else 1
            omega = side * max(
                abs(self._compute_turn_rate(target, own_velocity, max_turn_rate)),
                _MIN_TURN_RATE_RAD_S,
            )
        elif action == Action.FROM_TARGET:
            vx, vy = limit_length(
                *self._compute_orbit_velocity(target, 0), robot.max_reverse_with_ball
            )
        elif (
            action == Action.TO_TARGET
            and self._target == "station"
            and target.distance < _STATION_TURN_DISTANCE_M
        ):
            vx, vy = self._compute_approach_velocity(target)
        elif action >= Action.TO_TARGET:
            omega = self._compute_turn_rate(target, own_velocity, max_turn_rate)
            if action == Action.TO_TARGET:
                vx, vy = self._compute_approach_velocity(target)
            else:
                vx, vy = self._compute_orbit_velocity(target, action - Action.FROM_TARGET)
            speed_factor = max(math.cos(target.bearing), 0.0) ** 2
            vx, vy = max(speed_factor * vx, -robot.max_reverse_with_ball), speed_factor * vy
        return Motion(Velocity(vx, vy, omega), dribbler=True)

    def _compute_kick_motion(
        self, situation: Situation, target: Body, own_velocity: Velocity
    ) -> Motion:
        """Stop translating, correct the aim, and kick once aligned."""
        if abs(target.bearing) > MAX_KICK_TRIM_RAD:
            return Motion(dribbler=True)
        robot, distance = self._robot, target.distance
        if self._target == "goal" and (sidestep_speed := _compute_sidestep_speed(situation)):
            omega = self._compute_turn_rate(target, own_velocity, robot.max_turn_rate_with_ball)
            return Motion(Velocity(0.0, sidestep_speed, omega), dribbler=True)
        kick_speed = robot.max_kick
        if self._target == "teammate":
            kick_speed = min(
                kick_speed, max(self._compute_pass_speed(distance) - own_velocity.vx, 0.5)
            )
        # The robot's velocity adds to the kick velocity.
        error = wrap_angle(
            target.bearing - math.atan2(own_velocity.vy, own_velocity.vx + kick_speed)
        )
        bearing_rate = _compute_bearing_rate(target, own_velocity)
        is_aligned = (
            abs(error) < max(0.02, 0.12 / max(distance, 0.5))
            and abs(own_velocity.omega - bearing_rate) < _KICK_TURN_RATE_TOLERANCE_RAD_S
            and target.age <= _MAX_TARGET_AGE_S
        )
        omega = clamp_magnitude(
            self._behavior.turn_gain * error + bearing_rate, robot.max_turn_rate_with_ball
        )
        return Motion(Velocity(0.0, 0.0, omega), True, kick_speed if is_aligned else 0.0)

    def _compute_pass_speed(self, distance: float) -> float:
        deceleration = self._behavior.ball_deceleration
        return math.sqrt(self.pass_arrival_speed**2 + 2 * deceleration * distance)

    def _compute_intercept_velocity(self, ball: Body) -> tuple[float, float]:
        """Return a velocity that keeps the ball's bearing constant (a collision course) and limits
        the contact speed.
        """
        max_speed, bearing = self._robot.max_speed, ball.bearing
        radial, tangential = rotate_vector(
            *_apply_velocity_deadband(ball.vx, ball.vy, _BALL_SPEED_DEADBAND_M_S), -bearing
        )
        gap = max(ball.distance - self._hold_distance, 0.0)
        # Reserve distance for turning the dribbler towards the ball before contact.
        braking_distance = gap - 0.5 * max(abs(bearing) - 0.3, 0.0)
        approach_speed = (
            self._compute_approach_speed(braking_distance) + self._behavior.contact_speed
            if braking_distance > 0
            else 0.0
        )
        if radial > 0:
            approach_speed += radial
        else:
            approach_speed = min(
                approach_speed,
                max(self._behavior.max_catch_speed + radial, -0.5) + max(gap - 2.0, 0.0) / 2,
            )
        tangential = clamp_magnitude(tangential, 0.9 * max_speed)
        return rotate_vector(
            clamp_magnitude(approach_speed, math.sqrt(max_speed**2 - tangential**2)),
            tangential,
            bearing,
        )

    def _compute_approach_velocity(self, target: Body) -> tuple[float, float]:
        speed = self._compute_approach_speed(max(target.distance - self._standoff, 0.0))
        vx, vy = rotate_vector(speed, 0.0, target.bearing)
        if self._target == "station":
            vx, vy = vx + target.vx, vy + target.vy
        return limit_length(vx, vy, self._robot.max_speed)

    def _compute_orbit_velocity(self, body: Body, direction_index: int) -> tuple[float, float]:
        """Return a velocity away from `body` (`direction_index` 0), or around it to the left (1) or
        right (2).
        """
        speed = min(_ORBIT_SPEED_M_S, self._robot.max_speed, 0.3 + body.distance)
        return rotate_vector(
            speed, 0.0, body.bearing + (math.pi, math.pi / 2, -math.pi / 2)[direction_index]
        )

    def _compute_approach_speed(self, gap: float) -> float:
        """Return the speed in m/s from which the robot can stop within `gap` metres."""
        braking_limit = math.sqrt(2 * _BRAKING_FRACTION * self._robot.max_acceleration * gap)
        return min(self._robot.max_speed, _APPROACH_GAIN_PER_S * gap, braking_limit)

    def _apply_ball_avoidance(self, ball: Body | None, vx: float, vy: float) -> tuple[float, float]:
        """Deflect the velocity around `ball` if it would enter `_BALL_CLEARANCE_M`."""
        if ball is None:
            return vx, vy
        radial, tangential = rotate_vector(vx, vy, -ball.bearing)
        gap = ball.distance - self._hold_distance - _BALL_CLEARANCE_M
        max_radial = self._compute_approach_speed(gap) if gap > 0 else gap
        if radial <= max_radial:
            return vx, vy
        tangential += math.copysign(max(radial - max(max_radial, 0.0), 0.0), tangential)
        return limit_length(
            *rotate_vector(max_radial, tangential, ball.bearing), self._robot.max_speed
        )

    def _compute_turn_rate(self, body: Body, own_velocity: Velocity, max_turn_rate: float) -> float:
        error = body.bearing
        braking_limit = math.sqrt(
            2 * _BRAKING_FRACTION * self._robot.max_turn_acceleration * abs(error)
        )
        return clamp_magnitude(
            clamp_magnitude(self._behavior.turn_gain * error, braking_limit)
            + _compute_bearing_rate(body, own_velocity),
            max_turn_rate,
        )


def _compute_bearing_rate(body: Body, own_velocity: Velocity) -> float:
    """Return the rate in rad/s at which the direction to `body` rotates in a fixed frame."""
    tangential = body.x * (body.vy - own_velocity.vy) - body.y * (body.vx - own_velocity.vx)
    return tangential / max(body.x**2 + body.y**2, 0.5)


def _apply_velocity_deadband(vx: float, vy: float, deadband: float) -> tuple[float, float]:
    """Scale a measured velocity to zero below `deadband`, rising linearly to unscaled at twice
    that.
    """
    factor = min(max(math.hypot(vx, vy) / deadband - 1.0, 0.0), 1.0)
    return vx * factor, vy * factor


def _compute_sidestep_speed(situation: Situation) -> float:
    """Return the lateral speed that widens the shot angle of a robot near the goal line, or 0 if it
    suffices.
    """
    goal, own_goal = situation.goal, situation.own_goal
    if goal is None or own_goal is None:
        return 0.0
    infield_direction = math.atan2(own_goal.y - goal.y, own_goal.x - goal.x)
    if goal.distance < 1.0 or -math.cos(goal.bearing - infield_direction) >= _MIN_SHOT_ANGLE_SINE:
        return 0.0
    return math.copysign(_ORBIT_SPEED_M_S, math.sin(infield_direction))
