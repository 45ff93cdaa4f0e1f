"""Each rule of a match, with a legal and an illegal scene of scripted motion in the simulator."""

import math

import pytest

from hmm_imitation.settings import Settings
from hmm_imitation.sim.match.director import MatchDirector
from hmm_imitation.sim.match.restarts import create_restart
from hmm_imitation.sim.match.teams import AWAY, HOME
from hmm_imitation.world.records import Body, Motion, Pose, Velocity

SETTINGS = Settings(sim={"frame_rate": 10, "motor_noise": 0.0})
GOALKEEPERS = {"home1": (-8.6, 1.7), "away1": (8.6, 1.7, math.pi)}
BACKWARD, LEFTWARD = math.pi, math.pi / 2


def drive(vx, vy=0.0, omega=0.0, dribbler=False):
    return Motion(Velocity(vx, vy, omega), dribbler)


def dribble(vx, omega=0.0):
    return drive(vx, omega=omega, dribbler=True)


class Scenario:
    """A match at the START of a restart, with only the given robots and the goalkeepers."""

    def __init__(self, kind="dropped_ball", team="", ball=(0.0, 5.0), minutes=10, **poses):
        self.director = MatchDirector(SETTINGS, minutes)
        self.referee, simulator = self.director.referee, self.director.simulator
        for name in list(simulator.robots):
            simulator.remove_robot(name)
        for name, pose in (GOALKEEPERS | poses).items():
            simulator.return_robot(name, Pose(*pose))
        self.referee.command_restart(create_restart(SETTINGS, kind, team, Body("ball", *ball)), "")
        self.wait_for_start()

    def wait_for_start(self):
        while not self.referee.is_running:
            self.step()

    def step(self, **motions):
        self.director.step({name: motions.get(name, Motion()) for name in self.robots})

    def run(self, duration_s, **motions):
        """Repeat `motions` for `duration_s`, or until the referee stops play."""
        for _ in range(round(10 * duration_s)):
            if self.referee.is_running:
                self.step(**motions)
        return self

    def catch(self, name):
        for _ in range(60):
            if not self.director.simulator.is_ball_held(name):
                self.run(0.1, **{name: dribble(0.5)})
        return self.run(0.3, **{name: dribble(0.0)})

    def kick(self, name, speed):
        return self.run(0.1, **{name: Motion(dribbler=True, kick=speed)}).run(0.1)

    @property
    def robots(self):
        return self.director.simulator.robots

    @property
    def fouls(self):
        return [(foul.kind, foul.robot) for foul in self.referee.fouls]

    @property
    def decision(self):
        """The next restart's kind and team, or None while play is running."""
        return None if self.referee.is_running else self.referee.restart[:2]

    @property
    def spot(self):
        return pytest.approx(self.referee.restart.spot[1:3], abs=0.1)


def pass_and_shoot(ball_x, receiver_x):
    """A free kick that `home2` passes to `home3`, which turns to +x and shoots."""
    poses = {"home2": (ball_x - 0.6, 0.0), "home3": (receiver_x, 0.0, BACKWARD)}
    scenario = Scenario("free_kick", HOME, (ball_x, 0.0), **poses)
    scenario.catch("home2").kick("home2", 2.5).run(2, home3=dribble(0))
    while abs(heading := scenario.robots["home3"].heading) > 0.01:
        scenario.run(0.1, home3=dribble(0, max(-2, min(2, -3 * heading))))
    return scenario.kick("home3", 7).run(3)


def test_a_goal_after_a_pass_counts_and_the_other_team_kicks_off():
    scenario = pass_and_shoot(1.0, 4.0)
    assert (scenario.referee.count_goals(HOME), scenario.fouls) == (1, [])
    assert (scenario.decision, scenario.spot) == (("kickoff", AWAY), (0, 0))
    scenario.wait_for_start()
    commands = [(call.command, call.team) for call in scenario.referee.calls if call.command]
    assert commands[-4:] == [("STOP", ""), ("GOAL", HOME), ("KICKOFF", AWAY), ("START", "")]


@pytest.mark.parametrize(
    ("kind", "team", "expected"),
    [
        ("free_kick", HOME, ("FREEKICK", "Freekick home")),
        ("throw_in", HOME, ("THROWIN", "Throw In home")),
        ("dropped_ball", "", ("DROP_BALL", "Drop Ball")),
    ],
)
def test_a_restart_is_called_with_the_command_and_text_of_the_refbox(kind, team, expected):
    calls = Scenario(kind, team, home2=(-1.0, 4.0)).referee.calls
    assert expected in [(call.command, call.text) for call in calls]


def test_a_goal_from_the_own_half_is_a_goal_kick():
    scenario = pass_and_shoot(-4.0, -1.0)
    assert (scenario.referee.count_goals(HOME), scenario.decision) == (0, ("goal_kick", AWAY))
    assert scenario.fouls == [("goal_from_own_half", "home3")]


@pytest.mark.parametrize(
    ("kind", "goal_count", "fouls"),
    [("free_kick", 0, [("solo_goal", "home2")]), ("penalty", 1, [])],
)
def test_only_a_penalty_scores_directly(kind, goal_count, fouls):
    scenario = Scenario(kind, HOME, (5.4, 0.0), home2=(4.8, 0.0))
    scenario.catch("home2").kick("home2", 7).run(2)
    assert (scenario.referee.count_goals(HOME), scenario.fouls) == (goal_count, fouls)


def test_an_own_goal_counts():
    scenario = Scenario(ball=(5.0, 0.0), away2=(3.9, 0.0)).catch("away2").kick("away2", 7).run(2)
    assert (scenario.referee.count_goals(HOME), scenario.fouls) == (1, [])


@pytest.mark.parametrize(
    ("robot", "heading", "decision", "spot"),
    [
        ("home2", LEFTWARD, ("throw_in", AWAY), (4, 5.94)),
        ("away2", -LEFTWARD, ("throw_in", HOME), (4, -5.94)),
        ("home2", 0.0, ("goal_kick", AWAY), (5.4, 3)),
        ("away2", 0.0, ("corner", HOME), (8.7, 5.7)),
        ("home2", BACKWARD, ("corner", AWAY), (-8.7, 5.7)),
        ("away2", BACKWARD, ("goal_kick", HOME), (-5.4, 3)),
    ],
)
def test_a_ball_that_is_out_goes_to_the_other_team(robot, heading, decision, spot):
    pose = (4 - 1.1 * math.cos(heading), 4 - 1.1 * math.sin(heading), heading)
    scenario = Scenario(ball=(4.0, 4.0), **{robot: pose}).catch(robot).kick(robot, 7).run(4)
    assert (scenario.decision, scenario.spot, scenario.fouls) == (decision, spot, [])
    scenario.wait_for_start()
    assert scenario.director.scene.ball[1:3] == scenario.spot


def test_a_ball_on_the_line_is_in_play():
    scenario = Scenario(ball=(0.0, 4.0), home2=(0.0, 2.9, LEFTWARD)).catch("home2")
    while scenario.director.scene.ball.y < 6:
        scenario.run(0.1, home2=dribble(0.3))
    assert scenario.run(1, home2=dribble(0)).decision is None
    assert scenario.director.scene.ball.y > 6


@pytest.mark.parametrize(
    ("kind", "ball", "poses", "misplaced"),
    [
        ("kickoff", (0, 0), {"home3": (-0.1, 2.1), "away2": (3.1, 0)}, []),
        ("kickoff", (0, 0), {"home3": (-0.1, 1.9), "away2": (2.9, 0)}, ["home3", "away2"]),
        ("kickoff", (0, 0), {"home3": (0.1, 4), "away2": (-0.1, -4)}, ["home3", "away2"]),
        ("free_kick", (0, 0), {"home3": (2.1, 0), "away2": (0, 3.1)}, []),
        ("free_kick", (0, 0), {"home3": (1.9, 0), "away2": (0, 2.9)}, ["home3", "away2"]),
        ("throw_in", (0, 6), {"away2": (0, 3.1)}, ["away2"]),
        ("goal_kick", (-9, 3), {"away2": (-2.3, 3)}, []),
        ("goal_kick", (-9, 3), {"away2": (-2.5, 3)}, ["away2"]),
        ("corner", (9, 6), {"away2": (8.5, 3.4)}, []),
        ("corner", (9, 6), {"away2": (8.5, 3.6)}, ["away2"]),
        ("corner", (9, 6), {"away2": (8.5, 3.4), "away3": (7.8, 3.4)}, ["away3"]),
        ("penalty", (0, 0), {"home3": (2.3, 0), "away2": (5.4, 3.1)}, []),
        ("penalty", (0, 0), {"home3": (2.5, 0), "away2": (8, 3)}, ["home3", "away2"]),
        ("penalty", (0, 0), {"away1": (8.1, 0)}, ["away1"]),
    ],
)
def test_positions_at_start(kind, ball, poses, misplaced):
    spot = create_restart(SETTINGS, kind, HOME, Body("ball", *ball)).spot
    scenario = Scenario(kind, HOME, ball, home2=(spot.x - 0.6, spot.y), **poses)
    assert scenario.fouls == [("restart_position", name) for name in misplaced]


@pytest.mark.parametrize(("distance", "fouls"), [(1.1, []), (0.9, [("restart_position", "home2")])])
def test_a_dropped_ball_is_in_play_at_start(distance, fouls):
    scenario = Scenario(ball=(0, 0), home2=(-distance, 0), away2=(0, 1.1))
    assert (scenario.catch("home2").decision, scenario.fouls) == (None, fouls)


def start_free_kick(**poses):
    return Scenario("free_kick", HOME, (0.0, 0.0), home2=(-0.6, 0.0), **poses)


def test_an_opponent_that_approaches_early_causes_one_retake():
    scenario = start_free_kick(away2=(0, 3.2)).run(1, away2=drive(0, -1))
    assert (scenario.decision, scenario.spot) == (("free_kick", HOME), (0, 0))
    for _ in range(15):
        scenario.step(away2=drive(0, 0.5))
    scenario.wait_for_start()
    assert scenario.run(2, away2=drive(0, -1)).decision is None
    assert scenario.fouls == [("restart_position", "away2")] * 2


def test_an_opponent_may_approach_after_the_kick_or_the_timeout():
    scenario = start_free_kick(away2=(0, 3.2)).catch("home2").kick("home2", 1)
    assert not scenario.run(2, away2=drive(0, -1)).fouls
    assert scenario.director.get_game_state(AWAY)[4:] == ("restart", "free_kick", "opponent")
    scenario = start_free_kick(away2=(0, 3.2)).run(7)
    assert not scenario.run(2, away2=drive(0, -1)).fouls
    assert scenario.director.get_game_state(AWAY)[4:] == ("play", "", "")


def test_the_kicker_may_turn_but_not_dribble():
    assert not start_free_kick().catch("home2").run(2, home2=dribble(0, 1.5)).fouls
    scenario = start_free_kick().catch("home2").run(2, home2=dribble(0.5))
    assert (scenario.fouls, scenario.decision) == (
        [("restart_dribble", "home2")],
        ("free_kick", AWAY),
    )


@pytest.mark.parametrize(("name", "fouls"), [("home3", []), ("home2", [("double_touch", "home2")])])
def test_the_kicker_may_not_touch_the_ball_twice(name, fouls):
    scenario = start_free_kick(home3=(2.5, 0, BACKWARD)).catch("home2").kick("home2", 0.9)
    assert scenario.catch(name).fouls == fouls


@pytest.mark.parametrize(("speed", "fouls"), [(0.8, []), (0.4, [("restart_roll", "home3")])])
def test_the_ball_must_roll_before_a_teammate_touches_it(speed, fouls):
    scenario = start_free_kick(home3=(2.5, 0, BACKWARD)).catch("home2").kick("home2", speed)
    assert scenario.catch("home3").fouls == fouls


@pytest.mark.parametrize(
    ("speed", "duration_s", "kind"),
    [(1.0, 2.5, None), (1.0, 4, "long_dribble"), (-0.8, 2, None), (-0.8, 3, "backward_dribble")],
)
def test_dribbling(speed, duration_s, kind):
    scenario = Scenario(ball=(0, 0), home2=(-1.1, 0)).catch("home2")
    scenario.run(duration_s, home2=dribble(speed))
    assert scenario.fouls == ([(kind, "home2")] if kind else [])
    assert scenario.decision == (("free_kick", AWAY) if kind else None)


@pytest.mark.parametrize(
    ("name", "is_legal"), [("away1", True), ("away2", False), ("home1", False)]
)
def test_only_its_goalkeeper_may_enter_a_goal_area(name, is_legal):
    scenario = Scenario(**{name: (7.5, -1)}).run(1, **{name: drive(0.5)})
    assert not scenario.fouls
    assert scenario.run(1, **{name: drive(0.5)}).fouls == (
        [] if is_legal else [("goal_area", name)]
    )


def test_a_robot_that_is_pushed_into_the_goal_area_is_excused():
    scenario = Scenario(away2=(8.1, -1), home2=(7.4, -1)).run(5, home2=drive(0.6))
    assert scenario.robots["away2"].x > 8.25
    assert (scenario.fouls, scenario.decision) == ([("pushing", "home2")], ("free_kick", AWAY))


@pytest.mark.parametrize(
    ("name", "fouls"), [("away2", []), ("home2", [("penalty_area_count", "home2")])]
)
def test_the_second_robot_of_a_team_in_a_penalty_area_is_at_fault(name, fouls):
    scenario = Scenario(home3=(7, 2), **{name: (6, -2)})
    assert scenario.run(2, **{name: drive(0.5)}).fouls == fouls


def test_a_stay_in_a_penalty_area_is_limited():
    scenario = Scenario(ball=(0, 0), home2=(-1.1, 0), home3=(-7, -2)).catch("home2")
    scenario.kick("home2", 1.5)
    assert not scenario.run(9.5 - scenario.referee.running_time).fouls
    assert scenario.run(1).fouls == [("penalty_area_timeout", "home3")]


@pytest.mark.parametrize(
    ("home_speed", "away_speed", "offender"),
    [(0.8, 0, None), (0.6, 0.6, None), (1.6, 0, "home2"), (0.5, 1.6, "away2")],
)
def test_the_faster_robot_is_at_fault_in_a_collision(home_speed, away_speed, offender):
    scenario = Scenario(home2=(0, 0), away2=(3, 0, BACKWARD))
    while not scenario.director.simulator.has_event("collision"):
        scenario.run(0.1, home2=drive(home_speed), away2=drive(away_speed))
    assert scenario.run(1).fouls == ([("collision", offender)] if offender else [])


def test_leaning_on_each_other_is_legal_and_pushing_with_the_ball_is_not():
    scenario = Scenario(home2=(0, 0), away2=(1, 0, BACKWARD))
    assert not scenario.run(5, home2=drive(0.5), away2=drive(0.5)).fouls
    scenario = Scenario(ball=(0, 0), home2=(-1.1, 0), away2=(1.1, 0)).catch("home2")
    assert scenario.run(4, home2=dribble(0.6)).fouls == [("pushing", "home2")]


@pytest.mark.parametrize(("x", "kind"), [(7.8, "penalty"), (5.8, "free_kick")])
def test_pushing_in_the_own_penalty_area_is_a_penalty(x, kind):
    scenario = Scenario(away2=(x, -1, BACKWARD), home2=(x - 0.6, -1)).run(4, away2=drive(0.6))
    assert (scenario.fouls, scenario.decision) == ([("pushing", "away2")], (kind, HOME))


@pytest.mark.parametrize(("has_duel", "fouls"), [(False, []), (True, [("third_robot", "home3")])])
def test_no_third_robot_joins_a_duel(has_duel, fouls):
    poses = {"home2": (-1.1, 0), "away2": (1.1, 0, BACKWARD), "home3": (0.05, -1.5, LEFTWARD)}
    scenario = Scenario(ball=(0, 0), **poses).catch("home2")
    while has_duel and scenario.robots["away2"].x - scenario.director.scene.ball.x > 0.41:
        scenario.run(0.1, home2=dribble(0), away2=drive(0.2))
    assert scenario.run(3, home2=dribble(0), home3=drive(0.5)).fouls == fouls


def test_a_shot_runs_on_after_a_foul_by_a_defender():
    scenario = Scenario("penalty", HOME, home2=(4.8, 0), away2=(6.6, -3.2), away3=(6.6, 3.2))
    scenario.catch("home2").kick("home2", 4).run(3, away2=drive(2), away3=drive(2))
    assert scenario.fouls == [("penalty_area_count", "away3")]
    assert scenario.referee.count_goals(HOME) == 1


def test_a_deadlock_is_a_dropped_ball_outside_the_penalty_area():
    scenario = Scenario(ball=(5, 1), home2=(3.9, 1)).catch("home2").kick("home2", 1.2)
    assert scenario.run(10).decision is None
    assert (scenario.run(5).decision, scenario.spot) == (("dropped_ball", ""), (5.4, 3))
    assert not scenario.fouls


def test_a_robot_on_the_spot_does_not_put_the_ball_out():
    scenario = Scenario("throw_in", HOME, (0, 6), home2=(2, 5), away2=(0, 5.8), away3=(0, 2.9))
    assert scenario.run(5).decision is None
    assert scenario.fouls == [("restart_position", "away2")]


def test_start_waits_for_moving_robots_until_the_timeout():
    director = MatchDirector(SETTINGS, 1)
    while not director.referee.is_running:
        assert director.get_game_state(HOME)[4:] == ("setup", "kickoff", "teammate")
        director.step({"home2": drive(0.6, omega=2)})
    assert director.simulator.time == pytest.approx(SETTINGS.rules.setup_timeout)


def test_two_stationary_teams_play_both_halves_without_a_foul():
    director = MatchDirector(SETTINGS, 1)
    while not director.referee.is_over:
        director.step({})
    referee = director.referee
    assert (referee.running_time, referee.fouls) == (60, [])
    assert director.simulator.time < 75
    dropped_balls = [("dropped_ball", "")] * 2
    expected = [("kickoff", HOME), *dropped_balls, ("kickoff", AWAY), *dropped_balls]
    assert [restart[:2] for restart in referee.restarts] == expected
    assert not director.get_game_state(HOME).playing
