"""Noda's gate in closed loop: the partner's play decides when and where the holder kicks."""

from functools import cache

import numpy as np
import pytest

from harness.branching_plays import build_replay, generate_pair, sample_run
from harness.gate_trials import flatten_gates, run_trial, write_demonstrations
from harness.keyframe_plays import learn_tables
from hmm_imitation.recordings.teams import save_team
from hmm_imitation.teamplay.soccer.phase_layout import TacticLayout
from hmm_imitation.teamplay.soccer.task_filter import TaskFilter
from hmm_imitation.training.attack import Attack, AttackSetup


@pytest.fixture(scope="module")
def learn_pair(skills, tmp_path_factory):
    """A cached function that returns a pair of branches and its model."""

    @cache
    def learn_model(seed):
        pair, directory = generate_pair(seed), tmp_path_factory.mktemp("pair")
        paths = write_demonstrations(pair, directory, np.random.default_rng(seed))
        return pair, learn_tables(*paths)[0]

    return learn_model


@pytest.mark.parametrize("seed", range(4))
def test_holder_waits_and_takes_the_branch_of_its_partner(settings, skills, learn_pair, seed):
    pair, model = learn_pair(seed)
    outcomes = [run_trial(settings, skills.modules, model, pair, c, seed)[0] for c in pair.choices]
    assert outcomes == ["right", "right"]


@pytest.mark.parametrize("seed", [0, 2])
def test_uniform_gates_take_one_branch_whatever_the_partner_does(
    settings, skills, learn_pair, seed
):
    pair, model = learn_pair(seed)
    trials = [
        run_trial(settings, skills.modules, flatten_gates(model), pair, choice, seed)
        for choice in pair.choices
    ]
    assert [is_right for _, is_right in trials] == [True, False]


def test_team_of_learners_agrees_on_one_branch(settings, skills, learn_pair):
    attack = Attack(settings, skills.modules, learn_pair(2)[1], 0, AttackSetup(rendered=False))
    while not attack.is_over:
        attack.step()
    assert attack.build_result().as_shown


@pytest.mark.parametrize("replayed", ["B", "C"])
def test_learners_complete_the_branch_that_a_replayed_partner_implies(
    settings, skills, learn_pair, replayed
):
    pair, model = learn_pair(2)
    choice = pair.choices[1]
    start, tracks = build_replay(sample_run(pair, choice, np.random.default_rng(3)))
    setup = AttackSetup(start, tracks={replayed: tracks[replayed]}, rendered=False)
    attack = Attack(settings, skills.modules, model, 0, setup)
    while not attack.is_over and len(attack.build_result().possessions) < 2:
        attack.step()
    assert [held.robot for held in attack.build_result().possessions] == ["A", choice.receiver]


def test_info_prints_the_gate_of_each_kick(run_cli, settings, learn_pair, tmp_path):
    save_team(tmp_path / "team.npz", learn_pair(0)[1], settings)
    text = " ".join(run_cli("info", tmp_path / "team.npz").stdout.split())
    for kick in ("A pass at", "A shoot at"):
        assert "gate H: B in" in text.split(kick)[1].split("Phase")[0]


def test_announcement_settles_the_play_of_a_hidden_partner(settings, learn_play):
    playbook = learn_play("pass_and_shoot").playbook
    layout = TacticLayout(playbook, playbook.tactics[0], settings.field, is_mirrored=False)
    task_filter = TaskFilter(layout.phases[0], [0], 0.1)
    task_filter.update_belief({}, None)
    assert task_filter.get_play_probabilities(1)["free_run"] < 0.2
    task_filter.apply_announcement(1, "free_run")
    assert task_filter.get_play_probabilities(1)["free_run"] > 0.99
