"""The events of the example tracks in `cases/tracks`, beside the directory of real data."""

import pytest

from hmm_imitation import api

PASS, GOAL = ("pass", "h1", "h2", "completed"), ("shot", "h1", "", "goal")
EXPECTED_EVENTS = {
    "pass_near_opponent": [PASS],
    "pass_near_referee": [PASS],
    "short_pass": [PASS],
    "slow_pass": [PASS],
    "goal_past_keeper": [GOAL],
    "keeper_rebound": [("shot", "h1", "a1", "saved")],
    "field_22m_shot": [GOAL],
    "field_22m_wing_pass": [PASS],
    "field_105m_shot": [GOAL],
    "ball_lost_as_zero": [],
}


@pytest.fixture
def case_directory(data_directory):
    if not (directory := data_directory.parent / "cases/tracks").is_dir():
        pytest.skip(f"{directory} does not exist")
    return directory


@pytest.mark.parametrize("name", EXPECTED_EVENTS)
def test_case_gives_expected_events(case_directory, name):
    table = api.events(case_directory / f"{name}.csv")
    columns = (table[column] for column in ("kind", "agent", "receiver", "outcome"))
    assert list(zip(*columns, strict=True)) == EXPECTED_EVENTS[name]


def test_clock_restart_names_the_line(case_directory):
    with pytest.raises(api.InputError, match="line 284: t starts again"):
        api.events(case_directory / "clock_restarts.csv")


def test_refbox_version_2_lists_calls_with_teams(case_directory):
    table = api.events(case_directory / "refbox_v2.zip")
    is_call = table["kind"] == "referee"
    assert list(zip(table["text"][is_call], table["team"][is_call], strict=True)) == [
        ("Alpha Kickoff", "Alpha"),
        ("START", ""),
        ("STOP", ""),
        ("Alpha Goal+", "Alpha"),
        ("Beta Substitution of robot 3", "Beta"),
    ]
