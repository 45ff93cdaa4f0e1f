"""The greedy policy under sparse, misattributed or observed experience."""

import numpy as np
import pytest

from hmm_imitation.settings import Settings
from hmm_imitation.settings.behavior import BehaviorSettings
from hmm_imitation.settings.definitions import BUILT_IN_DEFINITIONS
from hmm_imitation.sim.starts import Placement, Start
from hmm_imitation.training.evaluation import build_greedy_behavior
from hmm_imitation.training.trials import ACTOR, Trial, simulate_trial
from hmm_imitation.values.actions import Action
from hmm_imitation.values.counts import SUCCESS
from hmm_imitation.values.learning import solve_module
from hmm_imitation.values.module import create_untrained_module
from hmm_imitation.world.records import Pose

SETTINGS = BehaviorSettings()
ALIGNED_BIN = 5


def add_ticks(counts, state, action, tick_count, drifts):
    counts.add_transition(state, action, state, tick_count)
    counts.add_drift(state, action, drifts)


def get_held_state(module, distance_bin, angle_bin):
    return int(np.ravel_multi_index((0, distance_bin, angle_bin), module.grid.shape))


@pytest.fixture
def pass_module():
    """A module that turns to the teammate and kicks in distance bin 1."""
    module = create_untrained_module(BUILT_IN_DEFINITIONS["pass"])
    module.own.add_transition(get_held_state(module, 1, ALIGNED_BIN), Action.KICK, SUCCESS, 20)
    add_ticks(module.own, get_held_state(module, 1, 4), Action.LEFT_OF_BALL, 16, [0, 0, 6])
    return module


@pytest.mark.parametrize("source", ["own", "observed"])
@pytest.mark.parametrize(
    "action", [Action.TO_BALL, Action.FROM_BALL, Action.FROM_TARGET, Action.RIGHT_OF_BALL]
)
def test_residual_rotation_does_not_select_an_action_that_cannot_aim(pass_module, source, action):
    state = get_held_state(pass_module, 1, 4)
    add_ticks(getattr(pass_module, source), state, action, 30, [0, 0, 25])
    assert solve_module(pass_module, SETTINGS).policy[state] == Action.LEFT_OF_BALL


def test_a_near_teammate_gets_a_kick_although_only_reversing_was_tried(pass_module):
    state = get_held_state(pass_module, 0, ALIGNED_BIN)
    add_ticks(pass_module.own, state, Action.FROM_TARGET, 40, [0, 2, 0])
    assert solve_module(pass_module, SETTINGS).policy[state] == Action.KICK


@pytest.mark.parametrize(
    ("source", "own_tick_count", "other_tick_count", "expected"),
    [
        ("own", 100, 1, Action.TO_TARGET),
        ("own", 100, 100, Action.FROM_TARGET),
        ("observed", 100, 100, Action.TO_TARGET),
        ("observed", 2000, 100, Action.FROM_TARGET),
    ],
)
def test_a_working_action_yields_only_to_sufficient_evidence(
    source, own_tick_count, other_tick_count, expected
):
    module = create_untrained_module(BUILT_IN_DEFINITIONS["approach_goal"])
    module.own.add_transition(1, Action.TO_TARGET, SUCCESS, 10)
    add_ticks(module.own, 2, Action.TO_TARGET, own_tick_count, [-10])
    counts = getattr(module, source)
    add_ticks(counts, 2, Action.FROM_TARGET, other_tick_count, [-0.5 * other_tick_count])
    assert solve_module(module, SETTINGS).policy[2] == expected


@pytest.mark.parametrize("name", ["pass", "shoot"])
def test_the_default_policy_never_reverses_or_stands_with_the_ball(skills, name):
    module = skills.modules[name]
    expected = {Action.LEFT_OF_BALL, Action.RIGHT_OF_BALL, Action.TO_TARGET, Action.KICK}
    assert set(module.solution.policy[module.grid.held_mask]) <= expected


@pytest.mark.parametrize("bearing", [0.0, 0.25, 1.0, 3.0])
@pytest.mark.parametrize("gap", [1.5, 3.0])
def test_a_receiver_that_follows_the_passer_still_gets_a_kick(skills, gap, bearing):
    robots = (Placement(ACTOR, Pose(0.0, 0.0, bearing)), Placement("mate", Pose(gap, 0.0)))
    behavior = build_greedy_behavior(Settings(), "pass", skills.modules["pass"])
    for simulator in simulate_trial(behavior, "pass", Trial(Start(robots, holder=ACTOR), 0)):
        passer, receiver = simulator.robots.values()
        receiver.x, receiver.y = min(receiver.x, passer.x + gap), passer.y
        if simulator.has_event("kick"):
            break
    assert simulator.time < 3.5


def test_circling_is_not_selected_for_arrivals_that_momentum_caused():
    module = create_untrained_module(BUILT_IN_DEFINITIONS["approach_teammate"])
    module.own.add_transition(1, Action.LEFT_OF_TARGET, SUCCESS, 7)
    add_ticks(module.own, 1, Action.TO_TARGET, 8, [-0.9])
    module.own.add_transition(1, Action.TO_TARGET, SUCCESS, 1)
    assert solve_module(module, SETTINGS).policy[1] == Action.TO_TARGET
