"""Action selection during exploration."""

import numpy as np

from hmm_imitation.settings.behavior import BehaviorSettings
from hmm_imitation.values.actions import Action
from hmm_imitation.values.learning import (
    ATTEMPT_DURATION_S,
    compute_exploration_policy,
    compute_value_floor,
    count_own_attempts,
    count_shared_attempts,
)
from hmm_imitation.values.module import BehaviorModule
from hmm_imitation.world.stamps import to_stamp


class Explorer:
    """Selects exploratory actions, and holds each until the state changes or one try has elapsed.

    The `paper` method takes a random action with probability `exploration_rate`, and wherever the
    policy has none. Where the observed value is at least the own value, it takes an untried action.
    The `default` method takes the least tried action instead of a random one. Where all have been
    tried without reward, it moves towards states with untried actions.
    """

    def __init__(self, module: BehaviorModule, settings: BehaviorSettings) -> None:
        self._module, self._settings = module, settings
        self._held_action = (-1, int(Action.STAY), range(0))
        if settings.method == "default":
            self._try_counts = count_shared_attempts(module, settings.tick)
            self._exploration_policy = compute_exploration_policy(
                module, self._try_counts, settings.tick
            )
        else:
            self._try_counts = count_own_attempts(module, settings.tick)
            observed_bias = compute_value_floor(module, settings)
            self._is_observed_value_higher = (observed_bias > 0) & (
                observed_bias >= module.solution.values
            )

    def select_action(self, state: int, stamp: int, rng: np.random.Generator) -> int:
        """Return the action for `state` in the frame at `stamp`."""
        held_state, action, valid_stamps = self._held_action
        if state != held_state or stamp not in valid_stamps:
            action = self._sample_action(state, rng)
            self._held_action = (state, action, range(stamp, stamp + to_stamp(ATTEMPT_DURATION_S)))
        return action

    def _sample_action(self, state: int, rng: np.random.Generator) -> int:
        grid, greedy_action = self._module.grid, int(self._module.solution.policy[state])
        if self._settings.method == "paper" and self._is_observed_value_higher[state]:
            untried = [action for action in grid.actions if self._try_counts[state, action] < 1]
            if untried:
                action = untried[rng.integers(len(untried))]
                self._try_counts[state, action] += 1
                return action
        if greedy_action != Action.STAY and rng.random() >= self._settings.exploration_rate:
            return greedy_action
        if self._settings.method == "paper":
            return grid.actions[rng.integers(len(grid.actions))]
        try_counts = self._try_counts[state, grid.actions]
        exploration_action, is_exhausted = (
            int(self._exploration_policy[state]),
            greedy_action == Action.STAY and try_counts.min() >= 1,
        )
        if (
            is_exhausted
            and exploration_action != Action.STAY
            and rng.random() >= self._settings.exploration_rate
        ):
            return exploration_action
        action = grid.actions[int(np.argmin(try_counts + rng.random(len(try_counts)) / 2))]
        self._try_counts[
            grid.representative_states == grid.representative_states[state], action
        ] += 1
        return action
