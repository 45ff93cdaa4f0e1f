"""Noda's equation 1 and the reproductions of the two experiments."""

import json
from dataclasses import replace

import numpy as np
import pytest

from hmm_imitation.experiments.noda import experiment_1, experiment_2
from hmm_imitation.experiments.noda.announcements import MESSAGES, SUCCESS, measure_announcements
from hmm_imitation.experiments.noda.figure_environment import CYCLE, build_script
from hmm_imitation.teamplay.generation import generate_sequence
from hmm_imitation.teamplay.paper_gate import PaperGate
from hmm_imitation.teamplay.phases import learn_phases


@pytest.fixture(scope="module")
def learning_results():
    return experiment_1.train_models(np.random.default_rng(1)).results


def test_paper_gate_likelihoods_match_equation_1(learning_results):
    model, rng = learning_results["paper"].model, np.random.default_rng(0)
    upper, gate, q = model.uppers[0], PaperGate(model, 0, rng), rng.random((4, 20)) + 0.1
    for m, i, u in np.ndindex(4, 20, 4):
        gate.play, gate.state = m, i
        expected = [
            upper.exits[m, i, m] * model.basic_plays.transitions[m, i] * q[m]
            if n == m
            else upper.exits[m, i, n] * upper.entries[m, n] * model.gates[0, 1, m, n, u] * q[n]
            for n in range(4)
        ]
        actual = gate.compute_likelihoods(np.array([m, u]), np.log(q)) * q.max()
        np.testing.assert_allclose(actual, expected, rtol=1e-9, atol=1e-200)


def test_paper_method_reproduces_published_gate_values(learning_results):
    metrics = experiment_1.measure_recognition(learning_results["paper"])
    assert metrics["h_AB(B)"] >= 0.97
    assert metrics["h_AD(B)"] <= 0.01


def test_default_method_beats_equation_1_on_order_and_timing(learning_results):
    rng = np.random.default_rng(0)
    default_metrics, paper_metrics = (
        experiment_1.measure_generation(learning_results[method].model, rng, 2)
        for method in ("default", "paper")
    )
    assert experiment_1.measure_recognition(learning_results["default"])["frame accuracy"] >= 0.98
    for name in experiment_1.ORDER_MEASURES:
        assert default_metrics[name] >= 0.93 > paper_metrics[name], name
    for name in experiment_1.TIMING_MEASURES:
        assert default_metrics[name] <= 0.1 < paper_metrics[name], name


def test_cycle_is_closed_without_repeating_the_first_phase(learning_results):
    model = replace(
        learning_results["default"].model, phases=learn_phases([build_script()[: 40 * len(CYCLE)]])
    )
    two_cycles = build_script(cycles=2)
    np.testing.assert_array_equal(
        generate_sequence(model, len(two_cycles), np.random.default_rng(0)).plays, two_cycles
    )


def test_ambiguity_threshold_improves_success_with_fewer_messages(learning_results):
    results = measure_announcements(
        learning_results["default"].model, np.random.default_rng(0), cycles=2
    )
    never, sometimes, always = (results[name] for name in ("never", "> 0.5", "always"))
    assert never[SUCCESS] < sometimes[SUCCESS]
    assert 0 == never[MESSAGES] < sometimes[MESSAGES] < always[MESSAGES] / 3


def test_reproduce_noda_2_writes_diagrams_and_metrics(run_cli, tmp_path):
    stdout = run_cli("reproduce", "noda-2", "-o", tmp_path).stdout
    assert "X: look_up to pass, partner in free_run" in stdout
    for name in "figure-8-recognition.png", "figure-9-generation.png":
        assert (tmp_path / name).read_bytes().startswith(b"\x89PNG")
    metrics = json.loads((tmp_path / "numbers.json").read_text())["figures"]
    for name in experiment_2.ORDER_MEASURES:
        assert metrics["default"][name] >= 0.95 > metrics["paper"][name]
