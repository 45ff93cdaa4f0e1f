"""Predicted outcomes and values of passes and shots."""

import numpy as np
import pytest

from hmm_imitation.settings import Settings
from hmm_imitation.teamplay.match.ball_actions import BallActionSelector
from hmm_imitation.teamplay.match.kinematics import pack_bodies
from hmm_imitation.teamplay.match.learning.kick_outcomes import KickPredictor
from hmm_imitation.teamplay.match.learning.kick_selection import KickSelector
from hmm_imitation.teamplay.match.learning.model import MatchTactic, Step
from hmm_imitation.teamplay.match.learning.style import StylePrior
from hmm_imitation.teamplay.match.learning.values import ValueFunction, create_values
from hmm_imitation.teamplay.match.observer import Observation
from hmm_imitation.teamplay.match.policy import BallAction
from hmm_imitation.teamplay.match.state import MatchBody, MatchState
from hmm_imitation.teamplay.match.turning import predict_turns
from hmm_imitation.teamplay.match.zones import ZoneTracker
from hmm_imitation.world.records import SELF_NAME

SETTINGS = Settings()


def create_bodies(*positions):
    return tuple(MatchBody(f"r{index}", complex(point)) for index, point in enumerate(positions))


def predict_pass(velocity, partner, *opponents, origin=3j):
    robots = pack_bodies(create_bodies(partner)), pack_bodies(create_bodies(*opponents))
    velocities = np.array([velocity], complex)
    return KickPredictor(SETTINGS).predict_passes(origin, velocities, np.zeros(1), *robots)


def create_selector(*steps):
    tactic = MatchTactic.model_construct(possessions=(steps,))
    style = StylePrior([tactic], (1, 1))
    return KickSelector(ValueFunction(create_values(), SETTINGS.field), style, SETTINGS)


def create_state(holder, *opponents):
    ball = MatchBody("ball", holder.position + SETTINGS.robot.hold_distance)
    return MatchState(0.0, ball, (holder,), None, create_bodies(*opponents), holder=holder.name)


def test_a_pass_succeeds_unless_an_opponent_reaches_it_first():
    assert predict_pass(3, 4 + 3j, -3j).successes[0] > 0.9
    blocked = predict_pass(3, 4 + 3j, 2 + 3j)
    assert blocked.successes[0] < 0.1
    assert abs(blocked.losses[0] - (2 + 3j)) < 0.7


def test_a_ball_that_no_robot_reaches_is_lost_at_the_line():
    outcomes = predict_pass(4j, -5, 5)
    assert outcomes.successes[0] == 0
    assert outcomes.losses[0] == pytest.approx(6j, abs=0.3)


@pytest.mark.parametrize("side", [1, -1])
def test_a_pass_that_could_enter_a_goal_is_forbidden(side):
    assert predict_pass(3 * side, 4 * side, origin=0j).receivers[0] == -1


@pytest.mark.parametrize("side", [1, -1])
def test_a_pass_to_a_marked_partner_is_safer_on_the_free_side(side):
    marker = -2.6 + 3j + 0.6j * side
    free, straight = (
        predict_pass(3 * np.exp(1j * angle), -2 + 3j, marker, origin=-6 + 3j).successes[0]
        for angle in (-0.25 * side, 0)
    )
    assert free > straight + 0.2


def test_a_pass_ends_as_wide_as_the_shown_ones():
    holder, widths = MatchBody("holder", -5 + 3j), []
    for y in (1.5, 4.5):
        selector = create_selector(*[Step(kind="pass", origin=(-5, 3), target=(0, y))] * 20)
        (best,) = selector.select_passes(create_state(holder), holder, create_bodies(3j), 0.05)
        widths.append(best.target.imag)
    assert widths == pytest.approx([1.5, 4.5], abs=0.8)


def test_a_blocked_shot_has_less_value_than_an_open_one():
    holder, selector = MatchBody("holder", 5 + 0j), create_selector()
    open_value = selector.compute_shot_value(create_state(holder, 8.5), holder)
    assert selector.compute_shot_value(create_state(holder, 8.5, 5.9), holder) < open_value / 2


def test_a_turn_towards_a_close_opponent_risks_a_tackle():
    durations_s, risks = predict_turns(np.array([1, 1j, -1j]), np.array([0.8j]), 2.5, 2.5)
    assert durations_s[0] == 0
    assert durations_s[1] == durations_s[2] > 0.6
    assert risks[1] > 0.5 > 0.01 > max(risks[0], risks[2])


def test_a_reception_near_the_own_goal_has_a_negative_value():
    function, points = ValueFunction(create_values(), SETTINGS.field), np.array([-8 + 0j])
    assert function.compute_move_values(np.ones(1), points, points, points[:0])[0] < 0


def select_maneuver(selector, actions, time_s=0.0, opponents=()):
    holder = MatchBody(SELF_NAME, 0j)
    state = create_state(holder, *opponents)._replace(time_s=time_s, ball_robot=SELF_NAME)
    seen = Observation(
        time_s, holder, 1 + 0j, state.ball, 0.0, (holder,), None, state.opponents, SELF_NAME
    )
    zones = ZoneTracker(SETTINGS).update_zones(state, holder.position)
    return selector.select_maneuver(state, seen, actions, zones)


def test_a_shielded_carry_turns_the_ball_away_from_a_blocker():
    actions = [BallAction("carry", 2 + 0j, is_shielded=True)]
    maneuver = select_maneuver(BallActionSelector(SETTINGS), actions, opponents=[0.9 + 0.2j])
    assert (maneuver.play, maneuver.station) == ("shield", 2)
    assert np.angle(maneuver.aim) < -1


def test_an_aimed_pass_that_is_never_kicked_times_out():
    selector = BallActionSelector(SETTINGS)
    actions = [BallAction("pass", aim, str(aim), arrival_speed=3.0) for aim in (4 + 1j, 4 - 1j)]
    aims = [select_maneuver(selector, actions, time_s).aim for time_s in (0.0, 1.0, 2.0, 2.5)]
    assert aims == [4 + 1j] * 3 + [4 - 1j]
