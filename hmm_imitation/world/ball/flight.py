"""The path of the ball from one touch to the next, in the field frame."""

import cmath
import math

from hmm_imitation.world.ball.touches import Touch, get_position
from hmm_imitation.world.field import FieldSettings
from hmm_imitation.world.records import Body, Pose
from hmm_imitation.world.stamps import to_seconds, to_stamp

_LAUNCH_DISTANCE_RADII = 4.0
"""Distance over which the direction and speed of a kick are measured."""
_KICKOFF_DISTANCE_RADII = 3.0
_EXTRAPOLATION_S = 0.3


class Flight:
    """Follows the ball after a touch. Points are x + iy in the field frame, in m.

    Attributes:
        touch: Touch that started the flight.
        start: Position of the touch.
        end: Latest position, or the point at which the ball left the field.
        end_stamp: Stamp of `end`.
        velocity: Mean velocity over the first metres, in m/s.
        exit_depth: Largest distance beyond the lines since the ball left the field, in m; 0 while
            it is inside.
        attack_sign: 1 if the kicker's team attacks +x, else -1.
    """

    def __init__(
        self, touch: Touch, frame: Pose, field: FieldSettings, control_radius: float
    ) -> None:
        self.touch, self._frame, self._field, self._radius = touch, frame, field, control_radius
        self.start = self.end = self._position = self.to_field(touch.position)
        self.start_stamp = self.end_stamp = self.seen_stamp = touch.scene.stamp
        self.velocity = touch.outgoing * cmath.rect(1.0, frame.heading)
        self.exit_depth = 0.0
        self.attack_sign = 1 if touch.player.team == "teammate" else -1
        self._is_launched, self._last_velocity = False, 0j

    def to_field(self, point: complex) -> complex:
        """Transform a point of the scenes' frame to the field frame."""
        return complex(*self._frame.to_parent(point.real, point.imag))

    def to_scene(self, point: complex) -> tuple[float, float]:
        """Transform a point of the field frame to x and y in the scenes' frame."""
        return self._frame.to_local(point.real, point.imag)

    def add_ball(self, stamp: int, ball: Body) -> None:
        """Extend the path by the ball's position in a later scene."""
        self._last_velocity = complex(ball.vx, ball.vy) * cmath.rect(1.0, self._frame.heading)
        self._add_position(stamp, self.to_field(get_position(ball)))

    def _add_position(self, stamp: int, position: complex) -> None:
        previous = self._position
        self._position, self.seen_stamp = position, stamp
        depth = self._get_depth(position)
        if depth <= 0 or (not self.exit_depth and depth <= self._get_depth(previous)):
            self.end, self.end_stamp, self.exit_depth = position, stamp, 0.0
        elif self.exit_depth:
            self.exit_depth = max(self.exit_depth, depth)
        else:
            inside = max(-self._get_depth(previous), 0.0)
            self.end = previous + (position - previous) * inside / (inside + depth)
            self.end_stamp, self.exit_depth = stamp, depth
        if not self._is_launched and (
            abs(position - self.start) > _LAUNCH_DISTANCE_RADII * self._radius
        ):
            self._is_launched = True
            direction = (position - self.start) / abs(position - self.start)
            mean_speed = abs(position - self.start) / to_seconds(stamp - self.start_stamp)
            self.velocity = direction * max(mean_speed, min(abs(self.velocity), 2 * mean_speed))

    def extrapolate_exit(self) -> None:
        """Continue a path that ends just short of a line, where a recording is often cut."""
        position = self._position + _EXTRAPOLATION_S * self._last_velocity
        if not self.exit_depth and self._get_depth(position) > 0:
            self._add_position(self.seen_stamp + to_stamp(_EXTRAPOLATION_S), position)

    def get_length(self) -> float:
        """Return the distance from `start` to `end`, in m."""
        return abs(self.end - self.start)

    def get_goal_offset(self) -> float:
        """Return how far beside the centre of the attacked goal the kick points, in m."""
        velocity = self.velocity
        if velocity.real * self.attack_sign <= 0:
            return math.inf
        remaining = self.attack_sign * self._field.length / 2 - self.start.real
        return abs(self.start.imag + remaining * velocity.imag / velocity.real)

    def get_goal_opening(self) -> float:
        """Return the angle between the posts of the attacked goal from `start`, in rad."""
        post = complex(self.attack_sign * self._field.length, self._field.goal_width) / 2
        return abs(cmath.phase((post - self.start) * (post.conjugate() - self.start).conjugate()))

    def get_angle_to(self, target: complex) -> float:
        """Return the unsigned angle from the kick's direction to `target`, in rad."""
        return abs(cmath.phase((target - self.start) * self.velocity.conjugate()))

    def get_teammate_positions(self) -> list[complex]:
        """Return the positions of the kicker's teammates at the touch."""
        kicker = self.touch.player
        return [
            self.to_field(get_position(player.body))
            for player in self.touch.scene.players
            if player.team == kicker.team and player.body.name != kicker.body.name
        ]

    def get_goal_sign(self) -> int:
        """Return 1 or -1 if the ball left the field between the posts at +x or -x, else 0."""
        is_between_posts = abs(self.end.imag) < self._field.goal_width / 2
        return int(math.copysign(1, self.end.real)) if self.exit_depth and is_between_posts else 0

    def is_kickoff(self) -> bool:
        """Return whether the ball leaves the centre mark with both teams in their own halves."""
        tolerance = _KICKOFF_DISTANCE_RADII * self._radius
        return abs(self.start) < tolerance and all(
            self.to_field(get_position(body)).real * (1 if team == "teammate" else -1) < tolerance
            for body, team, *_ in self.touch.scene.players
            if team != "obstacle"
        )

    def _get_depth(self, point: complex) -> float:
        field = self._field
        return max(abs(point.real) - field.length / 2, abs(point.imag) - field.width / 2)
