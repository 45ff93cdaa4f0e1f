"""Demonstration of a team play by two mentors (Noda, section 4.2), with a third robot
as observer.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hmm_imitation.settings import Settings
from hmm_imitation.sim.scripted.mentor import SUPPORT_OFFSET_M, Mentor
from hmm_imitation.sim.simulator import Simulator, SimulatorFactory
from hmm_imitation.sim.starts import Placement, Start
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.records import Motion, Pose, Scene

OBSERVER = "watcher"
_DEMONSTRATION_TIMEOUT_S = 40.0


class Routine(NamedTuple):
    """The plays of mentors X and Y, and the start positions of the ball and the observer.

    Distances are measured from the goal line. `observer_offset_m` is lateral and puts the observer
    on the shooter's side, where the other mentor does not occlude the shooter.
    """

    x_plays: tuple[str, ...]
    y_plays: tuple[str, ...]
    ball_distance_m: float
    observer_distance_m: float
    observer_offset_m: float = -4.2


ROUTINES = {
    "pass_and_shoot": Routine(
        ("chase", "dribble", "look_up", "pass", "support"),
        ("support", "free_run", "chase", "dribble", "shoot"),
        ball_distance_m=11.4,
        observer_distance_m=7.8,
        observer_offset_m=4.0,
    ),
    "direct_shot": Routine(
        ("chase", "dribble", "shoot"), ("support",), ball_distance_m=7.0, observer_distance_m=5.5
    ),
    "give_and_go": Routine(
        ("chase", "dribble", "look_up", "pass", "free_run", "chase", "dribble", "shoot"),
        ("support", "free_run", "chase", "look_up", "pass", "support"),
        ball_distance_m=13.6,
        observer_distance_m=7.6,
    ),
}


class MentorPair:
    """Mentors `X` and `Y`. `seed` selects their side of the field and perturbs `start`."""

    def __init__(
        self, settings: Settings, play: str = "pass_and_shoot", seed: int = 0, speed: float = 1.0
    ) -> None:
        if play not in ROUTINES:
            raise InputError(f"{play}: no such team play; choose one of {', '.join(ROUTINES)}")
        if not 0.25 <= speed <= 2:
            raise InputError(f"speed: must be from 0.25 to 2, not {speed}")
        routine, field, rng = ROUTINES[play], settings.field, np.random.default_rng(seed)
        side, distance_scale = (
            float(rng.choice((-1, 1))),
            min(1.0, field.length / 17, field.width / 9),
        )

        def sample_position(goal_distance: float, lateral_offset: float) -> tuple[float, float]:
            dx, dy = rng.uniform(-0.2, 0.2, 2).tolist()
            return field.length / 2 - distance_scale * (
                goal_distance + dx
            ), side * distance_scale * (lateral_offset + dy)

        first, second = (
            sample_position(routine.ball_distance_m + 1.8, -SUPPORT_OFFSET_M / 2),
            sample_position(routine.ball_distance_m + 1.7, SUPPORT_OFFSET_M / 2),
        )
        robots = (
            Placement("X", Pose(*first, rng.uniform(-0.3, 0.3))),
            Placement("Y", Pose(*second, -side * 1.0)),
            Placement(
                OBSERVER,
                Pose(
                    *sample_position(routine.observer_distance_m, routine.observer_offset_m),
                    side * math.pi / 2,
                ),
            ),
        )
        self.start = Start(robots, sample_position(routine.ball_distance_m, -SUPPORT_OFFSET_M / 2))
        x = Mentor("X", routine.x_plays, settings, -side, speed, distance_scale)
        y = Mentor("Y", routine.y_plays, settings, side, speed, distance_scale)
        x.partner, y.partner = y, x
        self._mentors = (x, y)

    @property
    def plays(self) -> dict[str, str]:
        """Each mentor's ground-truth play."""
        return {mentor.name: mentor.play for mentor in self._mentors}

    def step(self, scene: Scene) -> dict[str, Motion]:
        """Return each mentor's motion for the true `scene`."""
        for mentor in self._mentors:
            mentor.observe_scene(scene)
        return {mentor.name: mentor.compute_motion() for mentor in self._mentors}

    def run_demonstration(self, simulator: Simulator) -> Iterator["DemonstrationStep"]:
        """Step `simulator`, initialised at `start`, until the ball leaves the field or
        the timeout.
        """
        while simulator.time < _DEMONSTRATION_TIMEOUT_S:
            motions = self.step(simulator.get_scene())
            yield DemonstrationStep(simulator, self.plays)
            if not simulator.ball.in_play:
                return
            simulator.step(motions)


class DemonstrationStep(NamedTuple):
    """The simulator (the same object at every step) and each mentor's ground-truth play."""

    simulator: Simulator
    plays: dict[str, str]


def demonstrate(
    settings: Settings,
    play: str = "pass_and_shoot",
    seed: int = 0,
    speed: float = 1.0,
    world: SimulatorFactory = Simulator,
) -> Iterator[DemonstrationStep]:
    """Simulate one demonstration, with the stationary robot `OBSERVER` beside it.

    Args:
        settings: Field, robot and simulator settings.
        play: Key of `ROUTINES`.
        seed: Seed of the start positions and the noise.
        speed: Speed scale of the mentors, from 0.25 to 2.
        world: Simulator factory: the built-in simulator or Gazebo.

    Returns:
        An iterator over the simulation steps.
    """
    mentors = MentorPair(settings, play, seed, speed)
    return mentors.run_demonstration(world(settings, mentors.start, seed))
