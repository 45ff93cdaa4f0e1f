"""Training of the behaviour modules, first from recordings and then from own trials."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hmm_imitation.behavior.stage import Behavior
from hmm_imitation.recognition.stage import Recognition
from hmm_imitation.settings import Settings
from hmm_imitation.settings.overrides import override_settings
from hmm_imitation.sim.simulator import Simulator, SimulatorFactory
from hmm_imitation.training.trials import get_robot_names, run_training_trial, sample_trial
from hmm_imitation.values.module import BehaviorModules, create_untrained_module
from hmm_imitation.values.option_table import OPTION_MODULES, OptionTable
from hmm_imitation.world.progress import ProgressCallback, discard_progress
from hmm_imitation.world.records import Views
from hmm_imitation.world.stamps import to_stamp

_SOLVE_PERIOD_NS = to_stamp(10.0)


class TrainingResult(NamedTuple):
    """The modules, and the outcome (1 or 0) of each module's trials, with exploration enabled."""

    modules: BehaviorModules
    curves: dict[str, list[float]]


def create_learner(
    settings: Settings, seed: int, initial_modules: BehaviorModules | None = None
) -> Behavior:
    """Return a `Behavior` stage that learns and explores at full speed, which is safe only in
    simulation.

    `initial_modules` are reused, except those whose definition in `settings` has changed.
    """
    modules = dict(initial_modules or {})
    for name, definition in settings.behavior.definitions.items():
        is_reusable = name in modules and (
            name not in settings.behavior.behaviors or modules[name].grid.definition == definition
        )
        if not is_reusable:
            modules[name] = create_untrained_module(definition)
    for kind, name in OPTION_MODULES.items() if settings.behavior.method == "default" else ():
        modules[name] = replace(modules[name], options=modules[name].options or OptionTable(kind))
    overrides = {
        "learn": True,
        "explore": True,
        "exploration_speed": settings.robot.max_speed,
        "exploration_kick": settings.robot.max_kick,
    }
    rng = np.random.default_rng(seed)
    return Behavior(
        override_settings(settings, behavior=overrides), modules, rng, validate_experience=False
    )


def learn_from_recording(learner: Behavior, recording: Iterable[Views]) -> None:
    """Learn from `recording` by alternating recognition with the current values and solving with
    the new counts.
    """
    recognition = Recognition(learner.settings, learner.get_values())
    learner.reset()
    last_solve_stamp = None
    for views in recording:
        learner.observe_intentions(recognition.step(views))
        if last_solve_stamp is None or abs(views.stamp - last_solve_stamp) > _SOLVE_PERIOD_NS:
            last_solve_stamp = views.stamp
            if learner.solve_modules():
                recognition.set_values(learner.get_values())
    learner.solve_modules()


def train_modules(
    settings: Settings,
    seed: int,
    recordings: Iterable[Iterable[Views]] = (),
    initial_modules: BehaviorModules | None = None,
    progress: ProgressCallback = discard_progress,
    world: SimulatorFactory = Simulator,
) -> TrainingResult:
    """Learn from each of `recordings`, then run `behavior.trials` times the squared variable count
    of random trials per module.
    """
    learner, rng = create_learner(settings, seed, initial_modules), np.random.default_rng([seed, 1])
    for recording in recordings:
        learn_from_recording(learner, recording)
    definitions = {name: module.grid.definition for name, module in learner.modules.items()}
    schedule = [
        name
        for name, definition in definitions.items()
        for _ in range(settings.behavior.trials * len(definition.variables) ** 2)
    ]
    curves: dict[str, list[float]] = {name: [] for name in definitions}
    for completed_count, name in enumerate(schedule, 1):
        trial = sample_trial(settings, get_robot_names(definitions[name]), rng)
        curves[name].append(float(run_training_trial(learner, name, trial, world)[0]))
        progress("Training the behaviours", completed_count, len(schedule))
    learner.settings = override_settings(learner.settings, behavior={"explore": False})
    learner.solve_modules(force=True)
    return TrainingResult(learner.modules, curves)
