"""Whole stacks without a team model, in short scenes under the automatic referee."""

import math

import pytest

from hmm_imitation.settings import Settings
from hmm_imitation.sim.match.restarts import create_restart
from hmm_imitation.sim.match.teams import AWAY, HOME
from hmm_imitation.sim.people import Person
from hmm_imitation.training.match.controllers import UNWATCHED, Side
from hmm_imitation.training.match.runner import Match
from hmm_imitation.training.model_cache import get_default_skills
from hmm_imitation.world.records import Body, GameState, Motion, Pose


@pytest.fixture(scope="module")
def create_match():
    modules = get_default_skills(Settings()).modules

    def create_with_modules(home=UNWATCHED, away="still", **sections):
        settings = Settings(behavior={"learn": False}, **sections)
        return Match(settings, modules, home, away, minutes=10, seed=1)

    return create_with_modules


def run_until(match, condition, timeout_s):
    """Step `match` until `condition()` is true, and return whether it was within `timeout_s`."""
    simulator = match.director.simulator
    deadline_s = simulator.time + timeout_s
    while not condition() and simulator.time < deadline_s:
        match.step()
    return bool(condition())


def start_restart(match, kind, team, x=0.0, y=0.0):
    referee, settings = match.director.referee, match.director.simulator.settings
    referee.command_restart(create_restart(settings, kind, team, Body("ball", x, y)), "")
    assert run_until(match, lambda: referee.is_running, 12)


def start_open_play(match, ball, velocity=(0.0, 0.0), **poses):
    """Begin with a dropped ball, then move the ball and the robots in `poses`."""
    simulator = match.director.simulator
    start_restart(match, "dropped_ball", "", 0.0, 3.0)
    for name, pose in poses.items():
        simulator.remove_robot(name)
        simulator.return_robot(name, Pose(*pose))
    simulator.set_ball_position(*ball)
    simulator.ball.vx, simulator.ball.vy = velocity


def list_events(match, kind, side="home"):
    events = match.director.simulator.events
    return [event.robot for event in events if event.kind == kind and side in event.robot]


def list_home_fouls(match):
    return [foul for foul in match.director.referee.fouls if foul.robot.startswith("home")]


RESTARTS = [
    ("kickoff", 0.0, 0.0),
    ("free_kick", -5.0, 1.0),
    ("throw_in", 3.0, 6.2),
    ("corner", 9.2, -4.0),
    ("goal_kick", -9.2, 3.0),
]


@pytest.mark.parametrize(("kind", "x", "y"), RESTARTS)
def test_own_restart_is_passed_to_a_second_robot(create_match, kind, x, y):
    match = create_match(away="goalkeeper")
    start_restart(match, kind, HOME, x, y)

    assert run_until(match, lambda: len(set(list_events(match, "catch"))) == 2, 7)
    assert not list_home_fouls(match)


@pytest.mark.parametrize(("kind", "x", "y"), [*RESTARTS, ("penalty", 0.0, 0.0)])
def test_distances_are_kept_at_a_restart_of_the_opponents(create_match, kind, x, y):
    match = create_match(away=Side("direct", 3))
    start_restart(match, kind, AWAY, -x, y)

    assert run_until(match, lambda: list_events(match, "kick", "away"), 7)
    assert not list_home_fouls(match)


def test_penalty_is_shot_directly(create_match):
    match = create_match(away=Side("still", 1))
    start_restart(match, "penalty", HOME)

    assert run_until(match, lambda: match.director.referee.count_goals(HOME), 6)
    assert len(list_events(match, "kick")) == 1
    assert not list_home_fouls(match)


@pytest.mark.parametrize(
    ("robot_count", "sections"),
    [
        (2, {}),
        (3, {"sim": {"frame_rate": 30}}),
        (3, {"field": {"length": 22, "width": 14}, "sim": {"sight": 7}}),
        (4, {"field": {"length": 12, "width": 8}}),
    ],
)
def test_team_scores_a_valid_goal_from_its_kickoff(create_match, robot_count, sections):
    match = create_match(Side(UNWATCHED, robot_count), Side("still", 2), **sections)

    assert run_until(match, lambda: match.director.referee.count_goals(HOME), 45)
    assert not list_home_fouls(match)


def test_teammate_that_does_not_move_is_passed_over(create_match):
    match = create_match(Side(UNWATCHED, 3, guest="still", guest_numbers=(3,)), Side("still", 1))
    start_open_play(match, (1.0, -4.0), home2=(-4.0, 0.0), home3=(-1.0, -4.0))

    assert run_until(match, lambda: "home2" in list_events(match, "catch"), 8)


def test_ball_out_of_sight_is_found(create_match):
    match = create_match(Side(UNWATCHED, 3), Side("still", 1), sim={"sight": 5})
    start_open_play(match, (6.0, -4.5))

    assert run_until(match, lambda: list_events(match, "catch"), 40)


def test_only_one_robot_fetches_a_ball_at_equal_distances(create_match):
    match = create_match(Side(UNWATCHED, 3), Side("still", 1))
    start_open_play(match, (0.0, 0.0), home2=(-3.0, 3.0, -0.8), home3=(-3.0, -3.0, 0.8))

    assert run_until(match, lambda: list_events(match, "catch"), 4)
    assert [output.play.role for output in match.outputs.values()].count("ball") == 1


@pytest.mark.parametrize("goal_y", [-0.9, 0.0, 0.9])
def test_goalkeeper_blocks_a_long_shot(create_match, goal_y):
    match = create_match(Side(UNWATCHED, 1), Side("still", 1))
    angle = math.atan2(goal_y, -7.5)
    start_open_play(
        match, (-1.5, 0.0), (7 * math.cos(angle), 7 * math.sin(angle)), home1=(-7.9, 0.0)
    )

    assert not run_until(match, lambda: match.director.referee.goals, 3)


def test_ball_in_the_goal_area_is_left_to_the_goalkeeper_who_passes(create_match):
    match = create_match(Side(UNWATCHED, 3), Side("still", 1))
    start_open_play(match, (-8.6, 1.5), home2=(-6.2, 2.0))

    assert run_until(match, lambda: len(list_events(match, "catch")) == 2, 12)
    assert list_events(match, "kick") == ["home1"]
    assert not list_home_fouls(match)


def test_unreachable_ball_causes_no_area_foul(create_match):
    match = create_match(Side(UNWATCHED, 4), Side("still", 1))
    start_open_play(match, (8.85, -1.0))
    restart_count = len(match.director.referee.restarts)

    assert run_until(match, lambda: len(match.director.referee.restarts) > restart_count, 15)
    assert not list_home_fouls(match)


class BallHolder:
    """A strategy whose robots stand still with their dribblers running."""

    def __init__(self, settings, seed):
        pass

    def step(self, scene, game_state):
        own_players = [player for player in scene.players if player.team == "teammate"]
        return {player.body.name: Motion(dribbler=True) for player in own_players}


@pytest.mark.parametrize("heading", [math.pi, 2.0, 0.0])
def test_standing_holder_is_tackled_without_a_foul(create_match, heading):
    match = create_match(Side(UNWATCHED, 3), Side(BallHolder, 2))
    ball = (0.37 * math.cos(heading), 0.37 * math.sin(heading) - 2)
    start_open_play(match, ball, away2=(0.0, -2.0, heading))

    assert run_until(match, lambda: list_events(match, "lose", "away"), 9)
    assert not list_home_fouls(match)


def test_team_plays_on_while_robots_leave_and_return(create_match):
    match = create_match(away="wings")
    for name, change in (("home1", match.remove_robot), ("home2", match.remove_robot)):
        run_until(match, lambda: False, 8)
        change(name)
    for name in ("home2", "home1"):
        run_until(match, lambda: False, 8)
        match.return_robot(name)
    run_until(match, lambda: False, 10)

    assert match.director.simulator.robots["home1"].x < -6.5
    assert len(list_events(match, "kick")) >= 4
    assert not list_home_fouls(match)


def test_goal_is_covered_from_outside_the_penalty_area_until_the_goalkeeper_returns(create_match):
    match = create_match(Side(UNWATCHED, 4), Side("still", 1))
    simulator = match.director.simulator

    def list_covering_robots():
        return [
            simulator.robots[n] for n, o in match.outputs.items() if o.play.role == "goal_cover"
        ]

    match.remove_robot("home1")
    start_restart(match, "free_kick", AWAY, -1.0, 3.0)
    (robot,) = list_covering_robots()
    assert -6.75 < robot.x < -6.0
    assert robot.y == pytest.approx(3.0 * (robot.x + 9) / 8, abs=0.4)

    match.return_robot("home1")
    assert run_until(match, lambda: simulator.robots["home1"].x < -7, 8)
    run_until(match, lambda: False, 10.5)
    start_restart(match, "free_kick", AWAY, -1.0, 3.0)
    assert not list_covering_robots()
    assert not list_home_fouls(match)


def test_only_one_robot_enters_the_penalty_area_of_a_missing_goalkeeper(create_match):
    match = create_match(Side(UNWATCHED, 4), Side("still", 1))
    match.remove_robot("home1")
    start_open_play(match, (-7.6, 1.0), home2=(-5.5, 1.0, math.pi), home3=(-5.5, -1.0, math.pi))

    assert run_until(match, lambda: len(set(list_events(match, "catch"))) == 2, 12)
    assert not list_home_fouls(match)


def test_robots_park_in_a_row_and_stand_when_stopped(create_match):
    match = create_match(away=Side("still", 1))
    simulator = match.director.simulator

    def run_phase(game_state, step_count):
        for pipeline in match.pipelines.values():
            pipeline.handle_game_state(game_state)
        for _ in range(step_count):
            motions = {
                name: pipeline.step_percepts(simulator.sample_percepts(name)).motion
                for name, pipeline in match.pipelines.items()
            }
            simulator.step(motions)
        return motions

    run_phase(GameState(0, True, phase="park"), 120)
    robots = [simulator.robots[f"home{number}"] for number in range(1, 6)]
    assert all(robot.y < -5.7 for robot in robots)
    assert [robot.x for robot in robots] == sorted(robot.x for robot in robots)
    assert set(run_phase(GameState(0, False, phase="stopped"), 1).values()) == {Motion()}


def test_person_is_not_touched(create_match):
    match = create_match(Side(UNWATCHED, 3), Side("still", 1))
    simulator = match.director.simulator
    simulator.people = (Person(-2.0, -2.0),)
    start_open_play(match, (0.0, -2.0), home2=(-5.0, -2.0), home3=(-6.0, 4.0))

    assert run_until(match, lambda: list_events(match, "catch"), 8)
    assert not simulator.person_contacts
