"""Conversion of a recording's views to one track and one observation sequence per teammate."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from hmm_imitation.hmm.arrays import Floats, Integers
from hmm_imitation.teamplay.soccer.features import (
    FEATURES,
    HOLDS_BALL_INDEX,
    SITUATION_SLICE,
    TICK_PERIOD_S,
    compute_features,
)
from hmm_imitation.teamplay.soccer.ticks import Ticker
from hmm_imitation.teamplay.soccer.track_linking import find_predecessors
from hmm_imitation.world.records import SELF_NAME, View, Views

MIN_MOVING_SPEED_M_S = 0.3
"""A robot that is rarely faster, and never has the ball, takes no part."""
MIN_TRACK_DURATION_S = 0.5
MIN_VISIBLE_FRACTION = 0.4
MAX_TRACK_AGE_S = 0.3
"""A track is ignored after this time without a detection."""
MAX_POSSESSION_GAP_S = 1.0
"""A shorter gap in one robot's possession is treated as occlusion of the ball."""
GENERATED_NAME_PATTERN = re.compile(rf"{SELF_NAME}|teammate_\d+(_\d+)?")
"""Matches the names of perception's tracks and their fragments, which identify no robot."""
_MAX_TRACK_GAP_S = 1.0
"""A track that perception redetects after a longer gap may be on another object."""


class TrackSample(NamedTuple):
    """An agent's view, play label (empty if none) and position x + iy in a fixed frame."""

    view: View
    label: str
    position: complex


type AgentTrack = dict[int, TrackSample]
"""One agent's samples by the ticks at which it was detected."""

type ViewStream = Iterable[Views] | Iterable[tuple[Views, Mapping[str, str]]]
"""A recording's views, optionally each paired with the play labels by agent."""


class TickedFrame(NamedTuple):
    """One frame's views and labels, and the number of ticks that became due at it."""

    views: Views
    labels: Mapping[str, str]
    tick_count: int


class Episode(NamedTuple):
    """The stamps [T] of a stretch of unbroken play, and each agent's features [T, D]."""

    stamps: Integers
    features: dict[str, Floats]


def split_recording(recording: ViewStream, step: float) -> Iterator[Iterator[TickedFrame]]:
    """Yield the frames of each episode.

    An episode ends at a time jump and, in a table, where every teammate's name changes at once.
    """

    def iter_numbered_frames() -> Iterator[tuple[int, TickedFrame]]:
        ticker, number = Ticker(step), 0
        previous_names: set[str] = set()
        for instant in recording:
            views, labels = (instant, {}) if isinstance(instant, Views) else instant
            names = {view.agent for view in views.others if view.team == "teammate"}
            is_renamed = views.own is None and bool(names) and names.isdisjoint(previous_names)
            number += is_renamed or ticker.is_time_jump(views.stamp)
            previous_names = names or previous_names
            yield number, TickedFrame(views, labels, ticker.count_ticks(views.stamp))

    for _, group in groupby(iter_numbered_frames(), lambda item: item[0]):
        yield (frame for _, frame in group)


def extract_episodes(recording: ViewStream, step: float = TICK_PERIOD_S) -> Iterator[Episode]:
    """Yield each episode of `recording` that contains a teammate, with ticks of `step` seconds."""
    for frames in split_recording(recording, step):
        stamps: list[int] = []
        tracks: dict[str, AgentTrack] = defaultdict(dict)
        for views, _, tick_count in frames:
            for _ in range(tick_count):
                for view in select_visible_views(views):
                    tracks[view.agent][len(stamps)] = TrackSample(view, "", complex(*view.pose[:2]))
                stamps.append(views.stamp)
        if own := tracks.pop(SELF_NAME, None):
            merged = merge_tracks(tracks, len(stamps), step)[0].items()
            tracks = {n: t for n, t in merged if len(t) >= MIN_VISIBLE_FRACTION * len(stamps)}
            if is_participant_track(own):
                tracks[SELF_NAME] = own
        if tracks:
            participants = [agent for agent in tracks if is_participant_track(tracks[agent])]
            features = compute_track_features(tracks, participants, len(stamps), step)
            yield Episode(np.array(stamps, np.int64), features)


def select_visible_views(views: Views) -> Iterator[View]:
    """Yield the team's views, without robots or a ball older than `MAX_TRACK_AGE_S`."""
    stale = {body.name for body in views.obstacles if body.age > MAX_TRACK_AGE_S}
    team = [view for view in views.others if view.team == "teammate" and view.agent not in stale]
    team += [views.own] if views.own else []
    held = any(view.holds_ball for view in team)
    for view in team:
        is_ball_stale = view.ball is not None and view.ball.age > MAX_TRACK_AGE_S and not held
        yield view._replace(ball=None) if is_ball_stale else view


def is_participant_track(track: AgentTrack) -> bool:
    """Return whether an agent moves or has the ball."""
    views = [sample.view for sample in track.values()]
    return any(view.holds_ball for view in views) or bool(
        np.percentile([math.hypot(view.vx, view.vy) for view in views], 90) > MIN_MOVING_SPEED_M_S
    )


def compute_track_features(
    tracks: Mapping[str, AgentTrack], participants: Collection[str], tick_count: int, step: float
) -> dict[str, Floats]:
    """Return each agent's features [`tick_count`, D]. Only `participants` count as partners."""
    features = {agent: np.full((tick_count, len(FEATURES)), np.nan) for agent in tracks}
    for agent, track in tracks.items():
        others = [tracks[other] for other in participants if other != agent]
        for tick, sample in track.items():
            partners = [other[tick].view for other in others if tick in other]
            features[agent][tick] = compute_features(sample.view, partners)
        _fill_possession_gaps(features[agent], round(MAX_POSSESSION_GAP_S / step))
    return features


def merge_tracks(
    tracks: Mapping[str, AgentTrack], tick_count: int, step: float
) -> tuple[dict[str, AgentTrack], dict[str, dict[int, str]]]:
    """Split the tracks at their gaps, drop short fragments, and merge those of each robot.

    Returns:
        The merged tracks, each named as its first fragment. For each name in `tracks`, the merged
        names of its remaining fragments by their first ticks, in ascending order.
    """
    fragments: dict[str, AgentTrack] = {}
    sources: dict[str, str] = {}
    for source, track in tracks.items():
        max_gap_s = _MAX_TRACK_GAP_S if GENERATED_NAME_PATTERN.fullmatch(source) else math.inf
        for fragment in _split_track(track, max_gap_s / step):
            if len(fragment) * step >= min(MIN_TRACK_DURATION_S, tick_count * step / 2):
                name = f"{source}_{min(fragment)}" if source in fragments else source
                fragments[name], sources[name] = fragment, source
    paths = {
        name: {tick: sample.position for tick, sample in fragment.items()}
        for name, fragment in fragments.items()
    }
    predecessors = find_predecessors(paths, step)
    merged: dict[str, AgentTrack] = {}
    names: dict[str, str] = {}
    names_by_source: dict[str, dict[int, str]] = {}
    for name in sorted(fragments, key=lambda name: min(fragments[name])):
        names[name] = names[predecessors[name]] if name in predecessors else name
        names_by_source.setdefault(sources[name], {})[min(fragments[name])] = names[name]
        merged.setdefault(names[name], {}).update(fragments[name])
    return {name: dict(sorted(track.items())) for name, track in merged.items()}, names_by_source


def _split_track(track: AgentTrack, max_gap_ticks: float) -> Iterator[AgentTrack]:
    ticks = np.array(list(track))
    for fragment_ticks in np.split(ticks, np.flatnonzero(np.diff(ticks) > max_gap_ticks) + 1):
        yield {tick: track[tick] for tick in fragment_ticks.tolist()}


def _fill_possession_gaps(features: Floats, max_gap_ticks: int) -> None:
    for last, following in pairwise(np.flatnonzero(features[:, HOLDS_BALL_INDEX] == 1)):
        if 1 < following - last <= max_gap_ticks:
            features[last + 1 : following] = np.nan
            features[last + 1 : following, SITUATION_SLICE] = features[last, SITUATION_SLICE]
