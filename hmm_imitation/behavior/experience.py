"""Recording of the robot's own transitions and rewards, from its own view only."""

import math
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from hmm_imitation.values.actions import Action
from hmm_imitation.values.counts import FAILURE, SUCCESS, TransitionCounts
from hmm_imitation.values.drift import compute_drift
from hmm_imitation.values.module import BehaviorModule
from hmm_imitation.values.variables import Situation
from hmm_imitation.world.records import Body, View
from hmm_imitation.world.stamps import to_seconds, to_stamp

KICK_TIMEOUT_S = 5.0
"""A kick that has not reached its goal condition within this time has failed."""

_ACTION_DELAY_NS = to_stamp(0.3)
"""Time for which the previous action still determines the motion, and is credited with it."""
_MISFIRE_TIMEOUT_S = 0.7
_BALL_VELOCITY_SETTLING_S = 0.8
_MIN_APPROACH_SPEED_M_S = 0.3


class _PendingAction(NamedTuple):
    module: BehaviorModule
    state: int
    action: int
    situation: Situation
    stamp: int


class _PendingKick(NamedTuple):
    module: BehaviorModule
    state: int
    stamp: int
    in_range: bool
    should_record: bool


class ExperienceRecorder:
    """Counts one transition a tick, whatever the frame rate, and follows each kick to its end.

    `outcome` is True or False in the frame in which an attempt ends, and None otherwise.
    `get_counts` returns the counts to which a module's transitions are added.
    """

    def __init__(
        self, tick_s: float, get_counts: Callable[[BehaviorModule], TransitionCounts]
    ) -> None:
        self._tick_ns, self._get_counts = to_stamp(tick_s), get_counts
        self._action_history: deque[_PendingAction] = deque()
        self._pending_action: _PendingAction | None = None
        self._pending_kick: _PendingKick | None = None
        self.outcome: bool | None = None

    def discard_pending_action(self) -> None:
        """Discard the pending action, so that no later transition is credited to it."""
        self._pending_action = None
        self._action_history.clear()

    def has_pending_kick(self, module: BehaviorModule) -> bool:
        """Return whether a kick of `module` has no outcome yet."""
        return self._pending_kick is not None and self._pending_kick.module is module

    def record_transition(
        self,
        module: BehaviorModule,
        state: int,
        situation: Situation,
        is_goal_reached: bool,
        stamp: int,
    ) -> None:
        """Count the pending action's transition to `state`, once a tick has passed or the goal is
        reached.
        """
        pending = self._pending_action
        if pending is None or pending.module is not module:
            self._pending_action = None
            return
        tick_count = self._get_tick_index(stamp) - self._get_tick_index(pending.stamp)
        if is_goal_reached:
            self.outcome = True
        if tick_count > 1:
            self._get_counts(module).add_transition(
                pending.state, pending.action, pending.state, tick_count - 1
            )
        if tick_count > 0 or is_goal_reached:
            seconds = to_seconds(stamp - pending.stamp)
            drift = compute_drift(module.grid, pending.state, pending.situation, situation, seconds)
            self._get_counts(module).add_drift(pending.state, pending.action, drift)
            self._get_counts(module).add_transition(
                pending.state, pending.action, SUCCESS if is_goal_reached else state
            )
            self._pending_action = None

    def record_action(
        self, module: BehaviorModule, state: int, situation: Situation, action: int, stamp: int
    ) -> None:
        """Set the pending action, unless there is one or `action` is `STAY`."""
        if self._pending_action is not None or action == Action.STAY:
            return
        pending, history = (
            _PendingAction(module, state, action, situation, stamp),
            self._action_history,
        )
        if history and not _is_consecutive(pending, history[-1], self._tick_ns):
            history.clear()
        history.append(pending)
        while len(history) > 1 and history[1].stamp <= stamp - _ACTION_DELAY_NS:
            history.popleft()
        self._pending_action = pending._replace(action=history[0].action)

    def record_kick(
        self,
        module: BehaviorModule,
        state: int,
        situation: Situation,
        stamp: int,
        should_record: bool,
    ) -> None:
        """Start tracking a kick. Its outcome is added to the module's counts if `should_record`."""
        if self._pending_kick is None:
            definition, pending = module.grid.definition, self._pending_action
            if pending is not None and pending.state != state:
                self._get_counts(module).add_transition(pending.state, pending.action, state)
            in_range = getattr(situation, definition.target).distance <= definition.kick_range
            self._pending_kick, self._pending_action = (
                _PendingKick(module, state, stamp, in_range, should_record),
                None,
            )

    def update_kick_outcome(self, view: View, stamp: int) -> None:
        """Set `outcome` if the pending kick has ended. Call this first in each frame."""
        self.outcome, kick, ball = None, self._pending_kick, view.ball
        if kick is None:
            return
        grid, age = kick.module.grid, to_seconds(stamp - kick.stamp)
        if view.holds_ball:
            if age > _MISFIRE_TIMEOUT_S:
                self._pending_kick = None
            return
        situations = grid.extract_situations(view).values()
        targets = [getattr(situation, grid.definition.target) for situation in situations]
        if any(map(grid.is_goal_reached, situations)):
            self.outcome = kick.in_range
        elif ball is None or not any(targets):
            self._pending_kick = kick if age <= KICK_TIMEOUT_S else None
        elif age > KICK_TIMEOUT_S or (
            age > _BALL_VELOCITY_SETTLING_S
            and not any(_is_rolling_towards(ball, target) for target in targets)
        ):
            self.outcome = False
        if self.outcome is not None:
            self._pending_kick = None
            if kick.should_record:
                successor = SUCCESS if self.outcome else FAILURE
                self._get_counts(kick.module).add_transition(kick.state, Action.KICK, successor)

    def _get_tick_index(self, stamp: int) -> int:
        # Round to the nearest tick, so that jittered frames at the tick rate fall in distinct
        # ticks.
        return (stamp + self._tick_ns // 2) // self._tick_ns


def _is_consecutive(pending: _PendingAction, last: _PendingAction, tick_ns: int) -> bool:
    is_same_context = (
        pending.module is last.module and pending.situation.held == last.situation.held
    )
    return is_same_context and pending.stamp - last.stamp < 3 * tick_ns


def _is_rolling_towards(ball: Body, target: Body) -> bool:
    dx, dy = target.x - ball.x, target.y - ball.y
    return ball.vx * dx + ball.vy * dy > _MIN_APPROACH_SPEED_M_S * math.hypot(dx, dy)
