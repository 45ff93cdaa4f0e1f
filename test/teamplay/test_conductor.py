"""`Conductor` with partners that are on time, late, early, unobserved or off the model."""

import pickle

import numpy as np
import pytest

from hmm_imitation.hmm.emissions import GaussianEmission
from hmm_imitation.hmm.plays import BasicPlays
from hmm_imitation.teamplay.ambiguity import AmbiguityEstimator
from hmm_imitation.teamplay.conductor import Conductor
from hmm_imitation.teamplay.joint_switch_expansion import expand_joint_switches
from hmm_imitation.teamplay.phases import learn_phases
from hmm_imitation.teamplay.visits import extract_visits

LETTERS = "ABCDE"
UNOBSERVED, UNKNOWN = "_", "?"
MEANS = 2.5 * np.eye(5)
PLAYS = BasicPlays(
    tuple(LETTERS),
    np.ones((5, 1)),
    np.ones((5, 1, 1)),
    GaussianEmission(MEANS[:, None], np.ones((5, 1, 5)), np.zeros(5), np.full(5, 1.5)),
)
CYCLE = "AA30 AB30 BB30 BC30 CC30 CD30 AD30 AA30"
"""Role 1 always switches first, and role 0 follows 30 steps later."""

parametrize_seed = pytest.mark.parametrize("seed", range(3))


def parse_script(text):
    """Parse 'AB3 CB2' as three steps of plays A and B, then two of C and B, to play
    indices [5, 2].
    """
    words = [(word.rstrip("0123456789"), word) for word in text.split()]
    codes = [[(LETTERS + UNOBSERVED + UNKNOWN).index(x) for x in plays] for plays, _ in words]
    return np.repeat(codes, [int(word[len(plays) :]) for plays, word in words], axis=0)


def sample_log_likelihoods(plays, rng):
    means = np.vstack([MEANS, np.full(5, np.nan), np.full(5, -4.0)])
    observations = rng.normal(means[plays])
    return PLAYS.log_likelihoods(observations), PLAYS.emission.log_background(observations)


def run_conductors(demonstrations, partners, seed, learner_count=1):
    """Return the plays [T, roles] with the first `learner_count` roles as learners and `partners`
    as the script of the rest.
    """
    phases = learn_phases([parse_script(text) for text in demonstrations])
    rng, role_count = np.random.default_rng(seed), phases.plays.shape[1]
    plays = np.pad(parse_script(partners), ((0, 0), (learner_count, 0)))[:, :role_count]
    team = [Conductor(phases, PLAYS, role, lag=1, rng=rng) for role in range(learner_count)]
    log_likelihoods, background = np.zeros((role_count, 5, 1)), None
    for row in plays:
        for conductor in team:
            partners = (np.arange(role_count) != conductor.role)[:, None, None]
            row[conductor.role] = conductor.step(log_likelihoods * partners, background)
        log_likelihoods, background = sample_log_likelihoods(row, rng)
    return plays


def assert_plays(plays, expected, tolerance_steps=4):
    """Assert that `plays` has the order of the script `expected`, with each switch within
    `tolerance_steps`.
    """
    actual, expected_visits = extract_visits(plays), extract_visits(parse_script(expected))
    assert actual.plays == expected_visits.plays, actual
    assert (
        np.abs(np.cumsum(actual.steps) - np.cumsum(expected_visits.steps)).max() <= tolerance_steps
    ), actual


@parametrize_seed
def test_switches_at_demonstrated_times_with_on_time_partner(seed):
    plays = run_conductors([CYCLE], "A30 B60 C60 D60 A30 B80", seed)
    assert_plays(plays[:, :1], "A60 B60 C60 A90 B50")


@parametrize_seed
def test_waits_for_partner_at_fifty_times_the_dwell(seed):
    plays = run_conductors([CYCLE], "A30 B1500 C50", seed)
    assert_plays(plays[:, :1], "A60 B1500 C20")


@parametrize_seed
@pytest.mark.parametrize("period", [30, 20])
def test_follows_fast_partner(seed, period):
    cycles = " ".join(f"{play}{period}" for play in "BCDA" * 4)
    plays = run_conductors(
        [CYCLE.replace("AD30 AA30", "DD30 DA30 AA30")], f"A{period // 2} {cycles}", seed
    )
    later = extract_visits(plays[3 * period :]).plays
    assert all(own_play in (partner, (partner - 1) % 4) for own_play, partner in later), later
    assert len(later) >= 25


@parametrize_seed
def test_dwell_scale_recovers_after_fast_partner(seed):
    plays = run_conductors([CYCLE], "A10 B30 C30 D30 A30 B60 C60 D60 A30 B60 C60 D60", seed)
    assert extract_visits(plays).steps[-2] == pytest.approx(30, abs=4)


@parametrize_seed
@pytest.mark.parametrize("off_model_play", ["E", UNKNOWN])
def test_resumes_after_partner_returns_from_off_model_play(seed, off_model_play):
    plays = run_conductors([CYCLE], f"A30 B45 {off_model_play}200 C60 D60 A30 B50", seed)
    assert_plays(plays[:, :1], "A60 B245 C60 A90 B20", tolerance_steps=12)


@parametrize_seed
def test_follows_partner_that_skips_phases(seed):
    plays = run_conductors([CYCLE], "A30 B60 D80 A30 B50", seed)
    assert (
        extract_visits(plays[150:]).plays == extract_visits(parse_script("AD1 AA1 AB1 BB1")).plays
    )


@parametrize_seed
def test_follows_partner_that_restarts(seed):
    plays = run_conductors([CYCLE], "A30 B60 C15 A60 B60 C50", seed)
    assert (
        extract_visits(plays[130:]).plays
        == extract_visits(parse_script("AA1 AB1 BB1 BC1 CC1")).plays
    )


def test_switches_by_dwell_time_when_partner_is_unobserved():
    plays = run_conductors([CYCLE], "A30 B40 _130", 0)
    assert_plays(plays[:, :1], "A60 B60 C60 A20", tolerance_steps=15)


@parametrize_seed
@pytest.mark.parametrize(("partner", "answer"), [("B", "C"), ("D", "E")])
def test_follows_branch_selected_by_partner(seed, partner, answer):
    demonstrated = ["AA20 AB20 CB20", "AA20 AD10 ED20"]
    plays = run_conductors(demonstrated, f"A20 {partner}60", seed)
    dwell = 20 if partner == "B" else 10
    assert_plays(plays[:, :1], f"A{20 + dwell} {answer}{60 - dwell}")


@parametrize_seed
def test_repeated_combination_has_history_dependent_successor(seed):
    give_and_go = "AA20 BA10 BB20 AB20 AA20 EA20"
    assert_plays(run_conductors([give_and_go], "A110", seed, learner_count=2), give_and_go)


@parametrize_seed
def test_five_learners_keep_demonstrated_order(seed):
    demonstrated = "AAAAA20 ABAAA12 ABAAC25 ABDAC15 EBDAC20 EBDBC10 EADBC30 EADBE20"
    assert_plays(
        run_conductors([demonstrated], "A152", seed, learner_count=5),
        demonstrated,
        tolerance_steps=6,
    )


@parametrize_seed
def test_joint_switch_is_simultaneous(seed):
    plays = run_conductors(["AAAA30 BCDA20 CCEB25 DDDD20"], "A95", seed, learner_count=4)
    for role, expected in enumerate(
        ["A30 B20 C25 D20", "A30 C45 D20", "A30 D20 E25 D20", "A50 B25 D20"]
    ):
        assert_plays(plays[:, role : role + 1], expected, tolerance_steps=3)


@parametrize_seed
def test_waits_for_last_partner_after_joint_switch(seed):
    plays = run_conductors(["AAAA30 BBBB20 CBBB20"], "AAA30 BBA200 BBB40", seed)
    assert_plays(plays[:, :1], "A30 B220 C20")


@parametrize_seed
def test_follows_early_joint_switch(seed):
    plays = run_conductors(["AAA60 BBB20 CBB20"], "AA25 BB50", seed)
    assert [play for (play,) in extract_visits(plays[:, :1]).plays] == [0, 1, 2]
    assert 25 <= extract_visits(plays[:, :1]).steps[0] <= 32


def test_joint_switch_expansion_is_linear_in_team_size():
    phases = learn_phases([parse_script("A" * 12 + "9 " + "B" * 12 + "9")])
    assert len(expand_joint_switches(phases, 0).phase_of_node) <= 4 * 12


def test_infeasible_play_is_delayed():
    conductor = Conductor(learn_phases([parse_script("AA10 BA10")]), PLAYS, 0)
    evidence = np.zeros((2, 5, 1))
    evidence[0, 1] = -6.0
    assert {conductor.step(evidence) for _ in range(100)} == {0}
    assert [conductor.step(0 * evidence) for _ in range(2)][-1] == 1


def test_memory_use_is_bounded():
    conductor = Conductor(learn_phases([parse_script(CYCLE)]), PLAYS, 0)
    unobserved = np.zeros((2, 5, 1))
    state_sizes = []
    for step_count in (300, 3000):
        for _ in range(step_count):
            conductor.step(unobserved)
        # tracemalloc would also count the names that the interpreter's method cache retains.
        state_sizes.append(len(pickle.dumps(conductor)))
    assert state_sizes[1] < 1.05 * state_sizes[0]
    np.testing.assert_allclose(conductor.beliefs.sum(axis=1), 1)


def test_ambiguity_rises_when_unobserved_and_falls_after_announcement():
    estimator, rng = (
        AmbiguityEstimator(learn_phases([parse_script(CYCLE)]), PLAYS, 1),
        np.random.default_rng(0),
    )
    when_visible = [estimator.step(sample_log_likelihoods([0, 0], rng)[0], 0) for _ in range(20)]
    when_unobserved = [estimator.step(np.zeros((2, 5, 1)), 0) for _ in range(20)]
    estimator.handle_announcement(1, 0)
    assert max(when_visible) < 0.2 < 0.5 < when_unobserved[-1]
    assert estimator.step(np.zeros((2, 5, 1)), 0) < 0.2
