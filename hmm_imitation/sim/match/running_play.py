"""One period of running play, from `START` to the decision that stops it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from hmm_imitation.settings import Settings
from hmm_imitation.sim.ball_handling import Event
from hmm_imitation.sim.match.areas import AreaJudge, is_in_area
from hmm_imitation.sim.match.contact import ContactJudge, compute_distance
from hmm_imitation.sim.match.restart_kick import RestartJudge
from hmm_imitation.sim.match.restarts import Restart, create_out_restart, create_restart
from hmm_imitation.sim.match.teams import ATTACK_SIGN, OTHER_TEAM, get_robot_team
from hmm_imitation.sim.referee import Foul, FoulKind, Goal, Referee
from hmm_imitation.world.records import Body, Scene
from hmm_imitation.world.stamps import to_seconds

_MIN_ADVANTAGE_SPEED_M_S = 2.0
"""After a foul, a faster ball from the other team runs on, because it may be a goal."""


class Stoppage(NamedTuple):
    """The decision that ends running play. `goal` is set if the ball entered a goal."""

    reason: str
    restart: Restart
    goal: Goal | None = None
    is_retake: bool = False


class RunningPlay:
    """Applies every rule to the steps after one `START`.

    A robot that is misplaced at `START`, or that enters a retaken restart, commits a foul, but play
    goes on. Otherwise a team that ignores the referee could stall the match.

    Attributes:
        fouls: Every foul so far.
    """

    def __init__(
        self,
        settings: Settings,
        stoppage: Stoppage,
        areas: AreaJudge,
        scene: Scene,
        event_count: int,
    ) -> None:
        """Start play.

        Args:
            settings: The field and the rules.
            stoppage: The decision whose restart is taken.
            areas: The judge of the areas, whose state outlasts stoppages.
            scene: The true state at `START`.
            event_count: Number of the simulator's events before `START`.
        """
        restart = stoppage.restart
        self._settings, self._previous_stoppage, self._areas = settings, stoppage, areas
        self._ball_handling = Referee(settings, restart.kind != "penalty", event_count)
        self._contact = ContactJudge(settings, scene)
        self._restart_judge = RestartJudge(settings, restart, scene)
        self._event_count = event_count
        self._progress = (scene.stamp, restart.spot)
        """When and where the ball last made progress."""
        self._sanction: Stoppage | None = None
        areas.reset_timers(scene.stamp)
        self.fouls = [
            Foul(scene.stamp, "restart_position", player.body.name, restart.spot.x, restart.spot.y)
            for player in self._restart_judge.misplaced_at_start
        ]

    def update(self, scene: Scene, events: Sequence[Event], touched_by: str) -> Stoppage | None:
        """Judge one step, and return the decision if it stops play.

        Args:
            scene: The true state after the step.
            events: The simulator's whole list of events.
            touched_by: The robot that touched the ball last; empty if none has since `START`.
        """
        ball, new_events = scene.ball, events[self._event_count :]
        assert ball is not None
        self._event_count = len(events)
        foul_count = len(self._ball_handling.fouls)
        self._ball_handling.update(scene, events)
        last_team = touched_by and get_robot_team(touched_by)
        if goal := self._ball_handling.goal:
            return self._judge_goal(goal, self._ball_handling.fouls[foul_count:], ball, last_team)
        for foul in self._ball_handling.fouls[foul_count:]:
            self._call_foul(scene, foul.kind, foul.robot)
        violations = self._contact.update(scene)
        pushed_robots = self._contact.pushed_robots
        violations += [
            (kind, player)
            for kind, player in (
                *self._restart_judge.update(scene, new_events, touched_by),
                *self._areas.update(scene),
            )
            if player.body.name not in pushed_robots
        ]
        for kind, player in violations:
            self._call_foul(scene, kind, player.body.name)
        if any(event.kind == "out" for event in new_events):
            restart = create_out_restart(self._settings, ball, last_team)
            return self._sanction or Stoppage("ball out", restart)
        if self._sanction is None:
            return self._judge_deadlock(scene.stamp, ball)
        has_advantage = (
            last_team == self._sanction.restart.team
            and math.hypot(ball.vx, ball.vy) > _MIN_ADVANTAGE_SPEED_M_S
            and not any(player.holds_ball for player in scene.players)
        )
        return None if has_advantage else self._sanction

    def _judge_goal(
        self, goal: Goal, fouls: Sequence[Foul], ball: Body, last_team: str
    ) -> Stoppage:
        """An invalid goal is a foul too, unless a defender touched the ball last."""
        defenders = OTHER_TEAM[goal.team]
        if goal.is_valid:
            return Stoppage(
                "goal", create_restart(self._settings, "kickoff", defenders, ball), goal
            )
        self.fouls += [
            foul
            for foul in fouls
            if foul.robot and get_robot_team(foul.robot) == last_team == goal.team
        ]
        restart = create_restart(self._settings, "goal_kick", defenders, ball)
        return Stoppage(fouls[-1].kind.replace("_", " "), restart, goal)

    def _call_foul(self, scene: Scene, kind: FoulKind, robot: str) -> None:
        """Record a foul, and decide its sanction unless an earlier one is pending."""
        ball, field, previous = scene.ball, self._settings.field, self._previous_stoppage
        assert ball is not None
        self.fouls.append(Foul(scene.stamp, kind, robot, ball.x, ball.y))
        if self._sanction is not None:
            return
        team, reason = OTHER_TEAM[get_robot_team(robot)], kind.replace("_", " ")
        if kind == "restart_position":
            if not previous.is_retake:
                self._sanction = Stoppage(reason, previous.restart, is_retake=True)
            return
        body = next(player.body for player in scene.players if player.body.name == robot)
        is_penalty = kind in ("collision", "pushing") and is_in_area(
            field, field.penalty_area, ATTACK_SIGN[team], body
        )
        restart = create_restart(
            self._settings, "penalty" if is_penalty else "free_kick", team, ball
        )
        self._sanction = Stoppage(reason, restart)

    def _judge_deadlock(self, stamp: int, ball: Body) -> Stoppage | None:
        rules, (progress_stamp, position) = self._settings.rules, self._progress
        has_moved = compute_distance(ball, position) > rules.deadlock_radius
        if has_moved or not self._restart_judge.is_ball_in_play:
            self._progress = (stamp, ball)
        elif to_seconds(stamp - progress_stamp) >= rules.deadlock_timeout:
            return Stoppage("deadlock", create_restart(self._settings, "dropped_ball", "", ball))
        return None
