"""The `MatchPolicy` that plays by a `MatchModel`."""

from collections.abc import Iterable, Sequence

import numpy as np

from hmm_imitation.hmm.arrays import Floats
from hmm_imitation.settings import Settings
from hmm_imitation.settings.teamplay import TeamplaySettings
from hmm_imitation.teamplay.match.learning.coached_plays import PlayTracker
from hmm_imitation.teamplay.match.learning.formation import FormationMap
from hmm_imitation.teamplay.match.learning.kick_selection import KickSelector
from hmm_imitation.teamplay.match.learning.model import ACTION_KINDS, MatchModel
from hmm_imitation.teamplay.match.learning.options import CARRY, CARRY_COUNT, StepIndex
from hmm_imitation.teamplay.match.learning.possessions import Situation
from hmm_imitation.teamplay.match.learning.restarts import RestartPlan, recall_restart
from hmm_imitation.teamplay.match.learning.style import StylePrior
from hmm_imitation.teamplay.match.learning.values import ValueFunction, create_values
from hmm_imitation.teamplay.match.policy import BallAction
from hmm_imitation.teamplay.match.state import MatchBody, MatchState
from hmm_imitation.teamplay.soccer.geometry import Points

_WING_HYSTERESIS_M = 0.4
_RESTART_MOVE_M = 0.5
"""A restart is recalled again once its ball has moved this far."""
_WATCHED_TRUST, _HALF_TRUST_PRACTICE_S = 0.25, 600.0
"""Share of `teamplay.value_weight` before practice, and the practice that adds half of the rest."""
_PRIOR_POSSESSION_COUNT, _MAX_LOG_PREFERENCE = 10, 1.0
_PREFERENCE_FACTOR = 0.25
"""Weight of the values in the choice of a tactic, relative to an action."""
_HOLDING_COST, _HOLDING_COST_PER_S = 0.01, 0.04
"""Keeping the ball is worth this many goals less than its position, at the catch and per second."""
_SHIELDING_TIMEOUT_S = 4.0
"""For this long after the catch, the holder may carry the ball against an opponent."""
_MIN_RETREAT_M = 0.5
"""A carry that loses this much ground is not offered."""
_MAX_FORMATION_RETREAT_M = 0.5
"""An attack follows the ball back only this far; otherwise each back pass would invite the next."""
_OPPONENT_LEAD_S = 0.4


class LearnedPolicy:
    """Positions the robots and ranks the holder's actions. What was never shown is None.

    An action's score is the log-odds that the mentor would choose it, plus its value times a weight
    that grows with the team's own practice.
    """

    def __init__(self, model: MatchModel, settings: Settings) -> None:
        """Raises `InputError` if `settings` names a tactic that `model` lacks."""
        self._model, field = model, model.resize_field(settings.field)
        self._x_scale = settings.field.length / field.length
        self._y_scale = settings.field.width / field.width
        self._attack = FormationMap(model.attack, model.field_size) if model.attack else None
        self._defence = FormationMap(model.defence, model.field_size) if model.defence else None
        self._steps = StepIndex(model.tactics, field) if model.tactics else None
        self._choice_weights = np.array(model.choice_weights)
        values = model.values or create_values()
        self._function = ValueFunction(values, field)
        self._style = StylePrior(model.tactics, (self._x_scale, self._y_scale))
        function = ValueFunction(values, settings.field)
        self._kick_selector = KickSelector(function, self._style, settings)
        self._peak_x = 0.0
        self._tracker = PlayTracker(model.plays)
        self._entry, self._has_possession, self._is_right_wing = 0j, False, False
        self._restart: tuple[tuple[str, str], complex, RestartPlan | None] = ("", ""), 0j, None
        self.apply_settings(settings.teamplay)

    def apply_settings(self, settings: TeamplaySettings) -> None:
        """Apply the coach's selection of tactics. Raises `InputError` for an unknown name."""
        model = self._model
        self._enabled, self._is_selected = (
            model.select_tactic_names(settings),
            bool(settings.tactic),
        )
        trust = model.practised_s / (model.practised_s + _HALF_TRUST_PRACTICE_S)
        self._value_weight = settings.value_weight * (trust + (1 - trust) * _WATCHED_TRUST)
        self._reception = self._function.scale_reception_values(self._value_weight)
        gains = np.array(
            [
                t.practised.gain / (t.practised.count + _PRIOR_POSSESSION_COUNT)
                for t in model.tactics
            ]
        )
        is_enabled = [tactic.name in self._enabled for tactic in model.tactics]
        exponents = (
            self._value_weight * (gains - gains.sum() / max(len(gains), 1)) * _PREFERENCE_FACTOR
        )
        self._preferences = is_enabled * np.exp(
            exponents.clip(-_MAX_LOG_PREFERENCE, _MAX_LOG_PREFERENCE)
        )
        self._step_weights: Floats | None = None

    def update_state(self, state: MatchState) -> None:
        """Track the wing, the start of the own possession, and the coached play."""
        state = self._to_model_field(state)
        ball, has_possession = state.ball.position, state.possession == "teammate"
        if abs(ball.imag) > _WING_HYSTERESIS_M:
            self._is_right_wing = ball.imag < 0
        if state.restart or (has_possession and not self._has_possession):
            self._entry, self._step_weights, self._peak_x = ball, None, ball.real
        self._peak_x = max(self._peak_x, ball.real)
        self._has_possession = has_possession
        if self._model.plays:
            self._tracker.update_state(state, self._enabled, self._is_selected)

    def select_positions(self, state: MatchState) -> Sequence[complex] | None:
        """Return the targets of a shown restart, or those of a coached play and the formation."""
        state = self._to_model_field(state)
        if state.restart:
            plan = self._recall_restart(state)
            targets = plan.positions if plan else []
        else:
            targets = self._tracker.get_partner_targets()
            others = self._compute_formation(state)
            for target in targets[: len(others)]:
                others.remove(min(others, key=lambda other: abs(other - target)))
            targets += others
        return list(map(self._to_own_field, targets)) or None

    def select_action(self, state: MatchState) -> Sequence[BallAction] | None:
        """Return the shown first pass of a restart, a coached play's action, or the open steps."""
        model_state, actions = self._to_model_field(state), []
        if state.restart:
            plan = self._recall_restart(model_state)
            if plan and plan.pass_target is not None:
                actions.append(BallAction("pass", plan.pass_target, tactic=state.restart))
        elif action := self._tracker.select_action(model_state):
            actions.append(action)
        actions = [action._replace(target=self._to_own_field(action.target)) for action in actions]
        return actions + self._rank_steps(state) or None

    def _compute_formation(self, state: MatchState) -> list[complex]:
        formation = self._attack if self._has_possession else self._defence
        if formation is None:
            return []
        ball, opponents = state.ball.position, _get_positions(state.opponents)
        if self._has_possession and not state.holder:
            # During a pass the team forms up around its receiver.
            ball = next((r.position for r in state.teammates if r.name == state.ball_robot), ball)
        anchor = ball
        if self._has_possession:
            anchor = complex(max(ball.real, self._peak_x - _MAX_FORMATION_RETREAT_M), ball.imag)
        opponents = opponents + _OPPONENT_LEAD_S * _get_velocities(state.opponents)
        targets = formation.compute_targets(anchor, opponents, self._is_right_wing)
        if self._has_possession:
            teammates = _get_positions(state.teammates)
            targets = formation.open_lanes(targets, ball, teammates, opponents, self._reception)
        return list(targets.tolist())

    def _rank_steps(self, state: MatchState) -> list[BallAction]:
        """Return the open steps by score. `state` and the targets are on the field in use."""
        if self._steps is None:
            return []
        if self._step_weights is None:
            self._step_weights = self._steps.compute_step_weights(self._entry, self._preferences)
        situation = _build_situation(self._to_model_field(state))
        options = self._steps.list_options(situation, self._step_weights)
        values = self._function.compute_action_values(situation, options)
        receivers = [""] * (CARRY_COUNT + 1) + [robot.name for robot in _list_partners(state)]
        is_shielded = state.hold_duration_s < _SHIELDING_TIMEOUT_S
        actions = [
            BallAction(ACTION_KINDS[kind], target, receiver, tactic.name, is_shielded=is_shielded)
            for kind, target, receiver, tactic in zip(
                options.kinds.tolist(),
                map(self._to_own_field, options.targets.tolist()),
                receivers,
                (self._model.tactics[index] for index in options.gates.argmax(axis=1)),
                strict=True,
            )
        ]
        robots = (*state.teammates, state.goalkeeper)
        holder = next((robot for robot in robots if robot and robot.name == state.holder), None)
        if holder and not state.restart:
            values, actions = self._refine_actions(state, holder, values, actions)
        retreat_x = situation.ball.real - _MIN_RETREAT_M
        is_retreat = (options.kinds == CARRY) & (options.targets.real < retreat_x)
        indices = np.flatnonzero(options.is_open & np.isfinite(values) & ~is_retreat)
        scores = options.choice_features[indices] @ self._choice_weights
        scores += self._value_weight * values[indices]
        return [actions[index] for index in indices[(-scores).argsort()]]

    def _refine_actions(
        self, state: MatchState, holder: MatchBody, values: Floats, actions: list[BallAction]
    ) -> tuple[Floats, list[BallAction]]:
        """Return the values and the actions of the options, with each kick's outcome predicted.

        A kick that is worth less than keeping the ball gets the value minus infinity.
        """
        selector, style_weight = self._kick_selector, 1 / max(self._value_weight, 1.0)
        holding_cost = _HOLDING_COST + _HOLDING_COST_PER_S * state.hold_duration_s
        ends = np.array([action.target for action in actions[:CARRY_COUNT]])
        carry_values = values[:CARRY_COUNT] - holding_cost
        carry_values += style_weight * self._style.compute_position_log_odds(ends)
        passes = selector.select_passes(state, holder, _list_partners(state), style_weight)
        kick_values = np.array(
            [selector.compute_shot_value(state, holder), *(best.value for best in passes)]
        )
        min_value = selector.compute_position_value(state.ball.position) - holding_cost
        kick_values[kick_values < min_value] = -np.inf
        aimed_passes = [
            action._replace(target=best.target, arrival_speed=best.arrival_speed)
            for action, best in zip(actions[CARRY_COUNT + 1 :], passes, strict=True)
        ]
        return np.r_[carry_values, kick_values], actions[: CARRY_COUNT + 1] + aimed_passes

    def _recall_restart(self, state: MatchState) -> RestartPlan | None:
        key, ball, plan = self._restart
        current_key = state.restart, state.restart_team
        if key != current_key or abs(ball - state.ball.position) > _RESTART_MOVE_M:
            plan = recall_restart(self._model.restarts, *current_key, state.ball.position)
            self._restart = current_key, state.ball.position, plan
        return plan

    def _to_own_field(self, point: complex) -> complex:
        return complex(point.real * self._x_scale, point.imag * self._y_scale)

    def _to_model_field(self, state: MatchState) -> MatchState:
        if self._x_scale == self._y_scale == 1:
            return state

        def scale_point(point: complex) -> complex:
            return complex(point.real / self._x_scale, point.imag / self._y_scale)

        def scale_body(body: MatchBody) -> MatchBody:
            return body._replace(position=scale_point(body.position))

        return state._replace(
            ball=scale_body(state.ball),
            teammates=tuple(map(scale_body, state.teammates)),
            opponents=tuple(map(scale_body, state.opponents)),
            catch_position=scale_point(state.catch_position),
        )


def _list_partners(state: MatchState) -> list[MatchBody]:
    return [robot for robot in state.teammates if robot.name != state.ball_robot]


def _build_situation(state: MatchState) -> Situation:
    partners = _list_partners(state)
    return Situation(
        state.ball.position,
        _get_positions(partners),
        _get_velocities(partners),
        _get_positions(state.opponents),
        abs(state.ball.position - state.catch_position) if state.holder else 0.0,
        state.may_score,
    )


def _get_positions(bodies: Iterable[MatchBody]) -> Points:
    return np.array([body.position for body in bodies], complex)


def _get_velocities(bodies: Iterable[MatchBody]) -> Points:
    return np.array([body.velocity for body in bodies], complex)
