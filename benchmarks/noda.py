"""Noda's two experiments, on seeds that were not used for tuning."""

import joblib
import numpy as np

from hmm_imitation.experiments.noda import experiment_1, experiment_2

NAMES = (
    "noda1_frame_accuracy",
    "noda1_gate_right",
    "noda1_gate_wrong",
    "noda1_switches_in_order",
    "noda1_timing_error",
    "noda1_discovery_agreement",
    "noda2_plays_in_order",
)
SEEDS = range(10_000, 10_020)
DISCOVERY_SEED_COUNT = 5
RUNS_PER_SEED = 5


def _measure_seed(seed: int) -> dict[str, float]:
    rng = np.random.default_rng(seed)
    demonstration, results = experiment_1.train_models(rng)
    figures = experiment_1.measure_recognition(results["default"])
    figures |= {
        f"paper {name}": value
        for name, value in experiment_1.measure_recognition(results["paper"]).items()
    }
    figures |= experiment_1.measure_generation(results["default"].model, rng)
    figures["discovery"] = (
        experiment_1.measure_discovery(demonstration, rng)
        if seed in SEEDS[:DISCOVERY_SEED_COUNT]
        else np.nan
    )
    experiment_2_metrics = experiment_2.measure_methods(
        experiment_2.train_basic_plays(rng), rng, ["default"], RUNS_PER_SEED
    )["default"]
    return figures | {name: experiment_2_metrics[name] for name in experiment_2.ORDER_MEASURES}


def measure() -> dict[str, float]:
    """Return the figures. Where the team is executed in several modes, the worst mode's mean is
    reported.
    """
    runs = joblib.Parallel(n_jobs=-1)(map(joblib.delayed(_measure_seed), SEEDS))
    mean = {name: float(np.nanmean([run[name] for run in runs])) for name in runs[0]}
    median = {name: float(np.nanmedian([run[name] for run in runs])) for name in runs[0]}
    for name in mean:
        print(f"  {name:44} mean {mean[name]:.4f}, median {median[name]:.4f}")
    return {
        "noda1_frame_accuracy": median["frame accuracy"],
        "noda1_gate_right": median["paper h_AB(B)"],
        "noda1_gate_wrong": median["paper h_AD(B)"],
        "noda1_switches_in_order": min(mean[name] for name in experiment_1.ORDER_MEASURES),
        "noda1_timing_error": max(mean[name] for name in experiment_1.TIMING_MEASURES),
        "noda1_discovery_agreement": mean["discovery"],
        "noda2_plays_in_order": min(mean[name] for name in experiment_2.ORDER_MEASURES),
    }
