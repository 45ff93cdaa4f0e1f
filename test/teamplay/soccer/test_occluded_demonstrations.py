"""Demonstrations in which the observer's camera loses a robot or misses a ball contact."""

import numpy as np
import pytest

from harness.keyframe_plays import learn_tables, write_table
from harness.random_plays.generator import generate_play
from harness.random_plays.observation import record_observed_play
from hmm_imitation.settings import Settings
from hmm_imitation.teamplay.soccer.ball_order import get_shown_ball_orders
from hmm_imitation.teamplay.soccer.episodes import TrackSample, merge_tracks
from hmm_imitation.teamplay.soccer.field_episodes import FieldEpisode, rename_ball_agents
from hmm_imitation.teamplay.soccer.track_linking import find_predecessors
from hmm_imitation.world.ball.events import BallEvent


def build_fragment(start_tick, stop_tick, position):
    return dict.fromkeys(range(start_tick, stop_tick), position)


def test_fragment_that_drifts_off_its_robot_is_linked_to_its_continuation():
    fragments = {
        "lost": build_fragment(0, 80, 5 + 0j) | build_fragment(80, 87, 3.5 + 0j),
        "found": build_fragment(84, 200, 6 + 0j),
        "distant": build_fragment(85, 200, -5 + 0j),
    }
    assert find_predecessors(fragments, 0.1) == {"found": "lost"}


def test_robots_that_reappear_together_keep_their_identities():
    fragments = {
        "a": build_fragment(0, 130, 5.7 + 0j),
        "b": build_fragment(0, 225, 5.3 + 0.3j),
        "b_again": build_fragment(225, 300, 4.9 + 0.7j),
        "a_again": build_fragment(225, 300, 5.7 + 0j),
    }
    assert find_predecessors(fragments, 0.1) == {"a_again": "a", "b_again": "b"}


def build_track(fragment):
    return {tick: TrackSample(None, "", position) for tick, position in fragment.items()}


def build_run(start_tick, stop_tick, end_position):
    """Return a fragment that moves along +x at 0.6 m/s until `end_position`."""
    return {t: end_position - 0.06 * (stop_tick - 1 - t) for t in range(start_tick, stop_tick)}


def test_track_that_is_redetected_on_another_robot_is_split():
    tracks = {
        "teammate_1": build_run(100, 150, 4.7 + 0.2j) | build_fragment(198, 215, 4.4 + 0.5j),
        "teammate_2": build_run(100, 143, 3.5 + 2.5j) | build_fragment(153, 156, 3.9 - 0.1j),
        "teammate_3": build_fragment(182, 215, 5.6 + 0.1j),
    }
    merged, names = merge_tracks({n: build_track(t) for n, t in tracks.items()}, 215, 0.1)
    assert {name: track[214].position for name, track in merged.items()} == {
        "teammate_1": 5.6 + 0.1j,
        "teammate_2": 4.4 + 0.5j,
    }
    assert names["teammate_1"] == {100: "teammate_1", 198: "teammate_2"}


def test_named_track_keeps_its_identity_across_a_gap():
    tracks = {
        "a": build_track(build_fragment(0, 50, 0j) | build_fragment(80, 120, 3 + 0j)),
        "b": build_track(build_fragment(0, 50, 3 + 0j) | build_fragment(80, 120, 0j)),
    }
    assert merge_tracks(tracks, 120, 0.1)[0] == tracks


def write_opening_pass(path, passer_position):
    """Write a play in which the ball is first seen in flight, 1.2 m after (-2, -2)."""
    keyframes = {
        "a": [(0, *passer_position)],
        "b": [(0, 3.3, 2.2)],
        "ball": [(2, -1.8, -1.85), (4.5, 3, 2), (5, 3.3, 1.85), (5.5, 3.65, 2.1), (6.6, 9.4, 0)],
    }
    rows = [row.split(",") for row in write_table(path, keyframes).read_text().splitlines()]
    visible_rows = [row for row in rows if row[1] != "ball" or float(row[0]) > 2.4]
    path.write_text("\n".join(map(",".join, visible_rows)))
    return path


def test_opening_pass_is_learned_if_the_ball_is_first_seen_in_flight(skills, tmp_path):
    model, _ = learn_tables(write_opening_pass(tmp_path / "play.csv", (-2.1, -2.1)))
    assert get_shown_ball_orders(model) == {(0, 1)}


def test_opening_pass_without_a_visible_passer_gets_a_note(skills, tmp_path):
    model, notes = learn_tables(write_opening_pass(tmp_path / "play.csv", (-2.1, 3)))
    assert get_shown_ball_orders(model) == {(0,)}
    assert any("the ball rolls to b from 2.5 s" in note for note in notes)


def test_lost_track_does_not_take_the_ball_from_a_visible_holder():
    shot = BallEvent(8, "shot", "lost", "teammate", "", "goal", 9, (6.3, 0), (9, 0))
    tracks = {
        "lost": build_track(build_fragment(0, 4, 0j)),
        "visible": build_track(build_fragment(0, 10, 6 + 0j)),
    }
    ball = np.array([0.3 + 0j] * 6 + [6.3 + 0j] * 4)
    episode = FieldEpisode(
        np.arange(10), tracks, ball, np.full(10, True), np.full(10, "lost"), [shot], (18, 12)
    )
    renamed = rename_ball_agents(episode, {name: {0: name} for name in tracks})
    assert renamed.holders.tolist() == ["lost"] * 6 + ["visible"] * 4
    assert renamed.events == [shot._replace(agent="visible")]


@pytest.mark.parametrize(
    "seed",
    [26, 42, 219, 239],
    ids=["hidden_shooter", "new_track", "two_deflections", "hidden_pass"],
)
def test_observed_play_is_learned_with_its_roles_and_order(skills, tmp_path, seed):
    play = generate_play(seed)
    record_observed_play(play, Settings(), tmp_path / "bag")
    model, _ = learn_tables(tmp_path / "bag")
    assert get_shown_ball_orders(model) == {play.outline.holders}
    assert len(model.playbook.tactics[0].roles) == len(play.names)
