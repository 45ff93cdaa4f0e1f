"""The comparison of an attack's ball holders with those of the demonstration."""

import pytest
from typer.testing import CliRunner

from hmm_imitation.cli.demo import app
from hmm_imitation.experiments.demo import runner
from hmm_imitation.nodes.launch.match import MatchOutcome
from hmm_imitation.sim.ball_handling import Event
from hmm_imitation.sim.possessions import BallPossession, extract_possessions, is_as_shown
from hmm_imitation.teamplay.soccer.ball_order import get_shown_ball_orders

BALL_ORDERS = {"direct_shot": (0,), "pass_and_shoot": (0, 1), "give_and_go": (0, 1, 0)}


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("catch:a kick:a catch:b kick:b goal:b", True),
        ("catch:b kick:b catch:a kick:a goal:a", True),
        ("catch:a lose:a catch:a kick:a collision:a kick:b goal:b", True),
        ("catch:a kick:a catch:b kick:b goal:b catch:a", True),
        ("catch:a kick:a goal:a", False),
        ("catch:a kick:a catch:a kick:a goal:a", False),
        ("catch:a lose:a catch:b kick:b goal:b", False),
        ("catch:a kick:a catch:b goal:b", False),
        ("catch:a kick:a catch:b kick:b out:b", False),
        ("catch:a kick:a catch:b kick:b catch:a kick:a goal:a", False),
        ("goal:a", False),
    ],
)
def test_only_a_goal_after_the_shown_kicks_is_as_shown(script, expected):
    events = [Event(stamp, *entry.split(":")) for stamp, entry in enumerate(script.split())]
    assert is_as_shown("goal" in script, extract_possessions(events), [(0, 1)]) == expected


@pytest.mark.parametrize("play", BALL_ORDERS)
def test_a_model_gives_the_mentors_ball_order(learn_play, play):
    team = learn_play(play)
    assert get_shown_ball_orders(team) == {BALL_ORDERS[play]}


def test_the_demo_fails_when_one_robot_scores_alone(monkeypatch, tmp_path):
    attack = MatchOutcome(True, 12.0, (BallPossession("r1", True),))
    result = runner.DemoResult(attack, (BallPossession("X", True), BallPossession("Y", True)))
    monkeypatch.setattr(runner, "run_demo", lambda *_: result)
    run = CliRunner().invoke(app, ["-o", str(tmp_path)])
    assert run.exit_code != 0
    assert "not performed as shown: a goal after 12.0 s. Ball: r1; shown: X > Y" in run.output
    assert "scored" not in run.output
