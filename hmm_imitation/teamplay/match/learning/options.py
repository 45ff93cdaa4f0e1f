"""The options of a ball holder: the tactics' steps whose gates are open, and their features.

A step's gate is Noda's H for the switch to its action. It is high if the ball is where the step
began and, for a pass, if a partner is where the receiver was and in the same play.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hmm_imitation.hmm.arrays import Flags, Floats, Integers
from hmm_imitation.teamplay.match.learning.clearances import (
    compute_clearances,
    compute_shot_features,
)
from hmm_imitation.teamplay.match.learning.model import (
    ACTION_KINDS,
    CHOICE_FEATURE_COUNT,
    OUTCOME_FEATURE_COUNT,
    MatchTactic,
    to_points,
)
from hmm_imitation.teamplay.match.learning.possessions import Situation
from hmm_imitation.teamplay.soccer.geometry import Points
from hmm_imitation.world.field import FieldSettings

CARRY, PASS, SHOOT = range(len(ACTION_KINDS))
"""Indices into `ACTION_KINDS`."""
CARRY_COUNT = 5
"""The options are this many carries, then the shot, then a pass to each partner."""
RUNNING_SPEED_M_S = 0.8
"""A faster partner is running; a slower one supports."""
MIN_GATE = 0.02
"""Value at which a gate opens. One shown step gives at most 1."""
_CARRY_ANGLES_RAD = np.radians([0, -45, 45, -90, 90])
_CARRY_LENGTH_M = 2.0
_ORIGIN_SIGMA_M, _SHOT_ORIGIN_SIGMA_M, _RECEIVER_SIGMA_M = 2.5, 1.6, 2.0
_OTHER_PLAY_FACTOR = 0.6
_MIN_ENTRY_FACTOR, _MIN_WING_SHARE = 0.15, 0.1
PASS_LENGTH_SCALE_M = 5.0
_CARRY_COLUMNS, _SHOT_COLUMNS, _PASS_COLUMNS = slice(0, 10), slice(10, 15), slice(15, 23)


class Options(NamedTuple):
    """K options.

    Attributes:
        kinds: Indices into `ACTION_KINDS`, [K].
        targets: Where the ball would go, [K].
        gates: The gate of each option under each of the M tactics, [K, M].
        choice_features: [K, `CHOICE_FEATURE_COUNT`].
        outcome_features: [K, `OUTCOME_FEATURE_COUNT`].
    """

    kinds: Integers
    targets: Points
    gates: Floats
    choice_features: Floats
    outcome_features: Floats

    @property
    def is_open(self) -> Flags:
        """Whether each option's gate is open, [K]."""
        return np.asarray(self.gates.sum(axis=1) >= MIN_GATE)


class StepIndex:
    """The steps of all `tactics`, on both wings, as arrays.

    Attributes:
        possession_indices: For each step, the index of its possession among those of all tactics.
    """

    def __init__(self, tactics: Sequence[MatchTactic], field: FieldSettings) -> None:
        self._field = field
        possessions = [(t, steps) for t, x in enumerate(tactics) for steps in x.possessions]
        rows = [(t, p, step) for p, (t, steps) in enumerate(possessions) for step in steps]
        tactic_indices, steps = np.array([t for t, _, _ in rows], int), [row[2] for row in rows]
        self.possession_indices = np.tile([p for _, p, _ in rows], 2)
        self._origins = _add_mirror_images(to_points([step.origin for step in steps]))
        self._targets = _add_mirror_images(to_points([step.target for step in steps]))
        kinds = np.tile([ACTION_KINDS.index(step.kind) for step in steps], 2)
        self._scales = -0.5 / np.where(kinds == SHOOT, _SHOT_ORIGIN_SIGMA_M, _ORIGIN_SIGMA_M) ** 2
        self._carries, self._passes, self._shots = (
            np.flatnonzero(kinds == kind) for kind in (CARRY, PASS, SHOOT)
        )
        self._is_running = np.tile([step.is_receiver_running for step in steps], 2)[self._passes]
        courses = (self._targets - self._origins)[self._carries]
        self._carry_directions = courses / np.maximum(abs(courses), 1e-6)
        self._pass_anchors = (self._targets - self._origins / 2)[self._passes]
        self._membership = np.eye(len(tactics))[np.tile(tactic_indices, 2)]
        self._wing_indices = np.r_[tactic_indices, tactic_indices + len(tactics)]
        self._entries = _add_mirror_images(to_points([tactic.entry for tactic in tactics]))
        self._entry_spreads = np.tile([tactic.entry_spread for tactic in tactics], (2, 1))
        left_shares = np.array([tactic.left_share for tactic in tactics])
        self._wing_shares = np.r_[left_shares, 1 - left_shares].clip(_MIN_WING_SHARE)

    def compute_step_weights(self, entry: complex, preferences: Floats) -> Floats:
        """Weight each step by how well its tactic suits a possession that began at `entry`.

        `preferences` [M] multiplies each tactic's weight; 0 disables it.
        """
        offsets, preferences = entry - self._entries, np.tile(preferences, 2)
        exponents = ((np.c_[offsets.real, offsets.imag] / self._entry_spreads) ** 2).sum(axis=1) / 2
        fits = np.exp(-exponents) * (preferences > 0)
        factors = (fits / max(fits.max(), 1e-300)).clip(_MIN_ENTRY_FACTOR)
        return np.asarray((2 * self._wing_shares * factors * preferences)[self._wing_indices])

    def list_options(self, situation: Situation, step_weights: Floats) -> Options:
        """Return the carries, the shot and a pass to each partner, whether open or not."""
        ball, partners, velocities, _, carried_m, may_score = situation
        weights = step_weights * np.exp(self._scales * abs(self._origins - ball) ** 2)
        goal_x, count = self._field.length / 2, CARRY_COUNT + 1 + len(partners)
        passes = slice(CARRY_COUNT + 1, None)

        gates = np.empty((count, self._membership.shape[1]))
        gates[:CARRY_COUNT] = weights[self._carries] @ self._membership[self._carries]
        gates[CARRY_COUNT] = weights[self._shots] @ self._membership[self._shots]
        gates[CARRY_COUNT] *= may_score and ball.real > 0
        distances = abs((partners - ball / 2)[:, None] - self._pass_anchors) / _RECEIVER_SIGMA_M
        is_same_play = (abs(velocities) > RUNNING_SPEED_M_S)[:, None] == self._is_running
        fits = np.exp(-0.5 * distances**2) * np.where(is_same_play, 1.0, _OTHER_PLAY_FACTOR)
        gates[passes] = (fits * weights[self._passes]) @ self._membership[self._passes]
        log_gates = np.log(gates.sum(axis=1) + MIN_GATE)

        course = np.angle(weights[self._carries] @ self._carry_directions)
        carry_targets = ball + _CARRY_LENGTH_M * np.exp(1j * (course + _CARRY_ANGLES_RAD))
        targets = np.concatenate((carry_targets, [goal_x], partners))
        kinds = np.array([CARRY] * CARRY_COUNT + [SHOOT] + [PASS] * len(partners))
        outcome = compute_outcome_features(situation, kinds, targets, self._field)

        choice = np.zeros((count, CHOICE_FEATURE_COUNT))
        for rows, columns in (
            (slice(CARRY_COUNT), _CARRY_COLUMNS),
            (CARRY_COUNT, _SHOT_COLUMNS),
            (passes, _PASS_COLUMNS),
        ):
            choice[rows, columns.start] = log_gates[rows]
            choice[rows, columns.start + 1 : columns.start + 5] = outcome[rows]
        carry_extras, pass_extras = choice[:CARRY_COUNT, 5:10], choice[passes, 20:]
        carry_extras[:] = 0.0, 0.0, carried_m / 2, max(carried_m - 2, 0.0), ball.real / goal_x
        carry_extras[:, 0] = abs(_CARRY_ANGLES_RAD)
        carry_extras[:, 1] = (carry_targets - ball).real / _CARRY_LENGTH_M
        pass_extras[:, 0] = outcome[passes, 3] ** 2
        pass_extras[:, 1] = (partners - ball).real / PASS_LENGTH_SCALE_M
        pass_extras[:, 2] = abs(partners.imag) / PASS_LENGTH_SCALE_M
        return Options(kinds, targets, gates, choice, outcome)


def compute_outcome_features(
    situation: Situation, kinds: Integers, targets: Points, field: FieldSettings
) -> Floats:
    """Return the features [K, 4] on which the success of K actions depends.

    For a carry and a pass they are 1, the lane clearance, the target's free distance, and the
    holder's free distance or the pass's length. A shot has those of `compute_shot_features`.
    """
    ball, opponents = situation.ball, situation.opponents
    clearances = compute_clearances(ball, np.append(targets, ball), opponents)
    features = np.ones((len(kinds), OUTCOME_FEATURE_COUNT))
    features[:, 1:3] = clearances[:-1]
    lengths = abs(targets - ball) / PASS_LENGTH_SCALE_M
    features[:, 3] = np.where(kinds == PASS, lengths, clearances[-1, 1])
    features[kinds == SHOOT] = compute_shot_features(
        np.array([ball]), opponents, field.length / 2, field.goal_width
    )
    return features


def build_choice_prior() -> Floats:
    """Return the choice weights before any data: high gates and clear lanes are preferred."""
    weights = np.zeros(CHOICE_FEATURE_COUNT)
    for columns in (_CARRY_COLUMNS, _SHOT_COLUMNS, _PASS_COLUMNS):
        weights[columns.start], weights[columns.start + 2] = 0.5, 1.0
    return weights


def _add_mirror_images(points: Points) -> Points:
    return np.concatenate((points, points.conj()))
