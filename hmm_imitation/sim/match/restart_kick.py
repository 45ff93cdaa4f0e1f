"""The rules from `START` until a second robot has touched the ball."""

from collections.abc import Sequence

from hmm_imitation.settings import Settings
from hmm_imitation.sim.ball_handling import Event
from hmm_imitation.sim.match.contact import compute_distance
from hmm_imitation.sim.match.restarts import Restart, find_misplaced_robots
from hmm_imitation.sim.referee import Violation
from hmm_imitation.world.records import Body, Player, Scene
from hmm_imitation.world.stamps import to_stamp

_TOUCH_TOLERANCE_M = 0.005


class RestartJudge:
    """Judges the execution of one restart.

    Attributes:
        misplaced_at_start: The robots that were not in a legal position at `START`.
        is_ball_in_play: Whether the distances no longer apply.
    """

    def __init__(self, settings: Settings, restart: Restart, scene: Scene) -> None:
        """`scene` is the state at `START`."""
        self._settings, self._restart = settings, restart
        self.misplaced_at_start = find_misplaced_robots(settings, restart, scene)
        # A spot that has moved at START is no fault of the robots near its new position.
        excused = find_misplaced_robots(settings, restart, scene._replace(ball=restart.spot))
        self._called_robots = {player.body.name for player in excused}
        self._deadline = scene.stamp + to_stamp(settings.rules.restart_timeout)
        self.is_ball_in_play = restart.kind == "dropped_ball"
        self._catch_position: Body | None = None
        self._kicker = ""
        """The robot that put the ball in play, until the next touch."""
        self._kick_position = restart.spot

    def update(self, scene: Scene, events: Sequence[Event], touched_by: str) -> list[Violation]:
        """Return the violations in one step.

        Args:
            scene: The true state after the step.
            events: The simulator's events in that step.
            touched_by: The robot that touched the ball last; empty if none has since `START`.
        """
        if self.is_ball_in_play and not self._kicker:
            return []
        assert scene.ball is not None
        toucher = next((one for one in scene.players if one.body.name == touched_by), None)
        if self.is_ball_in_play:
            return self._judge_second_touch(scene.ball, events, toucher)
        if scene.stamp >= self._deadline:
            self.is_ball_in_play = True
            return []
        misplaced = find_misplaced_robots(self._settings, self._restart, scene)
        violations: list[Violation] = [
            ("restart_position", one)
            for one in misplaced
            if one.body.name not in self._called_robots
        ]
        self._called_robots.update(player.body.name for player in misplaced)
        if toucher is not None:
            violations += self._judge_first_touch(scene.ball, events, toucher)
        return violations

    def _judge_first_touch(
        self, ball: Body, events: Sequence[Event], toucher: Player
    ) -> list[Violation]:
        """The kicker may catch the ball and turn. A ball that it bumps away counts as kicked."""
        max_carry = self._settings.rules.max_restart_carry
        is_displaced = compute_distance(ball, self._restart.spot) > max_carry
        if toucher.team != self._restart.team:
            self.is_ball_in_play = True
        elif toucher.holds_ball:
            self._catch_position = self._catch_position or toucher.body
            if is_displaced and compute_distance(toucher.body, self._catch_position) > max_carry:
                self.is_ball_in_play = True
                return [("restart_dribble", toucher)]
        elif any(event.kind == "kick" for event in events):
            self.is_ball_in_play, self._kicker, self._kick_position = True, toucher.body.name, ball
        elif is_displaced:
            self.is_ball_in_play, self._kicker = True, toucher.body.name
        return []

    def _judge_second_touch(
        self, ball: Body, events: Sequence[Event], toucher: Player | None
    ) -> list[Violation]:
        if toucher is None:
            return []
        if toucher.body.name != self._kicker:
            self._kicker = ""
            roll = compute_distance(ball, self._kick_position)
            is_early = roll < self._settings.rules.min_restart_roll
            is_teammate = toucher.team == self._restart.team
            return [("restart_roll", toucher)] if is_early and is_teammate else []
        touch_distance = self._settings.robot.hold_distance + _TOUCH_TOLERANCE_M
        if compute_distance(ball, toucher.body) <= touch_distance or any(
            event.kind in ("catch", "kick") for event in events
        ):
            self._kicker = ""
            return [("double_touch", toucher)]
        return []
