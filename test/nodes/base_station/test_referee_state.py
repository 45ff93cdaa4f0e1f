import pytest

from harness.refbox_server import OPPONENT_ID, TEAM_ID
from hmm_imitation.nodes.base_station.referee_state import RefereeStateMachine


def create_machine(*commands, goal="+x"):
    machine = RefereeStateMachine(7.0, goal)
    for command in ("WELCOME", *commands):
        machine.handle_command(command, TEAM_ID if command == "WELCOME" else "", 0.0)
    return machine


def get_phase(machine, now=0.0):
    state = machine.get_game_state(now)
    assert state.playing == (state.phase != "stopped")
    return state.phase, state.restart, state.restart_team


@pytest.mark.parametrize(
    ("command", "target", "restart", "team"),
    [
        ("KICKOFF", TEAM_ID, "kickoff", "teammate"),
        ("KICKOFF", f"{TEAM_ID}:1", "kickoff", "opponent"),
        ("FREEKICK", OPPONENT_ID, "free_kick", "opponent"),
        ("GOALKICK", TEAM_ID, "goal_kick", "teammate"),
        ("THROWIN", TEAM_ID, "throw_in", "teammate"),
        ("CORNER", "", "corner", "opponent"),
        ("PENALTY", OPPONENT_ID, "penalty", "opponent"),
        ("DROP_BALL", "", "dropped_ball", ""),
    ],
)
def test_restart_is_set_up_started_and_expires(command, target, restart, team):
    machine = create_machine()
    machine.handle_command(command, target, 0.0)
    for neutral in ("RED_CARD", "REPAIR", "SUBGOAL", "IS_ALIVE", "FIRST_HALF", "WELCOME", "NEW"):
        machine.handle_command(neutral, OPPONENT_ID, 1.0)
    assert get_phase(machine, 20.0) == ("setup", restart, team)
    machine.handle_command("START", "", 20.0)
    machine.handle_command("START", "", 25.0)
    assert get_phase(machine, 26.9) == ("restart", restart, team)
    assert get_phase(machine, 27.0) == ("play", "", "")


@pytest.mark.parametrize(
    "command", ["STOP", "HALF_TIME", "END_PART", "END_GAME", "GAMEOVER", "GAME_OVER", "RESET"]
)
def test_stop_cancels_the_restart(command):
    assert get_phase(create_machine("CORNER", command)) == ("stopped", "", "")
    assert get_phase(create_machine("CORNER", command, "START")) == ("play", "", "")
    assert get_phase(create_machine(command, "PARK")) == ("park", "", "")


def test_team_stays_stopped_until_welcomed_and_started_again():
    machine = create_machine("START")
    machine.handle_disconnection(1.0)
    for command, target in [("KICKOFF", TEAM_ID), ("START", ""), ("WELCOME", f"{TEAM_ID}:1")]:
        machine.handle_command(command, target, 2.0)
        assert get_phase(machine) == ("stopped", "", "")
    machine.handle_command("CORNER", f"{TEAM_ID}:1", 3.0)
    assert get_phase(machine) == ("setup", "corner", "teammate")


@pytest.mark.parametrize(
    ("commands", "expected"),
    [
        ("FIRST_HALF START STOP", "-x"),
        ("FIRST_HALF START HALF_TIME HALF_TIME", "+x"),
        ("FIRST_HALF START HALF_TIME SECOND_HALF START RESET START", "+x"),
        ("FIRST_HALF START STOP SECOND_HALF", "+x"),
        ("KICKOFF SECOND_HALF START", "-x"),
        ("HALF_TIME SECOND_HALF END_GAME FIRST_HALF_OVERTIME HALF_TIME", "-x"),
    ],
)
def test_ends_change_once_per_half_time(commands, expected):
    machine = create_machine(*commands.split(), goal="-x")
    assert machine.get_game_state(0.0).goal_attacked == expected


@pytest.mark.parametrize(("delay_s", "expected"), [(0.5, "+x"), (60.0, "-x")])
def test_only_a_reset_that_disconnects_restores_the_ends(delay_s, expected):
    machine = create_machine("HALF_TIME", "RESET")
    machine.handle_disconnection(delay_s)
    assert machine.get_game_state(delay_s).goal_attacked == expected


def test_operator_swap_replaces_a_missed_half_time():
    machine = create_machine("FIRST_HALF", "START", "STOP")
    machine.swap_ends()
    machine.handle_command("SECOND_HALF", "", 0.0)
    assert machine.get_game_state(0.0).goal_attacked == "-x"
