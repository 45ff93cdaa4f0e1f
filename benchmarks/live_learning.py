"""The largest fall in success while a good model learns live under adverse conditions.

For each condition and each of the five behaviours, one `Pipeline` with default settings and default
modules runs on noisy tracks for one minute at each of 10 random placements. It solves every
`solve_period`. At every `save_period`, each module is evaluated on the same 100 starts; a start is
run again only if the policy has changed in a state that it met.

- `wheels_off_ground`: the odometry follows the commands and the true pose is constant.
- `blocked`: neither moves; at every second placement the robot can still turn.
- `clumsy_demonstrator`: the robot watches a teammate perform the behaviour slowly, on wide curves,
  with pauses, random swerves and misdirected kicks. It starts again whenever it has finished.

At two placements in every four of the first two conditions, the robot begins with the ball.
"""

from collections.abc import Callable, Iterator

import joblib
import numpy as np

from harness.robot_faults import generate_clumsy_motions, step_blocked, step_off_ground
from hmm_imitation.pipeline import Pipeline
from hmm_imitation.settings import Settings
from hmm_imitation.sim.scripted.demonstrator import DEMONSTRATED_BEHAVIORS
from hmm_imitation.sim.simulator import Simulator
from hmm_imitation.training.demonstrations import OBSERVER, ROBOT_NAMES
from hmm_imitation.training.evaluation import CachedEvaluator, sample_evaluation_trials
from hmm_imitation.training.model_cache import get_default_skills
from hmm_imitation.training.trials import ACTOR, sample_trial
from hmm_imitation.values.module import BehaviorModules

NAMES = ("live_learning_worst_drop",)

SEED = 10_000
START_COUNT, PLACEMENT_COUNT = 100, 10
CONDITIONS = ("wheels_off_ground", "blocked", "clumsy_demonstrator")
SETTINGS = Settings()


def run_placement(
    pipeline: Pipeline, condition: str, name: str, index: int, rng: np.random.Generator
) -> None:
    """Run `pipeline` for one `save_period` from a random placement."""
    trial, watching = sample_trial(SETTINGS, ROBOT_NAMES, rng), condition == "clumsy_demonstrator"
    start = trial.start._replace(holder=ACTOR if index % 4 > 1 and not watching else "")
    simulator = Simulator(SETTINGS, start, trial.seed)
    motions = generate_clumsy_motions(simulator, ACTOR, OBSERVER, name, rng)
    frame_rate, behavior = SETTINGS.sim.frame_rate, SETTINGS.behavior
    pipeline.reset()
    for _ in range(round(behavior.save_period * frame_rate)):
        motion = pipeline.step_percepts(
            simulator.sample_percepts(OBSERVER if watching else ACTOR)
        ).motion
        if motion is None:
            simulator.step({ACTOR: next(motions)})
        elif condition == "blocked":
            step_blocked(simulator, ACTOR, motion, can_turn=index % 2 == 1)
        else:
            step_off_ground(simulator, ACTOR, motion)


def generate_checkpoints(
    modules: BehaviorModules, condition: str, name: str
) -> Iterator[BehaviorModules]:
    """Yield the modules at each save while `name` runs or is watched under `condition`."""
    pipeline = Pipeline(SETTINGS, modules, observe_only=condition == "clumsy_demonstrator")
    pipeline.behavior.select_module(name)
    rng = np.random.default_rng(
        [SEED, CONDITIONS.index(condition), DEMONSTRATED_BEHAVIORS.index(name)]
    )
    for index in range(PLACEMENT_COUNT):
        run_placement(pipeline, condition, name, index, rng)
        yield pipeline.behavior.modules


def create_drop_meter(initial: BehaviorModules) -> Callable[[BehaviorModules], float]:
    """Return a function that gives the largest fall in any module's success since `initial`."""
    baselines: dict[str, tuple[CachedEvaluator, float]] = {}

    def measure_drop(modules: BehaviorModules) -> float:
        drop = 0.0
        for name, module in modules.items():
            if np.array_equal(module.solution.policy, initial[name].solution.policy):
                continue
            if name not in baselines:
                trials = sample_evaluation_trials(SETTINGS, module, START_COUNT, SEED)
                examiner = CachedEvaluator(SETTINGS, name, trials)
                baselines[name] = examiner, examiner.measure_success_rate(initial[name])
            examiner, baseline = baselines[name]
            drop = max(drop, baseline - examiner.measure_success_rate(module))
        return round(drop, 6)

    return measure_drop


def measure_condition(modules: BehaviorModules, condition: str) -> dict[str, float]:
    """Return the worst drop for each behaviour that runs or is watched under `condition`."""
    measure_drop = create_drop_meter(modules)
    return {
        n: max(map(measure_drop, generate_checkpoints(modules, condition, n)))
        for n in DEMONSTRATED_BEHAVIORS
    }


def measure() -> dict[str, float]:
    """Return the worst drop, and print that of each condition and behaviour."""
    modules = get_default_skills(SETTINGS).modules
    results = joblib.Parallel(-1)(joblib.delayed(measure_condition)(modules, c) for c in CONDITIONS)
    for condition, drops in zip(CONDITIONS, results, strict=True):
        print(f"  {condition}: {drops}")
    return {"live_learning_worst_drop": max(max(drops.values()) for drops in results)}
