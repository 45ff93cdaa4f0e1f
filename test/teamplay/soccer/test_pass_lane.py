"""The geometry with which teammates keep out of a pass."""

import pytest

from hmm_imitation.teamplay.soccer.pass_lane import PassLane
from hmm_imitation.teamplay.soccer.team_state import Mover

LANE = PassLane(1 + 0j, 1 + 5j)


@pytest.mark.parametrize(
    ("robot", "expected"),
    [
        (Mover(1.3 + 2j), True),
        (Mover(2 + 2j), False),
        (Mover(2 + 2j, -3 + 0j), True),
        (Mover(1 + 6j), False),
    ],
)
def test_lane_is_blocked_by_a_robot_that_cannot_stay_out_of_it(robot, expected):
    assert LANE.is_blocked([robot]) == expected


@pytest.mark.parametrize(
    ("position", "target", "expected"),
    [
        (-1 + 2j, 3 + 2j, -1 + 2j),
        (1.2 + 2j, -1 + 2j, 1.85 + 2j),
        (-1 - 1j, 3 - 1j, 3 - 1j),
        (-1 + 1j, -1 + 4j, -1 + 4j),
    ],
)
def test_robot_waits_on_its_side_until_the_ball_has_passed(position, target, expected):
    assert LANE.compute_waiting_point(position, target) == pytest.approx(expected)
