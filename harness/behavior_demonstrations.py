"""Random demonstrations of one behaviour, for tests and benchmarks."""

import math

import numpy as np

from hmm_imitation.settings import Settings
from hmm_imitation.settings.definitions import BUILT_IN_DEFINITIONS
from hmm_imitation.sim.scripted.demonstrator import sample_style
from hmm_imitation.training.demonstrations import ROBOT_NAMES, Demonstration, demonstrate_behavior
from hmm_imitation.training.trials import sample_trial
from hmm_imitation.world.errors import InputError

MAX_OBSERVER_DISTANCE_M = 9.0
"""Maximum distance from the observer to the demonstrator and the behaviour's objects in a sampled
start.
"""

_MIN_TARGET_DISTANCE_M = 3.0
_MAX_SAMPLING_ATTEMPTS = 1000


def sample_demonstration(settings: Settings, name: str, rng: np.random.Generator) -> Demonstration:
    """Return a successful demonstration with a random style and a random start within the
    observer's range.
    """
    for _ in range(_MAX_SAMPLING_ATTEMPTS):
        trial = sample_trial(settings, ROBOT_NAMES, rng)
        actor, observer = (robot.pose[:2] for robot in trial.start.robots)
        positions = {"ball": trial.start.ball, "goal": (settings.field.length / 2, 0.0)}
        required_positions = [
            actor,
            *(
                positions[object_name]
                for object_name in BUILT_IN_DEFINITIONS[name].required_entities & set(positions)
            ),
        ]
        target = positions.get(BUILT_IN_DEFINITIONS[name].target, observer)
        origin = positions["ball"] if BUILT_IN_DEFINITIONS[name].ends_with_kick else actor
        if (
            max(math.dist(observer, position) for position in required_positions)
            <= MAX_OBSERVER_DISTANCE_M
            and math.dist(origin, target) >= _MIN_TARGET_DISTANCE_M
            and (demonstration := demonstrate_behavior(settings, name, trial, sample_style(rng)))
        ):
            return demonstration
    raise InputError(f"field: has no room to demonstrate {name}; enlarge it")
