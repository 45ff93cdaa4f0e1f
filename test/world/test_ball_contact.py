"""The low-latency contact state of each agent."""

import cmath
import math

import pytest

from hmm_imitation.settings import Settings
from hmm_imitation.viewpoint.views import compute_views
from hmm_imitation.world.ball.arrival import predict_arrival_time
from hmm_imitation.world.ball.contact import ContactDetector, ContactSettings
from hmm_imitation.world.records import Body, Player, Scene

STEP_S = 0.05


def detect_contacts(get_ball, duration_s, positions, **thresholds):
    """Return the contacts at each step, for stationary players and a ball position over time."""
    detector, history = ContactDetector(ContactSettings(**thresholds), 18.0, 0.36), []
    players = tuple(Player(Body(name, p.real, p.imag)) for name, p in positions.items())
    for step in range(round(duration_s / STEP_S)):
        point = get_ball(step * STEP_S)
        velocity = (get_ball((step + 1) * STEP_S) - point) / STEP_S
        ball = Body("ball", point.real, point.imag, velocity.real, velocity.imag)
        table, contacts = detector.step(
            compute_views(Scene(step * 50_000_000, players, ball), Settings())
        )
        history.append(dict(zip(table.names, contacts.copy(), strict=True)))
    return history


def get_kicked_ball(t):
    return cmath.rect(0.36 + 3 * max(t - 1, 0), 0.5)


def test_kick_hands_ball_from_holder_to_receiver():
    positions = {"kicker": 0j, "receiver": cmath.rect(5, 0.5), "other": 1 + 2j}
    history = detect_contacts(get_kicked_ball, 2.4, positions)
    held, kicked, arriving = history[10], history[24], history[-1]
    assert [c.in_contact for c in held.values()] == [True, False, False]
    assert [c.can_have_ball for c in held.values()] == [True, False, False]
    assert kicked["kicker"].kick_direction == pytest.approx(0.5)
    assert [c.can_have_ball for c in kicked.values()] == [False, True, False]
    assert not any(c.is_on_ball or c.in_contact for c in kicked.values())
    assert [c.is_on_ball for c in arriving.values()] == [False, True, False]


def test_ball_below_min_kick_speed_is_not_kicked():
    history = detect_contacts(get_kicked_ball, 2, {"kicker": 0j}, min_kick_speed=4)
    assert not any(contacts["kicker"].has_kick for contacts in history)


def test_ball_that_rolls_past_is_not_kicked():
    history = detect_contacts(lambda t: 3 * t - 3 + 0.4j, 2, {"bystander": 0j})
    assert not any(c["bystander"].has_kick or c["bystander"].is_on_ball for c in history)


def test_contact_is_exclusive():
    contacts = detect_contacts(lambda t: 0j, 0.2, {"near": 0.35 + 0j, "far": -0.4 + 0j})[-1]
    assert [c.in_contact for c in contacts.values()] == [True, False]


def test_arrival_time_follows_ball_and_player_motion():
    assert predict_arrival_time(4.5, -2, 0j, 0.5) == pytest.approx(2.0)
    assert predict_arrival_time(4.5, 2, 0j, 0.5) == math.inf
    assert predict_arrival_time(4.5, 0j, 1, 0.5) < predict_arrival_time(4.5, 0j, 1j + 0.5, 0.5)


def test_loose_ball_within_reach_of_two_players_is_not_controlled():
    players = tuple(
        Player(Body(name, x, 0.0), holds_ball=False)
        for name, x in zip("ab", (0.3, -0.33), strict=True)
    )
    views = compute_views(Scene(0, players, Body("ball", 0.0, 0.0)), Settings())
    _, contacts = ContactDetector(ContactSettings(), 18.0, 0.36).step(views)
    assert not any(contact.is_on_ball for contact in contacts)
