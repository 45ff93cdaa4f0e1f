"""Time-indexed replay, nearest neighbour and behaviour cloning.

The defaults are those that `python -m benchmarks.imitation_tuning` selected.
"""

import warnings
from collections.abc import Sequence
from typing import Protocol

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial import KDTree
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier, MLPRegressor

from harness.baselines.dataset import (
    PASS_TO_FIRST_ROLE,
    PERIOD_S,
    Actions,
    Demonstration,
    Observation,
    compute_features,
    label_actions,
)
from harness.random_plays.timing import Positions
from hmm_imitation.world.arrays import Floats

_TRAINING_SAMPLE_COUNT = 16_000
_STATION_SCALE_M = 3.0


class Policy(Protocol):
    """A team's policy, which each robot evaluates on its own observation."""

    def start_attack(self, ball: complex, robots: Positions) -> list[int]:
        """Return the index in `robots` of each role's robot."""

    def select_action(
        self, role: int, observation: Observation, time_s: float
    ) -> tuple[int, complex]:
        """Return the command and the station of `role`, `time_s` after the start."""


def align_roles(targets: Positions, ball: complex, robots: Positions) -> list[int]:
    """Return each role's index in `robots`.

    Role 0 is the robot nearest to `ball`. The others minimize the squared distances to `targets`.
    """
    costs = np.abs(targets[:, None] - robots) ** 2
    costs[0] = np.where(np.arange(len(robots)) == np.abs(robots - ball).argmin(), 0, np.inf)
    return linear_sum_assignment(costs)[1].tolist()


class _AlignedPolicy:
    def __init__(self, demonstrations: Sequence[Demonstration]) -> None:
        # Each role's mean position at its first catch, or at the end if it has none.
        self._targets = np.mean(
            [label_actions(one, np.inf, 0.0).stations[0] for one in demonstrations], axis=0
        )

    def start_attack(self, ball: complex, robots: Positions) -> list[int]:
        """See `Policy`."""
        return align_roles(self._targets, ball, robots)


class Replay(_AlignedPolicy):
    """Replays by the clock the actions of the demonstration whose start is nearest.

    The clock is shifted so that the first kick is due at `first_kick_s`, which lets the robots get
    into position. It is stretched by `slowdown`, and further for demonstrators faster than 1 m/s.
    """

    def __init__(
        self,
        demonstrations: Sequence[Demonstration],
        horizon_s: float = np.inf,
        kick_window_s: float = 0.5,
        first_kick_s: float = 14.0,
        slowdown: float = 1.6,
    ) -> None:
        super().__init__(demonstrations)
        self._demonstrations, self._first_kick_s = demonstrations, first_kick_s
        self._actions = [label_actions(one, horizon_s, kick_window_s) for one in demonstrations]
        self._slowdown, self._selected = slowdown, 0

    def start_attack(self, ball: complex, robots: Positions) -> list[int]:
        """See `Policy`."""
        indices = super().start_attack(ball, robots)
        costs = [
            abs(shown.ball[0] - ball) ** 2 + (np.abs(shown.robots[0] - robots[indices]) ** 2).sum()
            for shown, _ in self._demonstrations
        ]
        self._selected = int(np.argmin(costs))
        return indices

    def select_action(
        self, role: int, observation: Observation, time_s: float
    ) -> tuple[int, complex]:
        """See `Policy`."""
        commands, stations = self._actions[self._selected]
        play = self._demonstrations[self._selected].play
        slowdown = self._slowdown * max(1.0, play.speed) ** 0.5
        shown_time_s = play.kicks[0].time + (time_s - self._first_kick_s) / slowdown
        index = min(max(int(shown_time_s / PERIOD_S), 0), len(commands) - 1)
        return int(commands[index, role]), complex(stations[index, role])


class NearestNeighbor(_AlignedPolicy):
    """Takes the majority command of the nearest demonstrated observations, and their mean station.

    Each role has its own metric, in which teammates' positions have the weight `teammate_weight`.
    """

    def __init__(
        self,
        demonstrations: Sequence[Demonstration],
        horizon_s: float = np.inf,
        kick_window_s: float = 1.5,
        holder_weight: float = 3.0,
        teammate_weight: float = 0.3,
        neighbor_count: int = 7,
    ) -> None:
        super().__init__(demonstrations)
        self._holder_weight, self._ranks = holder_weight, list(range(1, neighbor_count + 1))
        features, self._actions = _stack_samples(
            demonstrations, horizon_s, kick_window_s, holder_weight
        )
        role_count = len(self._targets)
        self._weights = np.ones((role_count, features.shape[1]))
        is_own_position = np.tile(np.eye(role_count, dtype=bool), 2)
        self._weights[:, : 2 * role_count] = np.where(is_own_position, 1.0, teammate_weight)
        self._trees = [KDTree(features * weights) for weights in self._weights]

    def select_action(
        self, role: int, observation: Observation, time_s: float
    ) -> tuple[int, complex]:
        """See `Policy`."""
        features = compute_features(observation, self._holder_weight) * self._weights[role]
        _, rows = self._trees[role].query(features, self._ranks)
        commands, stations = (values[rows, role] for values in self._actions)
        command = int(np.bincount(commands).argmax())
        return command, complex(stations[commands == command].mean())


class BehaviorCloning(_AlignedPolicy):
    """Two multilayer perceptrons: a classifier of each role's command and a regressor of stations.

    They are trained on resampled observations, with Gaussian noise of `noise` on every feature and
    of `position_noise` more on the robots' positions (one unit is 3 m).
    """

    def __init__(
        self,
        demonstrations: Sequence[Demonstration],
        horizon_s: float = np.inf,
        kick_window_s: float = 1.5,
        holder_weight: float = 3.0,
        noise: float = 0.1,
        position_noise: float = 0.3,
        layer_width: int = 64,
        epoch_count: int = 8,
    ) -> None:
        super().__init__(demonstrations)
        self._holder_weight, role_count = holder_weight, len(self._targets)
        features, (commands, stations) = _stack_samples(
            demonstrations, horizon_s, kick_window_s, holder_weight
        )
        rng = np.random.default_rng(0)
        rows = rng.integers(len(features), size=_TRAINING_SAMPLE_COUNT)
        inputs = rng.normal(features[rows], noise).astype(np.float32)
        inputs[:, : 2 * role_count] += rng.normal(0, position_noise, (len(rows), 2 * role_count))
        is_command = commands[rows, :, None] == np.arange(PASS_TO_FIRST_ROLE + role_count)
        coordinates = stations[rows].view(np.float64) / _STATION_SCALE_M
        options = {
            "hidden_layer_sizes": (layer_width, layer_width),
            "learning_rate_init": 0.005,
            "max_iter": epoch_count,
            "random_state": 0,
        }
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            self._classifier = MLPClassifier(**options).fit(
                inputs, is_command.reshape(len(rows), -1)
            )
            self._regressor = MLPRegressor(**options).fit(inputs, coordinates.astype(np.float32))

    def select_action(
        self, role: int, observation: Observation, time_s: float
    ) -> tuple[int, complex]:
        """See `Policy`."""
        inputs = compute_features(observation, self._holder_weight)[None].astype(np.float32)
        probabilities = self._classifier.predict_proba(inputs).reshape(len(self._targets), -1)
        x, y = self._regressor.predict(inputs).reshape(-1, 2)[role] * _STATION_SCALE_M
        return int(probabilities[role].argmax()), complex(x, y)


BASELINES = {
    "replay": Replay,
    "nearest neighbour": NearestNeighbor,
    "behaviour cloning": BehaviorCloning,
}


def _stack_samples(
    demonstrations: Sequence[Demonstration],
    horizon_s: float,
    kick_window_s: float,
    holder_weight: float,
) -> tuple[Floats, Actions]:
    features = [compute_features(one.observations, holder_weight) for one in demonstrations]
    actions = [label_actions(one, horizon_s, kick_window_s) for one in demonstrations]
    return np.concatenate(features), Actions(*map(np.concatenate, zip(*actions, strict=True)))
