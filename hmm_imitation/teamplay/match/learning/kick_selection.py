"""The most valuable direction and speed of a pass to each partner, and the value of a shot."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hmm_imitation.hmm.arrays import Floats
from hmm_imitation.settings import Settings
from hmm_imitation.teamplay.match.kinematics import normalize_vector, pack_bodies
from hmm_imitation.teamplay.match.learning.kick_outcomes import KickPredictor
from hmm_imitation.teamplay.match.learning.style import StylePrior
from hmm_imitation.teamplay.match.learning.values import ValueFunction
from hmm_imitation.teamplay.match.state import MatchBody, MatchState
from hmm_imitation.teamplay.match.turning import predict_turns
from hmm_imitation.teamplay.soccer.geometry import Points

_DIRECTIONS = np.exp(2j * np.pi * np.arange(48) / 48)
_SPEED_FRACTIONS = np.array([0.55, 0.8, 1.1, 1.35])
"""Speeds of the passes, relative to `behavior.contested_pass_arrival_speed`."""
_SHOT_AIM_FRACTIONS = np.array([-0.4, -0.2, 0.0, 0.2, 0.4])
"""Aims of the shots, as fractions of the goal's width from its centre."""
_TURN_COST_PER_S, _HYSTERESIS = 0.04, 0.02
"""In goals: the cost of turning, and the bonus of the pass that was selected at the last tick."""
_OPPORTUNITY_DECAY_S = 2.0
"""Time constant with which a kick's advantage over holding the ball decays during the turn."""
_MIN_AIM_DISTANCE_M, _MIN_ARRIVAL_SPEED_M_S = 2.0, 0.1


class ValuedPass(NamedTuple):
    """A pass to `target`, where the ball has `arrival_speed` m/s, and its `value` in goals."""

    value: float
    target: complex
    arrival_speed: float


class KickSelector:
    """Values kicks by their predicted outcomes, so the accepted risk follows from the values."""

    def __init__(self, function: ValueFunction, style: StylePrior, settings: Settings) -> None:
        """`function` and `style` must refer to `settings.field`."""
        robot, field, behavior = settings.robot, settings.field, settings.behavior
        self._function, self._style, self._predictor = function, style, KickPredictor(settings)
        self._limits = robot.max_turn_rate_with_ball, robot.max_acceleration
        self._deceleration = behavior.ball_deceleration
        speeds = behavior.contested_pass_arrival_speed * _SPEED_FRACTIONS
        speeds = speeds.clip(max=min(robot.max_kick, settings.drive.hardest_pass))
        self._velocities = np.outer(_DIRECTIONS, speeds).ravel()
        self._aims = field.length / 2 + 1j * field.goal_width * _SHOT_AIM_FRACTIONS
        self._previous_velocity, self._previous_time_s = 0j, -math.inf

    def select_passes(
        self,
        state: MatchState,
        holder: MatchBody,
        partners: Sequence[MatchBody],
        style_weight: float,
    ) -> list[ValuedPass]:
        """Return the best pass to each of `partners`; with none, its value is minus infinity.

        The value includes the log-odds of the style, at `style_weight` goals each.
        """
        origin, opponents = self._predict_origin(holder), pack_bodies(state.opponents)
        delays_s, risks = self._predict_turns(state, holder, self._velocities)
        successes, receptions, losses, receivers = self._predictor.predict_passes(
            origin, self._velocities, delays_s, pack_bodies(partners), opponents
        )
        values = self._function.compute_move_values(successes, receptions, losses, opponents[:, 0])
        values = self._discount_values(values, holder, delays_s, risks)
        values += style_weight * self._style.compute_pass_log_odds(origin, receptions)
        if state.time_s - state.hold_duration_s <= self._previous_time_s:
            values += _HYSTERESIS * np.exp(-abs(self._velocities - self._previous_velocity))
        table = np.where(receivers == np.arange(len(partners))[:, None], values, -np.inf)
        self._previous_velocity = self._velocities[table.max(axis=0, initial=-np.inf).argmax()]
        self._previous_time_s, passes = state.time_s, []
        for row in table:
            index = row.argmax()
            velocity = complex(self._velocities[index])
            distance = max(abs(complex(receptions[index]) - origin), _MIN_AIM_DISTANCE_M)
            squared_speed = abs(velocity) ** 2 - 2 * self._deceleration * distance
            speed = math.sqrt(max(squared_speed, _MIN_ARRIVAL_SPEED_M_S**2))
            target = origin + distance * normalize_vector(velocity)
            passes.append(ValuedPass(row[index], target, speed))
        return passes

    def compute_shot_value(self, state: MatchState, holder: MatchBody) -> float:
        """Return the value of the best shot, which scores no more often than those seen did."""
        origin, opponents = self._predict_origin(holder), pack_bodies(state.opponents)
        delays_s, risks = self._predict_turns(state, holder, self._aims - origin)
        successes = np.minimum(
            self._predictor.predict_shots(origin, self._aims, delays_s, opponents),
            self._function.compute_goal_probabilities(np.array([origin]), opponents[:, 0]),
        )
        lost = self._function.compute_values(-(self._aims + origin) / 2)
        values = self._discount_values(successes - (1 - successes) * lost, holder, delays_s, risks)
        return float(values.max())

    def compute_position_value(self, point: complex) -> float:
        """Return the value of having the ball at `point`, in goals."""
        return float(self._function.compute_values(np.array([point]))[0])

    def _predict_origin(self, holder: MatchBody) -> complex:
        """Return the position at the kick of `holder`, which brakes while it aims."""
        return holder.position + holder.velocity * abs(holder.velocity) / (3 * self._limits[1])

    def _predict_turns(
        self, state: MatchState, holder: MatchBody, directions: Points
    ) -> tuple[Floats, Floats]:
        heading = normalize_vector(state.ball.position - holder.position)
        offsets = pack_bodies(state.opponents)[:, 0] - holder.position
        return predict_turns(directions / heading, offsets / heading, *self._limits)

    def _discount_values(
        self, values: Floats, holder: MatchBody, delays_s: Floats, risks: Floats
    ) -> Floats:
        """Return `values` of kicks after turns of `delays_s` that are tackled with `risks`."""
        held, lost = self._function.compute_values(np.array([holder.position, -holder.position]))
        values = values - risks * np.maximum(values + lost, 0.0)
        decayed = held + (values - held) * np.exp(-delays_s / _OPPORTUNITY_DECAY_S)
        return np.asarray(np.minimum(values, decayed) - _TURN_COST_PER_S * delays_s)
