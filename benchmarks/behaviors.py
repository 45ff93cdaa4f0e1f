"""Success of the default modules: on the paper's placements, and through rendered frames."""

import joblib

from hmm_imitation.settings import Settings
from hmm_imitation.sim.scripted.demonstrator import DEMONSTRATED_BEHAVIORS
from hmm_imitation.training.evaluation import evaluate_modules, measure_success_rate
from hmm_imitation.training.model_cache import get_default_skills
from hmm_imitation.training.trials import build_grid_trials, get_robot_names

NAMES = ("behavior_success_grid", "behavior_success_camera")

SEED = 10_000
START_COUNT = 100


def measure_on_grid(settings: Settings) -> dict[str, float]:
    """Return the success rates on the 72 placements of robot and ball, or 504 with a teammate."""
    modules, rates = get_default_skills(settings).modules, {}
    for name in DEMONSTRATED_BEHAVIORS:
        trials = build_grid_trials(settings, get_robot_names(modules[name].grid.definition), SEED)
        rates[name] = measure_success_rate(settings, name, modules[name], trials)
    return rates


def measure_with_camera(settings: Settings) -> dict[str, float]:
    """Return the success rates through rendered frames, with the default sensor noise, motor noise
    and 50 ms delay.
    """
    return evaluate_modules(
        settings,
        get_default_skills(settings).modules,
        DEMONSTRATED_BEHAVIORS,
        START_COUNT,
        SEED,
        True,
    )


def measure() -> dict[str, float]:
    """Return the lowest of the five behaviours' rates in each setting, and print all of them."""
    figures = {}
    with joblib.parallel_config(n_jobs=-1):
        for name, measure_rates in zip(NAMES, (measure_on_grid, measure_with_camera), strict=True):
            rates = measure_rates(Settings())
            print(f"  {name}: {rates}", flush=True)
            figures[name] = min(rates.values())
    return figures
