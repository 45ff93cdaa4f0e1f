"""The referee's file of both RefBox versions."""

import pytest

from hmm_imitation.recordings.refbox.calls import find_play_intervals, match_team_names, parse_calls
from hmm_imitation.recordings.refbox.log_files import RefboxFiles


def test_both_versions_give_commands_with_their_teams():
    lines = [
        "New BaseStation @ 192.0.2.1",
        "1000,00:00(00:00),1st Half - STOP,p,MAGENTA Penalty Kick",
        "2000,00:00(00:00),1st Half,START,",
        "3000,00:00(00:00),1st Half - STOP,STOP,",
        "4000,00:00(00:00),1st Half - STOP,Goal+,Alpha, the team",
        "5000,00:00(00:00),1st Half - STOP,Substitution,robotID:3,Beta",
    ]
    calls = parse_calls(lines)
    assert [(call.text, call.command, call.team) for call in calls] == [
        ("MAGENTA Penalty Kick", "PENALTY", "MAGENTA"),
        ("START", "START", ""),
        ("STOP", "STOP", ""),
        ("Alpha, the team Goal+", "GOAL", "Alpha, the team"),
        ("Beta Substitution of robot 3", "", "Beta"),
    ]
    assert find_play_intervals(calls) == [(2 * 10**9, 3 * 10**9, "1st Half")]


@pytest.mark.parametrize(
    ("names", "aliases", "expected"),
    [
        (["North Robot Club", "Delta"], {"A": ["Delta"], "B": ["NRC"]}, ["B", "A"]),
        (["Alpha", "Beta"], {"A": ["Alpha"]}, ["A", "B"]),
        (["Alpha", "Alpha B"], {"A": ["Alpha"], "B": ["Alpha"]}, ["A", "B"]),
        (["Alpha", "Alpha A"], {"A": ["Alpha"], "B": ["Alpha"]}, ["B", "A"]),
        (["TeamRight", "CYAN"], {}, ["B", "A"]),
        (["Alpha", "Beta"], {"A": ["xyz"], "B": ["qrs"]}, [None, None]),
    ],
)
def test_full_names_are_matched_to_the_team_files(names, aliases, expected):
    assert list(map(match_team_names(names, aliases).get, names)) == expected


def test_merged_log_is_not_a_second_match(tmp_path):
    for part in ("", ".A", ".B", ".merged"):
        (tmp_path / f"m{part}.msl").write_text("[]")
    assert RefboxFiles(tmp_path).teams == RefboxFiles(tmp_path / "m.merged.msl").teams == ["A", "B"]
