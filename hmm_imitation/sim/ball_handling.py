"""Dribbler, kicker and out-of-play rules, shared by the built-in physics and Gazebo."""

import math
from random import Random
from typing import Literal, NamedTuple

from hmm_imitation.settings import Settings
from hmm_imitation.sim.base import RobotBase
from hmm_imitation.world.field import BALL_RADIUS_M, FieldSettings
from hmm_imitation.world.geometry import rotate_vector

EventKind = Literal["catch", "lose", "kick", "goal", "own_goal", "out", "collision"]

DRIBBLER_REACH_M = 0.05
"""Distance by which the dribbler's wheels extend beyond the body."""
_GRIP_LIMIT_FACTOR = 1.3
_MAX_RECOVERY_SPEED_M_S = 0.8
"""The dribbler does not catch a ball that moves away faster than this."""
_RECATCH_DELAY_S = 0.3


class Event(NamedTuple):
    """A simulation event. For `goal`, `own_goal` and `out`, `robot` touched the ball last."""

    stamp: int
    kind: EventKind
    robot: str


class Ball:
    """The ball's true state in the field frame, its holder and the robot that touched it last."""

    def __init__(self, position: tuple[float, float], velocity: tuple[float, float]) -> None:
        self.x, self.y = map(float, position)
        self.vx, self.vy = map(float, velocity)
        self.holder: RobotBase | None = None
        self.touched_by = ""
        self.in_play = True


class BallHandler:
    """Catches, carries, drops and kicks one ball."""

    def __init__(self, settings: Settings, ball: Ball, random: Random) -> None:
        self._robot, self._sim, self._ball = settings.robot, settings.sim, ball
        self._hold_distance = settings.robot.hold_distance
        self._gauss = random.gauss
        self._last_release: tuple[RobotBase | None, float] = (None, 0.0)
        self._tackle_start_times: dict[RobotBase, float] = {}

    def try_catch(self, robot: RobotBase, time: float) -> bool:
        """Catch the ball if it is in the robot's running dribbler and slow enough. Returns whether
        it was caught.
        """
        ball = self._ball
        if not (robot.dribbler and self._is_in_dribbler(robot, time)):
            return False
        departure_speed, lateral_speed = rotate_vector(
            ball.vx - robot.vx, ball.vy - robot.vy, -robot.heading
        )
        caught = (
            math.hypot(departure_speed, lateral_speed) <= self._sim.catch_speed
            and departure_speed < _MAX_RECOVERY_SPEED_M_S
        )
        if caught:
            self.move_ball_to_dribbler(robot)
        return caught

    def try_tackle(self, robot: RobotBase, time: float) -> bool:
        """Give `robot` an opponent's ball that has been in its running dribbler for
        `sim.tackle_duration`. Returns whether it took the ball.
        """
        holder = self._ball.holder
        is_opponent = holder is not None and holder.team != robot.team
        if not (is_opponent and robot.dribbler and self._is_in_dribbler(robot, time)):
            self._tackle_start_times.pop(robot, None)
            return False
        if time - self._tackle_start_times.setdefault(robot, time) < self._sim.tackle_duration:
            return False
        self._tackle_start_times.clear()
        self._last_release = (holder, time)
        self.move_ball_to_dribbler(robot)
        return True

    def move_ball_to_dribbler(self, robot: RobotBase) -> None:
        """Set the ball's position and velocity to those of the robot's dribbler."""
        ball = self._ball
        dx, dy = rotate_vector(self._hold_distance, 0.0, robot.heading)
        ball.x, ball.y = robot.x + dx, robot.y + dy
        ball.vx, ball.vy = robot.vx - robot.omega * dy, robot.vy + robot.omega * dx
        ball.holder, ball.touched_by = robot, robot.name

    def try_release(self, robot: RobotBase, time: float) -> bool:
        """Release the ball if the dribbler is off or the robot turns or reverses too fast. Returns
        whether it was released.
        """
        ahead, _ = rotate_vector(robot.vx, robot.vy, -robot.heading)
        dropped = (
            not robot.dribbler
            or -ahead > _GRIP_LIMIT_FACTOR * self._robot.max_reverse_with_ball + 0.05
            or abs(robot.omega) > _GRIP_LIMIT_FACTOR * self._robot.max_turn_rate_with_ball
        )
        if dropped:
            self._ball.holder, self._last_release = None, (robot, time)
        return dropped

    def try_kick(self, robot: RobotBase, time: float) -> bool:
        """Kick a ball in the dribbler straight ahead, adding the robot's velocity. Returns whether
        there was a ball.
        """
        ball, noise = self._ball, self._sim.motor_noise
        if not self._is_in_dribbler(robot, time):
            return False
        speed = robot.kick_speed * (1 + self._gauss(0.0, noise))
        vx, vy = rotate_vector(speed, 0.0, robot.heading + self._gauss(0.0, noise / 3))
        ball.vx, ball.vy = robot.vx + vx, robot.vy + vy
        ball.holder, ball.touched_by, self._last_release = None, robot.name, (robot, time)
        return True

    def _is_in_dribbler(self, robot: RobotBase, time: float) -> bool:
        if robot is self._last_release[0] and time - self._last_release[1] < _RECATCH_DELAY_S:
            return False
        ahead, left = rotate_vector(self._ball.x - robot.x, self._ball.y - robot.y, -robot.heading)
        return (
            math.hypot(ahead, left) <= self._hold_distance + DRIBBLER_REACH_M
            and abs(math.atan2(left, ahead)) <= self._sim.catch_angle
        )


def update_ball_in_play(ball: Ball, field: FieldSettings) -> EventKind | None:
    """Update `ball.in_play`. Returns the event in the step in which the whole ball crosses a line,
    else None.
    """
    was_in_play, ball.in_play = ball.in_play, field.contains_point(ball.x, ball.y, BALL_RADIUS_M)
    if ball.in_play or not was_in_play:
        return None
    if abs(ball.y) < field.goal_width / 2:
        return "goal" if ball.x > 0 else "own_goal"
    return "out"
