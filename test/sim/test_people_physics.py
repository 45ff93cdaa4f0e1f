"""Simulated people: their path, their contacts and their visibility."""

import pytest

from hmm_imitation.settings import Settings
from hmm_imitation.sim.people import Person
from hmm_imitation.sim.simulator import Simulator
from hmm_imitation.sim.starts import Placement, Start
from hmm_imitation.world.records import Motion, Pose, Velocity

START = Start((Placement("a", Pose()),), (0.0, 3.0))


def test_person_walks_and_then_stands():
    person = Person(1.0, 2.0, speed=1.5, walk_duration=2.0)
    assert person.get_body(1.0)[1:5] == pytest.approx((2.5, 2.0, 1.5, 0.0))
    assert person.get_body(5.0)[1:5] == pytest.approx((4.0, 2.0, 0.0, 0.0))


def test_contacts_of_robot_and_ball_are_recorded_with_closing_speed():
    start = START._replace(ball_velocity=(3.0, 0.0))
    simulator = Simulator(Settings(), start, people=[Person(1.5, 0.0), Person(1.5, 3.0)])
    while len(simulator.person_contacts) < 2 and simulator.time < 3:
        simulator.step({"a": Motion(Velocity(1.0, 0.0, 0.0))})
    ball, robot = simulator.person_contacts
    assert (ball.person_index, ball.body_name) == (1, "ball")
    assert (robot.person_index, robot.body_name) == (0, "a")
    assert ball.closing_speed == pytest.approx(2.85, abs=0.1)
    assert robot.closing_speed == pytest.approx(1.0, abs=0.1)


def test_hidden_person_is_neither_rendered_nor_sensed():
    empty = Simulator(Settings(), START)
    simulator = Simulator(Settings(), START, people=[Person(1.5, 0.0, hidden_interval=(0, 0.01))])
    for is_visible in (False, True):
        assert (
            simulator.render_frame("a").image != empty.render_frame("a").image
        ).any() == is_visible
        assert (
            "obstacle" in [track.kind for track in simulator.sample_percepts("a").tracks]
        ) == is_visible
        simulator.step({})
        empty.step({})
