import json
import math

import numpy as np
import pytest

from hmm_imitation.offline.sources import open_recording
from hmm_imitation.recordings.bag.writer import BagWriter
from hmm_imitation.report import replay as replay_module
from hmm_imitation.report.page import CaptionedImage, Chart, Series, write_report
from hmm_imitation.report.replay import Replay, build_replay_from_bag
from hmm_imitation.report.score import find_goals
from hmm_imitation.settings import Settings
from hmm_imitation.viewpoint.views import compute_views
from hmm_imitation.workflows.teamplay.observation_tables import learn_from_tables
from hmm_imitation.world.ball.events import BallEvent
from hmm_imitation.world.records import (
    Body,
    Intention,
    Intentions,
    Play,
    Player,
    Pose,
    Scene,
    Status,
)
from hmm_imitation.world.referee import RefereeCall

SETTINGS = Settings()
INJECTION_TEXT = '</script><img src=x onerror="document.title=1">&amp;'


@pytest.fixture(scope="module")
def demonstration_replay(tracks_file):
    """A replay in which X's `pass` reliability is proportional to time, and so identifies it."""
    replay = Replay("Shown", SETTINGS)
    for views, plays in open_recording(tracks_file, SETTINGS).iter_labeled_views():
        agents = (Intention("X", "pass", (views.stamp / 2e10, 0)), Intention("Y", "", (0, 0.25)))
        replay.add_intentions(Intentions(views.stamp, ("pass", "shoot"), agents, 0, views))
        for agent, play in plays.items():
            replay.add_play(views.stamp, agent, play, 0.9)
    return replay


def test_pass_and_shot_events_match_true_kick_times(
    demonstration_replay, simulated_demonstration, observer_bag
):
    kicks = [
        after.stamp / 1e9
        for before, after in zip(
            simulated_demonstration.scenes,
            simulated_demonstration.scenes[1:],
            strict=False,
        )
        if math.dist(before.ball[3:5], after.ball[3:5]) > 1.5 and math.hypot(*after.ball[3:5]) > 2.5
    ]
    exact, noisy = (
        demonstration_replay.build_page_data(),
        build_replay_from_bag(observer_bag, SETTINGS, "").build_page_data(),
    )
    assert [(event_data["agent"], event_data["kind"]) for event_data in exact["events"]] == [
        ("X", "pass"),
        ("Y", "shot"),
    ]
    assert exact["events"][0]["text"] == "to Y"
    for content in (exact, noisy):
        assert [event["kind"] for event in content["events"]] == ["pass", "shot"]
        assert [event["time"] for event in content["events"]] == pytest.approx(kicks, abs=0.25)


def test_recording_robots_are_named_by_namespace(tmp_path, simulated_demonstration):
    with BagWriter(tmp_path / "b", "r1") as bag:
        for scene, plays in zip(
            simulated_demonstration.scenes, simulated_demonstration.plays, strict=True
        ):
            pair = scene._replace(
                players=tuple(item for item in scene.players if item.body.name in plays)
            )
            for player, robot in zip(pair.players, ("r1", "r2"), strict=True):
                status = Status(pose=Pose(*player.body[1:3], player.heading))
                views = compute_views(pair, SETTINGS, player.body.name, status)
                intentions = (Intention(views.others[0].agent, "pass", (1.0,)),)
                bag.write(f"/{robot}/views", views)
                bag.write(
                    f"/{robot}/intentions", Intentions(scene.stamp, ("pass",), intentions, 0, views)
                )
                bag.write(f"/{robot}/play", Play(scene.stamp, plays[player.body.name], "", views))
    agents = build_replay_from_bag(tmp_path / "b", SETTINGS, "").build_page_data()["agents"]
    assert [agent["name"] for agent in agents] == ["r1", "r2"]
    assert all({"poses", "plays", "intentions"} <= set(agent) for agent in agents)


def test_short_track_is_counted_but_hidden():
    replay = Replay("Glimpse", SETTINGS)
    for step in range(100):
        names = ["r10", "r2", "ghost"][: 3 if step < 4 else 2]
        replay.add_scene(Scene(step * 10**8, tuple(Player(Body(name, 0, 0)) for name in names)))
    content = replay.build_page_data()
    assert [agent["name"] for agent in content["agents"]] == ["r2", "r10"]
    assert content["omitted_agent_count"] == 1


def test_long_recording_is_decimated_to_size_limit(tmp_path, monkeypatch):
    assert replay_module.MAX_SAMPLE_BYTES * 4 / 3 < 15e6
    monkeypatch.setattr(replay_module, "MAX_SAMPLE_BYTES", 50_000)
    replay = Replay("Long", SETTINGS)
    for step in range(30_000):
        replay.add_scene(Scene(step * 10**7, (Player(Body("a", math.sin(step / 100), 0)),)))
    content = replay.build_page_data()
    assert 25_000 < len(json.dumps(content)) < 70_000
    assert content["time_axis"]["slider_knots_s"] == pytest.approx([0, 300], abs=0.2)


def test_page_updates_on_slider_event_and_timeline_input(open_page, demonstration_replay, tmp_path):
    write_report(tmp_path / "r.html", "Report", replays=[demonstration_replay])
    page = open_page(tmp_path / "r.html")

    def capture_canvases():
        return page.eval_on_selector_all(".viewer canvas", "all => all.map(one => one.toDataURL())")

    before = capture_canvases()
    page.locator(".slider").fill("4")
    assert all(old != new for old, new in zip(before, capture_canvases(), strict=True))
    assert page.inner_text(".time") == "0:04.0"
    assert page.locator(".reliability").all_inner_texts() == ["0.20", "0.00"]

    page.get_by_text("Y shoots").click()
    page.get_by_role("button", name="Pause").wait_for(state="hidden")
    page.locator(".slider").fill(
        str(round(demonstration_replay.build_page_data()["events"][1]["time"] - 0.1, 1))
    )
    assert page.inner_text('.robots [aria-pressed="true"]') == "Y"
    assert "Play: shoot" in page.inner_text(".agent-status")
    assert page.locator(".reliability").all_inner_texts() == ["0.00", "0.25"]

    page.locator(".timeline").click(position={"x": 200, "y": 10})
    clicked = float(page.input_value(".slider"))
    assert clicked < 1
    page.get_by_role("button", name="Play", exact=True).click()
    page.wait_for_function(
        f"() => document.querySelector('.slider').valueAsNumber > {clicked + 0.2}"
    )


def test_totals_match_ground_truth(
    open_page, demonstration_replay, simulated_demonstration, tmp_path
):
    write_report(tmp_path / "r.html", "Report", replays=[demonstration_replay])
    page = open_page(tmp_path / "r.html")
    names = [" ".join(name.split()) for name in page.locator("[scope=col]").all_inner_texts()[1:]]
    totals = dict(
        zip(
            names,
            map(float, page.locator(".robot-total:nth-child(2) td").all_inner_texts()),
            strict=True,
        )
    )
    path = np.array(
        [
            item.body[1:3]
            for scene in simulated_demonstration.scenes
            for item in scene.players
            if item.body.name == "X"
        ]
    )
    assert totals["driven, m"] == pytest.approx(np.hypot(*np.diff(path, axis=0).T).sum(), rel=0.05)
    assert totals["dribble"] == pytest.approx(
        sum(item["X"] == "dribble" for item in simulated_demonstration.plays) / 30, abs=0.1
    )
    assert (totals["passes"], totals["shots"]) == (1, 0)


def test_user_text_is_escaped_everywhere(open_page, tmp_path):
    quoted = '"' + INJECTION_TEXT.replace('"', '""') + '"'
    rows = [f"{t},{quoted},{t // 10 % 2},{quoted if t // 10 % 2 else 'rest'}" for t in range(60)]
    (tmp_path / "o.csv").write_text("\n".join(["t,agent,symbol,play", *rows]))
    team = learn_from_tables([tmp_path / "o.csv"], np.random.default_rng(0), states=1)
    kicks = [
        BallEvent(0, kind, INJECTION_TEXT, "teammate", INJECTION_TEXT, outcome, 0, (0, 0), (0, 0))
        for kind, outcome in (("pass", "completed"), ("shot", "goal"))
    ]
    calls = [
        RefereeCall(0, INJECTION_TEXT, INJECTION_TEXT, command, "teammate")
        for command in ("START", "GOAL")
    ]
    replay = Replay(INJECTION_TEXT, SETTINGS, calls, {"teammate": INJECTION_TEXT}, kicks)
    replay.add_scene(Scene(0, (Player(Body(INJECTION_TEXT, 0, 0)),)))
    replay.add_reliabilities(
        0, (INJECTION_TEXT,), [Intention(INJECTION_TEXT, INJECTION_TEXT, (1.0,))]
    )
    replay.add_play(0, INJECTION_TEXT, "__proto__")
    write_report(
        tmp_path / "r.html",
        INJECTION_TEXT,
        summary=INJECTION_TEXT,
        replays=[replay],
        facts={INJECTION_TEXT: INJECTION_TEXT},
        charts=[
            Chart(
                INJECTION_TEXT,
                INJECTION_TEXT,
                INJECTION_TEXT,
                [Series(INJECTION_TEXT, [0, 1, 2], [0, math.nan, 1])],
            )
        ],
        images=[CaptionedImage(INJECTION_TEXT, np.zeros((8, 8, 3), np.uint8))],
        team=team,
        notes=[INJECTION_TEXT],
    )
    page = open_page(tmp_path / "r.html")
    assert (
        page.title()
        == page.inner_text("h1")
        == page.inner_text(".robot-total th")
        == INJECTION_TEXT
    )
    assert page.eval_on_selector_all("img", "all => all.map(one => one.naturalWidth)") == [8]
    assert page.locator(".phase").count() == len(team.phases.plays) > 1
    assert page.locator(".chart polyline").count() == 1


def test_plays_without_positions_show_timeline_without_field(open_page, tmp_path):
    replay = Replay("Gait", SETTINGS)
    for agent in ("b", "a"):
        for step in range(50):
            replay.add_play(step * 60 * 10**9, agent, "walk" if step < 20 else "run")
    write_report(tmp_path / "r.html", "Gait", replays=[replay, Replay("Empty", SETTINGS)])
    page = open_page(tmp_path / "r.html")
    assert not page.is_visible(".field")
    assert page.locator("tbody tr:first-child td").all_inner_texts() == ["1200.0", "1800.0"]


def create_goal_kick(stamp, team, outcome="goal"):
    return BallEvent(stamp, "shot", "r1", team, "", outcome, stamp, (0, 0), (0, 0))


def test_goals_without_referee_come_from_ball_events():
    kicks = [create_goal_kick(1, "teammate"), create_goal_kick(2, "teammate", "own_goal")]
    assert [goal.team for goal in find_goals(kicks, [])] == ["teammate", "opponent"]


def test_uncalled_goal_counts_only_in_shootout():
    calls = [
        RefereeCall(0, "START", "2nd Half", "START"),
        RefereeCall(10, "START", "Penalties", "START"),
        RefereeCall(12, "Goal+", "Penalties", "GOAL", "teammate"),
        RefereeCall(20, "START", "Penalties", "START"),
    ]
    kicks = [
        create_goal_kick(*row) for row in ((1, "teammate"), (11, "teammate"), (21, "opponent"))
    ]
    goals = [(goal.kick.stamp, goal.team, goal.is_shootout) for goal in find_goals(kicks, calls)]
    assert goals == [(11, "teammate", True), (21, "opponent", True)]
