"""Carrying, kicking and receiving for any play, judged by the simulator's referee."""

import math

import numpy as np
import pytest

from hmm_imitation.behavior.stage import Behavior
from hmm_imitation.drive.stage import Drive
from hmm_imitation.settings import Settings
from hmm_imitation.settings.overrides import override_settings
from hmm_imitation.sim.referee import Referee
from hmm_imitation.sim.simulator import Simulator
from hmm_imitation.sim.starts import Placement, Start
from hmm_imitation.viewpoint.stage import Viewpoint
from hmm_imitation.viewpoint.views import transform_to_local
from hmm_imitation.world.records import Body, Play, Pose

SETTINGS = override_settings(Settings(), behavior={"learn": False})


def run_plays(modules, orders, is_done, settings=SETTINGS, override="", **play_fields):
    """Run `orders`, name to (pose, module, station), until `is_done`. Robot `a` has the ball."""
    robots = tuple(Placement(name, Pose(*order[0])) for name, order in orders.items())
    simulator, referee = Simulator(settings, Start(robots, holder="a"), 3), Referee(settings)
    rng = np.random.default_rng(0)
    stages = {
        name: (Viewpoint(settings), Behavior(settings, modules, rng), Drive(settings))
        for name in orders
    }
    stages["a"][1].select_module(override)
    while not is_done(simulator):
        assert simulator.time < 40
        motions = {}
        for name, (viewpoint, behavior, drive) in stages.items():
            views = viewpoint.step(simulator.sample_percepts(name))
            _, module, point = orders[name]
            station = point and transform_to_local(views.status.pose, Body("station", *point))
            play = Play(views.stamp, "", module, views, station=station, **play_fields)
            motions[name] = drive.step(behavior.step(play), views.stamp)
        simulator.step(motions)
        referee.update(simulator.get_scene(), simulator.events)
    return simulator, referee


@pytest.mark.parametrize("speed", [0.5, math.inf])
@pytest.mark.parametrize("station", [(8.2, 5.3), (-7.0, -4.0), (-0.9, 0.0)])
def test_a_carry_of_any_length_is_legal_and_ends_at_the_station(skills, station, speed):
    def has_arrived(simulator):
        robot = simulator.robots["a"]
        return simulator.is_ball_held("a") and math.dist(robot.pose[:2], station) < 0.2

    orders = {"a": ((-4.0, 0.0, 0.0), "keep_station", station)}
    simulator, referee = run_plays(skills.modules, orders, has_arrived, kick=False, speed=speed)
    assert not referee.fouls
    assert simulator.has_event("lose")
    assert not simulator.has_event("out")


@pytest.mark.parametrize("frame_rate", [10, 30])
def test_a_carry_in_reverse_is_legal(skills, frame_rate):
    settings = override_settings(SETTINGS, sim={"frame_rate": frame_rate})
    orders = {"a": ((0.0, 0.0, 0.0), "keep_station", (-6.0, 0.0))}
    simulator, referee = run_plays(
        skills.modules, orders, lambda s: s.time > 6, settings, aim=Body("aim", 5, 0), role="ball"
    )
    assert simulator.robots["a"].x < -1.5
    assert not referee.fouls


def test_a_behavior_selected_by_hand_keeps_a_changed_dribble_radius(skills):
    settings = override_settings(SETTINGS, rules={"dribble_radius": 1.5, "release_duration": 0.6})
    orders = {"a": ((-3.0, 2.0, 2.0), "", None)}
    _, referee = run_plays(
        skills.modules, orders, lambda s: s.robots["a"].x > 6.5, settings, "approach_goal"
    )
    assert not referee.fouls


@pytest.mark.parametrize("receiver", [(-4.8, -3.0), (5.5, 0.4), (-7.5, 2.0), (-6.0, -5.0)])
def test_a_pass_is_kicked_from_the_station_and_received_at_one(skills, receiver):
    orders = {
        "a": ((-6.0, -3.0, 0.0), "pass", (-6.0, -3.0)),
        "b": (
            (*receiver, math.atan2(-3 - receiver[1], -6 - receiver[0])),
            "keep_station",
            receiver,
        ),
    }
    simulator, referee = run_plays(skills.modules, orders, lambda s: s.is_ball_held("b"))
    assert math.dist(referee.contacts[0][-2:], (-6.0, -3.0)) < 0.5
    assert math.dist(simulator.robots["b"].pose[:2], receiver) < 1.5


def test_a_shot_shown_in_the_own_half_is_kicked_from_the_opponents_half(skills):
    orders = {"a": ((-2.0, 1.0, 0.0), "shoot", (-2.0, 1.0))}
    _, referee = run_plays(skills.modules, orders, lambda s: not s.ball.in_play)
    assert referee.goal.is_valid
    assert not referee.fouls
    assert referee.contacts[-1].x < 2
