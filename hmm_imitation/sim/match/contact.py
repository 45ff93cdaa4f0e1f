"""The rules about contact between opponents: collisions, pushing and duels."""

import math

from hmm_imitation.settings import Settings
from hmm_imitation.sim.ball_handling import DRIBBLER_REACH_M
from hmm_imitation.sim.match.teams import AWAY, HOME
from hmm_imitation.sim.referee import Violation
from hmm_imitation.world.records import Body, Player, Scene
from hmm_imitation.world.stamps import to_seconds

_CONTACT_TOLERANCE_M = 0.01
_CONTACT_MEMORY_S = 0.5
"""A push continues over a shorter gap in the contact, and excuses the pushed robot that long."""
_MIN_DUEL_DURATION_S = 0.5
"""A robot that arrives earlier could not have known of the duel."""
_MIN_JOINING_SPEED_M_S = 0.15


def compute_distance(first: Body, second: Body) -> float:
    """Return the distance between two centres, in m."""
    return math.hypot(first.x - second.x, first.y - second.y)


def _compute_approach_speed(body: Body, target: Body) -> float:
    """Return the component of the velocity of `body` that points at `target`, in m/s."""
    dx, dy = target.x - body.x, target.y - body.y
    return (body.vx * dx + body.vy * dy) / max(math.hypot(dx, dy), 1e-9)


class ContactJudge:
    """Judges one period of running play. Only a robot that moves towards another is at fault."""

    def __init__(self, settings: Settings, scene: Scene) -> None:
        self._rules = settings.rules
        self._body_distance_m = 2 * settings.robot.radius + _CONTACT_TOLERANCE_M
        self._ball_distance_m = settings.robot.hold_distance + DRIBBLER_REACH_M
        self._previous_scene = scene
        self._pushes: dict[tuple[str, str], tuple[int, float]] = {}
        """Last stamp and total distance in m, by pushing and pushed robot."""
        self._duel: tuple[Player, Player] | None = None
        self._duel_stamp = 0

    @property
    def pushed_robots(self) -> list[str]:
        """The robots that an opponent is displacing, or has just displaced."""
        return [pushed for _, pushed in self._pushes]

    def update(self, scene: Scene) -> list[Violation]:
        """Return the violations in the step that led to `scene`."""
        assert scene.ball is not None
        self._pushes = {
            pair: push
            for pair, push in self._pushes.items()
            if to_seconds(scene.stamp - push[0]) <= _CONTACT_MEMORY_S
        }
        violations = self._judge_duel(scene, scene.ball)
        away_players = [player for player in scene.players if player.team == AWAY]
        max_distance = 2 * self._ball_distance_m
        for home in scene.players:
            if home.team == HOME:
                x, y = home.body.x, home.body.y
                for away in away_players:
                    if math.hypot(away.body.x - x, away.body.y - y) < max_distance:
                        violations += self._judge_pair(home, away, scene)
        self._previous_scene = scene
        return violations

    def _judge_pair(self, first: Player, second: Player, scene: Scene) -> list[Violation]:
        assert scene.ball is not None
        is_touching = compute_distance(first.body, second.body) <= self._body_distance_m
        violations = self._judge_collision(first, second) if is_touching else []
        for pusher, pushed in ((first, second), (second, first)):
            if is_touching or (
                pusher.holds_ball
                and compute_distance(scene.ball, pushed.body) <= self._ball_distance_m
            ):
                violations += self._judge_push(pusher, pushed, scene.stamp)
        return violations

    def _judge_collision(self, first: Player, second: Player) -> list[Violation]:
        """Blame the robot that approached faster, by the velocities before the impact."""
        bodies = {player.body.name: player.body for player in self._previous_scene.players}
        first_body, second_body = (bodies.get(one.body.name, one.body) for one in (first, second))
        speeds = (
            _compute_approach_speed(first_body, second_body),
            _compute_approach_speed(second_body, first_body),
        )
        if min(sum(speeds), max(speeds)) <= self._rules.max_contact_speed:
            return []
        return [("collision", first if speeds[0] >= speeds[1] else second)]

    def _judge_push(self, pusher: Player, pushed: Player, stamp: int) -> list[Violation]:
        speed = min(
            _compute_approach_speed(pusher.body, pushed.body),
            -_compute_approach_speed(pushed.body, pusher.body),
        )
        if speed <= 0:
            return []
        pair, limit = (pusher.body.name, pushed.body.name), self._rules.max_push_distance
        _, previous_distance = self._pushes.get(pair, (stamp, 0.0))
        distance = previous_distance + speed * to_seconds(stamp - self._previous_scene.stamp)
        self._pushes[pair] = (stamp, distance)
        return [("pushing", pusher)] if previous_distance <= limit < distance else []

    def _judge_duel(self, scene: Scene, ball: Body) -> list[Violation]:
        """A duel is two opponents at the ball. No third robot may drive at it or at the rival."""
        at_ball = {
            player.body.name: player
            for player in scene.players
            if compute_distance(player.body, ball) <= self._ball_distance_m
        }
        if self._duel is None or any(one.body.name not in at_ball for one in self._duel):
            by_team = {player.team: player for player in at_ball.values()}
            self._duel = (by_team[HOME], by_team[AWAY]) if len(by_team) == 2 else None
            self._duel_stamp = scene.stamp
        if self._duel is None or to_seconds(scene.stamp - self._duel_stamp) < _MIN_DUEL_DURATION_S:
            return []
        duelists = {one.team: at_ball[one.body.name] for one in self._duel}
        bodies = {player.body.name: player.body for player in self._previous_scene.players}
        for player in scene.players:
            if player is duelists[player.team]:
                continue
            rival = duelists[AWAY if player.team == HOME else HOME].body
            for target, reach in ((ball, self._ball_distance_m), (rival, self._body_distance_m)):
                speed = _compute_approach_speed(bodies.get(player.body.name, player.body), target)
                if compute_distance(player.body, target) <= reach and (
                    speed > _MIN_JOINING_SPEED_M_S
                ):
                    return [("third_robot", player)]
        return []
