"""Tamura's equation 5: the reliability changes by a fixed step with the sign of the
value's change.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from hmm_imitation.values.grid import StateGrid
from hmm_imitation.world.records import View

INITIAL_RELIABILITY = 0.5
"""The paper gives no initial reliability; 0.5 is neutral."""


def update_reliability(
    reliability: float, previous_value: float, value: float, step_size: float
) -> float:
    """Apply equation 5. Rounding lets steps of 0.1 reach the threshold exactly."""
    return round(
        min(
            max(
                reliability + step_size * ((value > previous_value) - (value < previous_value)), 0.0
            ),
            1.0,
        ),
        9,
    )


class SignRule:
    """Estimates one agent's reliabilities. With several teammates, the highest
    reliability is used.
    """

    def __init__(self, step_size: float) -> None:
        self._step_size = step_size
        self._previous: dict[tuple[int, str], tuple[int | None, float]] = {}

    def update(
        self, view: View, tables: Sequence[tuple[StateGrid, NDArray[np.float64]]]
    ) -> list[tuple[float, float]]:
        """Return the reliability g and the agent's value V for each behaviour's grid and values in
        `tables`.
        """
        results, current = [], {}
        for index, (grid, values) in enumerate(tables):
            candidates = []
            for teammate_name, situation in grid.extract_situations(view).items():
                previous_state, reliability = self._previous.get(
                    (index, teammate_name), (None, INITIAL_RELIABILITY)
                )
                state = grid.compute_state(situation)
                value = 0.0 if state is None else float(values[state])
                if state is not None and previous_state is not None:
                    reliability = update_reliability(
                        reliability, float(values[previous_state]), value, self._step_size
                    )
                current[index, teammate_name] = (state, reliability)
                candidates.append((reliability, value))
            results.append(max(candidates, default=(0.0, 0.0)))
        self._previous = current
        return results
