"""Which kick a player with the ball intends among opponents, from our values and its aim.

In a drill, fetching the ball can be the whole behaviour, and a kick has to be shown by aiming.
Against opponents, every possession ends in a kick, often at the first touch. The player is
assumed to prefer the kick that our value functions rate highest from where it is.
"""

import numpy as np
from numpy.typing import NDArray

from hmm_imitation.settings.definitions import STATE_VARIABLES
from hmm_imitation.values.grid import StateGrid

_VALUE_EXPONENT = 20.0
"""A kick is preferred in proportion to this power of its relative value."""
_UNAIMED_LIKELIHOOD = 0.01
"""Likelihood of a target at which the player has not aimed, relative to one at which it has."""


def compute_kick_preferences(grid: StateGrid, values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the preference for a kicking behaviour in each state, from 0 to 1.

    The value is maximised over the aim, because a player may turn only as it kicks.
    """
    aim = ("angle", grid.definition.target)
    axes = tuple(
        axis for axis, name in enumerate(grid.variable_names) if STATE_VARIABLES[name] == aim
    )
    best = values.reshape(grid.shape).max(axis=axes, keepdims=True) / (values.max() or 1.0)
    return np.broadcast_to(best**_VALUE_EXPONENT, grid.shape).ravel()


def compute_kick_weight(preference: float, aim_support: float) -> float:
    """Return the unnormalised posterior probability of one kicking behaviour with one target.

    Args:
        preference: Its entry of `compute_kick_preferences`, over its number of targets.
        aim_support: Evidence that the player aims or has kicked at the target, from 0 to 1.
    """
    return preference * (_UNAIMED_LIKELIHOOD + aim_support)
