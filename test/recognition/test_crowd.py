"""Recognition among opponents: only the player on the ball passes or shoots, at any scale."""

import numpy as np
import pytest

from hmm_imitation import api

STEP_S = 0.04


def write_tracks(path, tracks, scale, field_length):
    """Write complex positions [step] by name. Names that start with `a` are opponents."""
    rows = ["t,object,x,y,team", f"0,goal,{field_length / 2},0,home"]
    rows.append(f"0,own_goal,{-field_length / 2},0,home")
    for step in range(len(tracks["ball"])):
        for name, track in tracks.items():
            point, team = scale * track[step], {"h": "home", "a": "away"}.get(name[0], "")
            rows.append(f"{step * STEP_S:.2f},{name},{point.real:.4f},{point.imag:.4f},{team}")
    path.write_text("\n".join(rows) + "\n")
    return path


def create_attack(goal_x, team_size):
    """h1 dribbles and passes at 2 s; h2 shoots at its first touch at 3 s, 3.5 m from the goal.

    Lengths are a robot's. Every other player runs at the ball's path or at the goal.
    """
    t = np.arange(0, 3.5, STEP_S)
    reception, kick = goal_x - 3.5 + 0.3j, goal_x - 7.5 + 3j
    direction = (reception - kick) / abs(reception - kick)
    ball = np.where(t < 2, kick + (t - 2) * direction, kick + (t - 2) * (reception - kick))
    ball = np.where(t < 3, ball, reception + 6 * (t - 3))
    tracks = {
        "ball": ball,
        "h1": kick + (np.minimum(t, 2) - 2.35) * direction,
        "h2": reception - 0.3 + (np.minimum(t, 3) - 3) * (0.8 + 0.4j),
        "a1": (kick + reception) / 2 + 0.9j * direction + 0 * t,
    }
    for index in range(2, team_size + 1):
        tracks[f"a{index}"] = goal_x - 1 - index - 2j + (0.3 + 0.2j) * t
        if index > 2:
            tracks[f"h{index}"] = kick - 2.5 - 0.6 * index + (index % 4 - 3) * 1j + t * direction
    return tracks


def get_kick_rows(table):
    rows = zip(table["t"].round(2), table["agent"], table["behavior"], strict=True)
    return {row for row in rows if row[2] in ("pass", "shoot")}


@pytest.mark.parametrize(
    ("scale", "field_length", "team_size"), [(1.0, 18.0, 5), (1.05 / 0.36, 105.0, 11)]
)
def test_only_passer_and_receiver_get_their_kicks(tmp_path, scale, field_length, team_size):
    tracks = create_attack(field_length / 2 / scale, team_size)
    path = write_tracks(tmp_path / "attack.csv", tracks, scale, field_length)
    rows = get_kick_rows(api.recognize(path))
    assert {(1.68, "h1", "pass"), (2.68, "h2", "shoot")} <= rows
    assert all((agent, t < 2.1) in (("h1", True), ("h2", False)) for t, agent, _ in rows)
    assert max(rows)[0] < 3.1


def test_stationary_robot_among_opponents_gets_no_behavior_from_arriving_ball(tmp_path):
    t = np.arange(0, 4, STEP_S)
    tracks = {"ball": 5 + np.maximum(4 - 2 * t, 0.36) + 0j, "h1": 5 + 0j * t, "a1": 3j + 0 * t}
    table = api.recognize(write_tracks(tmp_path / "idle.csv", tracks, 1.0, 18.0))
    assert set(table["behavior"]) == {""}


def test_runners_of_one_team_get_no_kick_while_teammate_has_ball(tmp_path):
    t = np.arange(0, 4, STEP_S)
    tracks = {"ball": t + 0.36 + 0j, "h1": t + 0j, "h2": 1.2 * t - 2.5 + (1 - 0.2 * t) * 1j}
    table = api.recognize(write_tracks(tmp_path / "runners.csv", tracks, 1.0, 18.0))
    assert {row[1:] for row in get_kick_rows(table)} == {("h1", "shoot")}
    assert table["shoot"][table["agent"] == "h2"].max() == 0
