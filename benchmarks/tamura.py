"""The paper's claim, tested with its own equations: observation raises all three
learning curves.
"""

import joblib
import numpy as np

from hmm_imitation.experiments.tamura.protocols import compute_mean_heights, measure_curves

NAMES = ("tamura_gain_from_observation",)

SEED = 10_000


def measure() -> dict[str, float]:
    """Return the smallest ratio of curve areas with and without observation; 0 if the area with it
    is zero.
    """
    with joblib.parallel_config(n_jobs=-1):
        without_observation, with_observation = compute_mean_heights(measure_curves("paper", SEED))
    print(
        f"  [shoot, pass] x measures: without {without_observation.round(4)}, with"
        f" {with_observation.round(4)}"
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        gains = np.where(with_observation > 0, with_observation / without_observation, 0.0)
    return {"tamura_gain_from_observation": float(gains.min())}
