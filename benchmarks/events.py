"""Passes and shots in real matches, through `api.events` with every default.

A Metrica event is found if one of ours has the same player within 0.5 s; each of ours counts once.
Passes are scored on the second half, and were developed on the first. Shots are scored on the whole
match. The baseline gives the ball to the nearest player within a radius, and lists a pass at a
player's last frame before a teammate's. Its radius is the best for the half that it is scored on.
The same is measured with 0.15 m of noise on every position at 12.5 Hz.

In the RefBox log, a hand-over is an engaged ball sensor followed by a teammate's within one
interval of play, in the raw world states. The sensors are then removed from a copy of the log. A
hand-over is found if a completed pass between the same robots starts within 1.5 s of the last
reading. A penalty is found if the first event after its START is a shot by a field robot. The
recall is 0 unless both goals go to the right team, and at most 1.5 times as many completed passes
are listed as the sensors show.
"""

import os
import re
import zipfile
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from harness.metrica import FRAME_RATE_HZ, read_metrica, write_tracks
from hmm_imitation import api
from hmm_imitation.recordings.refbox.log_files import RefboxFiles

NAMES = (
    "events_pass_f1",
    "events_errors_vs_nearest_player",
    "events_shot_f1",
    "events_refbox_recall",
    "events_noisy_pass_f1",
    "events_noisy_errors_vs_nearest_player",
)

_TOLERANCE_S, _HAND_OVER_TOLERANCE_S = 0.5, 1.5
_RADII_M = (0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.5, 0.6, 0.75, 1.0, 1.25, 1.5, 2.0)
_NOISE_M = 0.15

type Kicks = Sequence[tuple[float, str]]


def score_kicks(found: Kicks, expected: Kicks) -> tuple[float, float, float]:
    """Return the F1, precision and recall of pairs of time and player."""
    remaining = list(expected)
    for time, player in found:
        matches = [kick for kick in remaining if kick[1] == player]
        if matches := [kick for kick in matches if abs(kick[0] - time) <= _TOLERANCE_S]:
            remaining.remove(matches[0])
    hits = len(expected) - len(remaining)
    return 2 * hits / (len(found) + len(expected)), hits / max(len(found), 1), hits / len(expected)


def find_nearest_players(positions: pd.DataFrame) -> pd.DataFrame:
    """Return the row of the player nearest to the ball in each frame, with its `distance`."""
    is_ball = positions["object"] == "ball"
    rows = positions[~is_ball].merge(positions[is_ball], on="frame", suffixes=("", "_ball"))
    rows["distance"] = np.hypot(rows["x"] - rows["x_ball"], rows["y"] - rows["y_ball"])
    return rows.loc[rows.groupby("frame")["distance"].idxmin()]


def list_nearest_player_passes(nearest: pd.DataFrame, radius: float) -> Kicks:
    """Return the baseline's passes for `radius` in m."""
    holders = nearest[nearest["distance"] <= radius][["frame", "object", "team"]].to_numpy()
    return [
        (frame / FRAME_RATE_HZ, player)
        for (frame, player, team), (_, next_player, next_team) in pairwise(holders)
        if player != next_player and team == next_team
    ]


def measure_metrica(positions: pd.DataFrame, labels: pd.DataFrame) -> tuple[float, float, float]:
    """Return the pass F1, its error ratio to the baseline, and the shot F1."""
    with TemporaryDirectory() as directory:
        events = pd.DataFrame(api.events(write_tracks(Path(directory, "tracks.csv"), positions)))
    second_half = positions[positions["period"] == 2]
    is_pass = (events["outcome"] == "completed") & (
        events["t"] >= second_half["frame"].min() / FRAME_RATE_HZ
    )
    columns = ["Start Time [s]", "From"]
    passes = labels[(labels["Type"] == "PASS") & (labels["Period"] == 2)][columns].values.tolist()
    pass_scores = score_kicks(events[is_pass][["t", "agent"]].values.tolist(), passes)
    shot_scores = score_kicks(
        events[events["kind"] == "shot"][["t", "agent"]].values.tolist(),
        labels[labels["Type"] == "SHOT"][columns].values.tolist(),
    )
    nearest = find_nearest_players(second_half)
    baseline, radius = max(
        (score_kicks(list_nearest_player_passes(nearest, radius), passes), radius)
        for radius in _RADII_M
    )
    print(
        f"  F1, precision, recall: passes {np.round(pass_scores, 3)}, nearest player within "
        f"{radius} m {np.round(baseline, 3)}, shots {np.round(shot_scores, 3)}"
    )
    return pass_scores[0], (1 - pass_scores[0]) / (1 - baseline[0]), shot_scores[0]


def list_hand_overs(log: Path) -> list[tuple[float, str, str]]:
    """Return the time, passer and receiver of each hand-over by the ball sensors."""
    files, hand_overs = RefboxFiles(log), []
    intervals = files.read_referee_log()[1] or []

    def find_interval(stamp: int) -> int | None:
        return next((start for start, end, _ in intervals if start <= stamp < end), None)

    readings = sorted(
        (stamp, f"{team}{robot['id']}")
        for team in files.teams
        for stamp, state in files.iter_world_states(team, lambda s: bool(find_interval(s)))
        for robot in state["robots"]
        if any(re.fullmatch("ball ?engaged", key, re.I) and robot[key] == 1 for key in robot)
    )
    for (stamp, passer), (next_stamp, receiver) in pairwise(readings):
        is_to_teammate = passer != receiver and passer[0] == receiver[0]
        if is_to_teammate and find_interval(stamp) == find_interval(next_stamp):
            hand_overs.append((stamp / 1e9, passer, receiver))
    return hand_overs


def measure_refbox(log: Path) -> float:
    """Return the recall of hand-overs and penalties, from a copy of `log` without sensors."""
    with TemporaryDirectory() as directory, zipfile.ZipFile(log) as archive:
        for name in archive.namelist():
            content = re.sub(rb'(?i)"ball[ _]?engaged"', b'"removed"', archive.read(name))
            Path(directory, name).write_bytes(content)
        events = pd.DataFrame(api.events(directory))
    hand_overs, passes = list_hand_overs(log), events[events["outcome"] == "completed"]
    results = [
        (
            (passes["agent"] == passer)
            & (passes["receiver"] == receiver)
            & ((passes["t"] - time).abs() < _HAND_OVER_TOLERANCE_S)
        ).any()
        for time, passer, receiver in hand_overs
    ]
    rows = events.to_dict("records")
    results += [
        kick["kind"] == "shot" and not kick["agent"].endswith("1")
        for call, start, kick in zip(rows, rows[1:], rows[2:], strict=False)
        if "Penalty" in call["text"] and start["text"] == "START"
    ]
    scorers = events[events["outcome"] == "goal"]["team"].tolist()
    print(
        f"  RefBox: {sum(results)} of {len(results)} found; {len(passes)} passes listed for "
        f"{len(hand_overs)} hand-overs; goals by {scorers}"
    )
    is_valid = scorers == ["Water", "Tech Uni"] and len(passes) <= 1.5 * len(hand_overs)
    return float(np.mean(results)) if is_valid else 0.0


def measure() -> dict[str, float]:
    """Return the figures in `NAMES`, or nothing if the matches are unavailable."""
    matches = Path(os.environ.get("HMM_IMITATION_DATA", "")) / "matches"
    if not (matches / "metrica-game-1").is_dir():
        print("events: HMM_IMITATION_DATA does not name a directory with the matches")
        return {}
    recall = measure_refbox(matches / "refbox-2016/test_log.zip")
    positions, labels = read_metrica(matches / "metrica-game-1")
    noisy = positions[positions["frame"] % 2 == 0].copy()
    noisy[["x", "y"]] += np.random.default_rng(10_000).normal(0, _NOISE_M, (len(noisy), 2))
    figures = *measure_metrica(positions, labels), recall, *measure_metrica(noisy, labels)[:2]
    return dict(zip(NAMES, figures, strict=True))
