"""Success rate of the greedy policy, judged by the simulator's ground truth."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import joblib
import numpy as np

from hmm_imitation.behavior.stage import Behavior
from hmm_imitation.settings import Settings
from hmm_imitation.settings.overrides import override_settings
from hmm_imitation.sim.simulator import Simulator, SimulatorFactory
from hmm_imitation.training.trials import (
    ACTOR,
    Trial,
    get_robot_names,
    sample_trial,
    simulate_trial,
)
from hmm_imitation.values.counts import TransitionCounts
from hmm_imitation.values.grid import StateGrid
from hmm_imitation.values.module import BehaviorModule, BehaviorModules
from hmm_imitation.values.variables import create_situation
from hmm_imitation.viewpoint.views import compute_views, transform_to_local
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.progress import ProgressCallback, discard_progress

_STALL_TIMEOUT_S = 4.0
"""A trial fails if neither the robot nor the ball has moved for this long."""
_STALL_SPEED_THRESHOLD = 0.02


def sample_evaluation_trials(
    settings: Settings, module: BehaviorModule, trial_count: int, seed: int
) -> list[Trial]:
    """Sample up to `trial_count` starts that do not already satisfy the goal, from a stream that
    training does not use.
    """
    rng, trials = np.random.default_rng([seed, 2]), list[Trial]()
    for _ in range(100 * trial_count):
        trial = sample_trial(settings, get_robot_names(module.grid.definition), rng)
        if not get_trial_outcome(module.grid, Simulator(settings, trial.start), trial):
            trials.append(trial)
        if len(trials) == trial_count:
            break
    return trials


def build_greedy_behavior(settings: Settings, name: str, module: BehaviorModule) -> Behavior:
    """Return a `Behavior` stage that runs `module` without exploring or learning, and so without
    its counts.
    """
    frozen = override_settings(settings, behavior={"learn": False, "explore": False})
    without_counts = replace(module, own=TransitionCounts(), observed=TransitionCounts())
    return Behavior(frozen, {name: without_counts}, np.random.default_rng(0))


def evaluate_trial(
    settings: Settings,
    name: str,
    module: BehaviorModule,
    trial: Trial,
    camera: bool = False,
    world: SimulatorFactory = Simulator,
) -> bool:
    """Return whether the greedy policy of `module` succeeds in `trial` within the time limit."""
    return _run_until_outcome(
        build_greedy_behavior(settings, name, module), name, trial, camera, world
    )


class CachedEvaluator:
    """Evaluates a module repeatedly on the same trials during learning.

    Trials are deterministic, so one is rerun only if the policy has changed in a state that it
    visited.
    """

    def __init__(self, settings: Settings, name: str, trials: Sequence[Trial]) -> None:
        self._settings, self._name, self._trials = settings, name, trials
        self._cached_results: dict[int, tuple[list[int], list[int], bool]] = {}

    def iter_results(self, module: BehaviorModule) -> Iterator[bool]:
        """Yield whether each trial succeeds, starting with those that failed in the
        previous call.
        """
        behavior, policy = (
            build_greedy_behavior(self._settings, self._name, module),
            module.solution.policy,
        )
        succeeded = {index for index, (_, _, result) in self._cached_results.items() if result}
        for index in sorted(range(len(self._trials)), key=succeeded.__contains__):
            states, actions, result = self._cached_results.get(index, ([], [], False))
            if not states or policy[states].tolist() != actions:
                result = _run_until_outcome(behavior, self._name, self._trials[index])
                states = list(behavior.visited_states)
                self._cached_results[index] = (states, policy[states].tolist(), result)
            yield result

    def measure_success_rate(self, module: BehaviorModule) -> float:
        """Return the fraction of the trials that succeed."""
        return float(np.mean(list(self.iter_results(module))))


def measure_success_rate(
    settings: Settings,
    name: str,
    module: BehaviorModule,
    trials: Sequence[Trial],
    camera: bool = False,
    world: SimulatorFactory = Simulator,
    progress: ProgressCallback = discard_progress,
) -> float:
    """Return the fraction of `trials` that succeed. The built-in simulator runs them through
    joblib.
    """
    jobs = (
        joblib.delayed(evaluate_trial)(settings, name, module, trial, camera, world)
        for trial in trials
    )
    results = []
    for result in joblib.Parallel(None if world is Simulator else 1, return_as="generator")(jobs):
        results.append(result)
        progress(f"Trying {name}", len(results), len(trials))
    return float(np.mean(results))


def evaluate_modules(
    settings: Settings,
    modules: BehaviorModules,
    names: Sequence[str],
    trial_count: int,
    seed: int,
    camera: bool = False,
    world: SimulatorFactory = Simulator,
    progress: ProgressCallback = discard_progress,
) -> dict[str, float]:
    """Measure the success rate of modules on sampled starts.

    Args:
        settings: Settings of the robot and the simulator.
        modules: Available modules.
        names: Modules to evaluate.
        trial_count: Number of starts per module.
        seed: Seed of the starts.
        camera: Whether to perceive through rendered frames instead of sampled tracks.
        world: Simulator factory.
        progress: Progress callback.

    Returns:
        Success rate from 0 to 1 by module name.
    """
    for name in names:
        if name not in modules:
            raise InputError(f"no behaviour {name!r}; choose from {', '.join(modules)}")
    rates = {}
    for name in names:
        trials = sample_evaluation_trials(settings, modules[name], trial_count, seed)
        if len(trials) < trial_count:
            raise InputError(f"{name}: its goal holds from almost every start; narrow the goal")
        rates[name] = measure_success_rate(
            settings, name, modules[name], trials, camera, world, progress
        )
    return rates


def get_trial_outcome(grid: StateGrid, simulator: Simulator, trial: Trial) -> bool | None:
    """Return True for success, False for failure, and None while the trial is undecided.

    A ball that leaves the field is a failure. A kicking behaviour has one kick: a shot must score,
    and a pass must hit the stationary teammate.
    """
    definition, event_kinds = grid.definition, [event.kind for event in simulator.events]
    if "out" in event_kinds or "own_goal" in event_kinds or event_kinds.count("kick") > 1:
        return False
    if "goal" in event_kinds:
        return "kick" in event_kinds and definition.target == "goal"
    if definition.ends_with_kick and (
        "kick" not in event_kinds or "ball_to_goal" in definition.goal
    ):
        return None
    if definition.ends_with_kick and "ball_to_teammate" in definition.goal:
        return simulator.ball.touched_by == "teammate" or None
    view = compute_views(simulator.get_scene(), simulator.settings, ACTOR).own
    assert view is not None
    station = trial.station and transform_to_local(simulator.get_pose(ACTOR), trial.station)
    return (
        grid.is_goal_reached(create_situation(view, next(iter(view.teammates), None), station))
        or None
    )


def _run_until_outcome(
    behavior: Behavior,
    name: str,
    trial: Trial,
    camera: bool = False,
    world: SimulatorFactory = Simulator,
) -> bool:
    grid, last_motion_time = behavior.modules[name].grid, 0.0
    for simulator in simulate_trial(behavior, name, trial, camera, world):
        if (result := get_trial_outcome(grid, simulator, trial)) is not None:
            return result
        robot, ball = simulator.robots[ACTOR], simulator.ball
        if (
            max(map(abs, (robot.vx, robot.vy, robot.omega, ball.vx, ball.vy)))
            > _STALL_SPEED_THRESHOLD
        ):
            last_motion_time = simulator.time
        elif simulator.time - last_motion_time > _STALL_TIMEOUT_S:
            break
    return False
