"""Observing the mentors and learning their play in one call, without a bag in between."""

from collections.abc import Iterator

import numpy as np

from hmm_imitation.recordings.skills import Skills
from hmm_imitation.settings import Settings
from hmm_imitation.sim.simulator import Simulator, SimulatorFactory
from hmm_imitation.teamplay.model import TeamModel
from hmm_imitation.teamplay.soccer.attacks import extract_attacks
from hmm_imitation.teamplay.soccer.learning import learn_from_attacks
from hmm_imitation.training.team import RobotFrame, watch_demonstration
from hmm_imitation.values.module import BehaviorModules


def observe_demonstration(
    settings: Settings,
    modules: BehaviorModules,
    play: str,
    seed: int,
    speed: float = 1.0,
    world: SimulatorFactory = Simulator,
) -> Iterator[RobotFrame]:
    """Yield the observer's frames and stage outputs during the mentors' demonstration of `play`."""
    return (
        robot_frame
        for _, robot_frame in watch_demonstration(settings, modules, play, seed, speed, world)
    )


def learn_from_demonstration(
    settings: Settings, skills: Skills, play: str, seed: int, world: SimulatorFactory = Simulator
) -> TeamModel:
    """Learn a team model from one demonstration of `play`, observed through a rendered camera."""
    views = (
        robot_frame.cycle.views
        for robot_frame in observe_demonstration(settings, skills.modules, play, seed, world=world)
    )
    rng = np.random.default_rng(seed)
    return learn_from_attacks(
        extract_attacks(views, settings), skills.basic_plays, settings, rng=rng
    ).model
