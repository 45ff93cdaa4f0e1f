"""Streaming classifier of passes and shots, with their outcomes, from touches."""

import math
from collections import deque
from typing import Literal, NamedTuple

from hmm_imitation.world.ball.flight import Flight
from hmm_imitation.world.ball.holder import find_holder
from hmm_imitation.world.ball.scale import ControlRadius
from hmm_imitation.world.ball.touches import Touch, TouchDetector, get_position
from hmm_imitation.world.field import FieldSettings
from hmm_imitation.world.records import Player, Pose, Scene
from hmm_imitation.world.stamps import is_time_jump, to_seconds, to_stamp

_PATH_DELAY_S = 0.7
"""Flights follow the ball this late, so that every earlier touch has been confirmed."""
_MISSING_BALL_TIMEOUT_S = 3.0
_FLIGHT_TIMEOUT_S = 10.0
_REBOUND_DURATION_S = 0.8
_OUT_DEPTH_RADII = 1.5
_MIN_PASS_RADII = 1.5
_MIN_LOST_PASS_RADII = 3.0
_MIN_KICK_SPEED_RADII_S = 2.5
_PASS_AIM_RAD = math.radians(25)
_REBOUND_ANGLE_RAD = math.radians(60)
"""A teammate this far from the direction of a shot has received a rebound, not a pass."""
_SHOT_RANGE_M, _SHOT_RANGE_FRACTION = 18.0, 1 / 3
"""From a shot's start the goal looks at least as wide as from this far in front of it: the larger
of the distance and the fraction of the field's length."""
_BLOCKED_SHOT_GOAL_WIDTHS, _NEAR_SHOT_GOAL_WIDTHS, _WIDE_SHOT_GOAL_WIDTHS = 0.7, 1.1, 2.0
"""Largest distance from the goal's centre at which a shot points."""
_MIN_SHOT_SPEED_RADII_S, _HARD_SHOT_SPEED_RADII_S = 5.0, 12.0
_MIN_BLOCKED_FLIGHT_S = 0.13
_KEEPER_ZONE_FRACTION = 0.16

type Kind = Literal["pass", "shot", "kick"]


class BallEvent(NamedTuple):
    """A pass, a shot, or a kick at neither a teammate nor the goal.

    Attributes:
        stamp: Stamp of the kick.
        kind: `pass`, `shot` or `kick`.
        agent: Name of the kicker.
        team: `teammate` or `opponent`.
        receiver: Name of the next player to touch the ball; empty if there is none.
        outcome: `completed`, `intercepted`, `out` or `lost` for a pass or a kick; `goal`, `saved`,
            `blocked` or `missed` for a shot; `own_goal` for a kick into the kicker's own goal.
        end_stamp: Stamp of the outcome.
        start: x and y of the kick in the scenes' frame, in m.
        end: x and y of the outcome.
        is_kickoff: Whether the kick restarts play from the centre mark.
    """

    stamp: int
    kind: Kind
    agent: str
    team: str
    receiver: str
    outcome: str
    end_stamp: int
    start: tuple[float, float]
    end: tuple[float, float]
    is_kickoff: bool = False


class BallEventDetector:
    """Turns a stream of scenes into ball events, each as soon as its outcome is known."""

    def __init__(self, field: FieldSettings, hold_distance: float) -> None:
        self._field, self._control_radius = field, ControlRadius(field.length, hold_distance)
        self._touch_detector = TouchDetector(self._control_radius)
        self._holder: Player | None = None
        self._delayed_scenes: deque[Scene] = deque()
        self._flight: Flight | None = None
        self._is_rebound, self._rebound_end_stamp = False, 0
        self._frame, self._stamp = Pose(), 0
        self._events: list[BallEvent] = []

    @property
    def _radius(self) -> float:
        return self._control_radius.value

    def step(self, scene: Scene, frame: Pose = Pose()) -> list[BallEvent]:  # noqa: B008
        """Add a scene and return the events that have ended.

        Args:
            scene: Next scene, in a fixed frame.
            frame: Pose of that frame in the field frame.
        """
        events = self.flush() if is_time_jump(self._stamp, scene.stamp) else []
        self._frame, self._stamp = frame, scene.stamp
        self._holder = find_holder(scene, self._radius, self._holder and self._holder.body.name)
        self._delayed_scenes.append(scene)
        for touch in self._touch_detector.step(scene, self._holder):
            self._handle_touch(touch)
        self._advance_flight(scene.stamp - to_stamp(_PATH_DELAY_S))
        events, self._events = events + self._events, []
        return events

    def flush(self) -> list[BallEvent]:
        """End a stretch of play, and return its remaining events."""
        for touch in self._touch_detector.flush():
            self._handle_touch(touch)
        self._advance_flight(self._stamp)
        self._end_flight(None)
        events, self._events, self._holder = self._events, [], None
        return events

    def _advance_flight(self, until_stamp: int) -> None:
        while self._delayed_scenes and self._delayed_scenes[0].stamp <= until_stamp:
            scene, flight = self._delayed_scenes.popleft(), self._flight
            if flight is None or scene.stamp <= flight.start_stamp:
                continue
            if to_seconds(scene.stamp - flight.seen_stamp) > _MISSING_BALL_TIMEOUT_S:
                self._end_flight(None)
            elif scene.ball is not None:
                flight.add_ball(scene.stamp, scene.ball)
                is_out = flight.exit_depth > _OUT_DEPTH_RADII * self._radius
                if is_out or to_seconds(scene.stamp - flight.start_stamp) > _FLIGHT_TIMEOUT_S:
                    self._end_flight(None)

    def _handle_touch(self, touch: Touch) -> None:
        self._advance_flight(touch.scene.stamp)
        flight = self._flight
        # A ball that rebounds from a player can graze it several times.
        is_rebound = self._is_rebound and touch.scene.stamp < self._rebound_end_stamp
        if flight is not None and flight.touch.player.body.name != touch.player.body.name:
            event = self._end_flight(touch)
            is_rebound = flight.touch.player.team != touch.player.team and (
                (event is not None and event.kind == "shot")
                or abs(touch.outgoing) < abs(touch.incoming)
            )
            self._rebound_end_stamp = touch.scene.stamp + to_stamp(_REBOUND_DURATION_S)
        self._flight = Flight(touch, self._frame, self._field, self._radius)
        self._is_rebound = is_rebound

    def _end_flight(self, touch: Touch | None) -> BallEvent | None:
        flight, self._flight = self._flight, None
        if flight is not None and touch is None:
            flight.extrapolate_exit()
        if flight is None or (result := self._classify_flight(flight, touch)) is None:
            return None
        kicker = flight.touch.player
        event = BallEvent(
            flight.start_stamp,
            result[0],
            kicker.body.name,
            kicker.team,
            "" if touch is None else touch.player.body.name,
            result[1],
            flight.end_stamp,
            flight.to_scene(flight.start),
            flight.to_scene(flight.end),
            flight.is_kickoff(),
        )
        self._events.append(event)
        return event

    def _classify_flight(self, flight: Flight, touch: Touch | None) -> tuple[Kind, str] | None:
        length = flight.get_length() / self._radius
        if touch is None and (goal_sign := flight.get_goal_sign()):
            return ("shot", "goal") if goal_sign == flight.attack_sign else ("kick", "own_goal")
        if touch is not None and touch.player.team == flight.touch.player.team:
            if flight.get_angle_to(flight.end) > _REBOUND_ANGLE_RAD and self._is_shot(flight, None):
                return "shot", "missed"
            return ("pass", "completed") if length >= _MIN_PASS_RADII else None
        speed = abs(flight.velocity) / self._radius
        if self._is_rebound or speed < _MIN_KICK_SPEED_RADII_S:
            return None
        if self._is_shot(flight, touch):
            if touch is None:
                return "shot", "missed"
            return "shot", "saved" if self._is_goalkeeper(flight, touch) else "blocked"
        has_vanished = (
            touch is None and flight.seen_stamp < self._stamp and speed > _MIN_SHOT_SPEED_RADII_S
        )
        if length < _MIN_LOST_PASS_RADII and not has_vanished:
            return None
        outcome = "intercepted" if touch else "out" if flight.exit_depth else "lost"
        teammate_angle = min(
            map(flight.get_angle_to, flight.get_teammate_positions()), default=math.inf
        )
        return "pass" if teammate_angle < _PASS_AIM_RAD else "kick", outcome

    def _is_shot(self, flight: Flight, touch: Touch | None) -> bool:
        """Return whether a kick that did not score was aimed at the goal."""
        field, speed = self._field, abs(flight.velocity) / self._radius
        shot_range = max(_SHOT_RANGE_M, _SHOT_RANGE_FRACTION * field.length)
        if (
            speed < _MIN_SHOT_SPEED_RADII_S
            or flight.get_goal_opening() * shot_range < field.goal_width
        ):
            return False
        offset = flight.get_goal_offset() / field.goal_width
        if touch is None:
            is_wide_shot = speed > _HARD_SHOT_SPEED_RADII_S and offset < _WIDE_SHOT_GOAL_WIDTHS
            return is_wide_shot or offset < _NEAR_SHOT_GOAL_WIDTHS
        if self._is_goalkeeper(flight, touch):
            distance = abs(flight.end - flight.attack_sign * field.length / 2) / field.goal_width
            return offset < _NEAR_SHOT_GOAL_WIDTHS or distance < _BLOCKED_SHOT_GOAL_WIDTHS
        # A tackle also sends the ball a short way, in any direction.
        return (
            offset < _BLOCKED_SHOT_GOAL_WIDTHS
            and speed > _HARD_SHOT_SPEED_RADII_S
            and flight.get_length() > _MIN_LOST_PASS_RADII * self._radius
            and to_seconds(flight.end_stamp - flight.start_stamp) > _MIN_BLOCKED_FLIGHT_S
        )

    def _is_goalkeeper(self, flight: Flight, touch: Touch) -> bool:
        """Return whether the toucher is its team's nearest player to its goal, and near it."""
        goal = complex(flight.attack_sign * self._field.length / 2)
        # The toucher may be hidden in `touch.scene`.
        distances = {
            player.body.name: abs(flight.to_field(get_position(player.body)) - goal)
            for player in (touch.player, *touch.scene.players)
            if player.team == touch.player.team
        }
        distance = distances[touch.player.body.name]
        return distance <= min(*distances.values(), _KEEPER_ZONE_FRACTION * self._field.length)
