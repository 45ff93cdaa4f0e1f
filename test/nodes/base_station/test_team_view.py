"""What the base station makes of the robots' messages: world states and the status page."""

import json
import math
import urllib.error
import urllib.request
from contextlib import closing

import pytest

from hmm_imitation.nodes.base_station.refbox_protocol import encode_frame
from hmm_imitation.nodes.base_station.status_page import StatusPageServer, build_page_state
from hmm_imitation.nodes.base_station.team_monitor import TeamMonitor
from hmm_imitation.nodes.base_station.world_state import build_world_state
from hmm_imitation.settings import Settings
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.records import Body, GameState, Odometry, Pose, Status, Telemetry, Velocity

MARKUP = '<img src="x" onerror="document.title = 1">'
GAME_STATE = GameState(0, True, "+x", "", "setup", "free_kick", "opponent")


def create_reports():
    """r1 and r2 see each other and one opponent; r3 is lost, r4 has no frames, r5 is absent."""
    monitor, odometry = (
        TeamMonitor(["r1", "r2", "r3", "r4", "r5"]),
        Odometry(0, Pose(), Velocity(1)),
    )
    first = Telemetry(
        *(0, 1, Status(odometry, Pose(-4, 1, math.pi / 2), True)),
        *(Body("ball", 2, 0, 0.5), Body("", 0, -1), (Body("", 1, -6), Body("", -3, -4))),
        *("keeper", "block", "defend", "keep_station"),
    )
    obstacles = Body("", -6, -1.1), Body("", -2, -4.2, sigma=0.3)
    second = Telemetry(0, 2, Status(pose=Pose(2, 2)), obstacles=obstacles, tactic=MARKUP)
    third = Telemetry(0, 3, ball=Body("ball", 1, 1), stopped="the pose is unknown")
    for name, telemetry in [("r1", first), ("r2", second), ("r3", third)]:
        monitor.handle_telemetry(name, telemetry, 10.0)
    monitor.handle_telemetry("r4", first, 8.0)
    monitor.handle_diagnostic("/r4/drive", "stopped: no fresh frames", 9.5)
    monitor.handle_diagnostic("/r4/perception", "no messages on image_raw", 9.5)
    monitor.handle_diagnostic("/r5/drive", "stopped: motion is disabled", 1.0)
    monitor.handle_diagnostic("/base_station", "no link", 10.0)
    return monitor.list_reports(10.05)


def test_world_state_has_the_leagues_structure_and_frame():
    frame = encode_frame(build_world_state("Tëam", GAME_STATE, create_reports(), 0.25))
    assert frame.isascii()
    assert frame.index(b"\0") == len(frame) - 1
    state, unknown = json.loads(frame[:-1]), [None] * 3
    first, second, third = state.pop("robots")
    assert state == {
        **{"type": "worldstate", "teamName": "Tëam", "intention": "setup free_kick", "ageMs": 50},
        "balls": [{"position": [-3, -4, None], "velocity": [-0.5, 0, None], "confidence": 1}],
        "obstacles": [{"position": [2, 0], "velocity": [0, 0], "confidence": 1, "radius": 0.25}],
    }
    assert first == {
        **{"id": 1, "pose": [-1, -4, 1.571], "targetPose": [-1, -3, None], "velocity": [-1, 0, 0]},
        **{"intention": "block", "batteryLevel": -1, "ballEngaged": 1},
    }
    assert first.keys() == second.keys() == third.keys()
    assert (second["velocity"], third["pose"]) == (unknown, unknown)


@pytest.fixture
def server():
    with closing(StatusPageServer("127.0.0.1", 0)) as server:
        server.state = build_page_state(Settings().field, GAME_STATE, create_reports(), team=MARKUP)
        yield server


def test_page_shows_the_team_live_and_keeps_text_as_text(server, browser):
    page, errors = browser.new_page(), []
    page.on("pageerror", errors.append)
    page.goto(server.url)
    page.get_by_text("setup: free kick for the opponents").wait_for()
    # One script reads all rows, because each poll replaces them.
    rows = page.evaluate("""() => [...document.querySelectorAll("#robots tr")].map(
        (row) => [...row.cells].map((cell) => cell.innerText))""")
    assert rows == [
        ["r1", "1", "keeper", "block", "defend", "driving"],
        ["r2", "2", "", "", MARKUP, "its play is to stand"],
        ["r3", "3", "", "", "", "the pose is unknown"],
        ["r4", "", "", "", "", "no fresh frames\nperception: no messages on image_raw"],
        ["r5", "", "", "", "", "no message from this robot"],
    ]
    assert page.inner_text("h1") == MARKUP
    assert not page.locator("img, button, input, form").count()
    assert [page.locator(f"circle.{kind}").count() for kind in ("robot", "obstacle")] == [2, 1]
    assert float(page.get_attribute(".ball", "cx")) == pytest.approx(-4)

    second_half = GameState(0, False, "-x", phase="stopped")
    server.state = build_page_state(Settings().field, second_half, create_reports())
    page.get_by_text("← we attack").wait_for()
    assert float(page.get_attribute(".ball", "cx")) == pytest.approx(4)
    assert page.inner_text("#phase") == "stopped"
    server.close()
    page.get_by_role("alert").wait_for()
    assert not errors


@pytest.mark.parametrize(
    ("path", "options", "status"),
    [
        ("state.json", {"data": b"{}"}, 501),
        ("page.html", {}, 404),
        ("state.json", {"headers": {"Host": "other.test"}}, 403),
    ],
)
def test_server_refuses_other_requests(server, path, options, status):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with pytest.raises(urllib.error.HTTPError) as error:
        opener.open(urllib.request.Request(server.url + path, **options))
    assert error.value.code == status


def test_occupied_port_names_the_remedy(server):
    with pytest.raises(InputError, match="set page_host or page_port"):
        StatusPageServer("127.0.0.1", server.server_port)
