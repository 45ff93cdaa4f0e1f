"""One behaviour executed by a scripted demonstrator, as its teammate observes it.

As in the paper there are two robots, so the observer is also the teammate that is approached or
passed to. It has only its noisy sensors.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hmm_imitation.settings import Settings
from hmm_imitation.settings.definitions import BUILT_IN_DEFINITIONS
from hmm_imitation.sim.scripted.demonstrator import DemonstrationStyle, Demonstrator
from hmm_imitation.sim.simulator import Simulator
from hmm_imitation.training.evaluation import get_trial_outcome
from hmm_imitation.training.trials import ACTOR, Trial
from hmm_imitation.values.grid import StateGrid
from hmm_imitation.viewpoint.stage import Viewpoint
from hmm_imitation.world.records import Motion, Views

OBSERVER = "teammate"
ROBOT_NAMES = (ACTOR, OBSERVER)

_DEMONSTRATION_TIMEOUT_S = 45.0
_KICK_TIMEOUT_S = 5.0


class Demonstration(NamedTuple):
    """The observer's views, with ground truth that is used for scoring only.

    Attributes:
        behavior: Demonstrated behaviour.
        agent: The demonstrator's name in the views.
        views: The observer's views.
        contact_index: First view after the demonstrator touched the ball, or the number of views.
        kick_index: First view after it kicked the ball, or the number of views.
        end_index: View at which the behaviour has ended.
        target_separation_rad: Angle between goal and teammate at the kick, as seen from the
            demonstrator.
    """

    behavior: str
    agent: str
    views: Sequence[Views]
    contact_index: int
    kick_index: int
    end_index: int
    target_separation_rad: float


def demonstrate_behavior(
    settings: Settings, name: str, trial: Trial, style: DemonstrationStyle
) -> Demonstration | None:
    """Simulate the behaviour `name` from `trial`. Returns None if the demonstrator fails."""
    simulator, grid = (
        Simulator(settings, trial.start, trial.seed),
        StateGrid(BUILT_IN_DEFINITIONS[name]),
    )
    script, viewpoint = (
        Demonstrator(simulator, ACTOR, OBSERVER, style).demonstrate_behavior(name),
        Viewpoint(settings),
    )
    views: list[Views] = []
    first_event_indices: dict[str, int] = {}
    target_separation, deadline = 0.0, _DEMONSTRATION_TIMEOUT_S
    while simulator.time < deadline:
        views.append(viewpoint.step(simulator.sample_percepts(OBSERVER)))
        motion = next(script, None)
        if motion is None:
            if (result := get_trial_outcome(grid, simulator, trial)) is False:
                break
            if result:
                agent, end_index = f"teammate_{simulator.get_track_id(ACTOR)}", len(views)
                contact_index, kick_index = (
                    first_event_indices.get(kind, end_index) for kind in ("catch", "kick")
                )
                return Demonstration(
                    name, agent, views, contact_index, kick_index, end_index, target_separation
                )
            deadline = min(deadline, simulator.time + _KICK_TIMEOUT_S)
        simulator.step({ACTOR: motion or Motion(dribbler=True)})
        for event in simulator.events:
            if event.kind not in first_event_indices:
                first_event_indices[event.kind] = len(views)
                target_separation = (
                    _compute_target_separation(simulator)
                    if event.kind == "kick"
                    else target_separation
                )
    return None


def _compute_target_separation(simulator: Simulator) -> float:
    actor, observer = simulator.robots[ACTOR], simulator.robots[OBSERVER]
    goal = complex(simulator.settings.field.length / 2 - actor.x, -actor.y)
    return abs(float(np.angle(complex(observer.x - actor.x, observer.y - actor.y) / goal)))
