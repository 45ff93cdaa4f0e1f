"""Fields, periods and teams of tracks tables, judged by the events that are found on them."""

import cmath
import math
import random

import numpy as np
import pytest

from hmm_imitation import api
from hmm_imitation.offline.sources import open_recording
from hmm_imitation.recordings.table.csv_io import write_table
from hmm_imitation.settings import Settings
from hmm_imitation.training.model_cache import extract_training_settings
from hmm_imitation.workflows.teamplay import basic_plays
from hmm_imitation.world.errors import InputError

HEADER = ("t", "object", "x", "y", "team", "period")
TEAMS = {"h": "Home", "a": "Away", "r": "Referees"}


def generate_rows(waypoints, goals=(), period="", start_s=0.0, transform=complex):
    """Return rows at 20 Hz from each object's position x + iy, or its positions by time."""
    duration_s = max(max(one) for one in waypoints.values() if isinstance(one, dict))
    samples = [(start_s, name, point, team) for name, point, team in goals]
    for t in np.arange(round(20 * duration_s) + 1) / 20:
        for name, path in waypoints.items():
            point = np.interp(t, [*path], [*path.values()]) if isinstance(path, dict) else path
            samples.append((round(start_s + t, 3), name, point, TEAMS.get(name[0], "")))
    return [
        (t, name, round(transform(point).real, 3), round(transform(point).imag, 3), team, period)
        for t, name, point, team in samples
    ]


def make_goals(length_m):
    return [("goal", length_m / 2, ""), ("own_goal", -length_m / 2, "")]


def make_shot(length_m, target_y=0.0):
    """`h1` shoots from a quarter of the field's length, and the ball crosses the line at 1.8 s."""
    start, target = length_m / 4 + 1j, length_m / 2 + 1j * target_y
    ball = {0: start, 1: start, 2: start + 1.25 * (target - start), 2.3: 0j}
    ball[2.3] = ball[2]
    return {"ball": ball, "h1": start - 0.35, "h2": 3j, "a1": length_m / 2 - 1 - 3j}


def make_pass(start, end):
    offset = 0.35 * (end - start) / abs(end - start)
    ball = {0: start + offset, 1: start + offset, 2.5: end - offset, 4: end - offset}
    return {"ball": ball, "h1": start, "h2": end}


def make_out():
    return {"ball": {0: 3.35j, 1: 3.35j, 2: 6.8j, 4: 6.8j}, "h1": 3j, "h2": -4 + 0j}


def list_events(path, **options):
    table = api.events(path, **options)
    return list(zip(table["kind"], table["agent"], table["outcome"], strict=True))


@pytest.fixture
def write_tracks(tmp_path):
    def write(rows):
        write_table(tmp_path / "tracks.csv", HEADER, rows)
        return tmp_path / "tracks.csv"

    return write


@pytest.mark.parametrize(
    ("length_m", "width_m", "goal_width_m"),
    [
        (18, 12, 2.4),
        (22, 14, 2.4),
        (105, 68, 7.32),
        (120, 68, 7.32),
        (12, 8, 2.4),
        (84, 54.4, 7.32),
    ],
)
def test_field_follows_from_goal_rows(write_tracks, length_m, width_m, goal_width_m):
    path = write_tracks(
        generate_rows(make_shot(length_m, 0.45 * goal_width_m), make_goals(length_m))
    )
    recording = open_recording(path, Settings())
    field = recording.settings.field
    assert (field.length, field.width, field.goal_width) == (length_m, width_m, goal_width_m)
    assert f"assumed a field of {length_m} x {width_m} m" in recording.notes[-1]
    assert list_events(path) == [("shot", "h1", "goal")]


@pytest.mark.parametrize(("length_m", "width_m"), [(18, 12), (22, 14), (105, 68)])
@pytest.mark.parametrize(
    ("origin", "rotation", "goal_count"),
    [
        (0, 1, 1),
        (0, -1, 1),
        (0, 1j, 1),
        (0, cmath.rect(1, 0.6), 1),
        (-0.5 - 0.5j, 1, 1),
        (0.5 + 0.5j, -1, 1),
        (-0.5, 1, 1),
        (7 + 3j, cmath.rect(1, 2.0), 2),
    ],
)
def test_any_origin_and_axes(write_tracks, length_m, width_m, origin, rotation, goal_count):
    shift = complex(origin.real * length_m, origin.imag * width_m)
    goals = make_goals(length_m)[:goal_count]
    rows = generate_rows(make_shot(length_m), goals, transform=lambda p: (p - shift) * rotation)
    path = write_tracks(rows)
    assert open_recording(path, Settings()).settings.field.length == length_m
    assert list_events(path) == [("shot", "h1", "goal")]


def test_one_goal_with_arbitrary_origin_gives_default_field(write_tracks):
    rows = generate_rows(make_shot(18), make_goals(18)[:1], transform=lambda p: p + 100 + 40j)
    assert open_recording(write_tracks(rows), Settings()).settings.field.length == 18
    assert list_events(write_tracks(rows)) == [("shot", "h1", "goal")]


@pytest.mark.parametrize("source", [None, "away"])
@pytest.mark.parametrize(
    "goals",
    [
        [("goal", 9, "home"), ("goal", -9, "away")],
        [("goal", 9, "home"), ("own_goal", -9, "")],
        [("goal", -9, "away")],
        [("own_goal", 9, "away")],
    ],
)
def test_goals_per_team(write_tracks, goals, source):
    table = api.events(write_tracks(generate_rows(make_shot(18), goals)), source=source)
    assert (list(table["team"]), list(table["outcome"])) == (["Home"], ["goal"])


def test_stated_dimensions_are_kept(write_tracks):
    path = write_tracks(generate_rows(make_shot(120, 6), make_goals(120)))
    settings = Settings(field={"length": 120, "width": 90, "goal_width": 14.02})
    recording = open_recording(path, settings)
    assert (recording.settings.field.width, recording.notes) == (90, [])
    assert list_events(path, config=settings) == [("shot", "h1", "goal")]
    assert list_events(path) == [("shot", "h1", "missed")]
    assert extract_training_settings(settings) == extract_training_settings(Settings())


def test_inferred_field_does_not_reach_training(write_tracks, monkeypatch):
    def reject_settings(_, settings, *__):
        raise InputError(f"length {settings.field.length}")

    monkeypatch.setattr(basic_plays, "load_skills_or_default", reject_settings)
    with pytest.raises(InputError, match=r"length 18\.0"):
        api.learn_team(write_tracks(generate_rows(make_shot(22), make_goals(22))))


@pytest.mark.parametrize(
    "bystanders",
    [
        {"a1": 3 + 7j, "a2": 4 + 7j, "h3": -8j},
        {"a1": {0: 2 + 4j, 2: 2 + 5j, 3: 0.3 + 6.9j}},
        {"r1": {0: -8 + 7j, 4: 8 + 7j}},
    ],
    ids=["bench", "throw-in taker", "linesman"],
)
def test_players_beyond_touchline_do_not_hide_an_out(write_tracks, bystanders):
    path = write_tracks(generate_rows(make_out() | bystanders, make_goals(18)))
    assert open_recording(path, Settings()).settings.field.width == 12
    assert [outcome for *_, outcome in list_events(path)] == ["out"]


def test_field_is_widened_to_a_receiver(write_tracks):
    path = write_tracks(generate_rows(make_pass(3j, 3 + 8j), make_goals(18)))
    assert 15.5 < open_recording(path, Settings()).settings.field.width < 18
    assert list_events(path) == [("pass", "h1", "completed")]


def test_field_is_widened_to_a_runner(write_tracks):
    waypoints = make_pass(-3 + 0j, 3 + 0j) | {"h3": {0: -4 - 7.5j, 4: 4 - 7.5j}}
    path = write_tracks(generate_rows(waypoints, make_goals(18)))
    assert 15 < open_recording(path, Settings()).settings.field.width < 17


@pytest.mark.parametrize("scale", [100, 1000])
@pytest.mark.parametrize(("length_m", "goal_count"), [(18, 0), (18, 2), (105, 2)])
def test_small_units_are_refused(write_tracks, scale, length_m, goal_count):
    goals = make_goals(length_m)[:goal_count]
    path = write_tracks(generate_rows(make_shot(length_m), goals, transform=lambda p: scale * p))
    with pytest.raises(InputError, match=r"line \d+: .*millimetres"):
        open_recording(path, Settings())


def test_referee_is_on_neither_side(write_tracks):
    waypoints = make_pass(-3 + 0j, 3 + 0j) | {"r1": 0.3j, "a1": 4j}
    recording = open_recording(write_tracks(generate_rows(waypoints, make_goals(18))), Settings())
    teams = {player.body.name: player.team for player in next(recording.iter_scenes())[0].players}
    assert teams == {"a1": "opponent", "h1": "teammate", "h2": "teammate", "r1": "obstacle"}
    assert recording.team_names == {"teammate": "Home", "opponent": "Away"}


def test_shirt_numbers_are_distinguished_by_team(write_tracks):
    rows = generate_rows(make_shot(18), make_goals(18))
    rows = [(t, name[1] if name[1].isdigit() else name, *rest) for t, name, *rest in rows]
    assert list_events(write_tracks(rows)) == [("shot", "Home_1", "goal")]


def generate_halves(start_s, has_second_goals, sign, names=("1", "2")):
    rows = generate_rows(make_shot(18), make_goals(18), names[0])
    goals = make_goals(18) * has_second_goals
    return rows + generate_rows(make_shot(18), goals, names[1], start_s, lambda p: sign * p)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("has_second_goals", [False, True])
@pytest.mark.parametrize(("start_s", "expected_s"), [(0, 61), (2.3, 3.3), (2.35, 3.35), (900, 901)])
def test_periods(write_tracks, start_s, expected_s, has_second_goals, sign):
    rows = generate_halves(start_s, has_second_goals, sign)
    table = api.events(write_tracks(random.Random(0).sample(rows, len(rows))))
    assert list(table["outcome"]) == ["goal", "goal"]
    assert list(table["t"]) == pytest.approx([1, expected_s], abs=0.06)
    assert list(table["x_end"]) == pytest.approx([9, 9 * sign])


def test_notes_state_offset_and_change_of_ends(write_tracks):
    path = write_tracks(generate_halves(0, False, -1, ("first half", "second half")))
    notes = "\n".join(open_recording(path, Settings()).notes)
    assert "t + 60 s in period second half" in notes
    assert "have changed ends" in notes


def test_nothing_carries_over_between_periods(write_tracks):
    rows = generate_rows(make_pass(-3 + 0j, 3 + 0j), make_goals(18), "1")
    rows = [(*row[:-1], "1" if row[0] < 2 else "2") for row in rows]
    path = write_tracks(rows)
    assert "completed" not in api.events(path)["outcome"]
    stamps = [views.stamp for views in open_recording(path, Settings()).iter_views()]
    assert np.diff(stamps).max() > 1e9


def test_export_round_trips_periods(write_tracks, tmp_path):
    exported = api.export(write_tracks(generate_halves(0, False, -1)))
    write_table(tmp_path / "exported.csv", list(exported), zip(*exported.values(), strict=True))
    for name, column in api.export(tmp_path / "exported.csv").items():
        np.testing.assert_array_equal(column, exported[name])
    assert list(api.events(tmp_path / "exported.csv")["outcome"]) == ["goal", "goal"]


@pytest.mark.parametrize("start_s", [0, 0.02])
def test_clock_restart_without_period_names_the_line(write_tracks, start_s):
    rows = generate_rows(make_shot(18), make_goals(18))
    path = write_tracks(rows + generate_rows(make_pass(-3 + 0j, 3 + 0j), start_s=start_s))
    with pytest.raises(InputError, match=rf"line {len(rows) + 2}: t starts again.*`period`"):
        open_recording(path, Settings())


@pytest.mark.parametrize(
    "key",
    [
        lambda row: -row[0],
        lambda row: row[1],
        lambda row: row[2],
        lambda row: round(20 * row[0]) % 2,
    ],
    ids=["reversed", "by object", "by x", "even frames first"],
)
def test_row_order_is_not_a_clock_restart(write_tracks, key):
    rows = sorted(generate_rows(make_shot(18), make_goals(18)), key=key)
    assert list_events(write_tracks(rows)) == [("shot", "h1", "goal")]


def test_eleven_a_side_without_goal_rows(write_tracks):
    waypoints = make_shot(105)
    for index in range(3, 13):
        waypoints[f"h{index}"] = complex(7 * index - 72, 30 * math.sin(index))
        waypoints[f"a{index}"] = complex(72 - 7 * index, 30 * math.cos(index))
    path = write_tracks(generate_rows(waypoints, transform=lambda p: -p))
    assert open_recording(path, Settings()).settings.field.length == 105
    assert list_events(path) == [("shot", "h1", "goal")]
