"""Many demonstrations of one play from different starts, and the pass speed that they show."""

from itertools import combinations

import pytest

from harness.keyframe_plays import (
    CROSS,
    build_start,
    learn_tables,
    transform_keyframes,
    write_table,
)
from harness.random_plays.generator import generate_play, write_play_table
from harness.random_plays.variations import sample_variation
from hmm_imitation.training.attack import Attack, AttackSetup

pytestmark = pytest.mark.usefixtures("skills")

WALL_PASS = {
    "a": [(0, -4, 0), (1.5, -2.8, 0), (2.6, -0.9, -0.5), (4.4, -0.9, -0.5), (8, 4.5, -1.4)],
    "b": [(0, -2, 3.8), (1.8, -2, 3.8), (4.4, 1.5, 3)],
    "ball": [
        (1.5, -2.44, 0),
        (2.6, -0.54, -0.5),
        (3.4, -0.7, -0.2),
        (4.4, -0.7, -0.2),
        (5.6, 1.3, 2.7),
        (6.4, 1.7, 2.7),
        (8.2, 1.7, 2.7),
        (9.8, 4.3, -1.1),
        (10.3, 4.6, -1.05),
        (10.8, 4.85, -1.3),
        (11.6, 9.4, 0),
    ],
}


def run_attack(settings, skills, model, seed, start=None):
    attack = Attack(settings, skills.modules, model, seed, AttackSetup(start, rendered=False))
    while not attack.is_over:
        attack.step()
    return attack


def test_demonstrations_from_any_start_are_one_branch_with_distinct_roles(
    tmp_path, settings, skills
):
    play, paths = generate_play(9), [tmp_path / f"{index}.csv" for index in range(6)]
    for index, path in enumerate(paths):
        write_play_table(sample_variation(play, index), path, max_rate_hz=10)
    model, _ = learn_tables(*paths)
    (tactic,) = model.playbook.tactics
    assert [branch.demonstration_count for branch in tactic.branches] == [6]
    targets = {task.role: complex(*task.target) for task in tactic.phases[0]}
    assert min(abs(a - b) for a, b in combinations(targets.values(), 2)) > 0.8
    assert run_attack(settings, skills, model, 0).build_result().as_shown


def test_same_kicks_after_different_runs_from_one_start_are_two_branches(tmp_path):
    plays = [CROSS | {"c": [(0, 0, 3), (4, x, y)]} for x, y in ((3, 1.5), (-3, 4))]
    paths = [write_table(tmp_path / f"{index}.csv", play) for index, play in enumerate(plays)]
    (tactic,) = learn_tables(*paths)[0].playbook.tactics
    assert [branch.demonstration_count for branch in tactic.branches] == [1, 1]


@pytest.mark.parametrize(("time_scale", "expected_speed"), [(1.1, 2.85), (1.8, 1.75)])
def test_pass_arrives_at_the_demonstrated_speed(
    tmp_path, settings, skills, time_scale, expected_speed
):
    keyframes = transform_keyframes(CROSS, time_scale=time_scale)
    model, _ = learn_tables(write_table(tmp_path / "cross.csv", keyframes))
    setup = AttackSetup(build_start(keyframes), rendered=False)
    attack = Attack(settings, skills.modules, model, 0, setup)
    ball, speed = attack.simulator.ball, 0.0
    while ball.holder is not attack.simulator.robots["b"] and not attack.is_over:
        speed = abs(complex(ball.vx, ball.vy))
        attack.step()
    assert speed == pytest.approx(expected_speed, abs=0.3)


def test_standing_opponent_beyond_the_kick_position_does_not_interrupt_the_dribble(
    tmp_path, settings, skills
):
    model, _ = learn_tables(write_table(tmp_path / "wall_pass.csv", WALL_PASS))
    start = build_start(WALL_PASS | {"d": [(0, 1.2, -0.8)]})
    start = start._replace(robots=(*start.robots[:2], start.robots[2]._replace(team="opponent")))
    attack = Attack(settings, skills.modules, model, 0, AttackSetup(start, rendered=False))
    while not attack.is_over:
        attack.step()
        assert (
            attack.simulator.time > 3.5
            or not attack.pipelines["a"].behavior.option_policy.decisions
        )
    assert attack.build_result().as_shown


def test_paper_method_switches_by_its_gate_and_not_by_the_timeout(tmp_path, settings, skills):
    model, _ = learn_tables(write_table(tmp_path / "wall_pass.csv", WALL_PASS), method="paper")
    result = run_attack(settings, skills, model, 0, build_start(WALL_PASS)).build_result()
    assert result.as_shown
    assert result.seconds < WALL_PASS["ball"][-1][0] + settings.teamplay.partner_timeout


def test_run_across_the_lane_does_not_intercept_a_pass(tmp_path, settings, skills):
    # `c` sprints across the lane ahead of the ball, which a robot that starts from rest cannot.
    keyframes = CROSS | {"c": [(0, 5.2, 2), (5.4, 5.2, 2), (5.9, 8, 2)]}
    model, _ = learn_tables(write_table(tmp_path / "cross.csv", keyframes))
    assert len(model.roles) == 3
    assert run_attack(settings, skills, model, 0, build_start(keyframes)).build_result().as_shown
