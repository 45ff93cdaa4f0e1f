import time
import zipfile

import pytest

from harness.refbox_server import OPPONENT_ID, TEAM_ID, RefBoxServer, encode_command
from hmm_imitation.nodes.base_station.refbox_client import LinkChange, RefBoxClient
from hmm_imitation.nodes.base_station.refbox_protocol import (
    MAX_FRAME_BYTES,
    FrameDecoder,
    MalformedFrame,
    RefBoxCommand,
)
from hmm_imitation.nodes.base_station.referee_state import RefereeStateMachine
from hmm_imitation.recordings.refbox.calls import parse_calls


@pytest.fixture
def link():
    with RefBoxServer() as server:
        client = RefBoxClient(server.address, 2.0, 0.05)
        server.accept_client()
        assert collect_events(client, 1) == [LinkChange(True)]
        yield server, client
        client.close()


def collect_events(client, count):
    events, deadline = [], time.monotonic() + 60
    while len(events) < count and time.monotonic() < deadline:
        events += client.pop_events()
        time.sleep(0.005)
    return events


@pytest.mark.parametrize("chunk_size", [1, 7, 1000])
def test_frames_are_decoded_however_they_are_split(chunk_size):
    data = encode_command(" STOP\n") + b"\0 \0" + encode_command("IS_ALIVE", TEAM_ID, robotID=3)
    decoder = FrameDecoder()
    chunks = [data[start : start + chunk_size] for start in range(0, len(data), chunk_size)]
    events = [event for chunk in chunks for event in decoder.decode_bytes(chunk)]
    assert events == [RefBoxCommand("STOP"), RefBoxCommand("IS_ALIVE", TEAM_ID, 3)]


def test_malformed_frame_does_not_affect_the_next(link):
    server, client = link
    frames = [
        *(b'{"command": "STA', b"\xff\xfe", b"S", b"[]", b"null", b"[" * 90_000, b"1" * 5000),
        *(b'{"command": 5}', b'{"targetTeam": ""}', b'{"command": "START", "targetTeam": [1]}'),
        b" " * 20 * MAX_FRAME_BYTES + encode_command("START")[:-1],
    ]
    server.connection.sendall(b"".join(frame + b"\0" + encode_command("STOP") for frame in frames))
    events = collect_events(client, 2 * len(frames))
    assert [type(event) for event in events[::2]] == [MalformedFrame] * len(frames)
    assert events[1::2] == [RefBoxCommand("STOP")] * len(frames)


def test_backoff_grows_with_refusals_and_a_partial_frame_is_discarded(link):
    server, client = link
    for delay in ("0.05", "0.1", "0.2"):
        server.connection.sendall(b'{"command": ')
        server.accept_client()
        lost, restored = collect_events(client, 2)
        assert (lost.is_connected, restored.is_connected) == (False, True)
        assert lost.reason.endswith(f"retrying after {delay} s")
    server.send_command("WELCOME", TEAM_ID)
    server.accept_client()
    welcome, lost, _ = collect_events(client, 3)
    assert welcome == RefBoxCommand("WELCOME", TEAM_ID)
    assert lost.reason.endswith("retrying after 0.05 s")


def test_calls_of_the_2016_final_give_its_phases_and_ends(link, data_directory):
    server, client = link
    with zipfile.ZipFile(data_directory / "matches/refbox-2016/test_log2.zip") as archive:
        calls = parse_calls(archive.read("20160703_155014.msl").decode().splitlines())
    periods = {
        **{"1st half": "FIRST_HALF", "Overtime 1st half": "FIRST_HALF_OVERTIME"},
        **{"2nd half": "SECOND_HALF", "Overtime 2nd half": "SECOND_HALF_OVERTIME"},
    }
    teams = {"CYAN": TEAM_ID, "MAGENTA": OPPONENT_ID, "": ""}
    server.send_command("WELCOME", TEAM_ID)
    for call in calls:
        server.send_command(call.command or periods.get(call.text, "RED_CARD"), teams[call.team])
    machine = RefereeStateMachine(7.0)
    welcome, *events = collect_events(client, 1 + len(calls))
    machine.handle_command(*welcome[:2], 0.0)
    goals, start_count, restart_call = {}, 0, None
    for call, event in zip(calls, events, strict=True):
        machine.handle_command(*event[:2], call.stamp / 1e9)
        state = machine.get_game_state(call.stamp / 1e9)
        if call.command == "START":
            start_count += 1
            goals.setdefault(call.period, set()).add(state.goal_attacked)
            assert state.phase == "restart"
            assert state.restart.replace("_", "").upper() == restart_call.command
            assert (state.restart_team == "teammate") == (restart_call.team == "CYAN")
        elif call.command == "STOP":
            assert not state.playing
        elif call.command and call.team:
            restart_call = call
    assert start_count == 28
    assert list(goals.values()) == [{"+x"}, {"-x"}, {"-x"}, {"+x"}, {"+x"}]
