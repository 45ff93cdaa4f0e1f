"""People who walk, who drop out of sight, and tracks that only looked like a person."""

import math
from random import Random

import pytest

from hmm_imitation.drive.stage import Drive
from hmm_imitation.settings import Settings
from hmm_imitation.sim.sensing import sample_tracks
from hmm_imitation.sim.simulator import Simulator
from hmm_imitation.sim.starts import Placement, Start
from hmm_imitation.viewpoint.stage import Viewpoint
from hmm_imitation.world.geometry import limit_length, rotate_vector
from hmm_imitation.world.records import Command, Motion, Pose, Velocity

SETTINGS = Settings()
CONTACT_DISTANCE_M = 0.45
DESTINATION = (5, 0)


def simulate_drive(get_tracks, seconds, destination=DESTINATION, kick=0.0):
    """Yield the robot at each step. `get_tracks` maps a time to rows of id, kind, x, y, vx, vy."""
    start = Start((Placement("a", Pose(-4, 0, 0)),), (0, 5.5), holder="a" if kick else "")
    simulator, viewpoint, drive = Simulator(SETTINGS, start), Viewpoint(SETTINGS), Drive(SETTINGS)
    robot, random = simulator.robots["a"], Random(0)
    while simulator.time < seconds:
        percepts = simulator.sample_percepts("a")
        tracks = sample_tracks(robot, get_tracks(simulator.time), 1.0, random)
        views = viewpoint.step(percepts._replace(tracks=(*percepts.tracks, *tracks)))
        velocity = limit_length(*(2 * axis for axis in robot.pose.to_local(*destination)), 2)
        desired = Motion(Velocity(*velocity, 0), True, kick * (simulator.time > 1))
        simulator.step({"a": drive.step(Command(views.stamp, "", desired, views), views.stamp)})
        yield simulator, robot


def get_kick_time(get_tracks, speed=7):
    """When a robot that asks to kick along +x from 1 s on does so."""
    steps = simulate_drive(get_tracks, 20, (-4, 0), kick=speed)
    return next(simulator.time for simulator, _ in steps if simulator.has_event("kick"))


def create_brief_person_tracks(time):
    return [(7, "obstacle", -1, 0, 0, 0)] if time < 0.5 else []


def test_robot_detours_around_occluded_person():
    for _, robot in simulate_drive(create_brief_person_tracks, 8):
        assert math.hypot(robot.x + 1, robot.y) > CONTACT_DISTANCE_M + 0.45
    assert (robot.x, robot.y) == pytest.approx(DESTINATION, abs=0.1)


def test_the_position_of_a_person_who_has_left_is_reached_late_and_slowly():
    for simulator, robot in simulate_drive(create_brief_person_tracks, 20, (-1, 0)):
        if math.hypot(robot.x + 1, robot.y) < CONTACT_DISTANCE_M + 0.2:
            assert simulator.time > 12.5
            assert math.hypot(robot.vx, robot.vy) < 0.35
    assert (robot.x, robot.y) == pytest.approx((-1, 0), abs=0.1)


def test_a_kick_at_a_hidden_person_waits_for_the_memory_to_expire():
    assert get_kick_time(create_brief_person_tracks) == pytest.approx(12.5, abs=0.2)


@pytest.mark.parametrize("kind", ["obstacle", "opponent"])
def test_a_track_that_moves_to_another_object_does_not_erase_a_person(kind):
    def get_tracks(time):
        return create_brief_person_tracks(time) or [(7, kind, -3, 3, 0, 0)] * (time > 0.9)

    assert get_kick_time(get_tracks) > 12


def test_a_robot_that_passes_in_front_does_not_erase_a_person():
    def get_tracks(time):
        return [*create_brief_person_tracks(time), (8, "opponent", -1.5, time - 0.6, 0, 1)]

    assert get_kick_time(get_tracks) > 12


@pytest.mark.parametrize(
    "get_tracks",
    [
        lambda time: [(7, "obstacle", -1, 0, 0, 0)] if time == 0 else [],
        lambda time: [(7, "obstacle" if time < 0.5 else "opponent", -1, 0, 0, 0)],
        lambda time: (
            create_brief_person_tracks(time) if time < 0.8 else [(8, "opponent", -1, 0.2, 0, 0)]
        ),
        lambda time: [(7, "obstacle", -1, 1.5 * time, 0, 1.5)] if time < 0.9 else [],
    ],
    ids=["phantom", "reclassified", "new_robot_track", "walked_away"],
)
def test_non_person_tracks_do_not_delay_kick(get_tracks):
    assert get_kick_time(get_tracks) < 1.2


@pytest.mark.parametrize("hidden_duration", [0, 5])
@pytest.mark.parametrize("stop_time", [2.5, math.inf])
@pytest.mark.parametrize(("speed", "angle"), [(0.7, 1.6), (1.5, -1.6), (1.2, 0.7), (1.6, 2.4)])
def test_robot_yields_to_person_on_collision_course(speed, angle, stop_time, hidden_duration):
    def get_state(time):
        vx, vy = rotate_vector(speed, 0, angle)
        elapsed = min(time, stop_time) - 2.5
        return vx * elapsed, vy * elapsed, vx * (time < stop_time), vy * (time < stop_time)

    def get_tracks(time):
        return [] if 1 < time < 1 + hidden_duration else [(7, "obstacle", *get_state(time))]

    for simulator, robot in simulate_drive(get_tracks, 14):
        distance = math.dist((robot.x, robot.y), get_state(simulator.time)[:2])
        assert distance > CONTACT_DISTANCE_M + 0.4
    assert (robot.x, robot.y) == pytest.approx(DESTINATION, abs=0.1)


def test_a_kick_waits_for_a_person_who_is_about_to_cross_its_lane():
    assert 2.5 < get_kick_time(lambda time: [(7, "obstacle", 0, 1.5 * (time - 2), 0, 1.5)]) < 3


@pytest.mark.parametrize(("person_x", "expected"), [(3, 3), (5.5, 1)])
def test_the_lane_of_a_long_pass_is_free_of_people_up_to_the_receiver(person_x, expected):
    def get_tracks(time):
        return [(7, "obstacle", person_x, 0 if time < 3 else 4, 0, 0), (8, "teammate", 4, 0, 0, 0)]

    assert get_kick_time(get_tracks, speed=4) == pytest.approx(expected, abs=0.2)
