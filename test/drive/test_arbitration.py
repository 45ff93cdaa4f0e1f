"""Several publishers on one stop topic. A value is True for stop."""

import pytest

from hmm_imitation.drive.arbitration import MessageId, PublisherTracker
from hmm_imitation.drive.permission import SafetySwitches

SECOND = 10**9


class Topic:
    def __init__(self, numbered=True, **first_numbers):
        self.tracker, self.now, self.numbered = PublisherTracker(bool), 0, numbered
        self.numbers = first_numbers

    def advance_time(self, duration=SECOND // 20):
        self.now += duration
        self.tracker.update_publishers(frozenset(name.encode() for name in self.numbers), self.now)

    def publish_value(self, name, stop, lost_count=0):
        self.numbers[name] = self.numbers.get(name, 0) + 1 + lost_count
        self.advance_time()
        message_id = MessageId(self.numbers[name] if self.numbered else None, self.now)
        for _ in range(3):
            self.tracker.add_message(stop, message_id, self.now)
        return any(self.tracker.values)

    def remove_publisher(self, name):
        del self.numbers[name]
        self.advance_time()


@pytest.mark.parametrize("numbered", [True, False])
def test_a_single_publisher_changes_the_value_at_once(numbered):
    topic = Topic(numbered)
    for stop in (True, False, True, True, False):
        assert topic.publish_value("a", stop, lost_count=20) == stop


@pytest.mark.parametrize("numbered", [True, False])
@pytest.mark.parametrize("offset", [0, 1, 2, 500])
@pytest.mark.parametrize("plays_per_stop", [1, 3])
def test_stop_wins_until_its_own_publisher_clears_it(numbered, offset, plays_per_stop):
    topic = Topic(numbered)
    topic.publish_value("a", True)
    topic.numbers["b"] = offset
    assert topic.publish_value("b", False)
    for _ in range(30):
        assert topic.publish_value("a", True)
        assert all(topic.publish_value("b", False) for _ in range(plays_per_stop))
    stops = [topic.publish_value(name, False) for _ in range(15) for name in "ab"]
    assert not any(stops[2 if numbered else 25 :])


def test_one_stop_message_holds_through_losses_until_its_publisher_leaves():
    topic = Topic(b=100, c=900)
    assert not topic.publish_value("b", False)
    assert not topic.publish_value("c", False)
    topic.publish_value("a", True)
    topic.remove_publisher("c")
    assert all(topic.publish_value("b", False, lost_count=index % 30) for index in range(200))
    topic.remove_publisher("a")
    assert not topic.publish_value("b", False)


def test_a_publisher_that_stays_silent_does_not_prolong_a_stop():
    topic = Topic(silent=0)
    assert all(topic.publish_value("a", True) for _ in range(3))
    assert not topic.publish_value("a", False)


def test_one_shot_publishers_press_and_release_beside_an_idle_button():
    topic = Topic()
    topic.publish_value("button", False)
    topic.advance_time(5 * SECOND)
    assert topic.publish_value("first", True)
    topic.remove_publisher("first")
    assert any(topic.tracker.values)
    assert not topic.publish_value("second", False)
    topic.remove_publisher("second")
    assert not topic.tracker.has_silent_publisher


def test_a_repeating_publisher_does_not_count_for_a_silent_one():
    topic = Topic(silent=1, repeating=40)
    for _ in range(50):
        topic.publish_value("repeating", False)
        assert topic.tracker.has_silent_publisher
    topic.publish_value("silent", False)
    assert not topic.tracker.has_silent_publisher


@pytest.mark.parametrize(("delay", "reason"), [(SECOND, ""), (3 * SECOND, "motion is disabled")])
def test_a_button_that_publishes_late_needs_a_new_enable(delay, reason):
    switches = SafetySwitches(enabled=True)
    for now in (0, delay):
        switches.set_button_silent(True, now)
        assert "has not been heard" in switches.get_stop_reason()
    switches.set_button_silent(False, delay)
    assert (switches.get_stop_reason() or "") == reason


def receive_numbers(tracker, numbers):
    """Deliver messages `numbers` of a 10 Hz publisher; return whether one is silent after each."""
    results = []
    for number in numbers:
        tracker.add_message(False, MessageId(number, number * SECOND // 10), 20 * SECOND)
        results.append(tracker.has_silent_publisher)
    return results


@pytest.mark.parametrize(
    ("numbers", "ambiguous_count"),
    [
        pytest.param([40, 41, 43, 44], 0, id="one lost"),
        pytest.param([40, 41, 90, 91], 0, id="many lost"),
        pytest.param([40, 41, 37, 38, 39, 42], 0, id="reordered"),
        pytest.param([40, 43, 44, 45], 1, id="lost after the first"),
        pytest.param([40, 38, 39, 41, 42], 2, id="reordered after the first"),
    ],
)
def test_lost_or_reordered_messages_do_not_hide_a_silent_publisher(numbers, ambiguous_count):
    tracker = PublisherTracker(bool)
    tracker.update_publishers(frozenset({b"silent", b"repeating"}), 0)
    results = receive_numbers(tracker, numbers)
    assert all(results[1 + ambiguous_count :])


@pytest.mark.parametrize("latched_number", [1, 7])
def test_a_latched_state_is_not_merged_with_a_repeating_publisher(latched_number):
    tracker = PublisherTracker(bool)
    tracker.update_publishers(frozenset({b"latched", b"repeating"}), 0)
    source_timestamp = 0 if latched_number == 1 else -60 * SECOND
    tracker.add_message(False, MessageId(latched_number, source_timestamp), 20 * SECOND)
    assert not any(receive_numbers(tracker, range(20, 40)))


@pytest.mark.parametrize("offset", [0, 1, 5, 30])
def test_two_publishers_at_the_same_rate_are_both_detected(offset):
    topic = Topic(a=40, b=40 + offset)
    for _ in range(60):
        topic.publish_value("a", False)
        topic.publish_value("b", False)
    assert not topic.tracker.has_silent_publisher


def receive_messages(tracker, numbers, stop, publishers="ab", start_s=0.0, received_at_s=None):
    """Deliver `numbers` of a 10 Hz publisher; return whether a stop is in force after each."""
    results = []
    for number in numbers:
        source_timestamp = round((start_s + number / 10) * SECOND)
        now = source_timestamp if received_at_s is None else round(received_at_s * SECOND)
        tracker.update_publishers(frozenset(name.encode() for name in publishers), now)
        tracker.add_message(stop, MessageId(number, source_timestamp), now)
        results.append(any(tracker.values))
    return results


@pytest.mark.parametrize("is_silent", [True, False])
@pytest.mark.parametrize(
    ("stop_numbers", "first_play_number"),
    [
        pytest.param(range(1, 40), 41, id="first play lost"),
        pytest.param(range(1, 40), 60, id="short outage"),
        pytest.param(range(1, 40), 900, id="long outage"),
        pytest.param([1, *range(3, 40)], 40, id="second message lost"),
        pytest.param([40, *range(43, 60)], 60, id="loss before the period is known"),
        pytest.param([40, 42, 44], 46, id="repeated losses"),
    ],
)
def test_a_loss_does_not_prolong_a_heartbeats_stop(stop_numbers, first_play_number, is_silent):
    tracker = PublisherTracker(bool)
    if not is_silent:
        receive_messages(tracker, [1], False, start_s=-60.0, received_at_s=0.0)
    assert all(receive_messages(tracker, stop_numbers, True))
    stops = receive_messages(tracker, range(first_play_number, first_play_number + 40), False)
    assert not any(stops[11:])
    assert tracker.has_silent_publisher == is_silent


def test_a_publisher_that_appears_at_the_release_does_not_prolong_the_stop():
    tracker = PublisherTracker(bool)
    receive_messages(tracker, range(1, 40), True, publishers="a")
    assert not any(receive_messages(tracker, range(40, 80), False)[11:])


def test_a_late_retransmission_does_not_renew_a_stop():
    tracker = PublisherTracker(bool)
    receive_messages(tracker, [*range(20, 39), 40], True)
    receive_messages(tracker, [41, 42], False)
    receive_messages(tracker, [39], True, received_at_s=4.25)
    assert not any(receive_messages(tracker, range(43, 80), False)[11:])


@pytest.mark.parametrize("idle_stop", [True, False])
def test_a_heartbeat_that_changes_at_an_idle_publishers_number_stays_separate(idle_stop):
    tracker = PublisherTracker(bool)
    receive_messages(tracker, [30], idle_stop, start_s=-60.0, received_at_s=0.0)
    receive_messages(tracker, range(1, 31), not idle_stop)
    receive_messages(tracker, range(31, 40), idle_stop)
    assert set(receive_messages(tracker, range(40, 80), False)) == {idle_stop}


@pytest.mark.parametrize(
    ("stop_numbers", "first_play_number", "options"),
    [
        pytest.param([30], 300, {"received_at_s": 30.0}, id="latched"),
        pytest.param(range(1, 40), 41, {"start_s": -20.0}, id="other start time"),
        pytest.param([1], 5, {}, id="simultaneous start"),
        pytest.param([1, 2], 3, {"publishers": "a"}, id="new publisher"),
    ],
)
def test_another_publishers_heartbeat_does_not_end_a_stop(stop_numbers, first_play_number, options):
    tracker = PublisherTracker(bool)
    receive_messages(tracker, stop_numbers, True, **options)
    assert all(receive_messages(tracker, range(first_play_number, 700), False))


def test_a_stop_holds_after_its_heartbeat_ends_beside_a_simultaneous_one():
    tracker = PublisherTracker(bool)
    for number in range(1, 40):
        receive_messages(tracker, [number], True)
        receive_messages(tracker, [number], False, start_s=0.01)
    assert all(receive_messages(tracker, [40, *range(60, 400)], False, start_s=0.01))
