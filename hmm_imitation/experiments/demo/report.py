"""The demo's HTML report, built from its two bags."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from hmm_imitation.messages import deserialize_record
from hmm_imitation.perception.overlay import draw_tracks
from hmm_imitation.recognition.stage import Recognition
from hmm_imitation.recordings.bag.reader import BagReader
from hmm_imitation.recordings.recording import Recording
from hmm_imitation.recordings.video.frames import read_frames
from hmm_imitation.report.builders import add_segmentation
from hmm_imitation.report.page import CaptionedImage, Chart, Series, write_report
from hmm_imitation.report.replay import Replay, build_replay_from_bag
from hmm_imitation.settings import Settings
from hmm_imitation.teamplay.model import TeamModel
from hmm_imitation.values.module import BehaviorModules
from hmm_imitation.values.snapshot import create_values_snapshot
from hmm_imitation.world.records import SELF_NAME, Body, Percepts
from hmm_imitation.world.stamps import to_seconds

SMOOTHING_TRIAL_COUNT = 20
"""Number of trials in the moving average of a learning curve."""
_MAX_TRACK_OVERLAP_S = 1.5
"""A lost track is predicted for this long, so it can overlap the robot's next track."""


def write_demo_report(
    path: Path,
    settings: Settings,
    demonstration: Recording,
    bag: Path,
    modules: BehaviorModules,
    curves: Mapping[str, Sequence[float]],
    team: TeamModel,
    facts: Mapping[str, object],
    summary: str,
) -> None:
    """Write `summary`, both replays, the team model, a camera frame and the learning curves."""
    names = _assign_track_names(demonstration, team.roles)
    write_report(
        path,
        "Learning a team play by watching",
        summary=summary,
        replays=[
            _build_demonstration_replay(settings, demonstration, modules, team, names),
            build_replay_from_bag(bag, settings, "The learners play", "Learners"),
        ],
        facts=facts,
        charts=[_build_learning_chart(curves)],
        images=_select_camera_frame(bag),
        team=replace(team, roles=tuple(names.get(role, role) for role in team.roles)),
    )


def _assign_track_names(recording: Recording, roles: Sequence[str]) -> dict[str, str]:
    """Return a display name for the observer and for each track of a mentor.

    The mentors are X and Y in order of first possession, which is the order of `roles`. The camera
    starts a new track for a robot that it had lost; it continues the nearest lost mentor.
    """
    first_seen: dict[str, tuple[int, Body]] = {}
    last_seen: dict[str, tuple[int, Body]] = {}
    for scene, _ in recording.iter_scenes():
        for player in scene.players:
            if player.team == "teammate" and player.body.name != SELF_NAME:
                last_seen[player.body.name] = scene.stamp, player.body
                first_seen.setdefault(player.body.name, last_seen[player.body.name])
    names = {role: f"mentor {letter}" for role, letter in zip(roles, "XYZ", strict=False)}
    latest_tracks = {name: role for role, name in names.items() if role in last_seen}
    for track, (stamp, body) in first_seen.items():
        if track in names:
            continue
        distances = {
            name: math.dist(body[1:3], last_seen[previous][1][1:3])
            for name, previous in latest_tracks.items()
            if to_seconds(last_seen[previous][0] - stamp) < _MAX_TRACK_OVERLAP_S
        }
        if distances:
            names[track] = min(distances, key=distances.__getitem__)
            latest_tracks[names[track]] = track
        elif unused := [f"mentor {c}" for c in "XY" if f"mentor {c}" not in latest_tracks]:
            # A mentor that takes no part in the play has no role.
            names[track], latest_tracks[unused[0]] = unused[0], track
    return {**names, SELF_NAME: "observer"}


def _build_demonstration_replay(
    settings: Settings,
    demonstration: Recording,
    modules: BehaviorModules,
    team: TeamModel,
    agent_names: Mapping[str, str],
) -> Replay:
    title = "The demonstration, as the observer saw it"
    replay = Replay(title, settings, team_names={"teammate": "Mentors"})
    replay.agent_names = agent_names
    recognition = Recognition(settings, create_values_snapshot(modules))
    for views in demonstration.iter_views():
        replay.add_intentions(recognition.step(views))
    add_segmentation(replay, demonstration, team)
    return replay


def _build_learning_chart(curves: Mapping[str, Sequence[float]]) -> Chart:
    series = []
    for name, outcomes in curves.items():
        trials = np.arange(1, len(outcomes) + 1)
        successes = np.convolve(outcomes, np.ones(SMOOTHING_TRIAL_COUNT))[: len(outcomes)]
        series.append(Series(name, trials, successes / np.minimum(trials, SMOOTHING_TRIAL_COUNT)))
    return Chart(
        "Learning curves",
        "own trials",
        f"success in the last {SMOOTHING_TRIAL_COUNT} trials",
        series,
    )


def _select_camera_frame(path: Path) -> list[CaptionedImage]:
    """Return the main robot's annotated frame with the nearest ball and teammate, if any."""
    bag = BagReader(path)
    all_percepts = [
        deserialize_record(Percepts, bag.get_cdr_bytes(entry))
        for entry in bag.read([f"/{bag.main_robot}/percepts"])
    ]

    def score_visibility(percepts: Percepts) -> float:
        tracks = [track for track in percepts.tracks if track.age == 0 and track.distance > 1]
        return sum(1 + 1 / track.distance for track in tracks if track.kind in ("ball", "teammate"))

    best = max(all_percepts, key=score_visibility, default=None)
    if best is None:
        return []
    frames = read_frames(path)
    caption = f"What {bag.main_robot} sees in its mirror"
    matching = islice((frame for frame in frames if frame.stamp == best.stamp), 1)
    return [CaptionedImage(caption, draw_tracks(frame.image, best)) for frame in matching]
