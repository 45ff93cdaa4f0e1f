"""Touches, passes, shots and their outcomes in constructed scenes."""

import numpy as np
import pytest

from hmm_imitation.world.ball.events import BallEvent, BallEventDetector
from hmm_imitation.world.ball.reconciliation import apply_kickoffs, apply_referee_calls
from hmm_imitation.world.field import FieldSettings
from hmm_imitation.world.records import Body, Player, Scene
from hmm_imitation.world.referee import RefereeCall
from hmm_imitation.world.stamps import to_stamp

PLAYERS = {"h1": (4.0, 0.0), "h2": (4.0, 4.0), "a1": (8.4, 0.0), "a2": (0.0, -4.0)}


def detect_events(
    waypoints, players=PLAYERS, rate_hz=20, noise_m=0.0, hidden=(0, 0), sensor_end_s=0, gap_s=-1
):
    """Return the events of a ball that moves linearly between rows of t, x, y.

    The scene at `gap_s` has no players.
    """
    times, *axes = np.array(waypoints, float).T
    rng, detector, events = np.random.default_rng(0), BallEventDetector(FieldSettings(), 0.36), []
    bodies = tuple(
        Player(Body(name, *position), "teammate" if name[0] == "h" else "opponent")
        for name, position in players.items()
    )
    for t in np.arange(0, times[-1], 1 / rate_hz):
        position = np.array([np.interp(t, times, axis) for axis in axes])
        velocity = ([np.interp(t + 0.01, times, axis) for axis in axes] - position) / 0.01
        ball = Body("ball", *position + rng.normal(0, noise_m, 2), *velocity, noise_m)
        sensed = (bodies[0]._replace(holds_ball=t < sensor_end_s or None), *bodies[1:])
        sensed = () if abs(t - gap_s) < 0.5 / rate_hz else sensed
        events += detector.step(
            Scene(to_stamp(t), sensed, None if hidden[0] < t < hidden[1] else ball)
        )
    return [(e.kind, e.agent, e.receiver, e.outcome) for e in events + detector.flush()]


def kick_to(x, y, duration_s=1.0, start=(4.35, 0.0)):
    return [(0, *start), (1, *start), (1 + duration_s, x, y), (3 + duration_s, x, y)]


@pytest.mark.parametrize(("rate_hz", "noise_m"), [(10, 0.0), (60, 0.0), (30, 0.02)])
@pytest.mark.parametrize(
    ("waypoints", "expected"),
    [
        (kick_to(4.0, 3.65), ("pass", "h1", "h2", "completed")),
        (kick_to(9.4, 0.9, 0.8), ("shot", "h1", "", "goal")),
        (kick_to(9.8, 2.0, 0.8), ("shot", "h1", "", "missed")),
        (kick_to(8.05, 0.0, 0.6), ("shot", "h1", "a1", "saved")),
        (kick_to(5.5, 7.0, 1.5), ("pass", "h1", "", "out")),
        (kick_to(5.0, 2.5), ("pass", "h1", "", "lost")),
        (kick_to(0.25, -3.75, 1.5, (3.75, -0.25)), ("kick", "h1", "a2", "intercepted")),
    ],
)
def test_each_outcome(waypoints, expected, rate_hz, noise_m):
    assert detect_events(waypoints, rate_hz=rate_hz, noise_m=noise_m) == [expected]


def test_shot_stopped_by_a_field_player_is_blocked():
    players = PLAYERS | {"a2": (6.8, 0.0)}
    assert detect_events(kick_to(6.45, 0, 0.3), players) == [("shot", "h1", "a2", "blocked")]


def test_ball_that_keeps_its_course_beside_an_opponent_is_not_touched():
    players = PLAYERS | {"a2": (4.6, 2.0)}
    assert detect_events(kick_to(4, 3.65, 3), players) == [("pass", "h1", "h2", "completed")]


def test_rebound_from_the_goalkeeper_is_no_event():
    waypoints = [*kick_to(8.05, 0, 0.5)[:3], (2.5, 6, 2), (4, 6, 2)]
    assert detect_events(waypoints) == [("shot", "h1", "a1", "saved")]


@pytest.mark.parametrize("gap_s", [1.45, 1.5, 1.55])
def test_goalkeeper_that_is_hidden_for_a_frame_saves(gap_s):
    waypoints = [*kick_to(8.05, 0, 0.5)[:3], (2.5, 6, 2), (4, 6, 2)]
    assert detect_events(waypoints, gap_s=gap_s) == [("shot", "h1", "a1", "saved")]


def test_lagging_ball_sensor_does_not_hide_the_shot():
    events = detect_events(kick_to(8.05, 0, 0.4), sensor_end_s=1.37)
    assert events == [("shot", "h1", "a1", "saved")]


def test_pass_survives_a_hidden_flight():
    events = detect_events(kick_to(4, 3.65, 1.5), hidden=(1.4, 2.2))
    assert events == [("pass", "h1", "h2", "completed")]


def test_recording_cut_just_before_the_line_has_its_goal():
    assert detect_events(kick_to(8.9, 0.9, 0.7)[:3]) == [("shot", "h1", "", "goal")]


def test_noise_on_a_resting_ball_between_teammates_is_no_event():
    players = {"h1": (-0.4, 0.0), "h2": (0.4, 0.0)}
    assert detect_events([(0, 0, 0), (20, 0, 0)], players, noise_m=0.03) == []


def create_event(t, kind, team, outcome, receiver="", is_kickoff=False):
    stamps = to_stamp(t), to_stamp(t + 1)
    points = (0.0, 0.0), (1.0, 0.0)
    return BallEvent(
        stamps[0], kind, team[0], team, receiver, outcome, stamps[1], *points, is_kickoff
    )


def create_calls(*rows):
    return [RefereeCall(to_stamp(t), command, "", command, team) for t, command, team in rows]


@pytest.mark.parametrize(
    ("outcome", "later_calls", "expected"),
    [
        ("saved", [(9, "GOAL", "teammate")], "goal"),
        ("goal", [(9, "GOALKICK", "opponent")], "missed"),
        ("goal", [(9, "GOAL", "teammate"), (10, "SUBGOAL", "teammate")], "missed"),
    ],
)
def test_referee_decides_what_is_a_goal(outcome, later_calls, expected):
    calls = create_calls((0, "START", ""), (8, "STOP", ""), *later_calls)
    (event,) = apply_referee_calls([create_event(5, "shot", "teammate", outcome)], calls)
    assert event.outcome == expected


def test_untracked_goal_after_a_pass_goes_to_the_receiver():
    calls = create_calls((0, "START", ""), (8, "STOP", ""), (9, "GOAL", "teammate"))
    events = [
        create_event(3, "pass", "teammate", "completed", "mate"),
        create_event(6, "kick", "opponent", "lost"),
    ]
    result = [(event.agent, event.outcome) for event in apply_referee_calls(events, calls)]
    assert result == [("t", "completed"), ("mate", "goal")]


def test_first_kick_of_a_penalty_is_a_shot():
    calls = create_calls((0, "PENALTY", "teammate"), (1, "START", ""), (8, "STOP", ""))
    (event,) = apply_referee_calls([create_event(3, "kick", "teammate", "lost")], calls)
    assert event.kind == "shot"


@pytest.mark.parametrize(
    ("outcome", "is_kickoff", "is_match", "expected"),
    [
        ("missed", True, True, "goal"),
        ("goal", False, True, "missed"),
        ("goal", False, False, "goal"),
    ],
)
def test_kickoff_decides_what_is_a_goal(outcome, is_kickoff, is_match, expected):
    restart = create_event(40, "pass", "opponent", "completed", "mate", is_kickoff)
    events = apply_kickoffs([create_event(5, "shot", "teammate", outcome), restart], is_match)
    assert events[0].outcome == expected
