"""The phase under errors in the perception of the holder."""

import pytest

from harness.keyframe_plays import learn_tables, write_table
from hmm_imitation.teamplay.soccer.phase_layout import TacticLayout
from hmm_imitation.teamplay.soccer.phase_tracker import PhaseTracker
from hmm_imitation.teamplay.soccer.team_state import Mover, TeamState

HOLDER_POSITION, OWN_POSITION = -5 + 0j, -3 + 3j


@pytest.fixture
def observe_team(settings, learn_play):
    """Returns a function that shows one second of a scene to a tracker, and returns the tracker."""
    playbook = learn_play("pass_and_shoot").playbook
    layout = TacticLayout(playbook, playbook.tactics[0], settings.field, False)
    tracker = PhaseTracker([layout], 0.1)

    def observe_scene(holder, **partners):
        robots = {name: Mover(p) for name, p in {"self": OWN_POSITION, **partners}.items()}
        ball = robots.get(holder, Mover(HOLDER_POSITION))
        state = TeamState(robots, ball, bool(holder), holder)
        for _ in range(10):
            assert tracker.update_phase(state, ball, (), settings.teamplay)
        return tracker

    return observe_scene


@pytest.mark.parametrize("new_name", ["a", "new_track"])
def test_a_holder_that_was_out_of_sight_has_not_passed(observe_team, new_name):
    observe_team("a", a=HOLDER_POSITION)
    observe_team("")
    tracker = observe_team(new_name, **{new_name: HOLDER_POSITION})
    assert (tracker.phase, tracker.roles) == (0, {new_name: 0, "self": 1})


def test_a_mistaken_holder_is_reverted(observe_team):
    observe_team("a", a=HOLDER_POSITION)
    assert observe_team("self", a=HOLDER_POSITION).phase == 1
    tracker = observe_team("a", a=HOLDER_POSITION)
    assert (tracker.phase, tracker.roles) == (0, {"a": 0, "self": 1})


CHAIN_POSITIONS = {"a": -6 - 2j, "b": -4 + 2j, "c": 0 - 2j, "self": 4 + 2j}


@pytest.fixture(scope="module")
def chain_layout(settings, skills, tmp_path_factory):
    """The layout of a play whose four stationary robots pass in the order of `CHAIN_POSITIONS`."""
    keyframes = {
        name: [(0, p.real, p.imag)]
        for name, p in zip("abcd", CHAIN_POSITIONS.values(), strict=True)
    }
    keyframes["ball"] = [
        (4 * index + delay_s, position.real + 0.36, position.imag)
        for index, position in enumerate(CHAIN_POSITIONS.values())
        for delay_s in (0, 2)
    ] + [(15, 9.4, 0)]
    path = write_table(tmp_path_factory.mktemp("chain") / "play.csv", keyframes)
    playbook = learn_tables(path)[0].playbook
    return TacticLayout(playbook, playbook.tactics[0], settings.field, False)


@pytest.fixture
def observe_chain(settings, chain_layout):
    """Like `observe_team`, after `a` has had the ball. A position of None hides its robot."""
    tracker = PhaseTracker([chain_layout], 0.1)

    def observe_scene(holder, ball=None, **positions):
        robots = {n: Mover(p) for n, p in (CHAIN_POSITIONS | positions).items() if p is not None}
        state = TeamState(robots, ball or robots[holder], True, holder)
        for _ in range(6):
            assert tracker.update_phase(state, state.ball, (), settings.teamplay)
        return tracker

    observe_scene("a")
    return observe_scene


def test_a_jump_over_a_phase_is_reverted_after_an_apparent_kick(observe_chain):
    assert observe_chain("c").phase == 2
    assert observe_chain("", Mover(1 - 1j, 2 + 2j)).phase == 3
    tracker = observe_chain("b")
    assert (tracker.phase, tracker.roles) == (1, {"a": 0, "b": 1, "c": 2, "self": 3})


def test_a_substitute_for_a_lost_holder_does_not_kick(observe_chain):
    positions = {"a": None, "b": CHAIN_POSITIONS["a"] - 1}
    observe_chain("", Mover(CHAIN_POSITIONS["a"]), **positions)
    tracker = observe_chain("", Mover(-5 + 0j, 1 + 2j), **positions, new_track=-4 + 2j)
    assert (tracker.phase, tracker.get_agent(0)) == (0, "b")


def test_a_robot_beside_the_holder_does_not_advance_the_phase(observe_chain):
    assert observe_chain("c", c=CHAIN_POSITIONS["a"] + 0.8).phase == 0


def test_a_passers_track_that_moves_to_the_receiver_takes_its_role(observe_chain):
    observe_chain("b")
    tracker = observe_chain("b", a=CHAIN_POSITIONS["c"], c=None)
    assert tracker.get_agent(tracker.receiver_role) == "a"


def test_a_hidden_receiver_is_not_replaced_by_a_passer_on_its_own_path(observe_chain):
    observe_chain("b")
    tracker = observe_chain("b", c=None)
    assert tracker.get_agent(tracker.receiver_role) == ""


def test_a_track_that_drifts_off_the_holder_has_not_passed(observe_chain):
    position = CHAIN_POSITIONS["b"]
    observe_chain("b")
    assert observe_chain("", Mover(position, 2 - 2j), b=position - 1 + 1j).phase == 2
    tracker = observe_chain("new_track", b=position - 2 + 2j, new_track=position)
    assert (tracker.phase, tracker.roles) == (1, {"a": 0, "new_track": 1, "c": 2, "self": 3})
