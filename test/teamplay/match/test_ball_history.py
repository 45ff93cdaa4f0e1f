"""Possession and touches, from the observations of a ball."""

import pytest

from hmm_imitation.settings import Settings
from hmm_imitation.teamplay.match.ball_history import BallHistory
from hmm_imitation.teamplay.match.observer import Observation
from hmm_imitation.teamplay.match.state import MatchBody
from hmm_imitation.world.records import SELF_NAME

ROBOT = MatchBody(SELF_NAME, -5j)
TEAMMATE, OPPONENT = MatchBody("teammate", -1 + 0.5j), MatchBody("opponent", 0.4 + 0j)


def observe_ball(history, samples):
    """Return the state after `samples` of the ball's x, its speed and its holder, at 10 Hz."""
    for index, (x, speed, holder) in enumerate(samples):
        ball = MatchBody("ball", complex(x), complex(speed))
        robots = (ROBOT, TEAMMATE), None, (OPPONENT,)
        seen = Observation(index / 10, ROBOT, 1 + 0j, ball, 0.01, *robots, holder)
        state = history.update_state(seen, "play", "")
    return state


@pytest.mark.parametrize(
    ("flight", "is_touch"),
    [
        ([(-0.3, -3, ""), (-1, -7, "")], False),
        (
            [(-0.2, -2.5, ""), (-0.4, -2.5, ""), (-0.7, -2.5, ""), (-0.9, -2.5, ""), (-1, 1, "")],
            True,
        ),
    ],
    ids=["settling velocity", "deflection"],
)
def test_a_kicked_ball_beside_a_teammate_stays_the_opponents(flight, is_touch):
    history = BallHistory(Settings(), is_open_play=False)
    state = observe_ball(history, [(0, 0, "opponent")] * 4 + flight)
    assert state.possession == "opponent"
    assert history.can_score(SELF_NAME) == is_touch


def test_a_teammates_deflection_wins_a_ball_that_no_team_possesses():
    history = BallHistory(Settings(), is_open_play=False)
    state = observe_ball(history, [(-0.7, -1.5, ""), (-0.9, -1.5, ""), (-1, 1, "")])
    assert state.possession == "teammate"
