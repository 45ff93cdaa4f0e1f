"""Scripted opponents that defend the goal at +x. They read the true scene.

Points and velocities are complex numbers, x + iy, in the field frame.
"""

import cmath
import math

import numpy as np

from hmm_imitation.settings import Settings
from hmm_imitation.sim.starts import Placement, Start
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.geometry import clamp_magnitude, wrap_angle
from hmm_imitation.world.records import Motion, Player, Pose, Scene, Velocity

GOALKEEPER, DEFENDER = "away1", "away2"
OPPONENT_TEAMS = {"goalkeeper": (GOALKEEPER,), "goalkeeper_and_defender": (GOALKEEPER, DEFENDER)}
"""Robot names of each scripted team."""

_POSITION_GAIN_PER_S, _TURN_GAIN_PER_S = 6.0, 6.0
_BRAKING_FRACTION = 0.8
_GOALKEEPER_DEPTH_FRACTION = 0.8
"""The goalkeeper's distance from the goal's centre, as a fraction of the goal area's depth."""
_MIN_ROLLING_SPEED_M_S = 0.5
_INTERCEPTION_TIMES_S = tuple(step / 10 for step in range(26))
_PRESSING_STEP_M = 1.0
"""A defender on the line from the ball to the goal heads for a point this much nearer the ball."""
_BALL_LEAD_S = 0.3
_CLEARANCE_DIRECTION_RAD, _CLEARANCE_TOLERANCE_RAD = 0.7 * math.pi, 0.3
_START_CLEARANCE_M = 1.0


class Opponents:
    """A goalkeeper and, optionally, a defender. Either clears a ball that it has won.

    Attributes:
        placements: Their initial poses.
    """

    def __init__(self, settings: Settings, placements: tuple[Placement, ...]) -> None:
        self.placements, self._settings = placements, settings
        self._goal = complex(settings.field.length / 2)

    def step(self, scene: Scene) -> dict[str, Motion]:
        """Return each opponent's motion for the true `scene`."""
        assert scene.ball is not None
        ball, ball_velocity = complex(*scene.ball[1:3]), complex(*scene.ball[3:5])
        is_loose = not any(player.holds_ball for player in scene.players)
        names, sim, motions = [robot.name for robot in self.placements], self._settings.sim, {}
        for player in scene.players:
            name, position = player.body.name, complex(*player.body[1:3])
            if name not in names:
                continue
            if player.holds_ball:
                motions[name] = self._clear_ball(player)
            elif name == GOALKEEPER:
                target = compute_goalkeeper_target(
                    self._settings, position, ball, ball_velocity, is_loose
                )
                motions[name] = self._move_to(player, target, ball, sim.goalkeeper_speed)
            else:
                target = self._compute_defender_target(position, ball, ball_velocity, is_loose)
                motions[name] = self._move_to(player, target, ball, sim.defender_speed)
        return motions

    def _compute_defender_target(
        self, position: complex, ball: complex, ball_velocity: complex, is_loose: bool
    ) -> complex:
        """Return a point of interception, or else one between the ball and the goal.

        The defender closes in on the ball as far as it is on that line, and stays in its half.
        """
        field, reach = self._settings.field, self._settings.robot.hold_distance
        if is_loose and (point := self._find_interception(position, ball, ball_velocity)):
            return point
        ball += _BALL_LEAD_S * ball_velocity
        direction = cmath.rect(1.0, cmath.phase(self._goal - ball))
        offset = (position - ball) / direction
        distance = min(
            offset.real - _PRESSING_STEP_M + 2 * abs(offset.imag),
            abs(self._goal - ball) - field.goal_area[0] - 3 * self._settings.robot.radius,
        )
        distance = max(distance, reach / 2, -ball.real / max(direction.real, 0.1))
        return ball + distance * direction

    def _find_interception(
        self, position: complex, ball: complex, ball_velocity: complex
    ) -> complex | None:
        """Return the first point of a loose ball's path that the defender reaches in time."""
        sim, speed = self._settings.sim, abs(ball_velocity)
        for time in _INTERCEPTION_TIMES_S:
            rolling_time = min(time, speed / max(sim.rolling_friction, 1e-6))
            distance = rolling_time * (speed - sim.rolling_friction * rolling_time / 2)
            point = ball + cmath.rect(distance, cmath.phase(ball_velocity))
            gap = abs(point - position) - self._settings.robot.hold_distance
            if gap <= sim.defender_speed * time and point.real > 0:
                return point
        return None

    def _move_to(self, player: Player, target: complex, ball: complex, max_speed: float) -> Motion:
        position, heading = complex(*player.body[1:3]), player.heading or 0.0
        # Steer from where the robot will be when the command acts, so that it does not overshoot.
        offset = target - position - 2 * self._settings.sim.delay * complex(*player.body[3:5])
        distance, robot = abs(offset), self._settings.robot
        speed = min(
            max_speed,
            _POSITION_GAIN_PER_S * distance,
            math.sqrt(2 * _BRAKING_FRACTION * robot.max_acceleration * distance),
        )
        velocity = cmath.rect(speed, cmath.phase(offset) - heading)
        turn_rate = _TURN_GAIN_PER_S * wrap_angle(cmath.phase(ball - position) - heading)
        return Motion(Velocity(velocity.real, velocity.imag, turn_rate), dribbler=True)

    def _clear_ball(self, player: Player) -> Motion:
        """Turn upfield, towards the nearer touch line, and kick."""
        robot = self._settings.robot
        direction = math.copysign(_CLEARANCE_DIRECTION_RAD, player.body.y)
        error = wrap_angle(direction - (player.heading or 0.0))
        turn_rate = clamp_magnitude(_TURN_GAIN_PER_S * error, robot.max_turn_rate_with_ball)
        kick_speed = robot.max_kick if abs(error) < _CLEARANCE_TOLERANCE_RAD else 0.0
        return Motion(Velocity(0.0, 0.0, turn_rate), True, kick_speed)


def compute_goalkeeper_target(
    settings: Settings, position: complex, ball: complex, ball_velocity: complex, is_loose: bool
) -> complex:
    """Return the point in a shot's path, or else on the bisector of the posts at the ball.

    The goalkeeper at `position` defends +x. It fetches a loose ball that rests near the goal.
    """
    goal = complex(settings.field.length / 2)
    field, radius = settings.field, settings.robot.radius
    depth = _GOALKEEPER_DEPTH_FRACTION * field.goal_area[0]
    max_y = field.goal_width / 2 - radius / 2
    if is_loose and ball_velocity.real > _MIN_ROLLING_SPEED_M_S and ball.real < position.real:
        slope = ball_velocity.imag / ball_velocity.real
        if abs(ball.imag + slope * (goal - ball).real) < field.goal_width:
            y = ball.imag + slope * (position - ball).real
            return complex(position.real, clamp_magnitude(y, max_y))
    is_resting = is_loose and abs(ball_velocity) < _MIN_ROLLING_SPEED_M_S
    if is_resting and abs(ball - goal) < field.penalty_area[0]:
        return ball
    left, right = (abs(goal + side * 0.5j * field.goal_width - ball) for side in (1, -1))
    foot = goal + 0.5j * field.goal_width * (right - left) / (right + left)
    target = foot + cmath.rect(depth, cmath.phase(ball - foot))
    return complex(min(target.real, goal.real - radius), clamp_magnitude(target.imag, max_y))


def create_opponents(name: str, settings: Settings, start: Start, seed: int) -> Opponents:
    """Create the scripted team `name`, goal-side of the ball and clear of everything in `start`.

    Raises:
        InputError: `name` is not in `OPPONENT_TEAMS`.
    """
    if name not in OPPONENT_TEAMS:
        raise InputError(f"{name}: no such opponents; choose one of {', '.join(OPPONENT_TEAMS)}")
    field, rng = settings.field, np.random.default_rng([seed, 4])
    goal, ball = complex(field.length / 2), complex(*start.ball)
    occupied = [ball, *(complex(*robot.pose[:2]) for robot in start.robots)]
    placements = []
    for robot_name in OPPONENT_TEAMS[name]:
        if robot_name == GOALKEEPER:
            distance = _GOALKEEPER_DEPTH_FRACTION * field.goal_area[0]
        else:
            distance = rng.uniform(0.4, 0.7) * min(abs(ball - goal), field.length / 2)
        position = goal + cmath.rect(distance, cmath.phase(ball - goal))
        while any(abs(position - other) < _START_CLEARANCE_M for other in occupied):
            position += cmath.rect(_START_CLEARANCE_M / 4, math.pi + rng.uniform(-1.5, 1.5))
        occupied.append(position)
        pose = Pose(position.real, position.imag, cmath.phase(ball - position))
        placements.append(Placement(robot_name, pose, "opponent"))
    return Opponents(settings, tuple(placements))
