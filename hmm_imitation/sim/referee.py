"""The league's ball-handling rules, judged from the simulator's true state.

The referee shares the thresholds in `settings.rules` with the robots, and none of their logic.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from hmm_imitation.settings import Settings
from hmm_imitation.sim.ball_handling import DRIBBLER_REACH_M, Event
from hmm_imitation.world.records import Body, Player, Scene
from hmm_imitation.world.stamps import to_seconds

type FoulKind = Literal[
    "long_dribble",
    "backward_dribble",
    "goal_without_kick",
    "goal_from_own_half",
    "solo_goal",
    "goal_area",
    "penalty_area_count",
    "penalty_area_timeout",
    "collision",
    "pushing",
    "third_robot",
    "restart_position",
    "restart_dribble",
    "restart_roll",
    "double_touch",
]


class Foul(NamedTuple):
    """A breach of a rule. `x` and `y` are the ball's position in the field frame."""

    stamp: int
    kind: FoulKind
    robot: str
    x: float
    y: float


type Violation = tuple[FoulKind, Player]
"""A rule and the robot that broke it."""


class Goal(NamedTuple):
    """A ball that entered a goal.

    Attributes:
        stamp: Stamp at which the whole ball had crossed the line.
        team: The team that attacks that goal, `teammate` or `opponent`.
        is_valid: Whether it counts. A foul earlier in the attack is reported separately.
    """

    stamp: int
    team: str
    is_valid: bool


class BallContact(NamedTuple):
    """A catch or a kick. `x` and `y` are the ball's position in the field frame."""

    stamp: int
    kind: str
    robot: str
    team: str
    x: float
    y: float


@dataclass
class _Dribble:
    origin: Body
    """The ball at the first contact."""
    robot: Body
    """The robot at the previous update."""
    last_near_stamp: int
    backward_distance_m: float = 0.0
    called_fouls: set[FoulKind] = field(default_factory=set)


class Referee:
    """Judges dribbles and goals for one period of running play.

    Attributes:
        fouls: Every foul so far. A dribble breaks each rule at most once.
        goal: The first goal, or None.
        contacts: Every catch and kick so far.
    """

    def __init__(
        self, settings: Settings, after_restart: bool = False, first_event_index: int = 0
    ) -> None:
        """With `after_restart` false, play is open and one robot may score alone.

        The simulator's events before `first_event_index` belong to earlier play.
        """
        self._rules = settings.rules
        self._contact_distance_m = settings.robot.hold_distance + DRIBBLER_REACH_M
        self._min_robot_count = settings.rules.min_robots_after_restart if after_restart else 0
        self._dribbles: dict[str, _Dribble] = {}
        self._touching_robots: dict[str, str] = {}
        self._event_count = first_event_index
        self.fouls: list[Foul] = []
        self.goal: Goal | None = None
        self.contacts: list[BallContact] = []

    def update(self, scene: Scene, events: Sequence[Event]) -> None:
        """Judge one step.

        Args:
            scene: The true state after the step, in the field frame.
            events: The simulator's whole list of events; those of earlier calls are skipped.
        """
        ball = scene.ball
        assert ball is not None
        holder = next((player for player in scene.players if player.holds_ball), None)
        for player in scene.players:
            if holder is None or holder is player:
                self._update_dribble(scene.stamp, player, ball)
            else:
                self._dribbles.pop(player.body.name, None)
        for stamp, kind, robot in events[self._event_count :]:
            if kind in ("catch", "kick"):
                team = next(player.team for player in scene.players if player.body.name == robot)
                self.contacts.append(BallContact(stamp, kind, robot, team, ball.x, ball.y))
                self._touching_robots[robot] = team
            elif kind in ("goal", "own_goal") and self.goal is None:
                self._judge_goal(stamp, "teammate" if kind == "goal" else "opponent", robot, ball)
        self._event_count = len(events)

    def _update_dribble(self, stamp: int, player: Player, ball: Body) -> None:
        robot, rules = player.body, self._rules
        distance = math.hypot(ball.x - robot.x, ball.y - robot.y)
        is_in_contact = player.holds_ball or distance <= self._contact_distance_m
        dribble = self._dribbles.get(robot.name)
        if dribble is None:
            if is_in_contact:
                self._dribbles[robot.name] = _Dribble(ball, robot, stamp)
                self._touching_robots[robot.name] = player.team
            return
        if is_in_contact or distance <= rules.release_distance:
            dribble.last_near_stamp = stamp
        elif to_seconds(stamp - dribble.last_near_stamp) > rules.release_duration:
            del self._dribbles[robot.name]
        if player.holds_ball:
            dx, dy = robot.x - dribble.robot.x, robot.y - dribble.robot.y
            advance = (dx * (ball.x - robot.x) + dy * (ball.y - robot.y)) / distance
            dribble.backward_distance_m += max(0.0, -advance)
        dribble.robot = robot

        radius = math.hypot(ball.x - dribble.origin.x, ball.y - dribble.origin.y)
        violations: dict[FoulKind, bool] = {
            "long_dribble": is_in_contact and radius > rules.dribble_radius,
            "backward_dribble": dribble.backward_distance_m > rules.max_backward_distance,
        }
        for kind, is_violated in violations.items():
            if is_violated and kind not in dribble.called_fouls:
                dribble.called_fouls.add(kind)
                self.fouls.append(Foul(stamp, kind, robot.name, ball.x, ball.y))

    def _judge_goal(self, stamp: int, team: str, last_touch: str, ball: Body) -> None:
        """The last catch or kick decides, so a deflection changes nothing."""
        contact = self.contacts[-1] if self.contacts else None
        side = 1 if team == "teammate" else -1
        kind: FoulKind | None = None
        if contact is not None and contact.team != team:
            pass  # An own goal always counts.
        elif contact is None or contact.kind != "kick":
            kind = "goal_without_kick"
        elif side * contact.x < self._rules.min_goal_kick_x:
            kind = "goal_from_own_half"
        elif list(self._touching_robots.values()).count(team) < self._min_robot_count:
            kind = "solo_goal"
        self.goal = Goal(stamp, team, kind is None)
        if kind is not None:
            robot = contact.robot if contact else last_touch
            self.fouls.append(Foul(stamp, kind, robot, ball.x, ball.y))
