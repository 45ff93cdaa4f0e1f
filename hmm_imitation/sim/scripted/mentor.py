"""One scripted mentor. It reads the true scene and shares no code with the learners."""

import math
from collections.abc import Iterator, Sequence

from hmm_imitation.settings import Settings
from hmm_imitation.world.geometry import clamp_magnitude, limit_length, rotate_vector, wrap_angle
from hmm_imitation.world.records import Body, Motion, Scene, Velocity
from hmm_imitation.world.stamps import to_seconds

Script = Iterator[Motion]

SUPPORT_OFFSET_M = 3.0
"""Lateral distance from its partner at which a mentor supports."""
_DRIBBLE_LENGTH_M, _RUN_LENGTH_M = 2.0, 3.2
_CHASE_SPEED_M_S, _DRIBBLE_SPEED_M_S, _SUPPORT_SPEED_M_S, _RUN_SPEED_M_S, _LOOK_UP_SPEED_M_S = (
    1.2,
    1.05,
    1.25,
    1.9,
    0.2,
)
_LOOK_UP_TIME_S, _REACTION_TIME_S, _HALF_PASS_TIME_S, _SHOT_RUN_UP_S = 1.5, 0.5, 0.33, 0.7
_PASS_ARRIVAL_SPEED_M_S, _SHOT_SPEED_M_S = 2.2, 5.5
_AIM_TOLERANCE_RAD = 0.03
_KICK_RESERVE_M = 1.2
"""Part of `rules.dribble_radius` that the ball has left for aiming and kicking after a dribble."""
_DRIBBLE_MARGIN_M = 0.15


class Mentor:
    """Executes a fixed sequence of plays in the field frame; `play` is the ground-truth label.

    Args:
        name: Name of the robot in the scene.
        plays: Play names in order. Each is implemented by the method `_run_<name>`.
        settings: Field and robot limits.
        side: +1 to stay on the partner's left, -1 on its right.
        speed_scale: Multiplies the speeds and divides the waiting times.
        distance_scale: Multiplies the distances, for a small field.
    """

    partner: "Mentor"

    def __init__(
        self,
        name: str,
        plays: Sequence[str],
        settings: Settings,
        side: float,
        speed_scale: float,
        distance_scale: float,
    ) -> None:
        self.name, self.play = name, plays[0]
        self._settings, self._side, self._speed_scale, self._distance_scale = (
            settings,
            side,
            speed_scale,
            distance_scale,
        )
        self._script = self._run_plays(plays)
        self._time = self._play_start_time = 0.0
        self._pass_target = (0.0, 0.0)
        self._is_pass_incoming = False
        self._catch_position = (0.0, 0.0)

    def observe_scene(self, scene: Scene) -> None:
        """Store the current scene. Call it on both mentors before `compute_motion` on either."""
        own_player = next(player for player in scene.players if player.body.name == self.name)
        self._body, self._heading, self._holds_ball = (
            own_player.body,
            own_player.heading or 0.0,
            bool(own_player.holds_ball),
        )
        self._ball = scene.ball or Body("ball", 0.0, 0.0)
        self._time = to_seconds(scene.stamp)
        if not self._holds_ball:
            self._catch_position = (self._ball.x, self._ball.y)

    def compute_motion(self) -> Motion:
        """Advance the script by one step and return its motion."""
        return next(self._script, Motion())

    def _run_plays(self, plays: Sequence[str]) -> Script:
        for self.play in plays:
            self._play_start_time = self._time
            yield from getattr(self, f"_run_{self.play}")()

    @property
    def _elapsed(self) -> float:
        """Seconds in the current play, multiplied by the speed scale."""
        return (self._time - self._play_start_time) * self._speed_scale

    @property
    def _dribble_reserve(self) -> float:
        """Distance in m that the held ball may still move away from where it was caught."""
        distance = math.dist(self._ball[1:3], self._catch_position)
        return self._settings.rules.dribble_radius - distance

    def _run_chase(self) -> Script:
        while not self._holds_ball:
            ball, body = self._ball, self._body
            dx, dy, ball_speed = ball.x - body.x, ball.y - body.y, math.hypot(ball.vx, ball.vy)
            ball_direction = math.atan2(dy, dx)
            if ball_speed > 0.5 and dx * ball.vx + dy * ball.vy < 0:
                ux, uy = ball.vx / ball_speed, ball.vy / ball_speed
                lateral_speed, approach_speed = 3 * (dy * ux - dx * uy), 0.4 * self._speed_scale
                braking_limit = math.sqrt(
                    self._settings.robot.max_acceleration * abs(dy * ux - dx * uy)
                )
                lateral_speed = clamp_magnitude(lateral_speed, braking_limit)
                yield self._build_motion(
                    -lateral_speed * uy - approach_speed * ux,
                    lateral_speed * ux - approach_speed * uy,
                    ball_direction,
                )
            else:
                speed = _CHASE_SPEED_M_S * self._speed_scale
                if abs(wrap_angle(ball_direction - self._heading)) > 0.4:
                    speed = min(speed, max(0.0, math.hypot(dx, dy) - 0.6))
                vx, vy = rotate_vector(speed, 0.0, ball_direction)
                yield self._build_motion(vx + ball.vx, vy + ball.vy, ball_direction)

    def _run_dribble(self) -> Script:
        start, length = self._body, _DRIBBLE_LENGTH_M * self._distance_scale
        while (
            math.dist(self._body[1:3], start[1:3]) < length
            and self._dribble_reserve > _KICK_RESERVE_M
        ):
            direction = self._compute_direction(self._settings.field.length / 2, self._body.y / 2)
            yield self._build_motion(
                *rotate_vector(_DRIBBLE_SPEED_M_S * self._speed_scale, 0.0, direction), direction
            )

    def _run_look_up(self) -> Script:
        while self._elapsed < _LOOK_UP_TIME_S:
            partner = self.partner._body
            yield self._build_motion(
                _LOOK_UP_SPEED_M_S * self._speed_scale,
                0.0,
                self._compute_direction(partner.x, partner.y),
            )

    def _run_pass(self) -> Script:
        (x, y), receiver = self.partner._pass_target, self.partner._body
        # Aim no farther along the run than the receiver gets while the ball is aimed and rolls.
        flight_time = math.hypot(x - self._body.x, y - self._body.y) / _PASS_ARRIVAL_SPEED_M_S
        run_length = _RUN_SPEED_M_S * (_HALF_PASS_TIME_S + self._speed_scale * flight_time)
        dx, dy = limit_length(x - receiver.x, y - receiver.y, run_length)
        x, y = self.partner._pass_target = receiver.x + dx, receiver.y + dy
        distance = math.hypot(x - self._body.x, y - self._body.y)
        speed = math.sqrt(
            _PASS_ARRIVAL_SPEED_M_S**2 + 2 * self._settings.sim.rolling_friction * distance
        )
        yield from self._kick_towards(x, y, speed, 0.0, _HALF_PASS_TIME_S)
        self.partner._is_pass_incoming = True
        end_time = self._elapsed + _HALF_PASS_TIME_S
        while self._elapsed < end_time:
            yield Motion()

    def _run_shoot(self) -> Script:
        goal_x = self._settings.field.length / 2
        yield from self._kick_towards(
            goal_x, 0.0, _SHOT_SPEED_M_S, 1.3 * self._speed_scale, _SHOT_RUN_UP_S
        )

    def _run_support(self) -> Script:
        while not (self.partner.play == "look_up" and self.partner._elapsed > _REACTION_TIME_S):
            partner, body = self.partner._body, self._body
            vx = partner.vx + 1.2 * (partner.x - body.x)
            vy = 1.2 * (partner.y + self._side * SUPPORT_OFFSET_M * self._distance_scale - body.y)
            vx, vy = limit_length(vx, vy, _SUPPORT_SPEED_M_S * self._speed_scale)
            yield self._build_motion(vx, vy, self._compute_direction(self._ball.x, self._ball.y))

    def _run_free_run(self) -> Script:
        while not self._is_pass_incoming:
            body, partner = self._body, self.partner._body
            # Freeze the pass target once the partner aims at it.
            if self.partner.play != "pass":
                lane_y = partner.y + self._side * SUPPORT_OFFSET_M * self._distance_scale
                self._pass_target = (partner.x + _RUN_LENGTH_M * self._distance_scale, lane_y)
            dx, dy = self._pass_target[0] - body.x, self._pass_target[1] - body.y
            braking_limit = math.sqrt(self._settings.robot.max_acceleration * math.hypot(dx, dy))
            vx, vy = limit_length(
                3 * dx, 3 * dy, min(_RUN_SPEED_M_S * self._speed_scale, braking_limit)
            )
            yield self._build_motion(vx, vy, self._compute_direction(self._ball.x, self._ball.y))
        self._is_pass_incoming = False

    def _kick_towards(
        self, x: float, y: float, speed: float, run_up_speed: float, min_duration: float
    ) -> Script:
        speed = min(speed, self._settings.robot.max_kick)
        while self._holds_ball:
            direction = self._compute_direction(x, y)
            vx, vy = rotate_vector(speed, 0.0, self._heading)
            ball_direction = math.atan2(vy + self._body.vy, vx + self._body.vx)
            error = wrap_angle(direction - ball_direction)
            motion = self._build_motion(
                *rotate_vector(run_up_speed, 0.0, direction), self._heading + error
            )
            ready = self._elapsed >= min_duration and abs(error) < _AIM_TOLERANCE_RAD
            yield motion._replace(kick=speed if ready else 0.0)

    def _compute_direction(self, x: float, y: float) -> float:
        return math.atan2(y - self._body.y, x - self._body.x)

    def _build_motion(self, vx: float, vy: float, heading: float) -> Motion:
        robot = self._settings.robot
        ahead, left = rotate_vector(vx, vy, -self._heading)
        max_turn_rate = robot.max_turn_rate
        if self._holds_ball:
            # Plan to stop within the dribble radius, at a third of the possible deceleration.
            reserve = max(self._dribble_reserve - _DRIBBLE_MARGIN_M, 0.0)
            max_speed = math.sqrt(2 * robot.max_acceleration / 3 * reserve)
            ahead, left = limit_length(ahead, left, max_speed)
            ahead = max(ahead, -0.8 * robot.max_reverse_with_ball)
            max_turn_rate = 0.9 * robot.max_turn_rate_with_ball
        turn_rate = clamp_magnitude(4 * wrap_angle(heading - self._heading), max_turn_rate)
        return Motion(Velocity(ahead, left, turn_rate), dribbler=True)
