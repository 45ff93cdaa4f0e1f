"""Rebuilds the packaged default skills: `python -m hmm_imitation.training.packaged_skills`.

A fingerprint of learning is stored beside them, by which a test detects that they are outdated.
It summarizes the results of a short run of each training phase, so it changes with what the code
computes and not with its text. Compare it with a tolerance, since processors round differently.
"""

import json
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hmm_imitation.recordings.output import write_atomically
from hmm_imitation.recordings.skills import Skills, convert_to_arrays, load_skills, save_skills
from hmm_imitation.settings import Settings
from hmm_imitation.settings.overrides import override_settings
from hmm_imitation.teamplay.soccer.features import FEATURES
from hmm_imitation.training.model_cache import (
    DEFAULT_TRAINING_SEED,
    PACKAGED_SKILLS_PATH,
    extract_training_settings,
    train_skills,
)
from hmm_imitation.training.modules import create_learner
from hmm_imitation.training.opposed_trials import train_options
from hmm_imitation.training.rollouts import (
    ROLLOUTS_PER_PLAY,
    collect_play_examples,
    fit_play_examples,
)
from hmm_imitation.training.trials import get_robot_names, run_training_trial, sample_trial

MANIFEST_PATH = PACKAGED_SKILLS_PATH.with_suffix(".json")
"""The `settings` that the packaged skills were trained under, and their `fingerprint`."""
_RANDOM_WALK_STEP_COUNT = 200


def compute_learning_fingerprint() -> dict[str, float]:
    """Return a checksum of each array that a short training under the default settings yields.

    Each module runs one trial from an untrained state. The options and the basic plays need
    modules that succeed, so their trials and rollouts start from the packaged ones.
    """
    settings, seed = override_settings(Settings(), behavior={"trials": 1}), DEFAULT_TRAINING_SEED
    learner, rng = create_learner(settings, seed), np.random.default_rng(seed)
    for name, definition in settings.behavior.definitions.items():
        run_training_trial(learner, name, sample_trial(settings, get_robot_names(definition), rng))
    learner.solve_modules(force=True)

    modules = load_skills(PACKAGED_SKILLS_PATH).modules
    examples = collect_play_examples(settings, modules, 1, rng)
    # A fit to so few steps has ties that rounding decides, so it is checked on a random walk.
    random_walk = rng.normal(size=(_RANDOM_WALK_STEP_COUNT, len(FEATURES))).cumsum(axis=0)
    plays = fit_play_examples({"random_walk": [random_walk]}, rng)
    train_options(settings, modules, seed)
    for name, module in learner.modules.items():
        module.options = modules[name].options
    arrays = convert_to_arrays(Skills(learner.modules, plays, {}))
    arrays |= {f"examples/{name}": features for name, (features,) in examples.items()}
    checksums = {name: _compute_checksum(a) for name, a in arrays.items() if a.dtype.kind in "if"}
    return {"rollouts_per_play": ROLLOUTS_PER_PLAY, **checksums}


def rebuild_packaged_skills() -> None:
    """Train under the default settings, and replace the packaged skills and their manifest."""
    save_skills(PACKAGED_SKILLS_PATH, train_skills(Settings(), DEFAULT_TRAINING_SEED)[0])
    manifest = {
        "settings": extract_training_settings(Settings()),
        "fingerprint": compute_learning_fingerprint(),
    }
    with write_atomically(MANIFEST_PATH) as temporary_path:
        temporary_path.write_text(json.dumps(manifest, indent=1) + "\n", "utf-8")
    print(f"{PACKAGED_SKILLS_PATH}: written")


def _compute_checksum(array: NDArray[Any]) -> float:
    """Return a weighted sum of the finite entries, which is continuous in each of them."""
    values = np.nan_to_num(array.ravel(), posinf=0.0, neginf=0.0)
    return float(values @ np.random.default_rng(0).uniform(1.0, 2.0, array.size))


if __name__ == "__main__":
    rebuild_packaged_skills()
