"""Tamura's values for a team: the success of actions, and the value of the ball's position.

A value is the expected difference in goals, discounted in time, for the team that has the ball.
Both teams' possessions inform one table, and a shot earns its probability of scoring instead of
its outcome. Both make few minutes of play suffice.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from hmm_imitation.hmm.arrays import Floats
from hmm_imitation.jit import compile_kernel
from hmm_imitation.teamplay.match.learning.clearances import compute_shot_features
from hmm_imitation.teamplay.match.learning.logit import fit_logit
from hmm_imitation.teamplay.match.learning.model import (
    ACTION_KINDS,
    OUTCOME_FEATURE_COUNT,
    ZONE_SHAPE,
    MatchValues,
    OutcomeModel,
)
from hmm_imitation.teamplay.match.learning.options import (
    PASS,
    SHOOT,
    Options,
    compute_outcome_features,
)
from hmm_imitation.teamplay.match.learning.possessions import Possession, SegmentedMatch, Situation
from hmm_imitation.teamplay.match.learning.record import TICK_S, Hold, MatchRecord
from hmm_imitation.teamplay.soccer.geometry import Points
from hmm_imitation.world.field import FieldSettings

_NODE_COUNT = ZONE_SHAPE[0] * ZONE_SHAPE[1]
_DISCOUNT_PER_S = 0.96
_PRIOR_VISITS, _SMOOTHING_VISITS = 0.1, 2.0
"""Weights of the priors that a value is zero, and that it continues those of its neighbours."""
_POSSESSION_VALUE, _PROGRESS_VALUE = 0.02, 0.05
"""Added to the stake of keeping the ball, and to the value of the opponents' goal line, in goals;
few shots leave the values nearly flat."""
_PRIOR_MEANS = ((0.0, 1.0, 1.0, 1.0), (0.0, 2.0, 1.0, -0.5), (-2.0, 2.0, -2.0, -1.0))
"""Outcome weights before any data: space helps and distance harms. A team tries only what looks
feasible, so a few minutes of its play cannot show even these signs."""
_PRIOR_PRECISION = np.diag([0.2, 1.0, 1.0, 1.0])
_AIMING_TICKS = 5
_RECEIVER_SHOT_FACTOR = 0.7
"""Share of a receiver's present chance of scoring that is left once it has the ball."""


class ReceptionValues(NamedTuple):
    """The weights of a pass's outcome model, and the nodes' values in log-odds, `ZONE_SHAPE`."""

    pass_weights: Floats
    node_values: Floats


class ValueFunction:
    """The solved `MatchValues`."""

    def __init__(self, values: MatchValues, field: FieldSettings) -> None:
        self._field = field
        self._outcome_weights = np.array([model.mean for model in values.outcomes])
        matrix = np.diag(np.array(values.visits) + _PRIOR_VISITS)
        matrix += _SMOOTHING_VISITS * _build_roughness()
        matrix -= np.reshape(values.transitions, matrix.shape)
        self._node_values = np.linalg.solve(matrix, values.rewards).reshape(ZONE_SHAPE)
        self._node_values += _PROGRESS_VALUE * np.linspace(-1, 1, ZONE_SHAPE[0])[:, None]
        self._corner = complex(field.length, field.width) / 2

    def scale_reception_values(self, weight: float) -> ReceptionValues:
        """Return what a receiver chooses its position by, at `weight` log-odds per goal."""
        return ReceptionValues(
            self._outcome_weights[PASS], weight * (self._node_values + _POSSESSION_VALUE)
        )

    def compute_values(self, points: Points) -> Floats:
        """Return the value of having the ball at each of `points`, in goals."""
        return _interpolate_values(self._node_values, points, self._corner)

    def compute_node_weights(self, points: Points) -> Floats:
        """Return the interpolation weights of `points` on the nodes, [N, nodes]."""
        units = np.eye(_NODE_COUNT).reshape(-1, *ZONE_SHAPE)
        return np.column_stack([_interpolate_values(unit, points, self._corner) for unit in units])

    def compute_goal_probabilities(self, origins: Points, opponents: Points) -> Floats:
        """Return the probability that a shot from each of `origins` scores."""
        field = self._field
        features = compute_shot_features(origins, opponents, field.length / 2, field.goal_width)
        return np.asarray(expit(features @ self._outcome_weights[SHOOT]) * (origins.real > 0))

    def compute_action_values(self, situation: Situation, options: Options) -> Floats:
        """Return the expected value of each of `options`, in goals."""
        kinds, targets = options.kinds, options.targets
        successes = expit((options.outcome_features * self._outcome_weights[kinds]).sum(axis=1))
        losses = np.where(kinds == PASS, (targets + situation.ball) / 2, targets)
        values = self.compute_move_values(successes, targets, losses, situation.opponents)
        lost = self.compute_values(-targets)
        return np.where(kinds == SHOOT, successes - (1 - successes) * lost, values)

    def compute_move_values(
        self, successes: Floats, receptions: Points, losses: Points, opponents: Points
    ) -> Floats:
        """Return the expected value in goals of K carries or passes.

        The team has the ball at `receptions` with the probabilities `successes`, and otherwise the
        opponents have it at `losses`.
        ."""
        kept, lost = self.compute_values(np.concatenate((receptions, -losses))).reshape(2, -1)
        chances = self.compute_goal_probabilities(receptions, opponents)
        kept = np.where(
            receptions.real > 0, np.maximum(kept, _RECEIVER_SHOT_FACTOR * chances), kept
        )
        return np.asarray(
            successes * (kept + _POSSESSION_VALUE) - (1 - successes) * (lost + _POSSESSION_VALUE)
        )

    def compute_gain(self, record: MatchRecord, possession: Possession) -> float:
        """Return an own possession's expected goals and final value, less its initial value."""
        ball = record.ball[
            possession.first_tick : max(possession.stop_tick, 1 + possession.first_tick)
        ]
        initial, lost = self.compute_values(
            np.array([possession.entry, -ball[np.isfinite(ball)][-1]])
        )
        rewards = sum(self.compute_reward(record, hold) for hold in possession.holds)
        return float(rewards - lost - initial)

    def compute_reward(self, record: MatchRecord, hold: Hold) -> float:
        """Return the probability that `hold` scored for its own side."""
        tick = max(hold.last_tick - _AIMING_TICKS, hold.first_tick)
        if hold.ending != "shoot" or not np.isfinite(record.ball[tick]):
            return 0.0
        defenders = record.opponents[tick]
        if hold.side < 0:
            defenders = -np.r_[record.teammates[tick], record.goalkeeper[tick]]
        origins = hold.side * record.ball[tick : tick + 1]
        return float(self.compute_goal_probabilities(origins, defenders[np.isfinite(defenders)])[0])


def _build_roughness() -> Floats:
    """Return the quadratic form of the values' curvature along the field and slope across it."""
    units = np.eye(_NODE_COUNT).reshape(-1, *ZONE_SHAPE)
    differences = np.c_[
        np.diff(units, 2, axis=1).reshape(_NODE_COUNT, -1),
        np.diff(units, axis=2).reshape(_NODE_COUNT, -1),
    ]
    return np.asarray(differences @ differences.T)


def create_values() -> MatchValues:
    """Return the values of a team without experience."""
    precision = _PRIOR_PRECISION.ravel().tolist()
    outcomes = tuple(OutcomeModel(mean=mean, precision=precision) for mean in _PRIOR_MEANS)
    zeros = (0.0,) * _NODE_COUNT
    return MatchValues(
        outcomes=outcomes, transitions=zeros * _NODE_COUNT, visits=zeros, rewards=zeros
    )


def update_values(
    values: MatchValues,
    matches: Sequence[SegmentedMatch],
    field: FieldSettings,
    retention: float = 1.0,
) -> MatchValues:
    """Return `values` updated by `matches`. Earlier outcomes get the weight `retention`."""
    samples: list[list[tuple[Floats, bool]]] = [[] for _ in ACTION_KINDS]
    for decision in (d for match in matches for p in match.possessions for d in p.decisions):
        if decision.is_first or decision.kind == "carry":
            kind = ACTION_KINDS.index(decision.kind)
            (features,) = compute_outcome_features(
                decision.situation, np.array([kind]), np.array([decision.target]), field
            )
            samples[kind].append((features, decision.is_success))
    outcomes = tuple(
        _update_outcome(model, rows, retention)
        for model, rows in zip(values.outcomes, samples, strict=True)
    )
    values = values.model_copy(update={"outcomes": outcomes})
    function = ValueFunction(values, field)
    transitions = np.reshape(values.transitions, (_NODE_COUNT, _NODE_COUNT))
    visits, rewards = np.array(values.visits), np.array(values.rewards)
    for record, *_ in matches:
        holds = [hold for hold in record.holds if np.isfinite(record.ball[hold.first_tick])]
        if len(holds) < 2:
            continue
        ticks, sides = np.array([(hold.first_tick, hold.side) for hold in holds]).T
        weights = function.compute_node_weights(sides * record.ball[ticks])
        factors = sides[:-1] * sides[1:] * _DISCOUNT_PER_S ** (np.diff(ticks) * TICK_S)
        transitions += weights[:-1].T @ (factors[:, None] * weights[1:])
        visits += weights[:-1].sum(axis=0)
        rewards += [function.compute_reward(record, hold) for hold in holds[:-1]] @ weights[:-1]
    return MatchValues(
        outcomes=outcomes,
        transitions=transitions.round(4).ravel().tolist(),
        visits=visits.round(4).tolist(),
        rewards=rewards.round(4).tolist(),
    )


@compile_kernel
def interpolate_value(node_values: Floats, point: complex, corner: complex) -> float:
    """Interpolate `node_values` bilinearly at `point`, on a field whose corner is `corner`."""
    x = min(max(point.real / corner.real + 1, 0.0) / 2, 1 - 1e-9) * (ZONE_SHAPE[0] - 1)
    y = min(abs(point.imag) / corner.imag, 1 - 1e-9) * (ZONE_SHAPE[1] - 1)
    row, column, u, v = int(x), int(y), x % 1, y % 1
    near = (1 - v) * node_values[row, column] + v * node_values[row, column + 1]
    far = (1 - v) * node_values[row + 1, column] + v * node_values[row + 1, column + 1]
    return float((1 - u) * near + u * far)


@compile_kernel
def _interpolate_values(node_values: Floats, points: Points, corner: complex) -> Floats:
    values = np.empty(len(points))
    for index, point in enumerate(points):
        values[index] = interpolate_value(node_values, point, corner)
    return values


def _update_outcome(
    model: OutcomeModel, samples: Sequence[tuple[Floats, bool]], retention: float
) -> OutcomeModel:
    features = np.zeros((len(samples), 2, OUTCOME_FEATURE_COUNT))
    for row, (sample, is_success) in zip(features, samples, strict=True):
        row[int(not is_success)] = sample
    floor = _PRIOR_PRECISION
    prior = floor + retention * (np.reshape(model.precision, floor.shape) - floor)
    mean, precision = fit_logit(
        features, np.ones(features.shape[:2], bool), np.array(model.mean), prior
    )
    return OutcomeModel(
        mean=mean.round(4).tolist(),
        precision=precision.round(4).ravel().tolist(),
        count=model.count + len(samples),
        success_count=model.success_count + sum(is_success for _, is_success in samples),
    )
