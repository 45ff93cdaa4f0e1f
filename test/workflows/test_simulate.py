"""The `simulate` command and `api.simulate_attack`, and a team's options of `evaluate`."""

import math

import numpy as np
import pytest

from harness.random_plays.generator import generate_play, write_play_table
from hmm_imitation import api
from hmm_imitation.sim.referee import Foul
from hmm_imitation.training.attack import Attack, AttackResult, compute_attack_timeout
from hmm_imitation.workflows.attack_summary import count_outcomes, summarize_attack
from hmm_imitation.workflows.simulate import SimulateOptions, load_attack_inputs

PASS_AND_SHOT_SEED, LONG_DRIBBLE_SEED, SLOW_PLAY_SEED = 0, 28, 27
FAST_SETTINGS = api.Settings(sim={"frame_rate": 10})
SHOOTING_START = "t,object,x,y\n0,ball,4,1\n0,left,3,1\n0,right,3,-3\n"


@pytest.fixture(scope="module")
def play():
    return generate_play(PASS_AND_SHOT_SEED)


@pytest.fixture(scope="module")
def play_file(play, tmp_path_factory):
    write_play_table(play, path := tmp_path_factory.mktemp("simulate") / "play.csv")
    return path


@pytest.fixture(scope="module")
def team_file(play_file):
    api.learn_team(play_file, output=play_file.with_name("team.npz"))
    return play_file.with_name("team.npz")


def get_track(table, name):
    rows = table["object"] == name
    return table["t"][rows], table["x"][rows] + 1j * table["y"][rows]


def write_start(directory, text):
    (path := directory / "start.csv").write_text(text)
    return path


def test_command_plays_from_the_first_instant_until_the_goal(
    play, play_file, team_file, run_cli, tmp_path
):
    output = tmp_path / "played.csv"
    lines = run_cli("simulate", "--team", team_file, "--start", play_file, "-o", output).stdout
    passer, shooter = play.names
    assert lines.startswith("result: goal after")
    assert lines.splitlines()[1:] == [
        f"order: {passer} > {shooter}",
        "as_shown: yes",
        "fouls: none",
    ]
    table = api.export(output)
    for name, shown in zip(play.names, play.trajectories.robots, strict=True):
        assert abs(get_track(table, name)[1][0] - shown[0]) < 0.1
    assert get_track(table, "ball")[1][-1].real > 9
    assert api.events(output)["outcome"].tolist() == ["completed", "goal"]


@pytest.mark.parametrize(
    ("rows", "goal_x"),
    [
        ("0,ball,4,1,\n0,a,3,1,\n0,b,3,-3,\n0,d,-5,2,away\n", 9),
        ("0,goal,6,18,\n0,own_goal,6,0,\n0,ball,5,13,\n0,a,5,12,\n0,b,9,12,\n0,d,4,4,away\n", 9),
        ("0,goal,11,0,\n0,own_goal,-11,0,\n0,ball,4,1,\n0,a,3,1,\n0,b,3,-3,\n0,d,-5,2,away\n", 11),
    ],
    ids=["without goals", "rotated frame", "larger field"],
)
def test_one_instant_is_a_start_in_the_field_frame(team_file, rows, goal_x, tmp_path):
    start = write_start(tmp_path, "t,object,x,y,team\n" + rows)
    table = api.simulate_attack(team_file, start=start, config=FAST_SETTINGS)
    expected = {"goal": goal_x, "ball": 4 + 1j, "a": 3 + 1j, "b": 3 - 3j, "d": -5 + 2j}
    assert {name: get_track(table, name)[1][0] for name in expected} == pytest.approx(expected)
    assert set(table["team"][table["object"] == "d"]) == {"opponent"}
    assert get_track(table, "d")[1] == pytest.approx(-5 + 2j)


def test_a_ball_in_front_of_a_robot_starts_in_its_dribbler(team_file, tmp_path):
    start = write_start(tmp_path, "t,object,x,y\n0,ball,4,1\n0,left,3.62,1\n0,right,3,-3\n")
    result = api.simulate_attack(team_file, start=start, config=FAST_SETTINGS).result
    assert result.possessions[0].robot == "left"


def test_replayed_robots_follow_their_tracks_and_are_refereed(team_file, tmp_path):
    play = generate_play(LONG_DRIBBLE_SEED)
    write_play_table(play, start := tmp_path / "play.csv")
    table = api.simulate_attack(team_file, start=start, replay=play.names)
    truth, result = play.trajectories, table.result
    for name, shown in zip(play.names, truth.robots, strict=True):
        times, positions = get_track(table, name)
        assert np.abs(positions - np.interp(times, truth.times, shown)).max() < 0.1
    assert result.as_shown
    for played, shown in zip(result.kicks, play.kicks, strict=True):
        assert played.robot == shown.robot
        assert math.hypot(played.x - shown.x, played.y - shown.y) < 0.2
    assert [foul.kind for foul in result.fouls] == ["long_dribble"]
    assert not result.is_legal_goal


@pytest.mark.parametrize("seed", [17, 25, 30], ids=["noisy", "first-time shot", "no headings"])
def test_replayed_robots_repeat_every_kick_on_time(team_file, seed, tmp_path):
    play = generate_play(seed)
    write_play_table(play, start := tmp_path / "play.csv")
    result = api.simulate_attack(team_file, start=start, replay=play.names).result
    assert result.scored
    times = [kick.stamp / 1e9 for kick in result.kicks]
    assert times == pytest.approx([kick.time for kick in play.kicks], abs=0.7)


@pytest.mark.parametrize("role", [0, 1])
def test_a_learner_plays_with_a_replayed_partner(play, play_file, team_file, role):
    result = api.simulate_attack(team_file, start=play_file, replay=play.names[role]).result
    assert list(result.plays) == [play.names[1 - role]]
    assert [possession.robot for possession in result.possessions] == list(play.names)


@pytest.mark.parametrize("is_team_file", [False, True])
def test_a_whole_team_opposes_an_attack(team_file, tmp_path, is_team_file):
    opponents = str(team_file) if is_team_file else "direct"
    start = write_start(tmp_path, SHOOTING_START)
    options = SimulateOptions(team_file, start, opponents=opponents, config=FAST_SETTINGS)
    attack = load_attack_inputs(options).create_attack()
    for _ in range(15):
        attack.step()
    opposing = [robot for robot in attack.simulator.robots.values() if robot.team == "opponent"]
    assert [robot.name for robot in opposing] == [f"away{number}" for number in range(1, 6)]
    field = attack.simulator.settings.field
    assert opposing[0].x > field.length / 2 - field.penalty_area[0]
    assert max(abs(robot.vx) + abs(robot.vy) for robot in opposing) > 0.3


def test_opponents_are_added_and_the_seed_repeats_an_attack(team_file, tmp_path):
    options = {"start": write_start(tmp_path, SHOOTING_START), "config": FAST_SETTINGS}
    first, second, other = (
        api.simulate_attack(team_file, opponents="goalkeeper_and_defender", seed=seed, **options)
        for seed in (1, 1, 2)
    )
    assert set(first["object"][first["team"] == "opponent"]) == {"away1", "away2"}
    assert np.ptp(get_track(first, "away2")[1].real) > 0.3
    assert first["x"].tolist() == second["x"].tolist() != other["x"].tolist()


@pytest.mark.parametrize(
    ("start_text", "options", "message"),
    [
        (None, {"opponents": "drect"}, "opponents: is 'drect'; choose .* direct"),
        (None, {"replay": "left"}, "--replay left: needs a track"),
        (SHOOTING_START, {"replay": "mid"}, "start.csv: has no robot 'mid' .* left, right"),
        ("t,object,x,y\n0,a,3,1\n", {}, "start.csv: has no ball"),
        ("t,object,x,y\n0,a,3,1\n0,ball,4,7\n", {}, "start.csv: the ball starts at .* off the"),
        ("t,agent,x\n0,a,1\n", {}, "start.csv: --start needs a tracks table"),
        (SHOOTING_START + "0,away1,0,0\n", {"opponents": "goalkeeper"}, "has a robot away1"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(
    team_file, start_text, options, message, tmp_path
):
    start = start_text and write_start(tmp_path, start_text)
    with pytest.raises(api.InputError, match=message):
        api.simulate_attack(team_file, start=start, report=tmp_path / "report.html", **options)
    assert not (tmp_path / "report.html").exists()


def test_the_output_may_not_replace_the_start(play_file, team_file, run_cli):
    arguments = "--team", team_file, "--start", play_file, "-o", play_file
    assert "is also an input" in run_cli("simulate", *arguments, fails=True).stderr


def test_evaluate_passes_on_the_opponents_and_the_robot_count(team_file, monkeypatch):
    monkeypatch.setattr("hmm_imitation.training.attack.compute_attack_timeout", lambda _: 0.2)
    attacks, build_result = [], Attack.build_result
    monkeypatch.setattr(
        Attack, "build_result", lambda one: attacks.append(one) or build_result(one)
    )
    table = api.evaluate(team=team_file, opponents="goalkeeper", robots=3, starts=1)
    assert list(attacks[0].simulator.robots) == ["r1", "r2", "r3", "away1"]
    assert list(attacks[0].frames) == ["r1", "r2", "r3"]
    assert table["success"].tolist() == [0] * 5
    with pytest.raises(api.InputError, match="give --team too"):
        api.evaluate(opponents="goalkeeper")


def test_a_long_demonstration_gets_a_longer_time_limit(team_file, tmp_path):
    assert compute_attack_timeout(api.load_team(team_file)) == 60
    play = generate_play(SLOW_PLAY_SEED)
    write_play_table(play, path := tmp_path / "play.csv")
    expected = 20 + 2 * play.trajectories.times[-1]
    assert compute_attack_timeout(api.learn_team(path)) == pytest.approx(expected, abs=4)


def test_a_goal_after_a_foul_is_scored_but_not_legally():
    legal = AttackResult(True, 1, 9.0, {}, (), True, (), (), False)
    illegal = legal._replace(passes=0, as_shown=False, fouls=(Foul(0, "long_dribble", "r1", 1, 2),))
    assert count_outcomes([legal, illegal, illegal._replace(scored=False)]) == {
        "scored": 2,
        "scored_after_a_pass": 1,
        "as_shown": 1,
        "scored_legally": 1,
        "with_a_foul": 2,
    }
    summary = summarize_attack(illegal)
    assert summary["result"] == "illegal goal after 9.0 s"
    assert summary["fouls"] == "long_dribble by r1 at 0.0 s (1.0, 2.0)"
