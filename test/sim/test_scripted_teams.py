"""The scripted five-a-side teams under the referee, and the creation of strategies."""

import math
import re
import sys
from itertools import pairwise
from pathlib import Path
from statistics import mean

import pytest

from hmm_imitation.settings import Settings
from hmm_imitation.sim.match.director import MatchDirector
from hmm_imitation.sim.match.restarts import create_restart
from hmm_imitation.sim.match.teams import AWAY, HOME, to_away_scene
from hmm_imitation.sim.scripted.teams import create_strategy, get_robot_count
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.records import Body, GameState

STYLES = ("direct", "possession", "wings")


def play_match(
    home, away, minutes, seed=0, robot_count=None, restart=None, removed_robot=None, **sections
):
    """Return the director after the match, and the scenes of running play by stamp."""
    settings = Settings.model_validate({"sim": {"frame_rate": 10}} | sections)
    counts = (robot_count or get_robot_count(home), get_robot_count(away))
    director = MatchDirector(settings, minutes, seed, counts)
    if restart:
        director.referee.command_restart(create_restart(settings, *restart), "test")
    home_team, away_team = (create_strategy(name, settings, seed) for name in (home, away))
    scenes = {}
    while not director.referee.is_over:
        if removed_robot and len(scenes) == 100 and removed_robot in director.simulator.robots:
            director.remove_robot(removed_robot)
        scene = director.scene
        motions = home_team.step(scene, director.get_game_state(HOME))
        director.step(motions | away_team.step(to_away_scene(scene), director.get_game_state(AWAY)))
        if director.is_scene_running:
            scenes[director.scene.stamp] = director.scene
    return director, scenes


def list_home_passes(director, scenes):
    """Return the ball at the start and at the end of each completed pass."""
    return [
        (scenes[kick.stamp].ball, scenes[catch.stamp].ball)
        for kick, catch in pairwise(director.simulator.events)
        if (kick.kind, catch.kind) == ("kick", "catch")
        and kick.robot != catch.robot
        and kick.robot[:4] == catch.robot[:4] == "home"
        and kick.stamp in scenes
        and catch.stamp in scenes
    ]


@pytest.mark.parametrize("name", STYLES)
def test_team_beats_still_without_fouls(name):
    referee = play_match(name, "still", 1.0)[0].referee
    assert referee.count_goals(HOME) >= 2
    assert referee.count_goals(AWAY) == 0
    assert referee.fouls == []


def test_styles_differ_in_pass_length_and_width():
    lengths, widths = {}, {}
    for name in STYLES:
        passes = list_home_passes(*play_match(name, "wings", 4.0))
        lengths[name] = mean(math.dist(start[1:3], end[1:3]) for start, end in passes)
        widths[name] = mean(abs(end.y) for _, end in passes)
    assert lengths["direct"] > lengths["possession"] + 0.5
    assert widths["wings"] > max(widths["direct"], widths["possession"]) + 0.5


@pytest.mark.parametrize(
    ("kind", "x", "y", "home", "away"),
    [
        ("free_kick", 5.9, 0.5, "direct", "possession"),
        ("goal_kick", -9.0, 3.0, "possession", "wings"),
        ("throw_in", 6.9, -6.0, "wings", "direct"),
        ("corner", 9.0, 6.0, "direct", "wings"),
        ("penalty", 0.0, 0.0, "possession", "direct"),
        ("dropped_ball", 2.0, 1.0, "wings", "possession"),
        ("free_kick", -4.0, 2.0, "goalkeeper_and_defender", "goalkeeper"),
    ],
)
def test_restart_is_taken_and_defended_legally(kind, x, y, home, away):
    team = "" if kind == "dropped_ball" else HOME
    director, scenes = play_match(home, away, 0.2, restart=(kind, team, Body("ball", x, y)))
    first_event = director.simulator.events[0]
    assert first_event.kind == "catch"
    assert not team or first_event.robot.startswith("home")
    assert first_event.stamp - min(scenes) < 4e9
    assert director.referee.fouls == []


@pytest.mark.parametrize(
    "options",
    [
        {"robot_count": 2},
        {"robot_count": 3},
        {"robot_count": 4},
        {"sim": {"frame_rate": 30}},
        {"field": {"length": 22, "width": 14}},
        {"field": {"length": 12, "width": 8, "penalty_area": (1.5, 5.0)}},
    ],
)
def test_team_scores_with_other_settings(options):
    referee = play_match("direct", "goalkeeper", 0.8, **options)[0].referee
    assert referee.count_goals(HOME) >= 1
    assert referee.fouls == []


def test_marking_teams_complete_setups_on_a_small_field():
    field = {"length": 12, "width": 8, "penalty_area": (1.5, 5.0)}
    for seed, home in enumerate(STYLES):
        restart = ("dropped_ball", "", Body("ball", 2.8, -2.4))
        director, scenes = play_match(home, "possession", 0.05, seed, restart=restart, field=field)
        assert min(scenes) < 12e9
        assert director.referee.fouls == []


def test_team_scores_after_its_goalkeeper_is_removed():
    referee = play_match("wings", "still", 0.8, removed_robot="home1")[0].referee
    assert referee.goals[-1].stamp > 20e9
    assert referee.fouls == []


def test_team_parks_on_the_touch_line_of_its_half():
    settings = Settings.model_validate({"sim": {"frame_rate": 10}})
    simulator = MatchDirector(settings, 1.0, 0, (5, 5)).simulator
    team = create_strategy("direct", settings, 0)
    for _ in range(120):
        game_state = GameState(simulator.stamp, False, phase="park")
        simulator.step(team.step(simulator.get_scene(), game_state))
    for player in simulator.get_scene().players[:5]:
        assert player.body.x < 0
        assert player.body.y == pytest.approx(-settings.field.width / 2, abs=0.1)


def test_same_seed_repeats_a_match():
    first, second, third = (play_match("wings", "direct", 0.1, seed)[1] for seed in (1, 1, 2))
    assert first == second != third


@pytest.fixture
def user_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    manual = (Path(__file__).parents[2] / "docs/match.md").read_text("utf-8")
    (tmp_path / "user_team.py").write_text(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1])
    (tmp_path / "broken_team.py").write_text("1 / 0\n")
    yield
    sys.modules.pop("user_team", None)


@pytest.mark.usefixtures("user_directory")
def test_documented_strategy_is_imported_from_current_directory():
    _, scenes = play_match("user_team:MyTeam", "still", 0.3)
    assert max(abs(scene.players[1].body.vx) for scene in scenes.values()) > 0.5


@pytest.mark.usefixtures("user_directory")
@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("wing", "choose one of direct, possession, wings"),
        ("user_team.py:MyTeam", "my_team:MyTeam"),
        ("missing_team:Team", "cannot import missing_team"),
        ("broken_team:Team", "ZeroDivisionError"),
        ("user_team:Team", "user_team.py has no class Team"),
        ("user_team:Pose", r"define __init__\(self, settings, seed\)"),
    ],
)
def test_invalid_name_is_rejected(name, message):
    with pytest.raises(InputError, match=message):
        create_strategy(name, Settings(), 0)
