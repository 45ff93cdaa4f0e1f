"""The report in a real browser, used as a coach would use it."""

import csv
from dataclasses import replace

import numpy as np
import pytest

from hmm_imitation.offline.sources import open_recording
from hmm_imitation.recordings.table.csv_io import write_table
from hmm_imitation.recordings.teams import save_team
from hmm_imitation.report.builders import create_replay
from hmm_imitation.report.page import write_report
from hmm_imitation.report.replay import Replay
from hmm_imitation.settings import Settings
from hmm_imitation.teamplay.soccer.patterns import compute_team_patterns
from hmm_imitation.workflows.teamplay.observation_tables import learn_from_tables
from hmm_imitation.world.ball.events import BallEvent
from hmm_imitation.world.records import Body, Player, Scene
from hmm_imitation.world.referee import RefereeCall

SETTINGS = Settings()
HALF_WIDTH = {"width": 683, "height": 700}
POSITIONS = {"h1": (-5, 0), "h2": (0, 3), "h3": (5, -2), "a1": (8, 0), "a2": (2, -4)}
TEAM_NAMES = {"teammate": "Reds", "opponent": "Blues"}
PLAY_INTERVALS_S = [(0, 30), (100, 130), (200, 230)]


def to_ns(seconds):
    return round((1000 + seconds) * 1e9)


def get_team(name):
    return "teammate" if name.startswith("h") else "opponent"


def create_kick(seconds, kind, agent, receiver, outcome):
    stamps = to_ns(seconds), to_ns(seconds + 0.5)
    team = get_team(agent)
    return BallEvent(stamps[0], kind, agent, team, receiver, outcome, stamps[1], (0, 0), (0, 0))


KICKS = [
    create_kick(*row)
    for row in (
        (10, "pass", "h1", "h2", "completed"),
        (12, "pass", "h2", "h3", "completed"),
        (14, "shot", "h3", "a1", "saved"),
        (15, "pass", "a1", "h2", "intercepted"),
        (20, "kick", "h2", "a2", "intercepted"),
        (22, "pass", "a2", "a1", "completed"),
        (101, "pass", "h1", "h2", "completed"),
        (103, "pass", "h2", "h3", "completed"),
        (105, "shot", "h3", "", "goal"),
        (205, "pass", "h2", "h1", "completed"),
    )
]
CALLS = [
    RefereeCall(to_ns(seconds), text, "1st Half", command, team)
    for seconds, text, command, team in (
        (-20, "CYAN Kickoff", "KICKOFF", "teammate"),
        (0, "START", "START", ""),
        (30, "STOP", "STOP", ""),
        (60, "CYAN Throw In", "THROWIN", "teammate"),
        (100, "START", "START", ""),
        (130, "STOP", "STOP", ""),
        (140, "CYAN Goal+", "GOAL", "teammate"),
        (200, "START", "START", ""),
        (230, "STOP", "STOP", ""),
        (240, "MAGENTA Goal+", "GOAL", "opponent"),
        (241, "MAGENTA Goal+", "GOAL", "opponent"),
        (242, "MAGENTA Goal-", "SUBGOAL", "opponent"),
    )
]


def build_match_replay():
    """Three intervals of play. The Reds score in the second; the Blues' goal is only called."""
    replay = Replay("Match", SETTINGS, CALLS, TEAM_NAMES, KICKS)
    players = tuple(Player(Body(name, *xy), get_team(name)) for name, xy in POSITIONS.items())
    for start, end in PLAY_INTERVALS_S:
        for tick in range(10 * start, 10 * end):
            replay.add_scene(Scene(to_ns(tick / 10), players, Body("ball", 0, 0)))
    return replay


@pytest.fixture(scope="module")
def match_report(tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "match.html"
    write_report(path, "Match", replays=[build_match_replay()])
    return path


def read_time(page, index=0):
    minutes, seconds = page.locator(".time").nth(index).inner_text().split(":")
    return 60 * int(minutes) + float(seconds)


def click_every_event(page):
    """Click each row; return the time, the field's label and the highlighted row just after."""
    return page.evaluate("""() => {
        const rows = [...document.querySelectorAll(".events li")];
        return rows.map((row) => {
            row.firstChild.click();
            return [
                document.querySelector(".time").textContent,
                document.querySelector(".field").ariaLabel,
                rows.indexOf(document.querySelector(".events .current")),
            ];
        });
    }""")


def read_totals(page, column):
    headers = [" ".join(text.split()) for text in page.locator("[scope=col]").all_inner_texts()]
    rows = [text.split("\t") for text in page.locator("tbody tr").all_inner_texts()]
    return [(row[0], float(row[headers.index(column)])) for row in rows]


def is_in_window(page, selector):
    """Return whether the whole element is in the window and nothing covers its centre."""
    return page.locator(selector).first.evaluate("""(element) => {
        const { top, bottom, left, right } = element.getBoundingClientRect();
        const topmost = document.elementFromPoint((left + right) / 2, (top + bottom) / 2);
        return top > -1 && bottom < innerHeight + 1 && left >= 0 && right <= innerWidth
            && element.contains(topmost);
    }""")


def test_score_and_goals_are_shown_by_team_name(open_page, match_report):
    page = open_page(match_report)
    assert page.inner_text(".score") == "Reds 1 : 1 Blues"
    assert page.locator(".goal-list button").all_inner_texts() == [
        "1:45.0 Reds (h3)",
        "4:00.0 Blues",
    ]
    assert "CYAN" not in page.inner_text(".events")
    assert page.inner_text(".match-status") == "1st Half · 0 : 0"

    marker = page.locator(".goal-markers button").first
    slider_box, marker_box = page.locator(".slider").bounding_box(), marker.bounding_box()
    fraction = (marker_box["x"] + marker_box["width"] / 2 - slider_box["x"]) / slider_box["width"]
    assert fraction == pytest.approx(36 / 92, abs=0.02)
    page.select_option(".speed", "4")
    marker.click()
    assert "Goal for Reds" in page.inner_text(".events .current")
    page.get_by_role("button", name="Play", exact=True).wait_for()
    assert read_time(page) == 108
    assert page.inner_text(".match-status") == "1st Half · 1 : 0"


def test_event_replay_starts_early_on_occupied_field_and_highlights_its_row(
    open_page, match_report
):
    page = open_page(match_report)
    labels = [" ".join(text.split()) for text in page.locator(".events li").all_inner_texts()]
    times, fields, highlighted = zip(*click_every_event(page), strict=True)
    assert highlighted == tuple(range(len(KICKS) + len(CALLS)))
    assert set(fields) == {"The field with 5 robots and the ball"}
    start_times = dict(zip(labels, times, strict=True))
    assert start_times["0:10.0 h1 passes to h2"] == "0:07.0"
    assert start_times["1:41.0 h1 passes to h2"] == "1:40.0"
    assert start_times["1:00.0 Reds Throw In"] == "1:40.0"
    assert start_times["0:30.0 STOP"] == "0:26.9"
    assert start_times["2:20.0 Reds Goal+"] == "1:42.0"


@pytest.mark.parametrize(
    ("fragment", "expected"),
    [
        ("110.5", "1:50.5"),
        ("3:25.0", "3:25.0"),
        ("60", "1:40.0"),
        ("9e9", "3:49.9"),
        ("x", "0:07.0"),
    ],
)
def test_link_opens_at_displayed_time(open_page, match_report, fragment, expected):
    assert open_page(match_report, f"#t={fragment}").inner_text(".time") == expected


def test_address_follows_the_time_and_the_time_follows_the_address(open_page, match_report):
    page = open_page(match_report)
    page.locator(".slider").fill("41")
    page.keyboard.press("ArrowRight")
    assert page.inner_text(".time") == "1:50.2"
    page.wait_for_function("() => location.hash === '#t=1:50.2'")
    page.reload()
    assert page.inner_text(".time") == "1:50.2"
    page.evaluate("location.hash = '#t=210'")
    page.get_by_text("3:30.0", exact=True).wait_for()


def test_link_selects_one_of_several_replays(open_page, tmp_path):
    write_report(tmp_path / "r.html", "Two", replays=[build_match_replay(), build_match_replay()])
    page = open_page(tmp_path / "r.html", "#t=110&replay=2")
    page.keyboard.press("ArrowRight")
    assert (read_time(page, 0), read_time(page, 1)) == (7, 110.1)
    page.wait_for_function("() => location.hash === '#t=1:50.1&replay=2'")


def test_typical_play_shows_network_positions_and_chains(open_page, match_report):
    page = open_page(match_report)
    reds, blues = page.locator(".team-patterns").all()
    network = reds.locator(".pass-network").get_attribute("aria-label")
    assert network == "Pass network. h1 to h2: 2; h2 to h3: 2; h2 to h1: 1"
    assert reds.locator(".chains span").all_inner_texts() == ["h1 → h2 → h3 → shot"]
    assert reds.locator(".chains b").all_inner_texts() == ["2\u00d7"]
    assert blues.locator(".chains span").all_inner_texts() == ["a2 → a1"]
    assert blues.locator("figcaption").all_inner_texts() == ["a1", "a2"]
    page.wait_for_function("() => document.querySelector('.occupancy-maps canvas').style.height")
    # Each team attacks to the right, so the Blues' goalkeeper is on the left.
    hotspot_x = blues.locator("figure canvas").first.evaluate("""(canvas) => {
        const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
        const index = data.findIndex((red, i) => i % 4 === 0 && red - data[i + 2] > 40
            && Math.abs((i / 4) % canvas.width / canvas.width - 0.5) < 0.43);
        return (index / 4) % canvas.width / canvas.width;
    }""")
    assert hotspot_x == pytest.approx(0.1, abs=0.05)

    for earliest_s in (7, 100):
        reds.locator(".chains button").first.click()
        assert earliest_s <= read_time(page) < earliest_s + 10
        assert is_in_window(page, ".field")


def test_totals_count_completed_passes_by_team_and_sort(open_page, match_report):
    page = open_page(match_report)
    expected = [("Reds", 5), ("h1", 2), ("h2", 3), ("h3", 0), ("Blues", 1), ("a1", 0), ("a2", 1)]
    assert read_totals(page, "passes") == expected
    assert dict(read_totals(page, "failed passes")) == {**dict.fromkeys(dict(expected), 0)} | {
        "Blues": 1,
        "a1": 1,
    }
    assert dict(read_totals(page, "shots"))["Reds"] == 2

    def read_names():
        return " ".join(page.locator("tbody th").all_inner_texts())

    page.locator("thead").get_by_text("passes", exact=True).click()
    assert read_names() == "Reds h2 h1 h3 Blues a2 a1"
    page.uncheck(".group-by-team")
    assert read_names() == "h2 h1 a2 h3 a1"
    page.locator("[aria-sort=descending] button").click()
    assert read_names() == "h3 a1 a2 h1 h2"


def test_page_works_by_keyboard(open_page, match_report):
    page = open_page(match_report, "#t=29.8")
    for key, expected_s in [("ArrowRight", 29.9), ("ArrowRight", 100), ("ArrowLeft", 29.9)]:
        page.keyboard.press(key)
        assert read_time(page) == expected_s
    page.keyboard.press("Shift+ArrowLeft")
    assert read_time(page) == 28.9

    page.keyboard.press("Tab")
    assert page.inner_text(":focus") == "Play"
    page.keyboard.press("Space")
    assert page.inner_text(".play-button") == "Pause"
    for key, expected in [("g", "Goal for Reds"), ("p", "h2 passes"), ("n", "Goal for Reds")]:
        page.keyboard.press(key)
        assert expected in page.inner_text(".events .current")

    for _ in range(4):
        page.keyboard.press("Tab")
    page.keyboard.press("ArrowUp")
    page.keyboard.press("Enter")
    assert "h2 passes to h3" in page.inner_text(".events .current")
    page.keyboard.press("Tab")
    assert page.inner_text(".robots :focus") == "h1"


@pytest.mark.parametrize("viewport", [HALF_WIDTH, {"width": 960, "height": 600}, None])
def test_field_stays_in_window_with_its_controls(open_page, match_report, viewport):
    page = open_page(match_report, viewport=viewport)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    for selector in (".events li:last-child button", ".robots button:last-child", ".timeline"):
        assert all(is_in_window(page, part) for part in (".field", ".play-button", ".slider"))
        page.click(selector)
    assert all(is_in_window(page, part) for part in (".field", ".play-button", ".slider"))


@pytest.fixture(scope="module")
def large_team(tmp_path_factory):
    """Two roles that switch at random among five plays, with the Reds' patterns."""
    rng, path = np.random.default_rng(0), tmp_path_factory.mktemp("team") / "observations.csv"
    rows = [
        (tick, agent, play, f"play{play}")
        for agent, shift in (("h1", 0), ("h2", 3))
        for tick, play in enumerate(np.roll(rng.integers(5, size=60).repeat(6), shift).tolist())
    ]
    write_table(path, ("t", "agent", "symbol", "play"), rows)
    positions = {name: np.array([POSITIONS[name]], float) for name in ("h1", "h2", "h3")}
    patterns = compute_team_patterns(positions, KICKS, SETTINGS.field)
    return replace(learn_from_tables([path], rng, states=1), patterns=patterns)


@pytest.mark.parametrize("viewport", [HALF_WIDTH, None])
def test_large_model_is_drawn_on_request_without_clipping(
    open_page, large_team, tmp_path, viewport
):
    write_report(tmp_path / "r.html", "Team", team=large_team)
    page = open_page(tmp_path / "r.html", viewport=viewport)
    assert page.is_visible(".pass-network")
    assert "h1 → h2 → h3 → shot" in page.inner_text("main")
    assert len(page.inner_text("main").split()) < 200
    page.click(".full-model > summary")
    page.wait_for_selector(".phase")
    assert page.locator(".phase").count() == len(large_team.phases.plays)
    assert page.locator(".edge").count() == len(large_team.phases.source)
    margin_px = page.locator(".graph svg").evaluate("""(image) => {
        const box = image.getBBox(), view = image.viewBox.baseVal;
        return Math.min(box.x - view.x, view.x + view.width - box.x - box.width,
                        box.y - view.y, view.y + view.height - box.y - box.height);
    }""")
    assert margin_px > 0


def test_info_summarizes_large_model_and_lists_it_on_request(run_cli, large_team, tmp_path):
    save_team(path := tmp_path / "team.npz", large_team, SETTINGS)
    summary = run_cli("info", path).stdout
    assert "h1 > h2: 2" in summary
    assert "h2: midfield, left (x 0.0 m, y 3.0 m)" in summary
    assert "h1 > h2 > h3 > shot: 2" in summary
    assert len(summary.split()) < 250
    assert run_cli("info", path, "--full").stdout.count(", after ") == len(large_team.phases.source)
    assert "typical" not in run_cli("info", path, "--json").stdout


def assert_page_lists_events_table(page, events_path):
    with events_path.open() as file:
        expected = [(row["kind"], row["agent"], row["outcome"]) for row in csv.DictReader(file)]
    listed = page.evaluate("pageData.replays[0].events")
    assert [
        (row["kind"], row.get("agent", ""), row.get("outcome", "")) for row in listed
    ] == expected
    assert page.locator(".events button").count() == len(expected)


def write_recording_report(recording_path, report_path):
    recording = open_recording(recording_path, SETTINGS)
    replay = create_replay("Recording", recording)
    for views in recording.iter_views():
        replay.add_views(views)
    write_report(report_path, "Recording", replays=[replay])


def test_real_match_report_agrees_with_events_command(open_page, run_cli, data_directory, tmp_path):
    log = data_directory / "matches/refbox-2016/test_log.zip"
    run_cli("events", log, "-o", tmp_path / "events.csv")
    write_recording_report(log, tmp_path / "r.html")
    assert (tmp_path / "r.html").stat().st_size < 2e6
    page = open_page(tmp_path / "r.html")
    assert_page_lists_events_table(page, tmp_path / "events.csv")
    assert page.inner_text(".score").startswith("Tech Uni 1 : 1")
    assert page.locator(".goal-list button").nth(0).inner_text().endswith("Water (B3)")
    _, fields, highlighted = zip(*click_every_event(page), strict=True)
    assert highlighted == tuple(range(len(fields)))
    assert not any("with 0 robots" in label for label in fields)


def test_bag_report_agrees_with_events_command(open_page, run_cli, observer_bag, tmp_path):
    run_cli("events", observer_bag, "-o", tmp_path / "events.csv")
    write_recording_report(observer_bag, tmp_path / "r.html")
    assert_page_lists_events_table(open_page(tmp_path / "r.html"), tmp_path / "events.csv")


def generate_human_match_rows(angle_rad):
    """Yield a 120 m field's rows, rotated and shifted, with a change of ends and a clock restart.

    In each period, one team's number 10 passes to number 11, who scores. The others stand.
    """
    for period, team, sign in ((1, "Lions", 1), (2, "Tigers", -1)):

        def to_table(x, y, period=period):
            point = complex(x, y) * (1 if period == 1 else -1) * np.exp(1j * angle_rad) + 70 + 45j
            return round(point.real, 3), round(point.imag, 3)

        yield 0, "goal", *to_table(60, 0), "Lions", period
        yield 0, "own_goal", *to_table(-60, 0), "Lions", period
        for t in np.arange(0, 9, 0.1).round(1).tolist():
            ball_x = np.interp(t, [0, 4, 5.5, 7, 8], [25.5, 25.5, 44.5, 44.5, 61.5])
            yield t, "ball", *to_table(sign * ball_x, 0), "", period
            for name, side in (("Lions", 1), ("Tigers", -1)):
                positions = [(-5 * index - 8, 44 - 8 * index) for index in range(9)]
                positions += [(25, 0), (44.5, 0.5)] if name == team else [(-9, -9), (-9, -30)]
                for number, (x, y) in enumerate(positions, 1):
                    yield t, f"{name[0]}{number}", *to_table(side * x, y), name, period


@pytest.mark.parametrize("angle_rad", [0, 2.0])
def test_two_periods_of_eleven_a_side_in_any_frame(open_page, run_cli, tmp_path, angle_rad):
    header = "t", "object", "x", "y", "team", "period"
    write_table(table := tmp_path / "match.csv", header, generate_human_match_rows(angle_rad))
    run_cli("events", table, "-o", tmp_path / "events.csv")
    write_recording_report(table, tmp_path / "r.html")
    page = open_page(tmp_path / "r.html", viewport=HALF_WIDTH)
    assert_page_lists_events_table(page, tmp_path / "events.csv")
    assert page.inner_text(".score") == "Lions 1 : 1 Tigers"
    assert page.get_attribute(".field", "aria-label") == "The field with 22 robots and the ball"
    assert page.locator(".chains span").all_inner_texts() == [
        "L10 → L11 → shot",
        "T10 → T11 → shot",
    ]
    page.locator(".goal-list button").last.click()
    assert page.inner_text(".match-status").startswith("Period 2 · 1 : ")
    assert all(is_in_window(page, part) for part in (".field", ".play-button", ".slider"))
    # The Lions' number 1 keeps its position on the page across the change of ends.
    player = page.evaluate("pageData.replays[0].teams.teammate.patterns.players[0]")
    assert player["position"] == pytest.approx([-8, 44], abs=0.05)
    assert sum(map(bool, player["occupancy"])) == 1
