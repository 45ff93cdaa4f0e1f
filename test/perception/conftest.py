"""Fixture for rendered scenes, specified in polar coordinates from the observer."""

import math

import pytest

from hmm_imitation.settings import Settings
from hmm_imitation.sim.simulator import Simulator
from hmm_imitation.sim.starts import Placement, Start
from hmm_imitation.world.records import Pose

OBSERVER_POSE = Pose(-3.0, 0.5, 0.4)


@pytest.fixture(scope="session")
def create_scene():
    """Factory of simulators with the observer `a`; `ball` is (distance, bearing) or None.

    Each of `others` is (team, distance, bearing). They are named r0, r1, ... and face the observer.
    """

    def create_simulator(
        ball, *others, settings=None, camera=None, observer_pose=OBSERVER_POSE, seed=0, **start
    ):
        def to_field_position(distance, bearing):
            return observer_pose.to_parent(
                distance * math.cos(bearing), distance * math.sin(bearing)
            )

        robots = [
            Placement(
                f"r{index}",
                Pose(
                    *to_field_position(*polar_position),
                    observer_pose.heading + polar_position[1] + math.pi,
                ),
                team,
            )
            for index, (team, *polar_position) in enumerate(others)
        ]
        ball_position = (90.0, 0.0) if ball is None else to_field_position(*ball)
        initial_state = Start((Placement("a", observer_pose), *robots), ball_position, **start)
        return Simulator(settings or Settings(), initial_state, seed, camera=camera)

    return create_simulator
