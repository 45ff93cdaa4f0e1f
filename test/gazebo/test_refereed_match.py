"""The referee and the line-up of a match in Gazebo."""

import math

import pytest

from hmm_imitation.nodes.gazebo.server import Gazebo
from hmm_imitation.settings import Settings
from hmm_imitation.training.match.controllers import Side
from hmm_imitation.training.match.runner import Match


def test_the_ball_is_placed_and_a_robot_returns(gazebo_installation):
    with Gazebo() as gazebo:
        sides = Side("direct", 3), Side("still", 3)
        match = Match(Settings(), None, *sides, 0.15, world=gazebo.episode)
        director, simulator = match.director, match.director.simulator
        match.remove_robot("away3")
        while len(director.referee.restarts) < 2:
            match.step()
        assert simulator.has_event("kick")
        assert math.hypot(*match.scenes[-1].ball[1:3]) > 0.5
        match.return_robot("away3")
        result = match.run()
    assert match.scenes[-1].ball[1:3] == pytest.approx((0, 0), abs=0.02)
    assert 5 < abs(simulator.robots["away3"].y) < 6.05
    assert (result.running_time, result.fouls) == (9, ())
