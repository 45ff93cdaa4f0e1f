"""Recognition in real matches, through `api.recognize` with every default.

The Metrica match is written as one tracks table per half, without the time that is more than 2 s
from a tracked ball: no kick is recognised without a ball. The figures are for the whole match, and
each half is printed too. The rule was developed on the first half and on the RefBox log.

`recognition_on_ball_share` is the fraction of `pass` and `shoot` rows whose agent has the ball or
is the next to touch it, in the worse of the two matches. In Metrica's events, the start of a pass,
shot, loss or ball out is a touch, and a player has the ball from a recovery, a set piece or the end
of a pass until the next touch. In the RefBox log, an engaged ball sensor is a touch. Three robots
have no sensor, and the others miss brief contacts, so `TouchDetector` adds touches with hindsight
at the instants without an engaged sensor; the fraction by the sensors alone is printed. Rows after
the last touch of a stretch of play count as wrong.

`recognition_vs_nearest_player` compares the macro F1 of `pass` and `shoot`, named for the kicker
0.3 s before each of Metrica's passes and shots, with that of a rule: the player nearest to the ball
has it, and shoots within a distance from the goal, else passes. The rule's distance is the best one
for the first half.
"""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pandas as pd

from harness.metrica import FIELD_LENGTH_M, FRAME_RATE_HZ, read_metrica, write_tracks
from hmm_imitation import api
from hmm_imitation.offline.sources import open_recording
from hmm_imitation.settings import Settings
from hmm_imitation.world.ball.holder import find_holder
from hmm_imitation.world.ball.scale import ControlRadius
from hmm_imitation.world.ball.touches import TouchDetector
from hmm_imitation.world.stamps import is_time_jump, to_seconds

NAMES = (
    "recognition_on_ball_share",
    "recognition_vs_nearest_player",
    "recognition_kick_f1",
    "recognition_kick_f1_nearest_player",
)

KICK_BEHAVIORS = {"PASS": "pass", "SHOT": "shoot"}
_LEAD_FRAMES = 8
"""The latest frame that is at least 0.3 s before a kick."""
_MARGIN_FRAMES = 50
_SHOT_DISTANCES_M = range(8, 41)


class KickSample(NamedTuple):
    """A real kick, with the recognised behaviour and the rule's inputs 0.3 s before it."""

    expected: str
    recognized: str
    is_nearest: bool
    goal_distance: float


def recognize_half(positions: pd.DataFrame) -> pd.DataFrame:
    """Return frame, agent and behavior of the `pass` and `shoot` rows of one half."""
    ball_frames = positions["frame"][positions["object"] == "ball"].to_numpy()
    frames = np.unique(ball_frames[:, None] + np.arange(-_MARGIN_FRAMES, _MARGIN_FRAMES + 1))
    table = positions[positions["frame"].isin(frames)]
    with TemporaryDirectory() as directory:
        rows = select_kick_rows(api.recognize(write_tracks(Path(directory, "tracks.csv"), table)))
    return rows.assign(frame=(rows["t"] * FRAME_RATE_HZ).round().astype(int))


def select_kick_rows(table: api.Table) -> pd.DataFrame:
    """Return t, agent and behavior of the `pass` and `shoot` rows."""
    is_kick = np.isin(table["behavior"], list(KICK_BEHAVIORS.values()))
    return pd.DataFrame({name: table[name][is_kick] for name in ("t", "agent", "behavior")})


def check_metrica_rows(rows: pd.DataFrame, events: pd.DataFrame) -> list[bool]:
    """Return whether each row's agent has the ball or is the next to touch it."""
    touches = []
    columns = ["Type", "Start Frame", "End Frame", "From", "To"]
    for kind, start, end, player, receiver in events[columns].itertuples(index=False):
        if kind in ("RECOVERY", "SET PIECE", "PASS", "SHOT", "BALL LOST", "BALL OUT"):
            touches.append((start, player, kind in ("RECOVERY", "SET PIECE")))
        if kind == "PASS":
            touches.append((end, receiver, True))
    touches.sort(key=lambda touch: touch[0])
    frames, players, keeps_ball = zip((-1, "", False), *touches, (np.inf, "", False), strict=True)
    return [
        agent == players[index] or (keeps_ball[index - 1] and agent == players[index - 1])
        for agent, index in zip(rows["agent"], np.searchsorted(frames, rows["frame"]), strict=True)
    ]


def iter_kick_samples(
    rows: pd.DataFrame, events: pd.DataFrame, positions: pd.DataFrame, home_goal_x: float
) -> Iterator[KickSample]:
    """Yield a sample for each pass and shot in `events`."""
    behaviors = dict(
        zip(zip(rows["frame"], rows["agent"], strict=True), rows["behavior"], strict=True)
    )
    kicks = events[events["Type"].isin(KICK_BEHAVIORS)]
    kicks = kicks.assign(frame=kicks["Start Frame"] - _LEAD_FRAMES)
    positions = positions[positions["frame"].isin(kicks["frame"])]
    for kind, team, kicker, frame in kicks[["Type", "Team", "From", "frame"]].to_numpy():
        scene = positions[positions["frame"] == frame]
        points = dict(zip(scene["object"], scene["x"] + 1j * scene["y"], strict=True))
        ball, goal = points.pop("ball", np.nan), home_goal_x * (1 if team == "Home" else -1)
        distances = {name: abs(point - ball) for name, point in points.items()}
        yield KickSample(
            KICK_BEHAVIORS[kind],
            behaviors.get((frame, kicker), ""),
            distances.get(kicker, np.nan) <= min(distances.values(), default=0.0),
            abs(points.get(kicker, np.nan) - goal),
        )


def compute_f1_scores(pairs: Iterable[tuple[str, str]]) -> list[float]:
    """Return the F1 of `pass` and of `shoot` from pairs of expected and named behaviour."""
    counts = Counter(pairs)
    return [
        2 * counts[name, name] / sum(count * pair.count(name) for pair, count in counts.items())
        for name in KICK_BEHAVIORS.values()
    ]


def score_nearest_player(samples: list[KickSample], shot_distance: float) -> list[float]:
    """Return the F1 scores of the rule that shoots within `shot_distance` (m) of the goal."""
    return compute_f1_scores(
        (expected, ("shoot" if distance < shot_distance else "pass") if is_nearest else "")
        for expected, _, is_nearest, distance in samples
    )


def measure_refbox_share(log: Path) -> float:
    """Return the on-ball fraction of the RefBox log."""
    recording = open_recording(log, Settings())
    scenes = [scene for scene, _ in recording.iter_scenes()]
    radius = ControlRadius(recording.settings.field.length, recording.settings.robot.hold_distance)
    detector, touchers = TouchDetector(radius), defaultdict(set)
    for scene in scenes:
        for touch in detector.step(scene, find_holder(scene, radius.value)):
            touchers[touch.scene.stamp].add(touch.player.body.name)
    rows, fractions = select_kick_rows(api.recognize(log)), []
    for added_touches in ({}, touchers):
        next_touchers: dict[float, set[str]] = {}
        names: set[str] = set()
        for scene, following in zip(scenes[::-1], [scenes[-1], *scenes[:0:-1]], strict=True):
            engaged = {player.body.name for player in scene.players if player.holds_ball}
            later = set() if is_time_jump(scene.stamp, following.stamp) else names
            names = engaged or added_touches.get(scene.stamp) or later
            next_touchers[to_seconds(scene.stamp)] = names
        pairs = zip(rows["t"], rows["agent"], strict=True)
        fractions.append(float(np.mean([agent in next_touchers[t] for t, agent in pairs])))
    print(f"  RefBox: {fractions[1]:.3f} of {len(rows)} rows; {fractions[0]:.3f} by sensors alone")
    return fractions[1]


def measure() -> dict[str, float]:
    """Return the four figures, and print those of each half."""
    matches = Path(os.environ.get("HMM_IMITATION_DATA", "")) / "matches"
    if not (matches / "metrica-game-1").is_dir():
        print("recognition_crowd: HMM_IMITATION_DATA does not name a directory with the matches")
        return {}
    refbox_share = measure_refbox_share(matches / "refbox-2016/test_log.zip")
    positions, events = read_metrica(matches / "metrica-game-1")
    results: dict[str, tuple[list[bool], list[KickSample]]] = {}
    for period, home_goal_x in ((1, FIELD_LENGTH_M / 2), (2, -FIELD_LENGTH_M / 2)):
        half, labels = positions[positions["period"] == period], events[events["Period"] == period]
        rows = recognize_half(half)
        samples = list(iter_kick_samples(rows, labels, half, home_goal_x))
        results[f"half {period}"] = check_metrica_rows(rows, labels), samples
    first, second = results.values()
    results["match"] = first[0] + second[0], first[1] + second[1]
    distance = max(_SHOT_DISTANCES_M, key=lambda d: sum(score_nearest_player(first[1], d)))
    for name, (checks, samples) in results.items():
        scores = compute_f1_scores(sample[:2] for sample in samples)
        rule_scores = score_nearest_player(samples, distance)
        print(
            f"  Metrica {name}: {np.mean(checks):.3f} of {len(checks)} rows; F1 of pass and shoot "
            f"{np.round(scores, 3)}, by the rule ({distance} m) {np.round(rule_scores, 3)}"
        )
    f1, rule_f1 = float(np.mean(scores)), float(np.mean(rule_scores))
    figures = min(refbox_share, float(np.mean(checks))), f1 / rule_f1, f1, rule_f1
    return dict(zip(NAMES, figures, strict=True))
