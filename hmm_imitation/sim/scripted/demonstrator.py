"""A scripted demonstrator of one behaviour. It shares no code with the learners."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hmm_imitation.sim.simulator import Simulator
from hmm_imitation.world.geometry import clamp_magnitude, rotate_vector, wrap_angle
from hmm_imitation.world.records import Motion, Velocity

Position = tuple[float, float]
Script = Iterator[Motion]

DEMONSTRATED_BEHAVIORS = ("approach_ball", "approach_goal", "approach_teammate", "shoot", "pass")

_RELEASE_RESERVE_M = 0.8
"""The ball is released this far inside `rules.dribble_radius`."""
_RELEASE_SPEED_M_S, _RELEASE_GAP_M, _RELEASE_TIME_MARGIN_S = 1.0, 0.15, 0.1


class DemonstrationStyle(NamedTuple):
    """Variation of a demonstration.

    Attributes:
        speed: Driving speed in m/s.
        course_offset: Initial angle in radians between course and target, which curves the path.
        pause: Start time and duration in seconds of a stop.
        lines_up: Whether to circle behind the ball before taking it, instead of turning with it.
        kick_range: Distance in metres from the target within which to kick.
        turn_rate: Maximum turn rate with the ball, in rad/s.
    """

    speed: float = 1.2
    course_offset: float = 0.0
    pause: tuple[float, float] = (0.0, 0.0)
    lines_up: bool = False
    kick_range: float = 4.5
    turn_rate: float = 1.6


def sample_style(rng: np.random.Generator) -> DemonstrationStyle:
    """Sample speed, curvature, pause, technique, kick range and turn rate."""
    return DemonstrationStyle(
        speed=rng.uniform(0.5, 1.9),
        course_offset=rng.uniform(-0.6, 0.6),
        pause=(rng.uniform(1.0, 4.0), rng.uniform(0.4, 1.2) * (rng.random() < 0.3)),
        lines_up=bool(rng.random() < 0.5),
        kick_range=rng.uniform(3.0, 6.0),
        turn_rate=rng.uniform(0.9, 2.2),
    )


class Demonstrator:
    """Controls the robot `name` from the true state. `partner` is the teammate that it approaches
    or passes to.
    """

    def __init__(
        self, simulator: Simulator, name: str, partner: str, style: DemonstrationStyle
    ) -> None:
        self._simulator, self._style = simulator, style
        self._robot, self._partner = simulator.robots[name], simulator.robots[partner]
        self._catch_position = self._ball_position
        self._goal_x = simulator.settings.field.length / (
            -2 if self._robot.team == "opponent" else 2
        )

    def demonstrate_behavior(self, behavior: str) -> Script:
        """Yield the motion of each step, until the demonstrator has arrived or kicked."""
        goal, partner = (self._goal_x, 0.0), (self._partner.x, self._partner.y)
        script = {
            "approach_ball": self._fetch_ball(),
            "approach_goal": self._move_to(goal, 1.6),
            "approach_teammate": self._move_to(partner, 1.1),
            "shoot": self._fetch_and_kick(goal, 6.0),
            "pass": self._fetch_and_kick(partner, 3.2),
        }[behavior]
        pause_start, pause_duration = self._style.pause
        start_time = self._simulator.time
        for motion in script:
            while 0 <= self._simulator.time - start_time - pause_start < pause_duration:
                yield Motion(dribbler=True)
            if not self._holds_ball:
                self._catch_position = self._ball_position
            yield motion

    @property
    def _ball_position(self) -> Position:
        return self._simulator.ball.x, self._simulator.ball.y

    @property
    def _holds_ball(self) -> bool:
        return self._simulator.ball.holder is self._robot

    def _release_and_catch(self) -> Script:
        """Let the ball roll ahead until the dribble has ended by the rules, then catch it."""
        rules, ball = self._simulator.settings.rules, self._simulator.ball
        last_near_time, is_released = self._simulator.time, False
        while not (is_released and self._holds_ball):
            distance = self._compute_distance(self._ball_position)
            direction = self._compute_direction(self._ball_position)
            is_released = (
                self._simulator.time - last_near_time
                >= rules.release_duration + _RELEASE_TIME_MARGIN_S
            )
            if not is_released and distance <= rules.release_distance:
                last_near_time = self._simulator.time
            error = distance - rules.release_distance - _RELEASE_GAP_M
            relative_speed = 0.5 if is_released else clamp_magnitude(4 * error, 0.5)
            vx, vy = rotate_vector(relative_speed, 0.0, direction)
            vx, vy = rotate_vector(ball.vx + vx, ball.vy + vy, -self._robot.heading)
            turn_rate = 3.5 * wrap_angle(direction - self._robot.heading)
            yield Motion(Velocity(vx, vy, turn_rate), is_released)

    def _move_to(self, position: Position, stop_distance: float) -> Script:
        initial_distance = self._compute_distance(position)
        while (remaining := self._compute_distance(position)) > stop_distance:
            course = self._compute_direction(position) + self._style.course_offset * min(
                remaining / initial_distance, 1.0
            )
            speed = min(self._style.speed, 0.5 + remaining - stop_distance)
            if self._holds_ball:
                reserve = (
                    self._simulator.settings.rules.dribble_radius
                    - _RELEASE_RESERVE_M
                    - math.dist(self._ball_position, self._catch_position)
                )
                if reserve < 0:
                    yield from self._release_and_catch()
                    continue
                speed = min(speed, _RELEASE_SPEED_M_S + reserve)
                speed *= max(math.cos(course - self._robot.heading), 0.0) ** 2
            yield self._build_motion(speed, course, course, self._holds_ball)

    def _fetch_ball(self, curved: bool = True) -> Script:
        initial_distance = self._compute_distance(self._ball_position)
        while not self._holds_ball:
            remaining, ball_direction = (
                self._compute_distance(self._ball_position),
                self._compute_direction(self._ball_position),
            )
            speed = min(self._style.speed, 0.1 + remaining)
            if abs(wrap_angle(ball_direction - self._robot.heading)) > 0.35:
                speed = min(speed, max(remaining - 0.7, 0.0))
            course = ball_direction + curved * self._style.course_offset * min(
                remaining / initial_distance, 1.0
            )
            yield self._build_motion(speed, course, ball_direction, True)

    def _align_behind_ball(self, target: Position) -> Script:
        """Spiral towards the ball until it lies between the robot and `target`."""
        while not self._holds_ball:
            (x, y), ball_direction = (
                self._ball_position,
                self._compute_direction(self._ball_position),
            )
            angle_error = wrap_angle(math.atan2(target[1] - y, target[0] - x) - ball_direction)
            if abs(angle_error) < 0.15:
                return
            remaining = self._compute_distance(self._ball_position)
            tangent = math.asin(min(0.8 / remaining, 1.0)) + max(0.8 - remaining, 0.0)
            course = ball_direction - clamp_magnitude(2 * angle_error, tangent)
            yield self._build_motion(
                min(self._style.speed, 0.2 + 0.8 * remaining), course, ball_direction, True
            )

    def _fetch_and_kick(self, target: Position, kick_speed: float) -> Script:
        if self._style.lines_up:
            yield from self._align_behind_ball(target)
        yield from self._fetch_ball(curved=not self._style.lines_up)
        yield from self._move_to(target, self._style.kick_range)
        robot = self._robot
        while self._holds_ball:
            vx, vy = rotate_vector(kick_speed, 0.0, robot.heading)
            error = wrap_angle(
                self._compute_direction(target) - math.atan2(vy + robot.vy, vx + robot.vx)
            )
            motion = self._build_motion(0.0, 0.0, robot.heading + error, True)
            yield motion._replace(
                kick=kick_speed if abs(error) < 0.03 and abs(robot.omega) < 0.4 else 0.0
            )

    def _compute_distance(self, position: Position) -> float:
        return math.dist(position, (self._robot.x, self._robot.y))

    def _compute_direction(self, position: Position) -> float:
        return math.atan2(position[1] - self._robot.y, position[0] - self._robot.x)

    def _build_motion(self, speed: float, course: float, heading: float, dribbler: bool) -> Motion:
        """Return the motion along `course`, avoiding the partner and, unless `dribbler` is on, the
        ball.
        """
        obstacles = [((self._partner.x, self._partner.y), 0.8)]
        for position, clearance in (
            obstacles if dribbler else [*obstacles, (self._ball_position, 0.7)]
        ):
            distance, angle_error = (
                self._compute_distance(position),
                wrap_angle(course - self._compute_direction(position)),
            )
            blocked_angle = math.asin(min(clearance / distance, 1.0))
            if (
                distance < (1.05 if position != self._ball_position else 2.0)
                and abs(angle_error) < blocked_angle
            ):
                course += math.copysign(blocked_angle, angle_error) - angle_error
        max_turn_rate = self._style.turn_rate if self._holds_ball else 3.0
        turn_rate = clamp_magnitude(3.5 * wrap_angle(heading - self._robot.heading), max_turn_rate)
        return Motion(
            Velocity(*rotate_vector(speed, 0.0, course - self._robot.heading), turn_rate), dribbler
        )
