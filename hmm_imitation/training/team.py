"""A team in the simulator: observation of the mentors, and evaluation of attacks."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import joblib

from hmm_imitation.pipeline import PipelineOutput
from hmm_imitation.settings import Settings
from hmm_imitation.sim.mentors import OBSERVER, demonstrate
from hmm_imitation.sim.simulator import Simulator, SimulatorFactory
from hmm_imitation.teamplay.model import TeamModel
from hmm_imitation.training.attack import Attack, AttackResult, AttackSetup, build_pipeline
from hmm_imitation.values.module import BehaviorModules
from hmm_imitation.world.progress import ProgressCallback, discard_progress
from hmm_imitation.world.records import Frame


class RobotFrame(NamedTuple):
    """One robot's camera frame and the output of its stages."""

    robot: str
    frame: Frame
    cycle: PipelineOutput


def watch_demonstration(
    settings: Settings,
    modules: BehaviorModules,
    play: str,
    seed: int,
    speed: float = 1.0,
    world: SimulatorFactory = Simulator,
) -> Iterator[tuple[Simulator, RobotFrame]]:
    """Yield the observer's frame at each step of the mentors' `play`, with the simulator.

    The simulator's true state is for evaluation only.
    """
    observer = None
    for simulator, _ in demonstrate(settings, play, seed, speed, world):
        observer = observer or build_pipeline(
            settings, modules, None, simulator, OBSERVER, observe_only=True
        )
        frame = simulator.render_frame(OBSERVER)
        output = observer.step(frame, simulator.get_odometry(OBSERVER))
        yield simulator, RobotFrame(OBSERVER, frame, output)


def run_attack(
    settings: Settings,
    modules: BehaviorModules,
    team: TeamModel,
    seed: int,
    on_frame: Callable[[RobotFrame], None] | None = None,
    world: SimulatorFactory = Simulator,
    setup: AttackSetup | None = None,
) -> AttackResult:
    """Simulate one attack, until a goal, the ball is out, or the time is up.

    Args:
        settings: Settings of all robots.
        modules: Behaviour modules of all robots.
        team: Team model.
        seed: Seed of the start and the noise.
        on_frame: Called with every rendered frame.
        world: Simulator factory.
        setup: By default, one robot per role starts in the own half and sees through its camera.
    """
    attack = Attack(settings, modules, team, seed, setup or AttackSetup(), world)
    while not attack.is_over:
        attack.step()
        if on_frame:
            for name, frame in attack.frames.items():
                on_frame(RobotFrame(name, frame, attack.outputs[name]))
    return attack.build_result()


def evaluate_team(
    settings: Settings,
    modules: BehaviorModules,
    team: TeamModel,
    seeds: Sequence[int],
    progress: ProgressCallback = discard_progress,
    world: SimulatorFactory = Simulator,
    setup: AttackSetup | None = None,
) -> list[AttackResult]:
    """Run one attack per seed. The built-in simulator runs them through joblib."""
    jobs = (
        joblib.delayed(run_attack)(settings, modules, team, seed, world=world, setup=setup)
        for seed in seeds
    )
    results = []
    for result in joblib.Parallel(None if world is Simulator else 1, return_as="generator")(jobs):
        results.append(result)
        progress("Playing as a team", len(results), len(seeds))
    return results
