"""Construction of a recording from the raw samples of a tracks table or a motion-capture bag."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmm_imitation.recordings.field.ends import assign_ends
from hmm_imitation.recordings.field.inference import get_stated_length, infer_field
from hmm_imitation.recordings.field.location import (
    FieldLocation,
    GoalPair,
    locate_field,
    to_complex,
)
from hmm_imitation.recordings.field.standards import (
    MAX_FIELD_LENGTH_M,
    FieldScale,
    apply_field_length,
    compute_field_scale,
)
from hmm_imitation.recordings.recording import Period
from hmm_imitation.recordings.tracks.ball_samples import fit_ball_trajectory
from hmm_imitation.recordings.tracks.recording import TrackRecording, validate_robot_count
from hmm_imitation.recordings.tracks.team_assignment import (
    OPPONENT_TEAM_LABELS,
    classify_team,
    find_team_nearest_ball,
    is_neutral,
    select_own_team,
)
from hmm_imitation.recordings.tracks.track_set import GoalTrack, RobotTrack, TrackSet
from hmm_imitation.recordings.tracks.trajectories import (
    Stamps,
    Trajectory,
    compute_inlier_mask,
    fit_trajectory,
)
from hmm_imitation.settings import Settings
from hmm_imitation.world.arrays import Floats
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.progress import ProgressCallback

GOAL_NAMES = ("goal", "own_goal")
_GOAL_DISTANCE_RANGE_M = (1.5, 1.05 * MAX_FIELD_LENGTH_M)
_LOCATION_SAMPLE_COUNT = 100_000


class ObjectSamples(NamedTuple):
    """The samples of one object in one period.

    Attributes:
        name: `ball`, one of `GOAL_NAMES`, or a robot's name.
        team: Team label as the source spells it; may be empty.
        stamps: Strictly increasing stamps in ns, shape (samples,).
        points: Positions in m, shape (samples, 2).
        headings: Headings in rad, or NaN.
        plays: Play labels, or empty strings.
    """

    name: str
    team: str
    stamps: Stamps
    points: Floats
    headings: Floats
    plays: NDArray[np.object_]

    @property
    def is_robot(self) -> bool:
        """Whether the object is neither the ball nor a goal."""
        return self.name not in ("ball", *GOAL_NAMES)

    @property
    def team_key(self) -> str:
        """Case-folded team label. A name such as `referee` stands in for a missing one."""
        return (self.team or (self.name if is_neutral(self.name) else "")).casefold()


def assemble_recording(
    path: Path,
    period_samples: Sequence[Sequence[ObjectSamples]],
    periods: Sequence[Period],
    settings: Settings,
    source_name: str | None,
    progress: ProgressCallback,
) -> TrackRecording:
    """Fit the trajectories, and infer the sides, the field and the ends.

    Args:
        path: Source of the samples.
        period_samples: Objects of each period.
        periods: Periods; empty if the source has none, and `period_samples` then has one item.
        settings: Settings as given by the user.
        source_name: Label of our team, from `--source`.
        progress: Progress callback.
    """
    objects = [samples for period in period_samples for samples in period]
    robots = [samples for samples in objects if samples.is_robot]
    if not robots:
        raise InputError(f"{path}: has no robot; `object` is ball, goal or a robot's name")
    for period in period_samples:
        validate_robot_count(path, (samples.stamps for samples in period if samples.is_robot))
    team_by_name = {samples.name: samples.team_key for samples in robots}
    goal_teams = sorted({one.team_key for one in objects if one.name == "goal" and one.team})
    own_team = select_own_team(path, source_name, team_by_name.values(), goal_teams, settings)
    goal_teams = [
        team
        for team in goal_teams
        if len(goal_teams) > 1 or team in (*team_by_name.values(), *OPPONENT_TEAM_LABELS)
    ]
    # Which goal is whose does not affect the field's location.
    goal_pairs = [_select_goal_pair(one, goal_teams, own_team or "") for one in period_samples]
    location = _locate_field(path, goal_pairs, robots, settings)
    scale = compute_field_scale(apply_field_length(settings, location.length_m))

    period_tracks = [_fit_tracks(path, period, scale) for period in period_samples]
    notes = _list_notes(period_samples)
    if own_team is None:
        tracks = max(period_tracks, key=lambda one: sum(not is_neutral(r.team) for r in one.robots))
        players = [robot.trajectory for robot in tracks.robots if not is_neutral(robot.team)]
        own_team = find_team_nearest_ball(players, team_by_name, tracks.ball)
        notes.append(
            f"took team {own_team}, which has the ball most, to attack `goal`; "
            "--source names another"
        )
    for index, tracks in enumerate(period_tracks):
        goal, own_goal = _select_goal_pair(period_samples[index], goal_teams, own_team)
        sided = [one._replace(team=classify_team(one.team, own_team)) for one in tracks.robots]
        period_tracks[index] = tracks._replace(robots=sided, goal=goal, own_goal=own_goal)
    period_tracks, end_notes = assign_ends(period_tracks, [one.name for one in periods], location)

    recording = TrackRecording(path, settings, period_tracks, progress)
    recording.settings, field_notes = infer_field(settings, location, period_tracks)
    recording.periods = list(periods)
    recording.team_names |= _collect_team_names(robots, own_team)
    recording.notes += [f"{path}: {note}" for note in (*notes, *end_notes, *field_notes)]
    return recording


def _select_goal_pair(
    objects: Iterable[ObjectSamples], goal_teams: list[str], own_team: str
) -> GoalPair:
    """Return our goal and own goal. A goal without a team belongs with the labelled `goal`."""
    default_team = goal_teams[0] if len(goal_teams) == 1 else own_team
    goal_by_is_attacked = {}
    goals = (samples for samples in objects if samples.name in GOAL_NAMES)
    for samples in sorted(goals, key=lambda samples: bool(samples.team)):
        is_labeled = samples.team and (samples.name == "own_goal" or samples.team_key in goal_teams)
        is_ours = (samples.team_key if is_labeled else default_team) == own_team
        is_attacked = (samples.name == "goal") == is_ours
        goal_by_is_attacked[is_attacked] = GoalTrack(samples.stamps, samples.points)
    return goal_by_is_attacked.get(True), goal_by_is_attacked.get(False)


def _locate_field(
    path: Path, goal_pairs: list[GoalPair], robots: list[ObjectSamples], settings: Settings
) -> FieldLocation:
    players = [samples for samples in robots if not is_neutral(samples.team_key)] or robots
    stride = 1 + sum(len(samples.stamps) for samples in players) // _LOCATION_SAMPLE_COUNT
    points = to_complex(np.concatenate([samples.points[::stride] for samples in players]))
    location = locate_field(goal_pairs, points, get_stated_length(settings))
    if not _GOAL_DISTANCE_RANGE_M[0] <= location.length_m <= _GOAL_DISTANCE_RANGE_M[1]:
        raise InputError(
            f"{path}: the goals are {location.length_m:g} m apart, and a field is at most "
            f"{MAX_FIELD_LENGTH_M:g} m long; give x and y in metres, not in centi- or millimetres "
            "or as fractions of the field"
        )
    return location


def _fit_tracks(path: Path, objects: Sequence[ObjectSamples], scale: FieldScale) -> TrackSet:
    """Return tracks without goals, in which each robot's `team` is still its label."""
    robots, ball = [], None
    for samples in sorted(objects, key=lambda samples: samples.name):
        name, _, stamps, points, headings, plays = samples
        if name == "ball":
            ball = fit_ball_trajectory(stamps, points, scale.max_ball_speed_m_s)
        elif samples.is_robot:
            is_inlier = compute_inlier_mask(stamps, points, scale.max_player_speed_m_s)
            trajectory = fit_trajectory(name, stamps[is_inlier], points[is_inlier])
            robots.append(
                RobotTrack(trajectory, samples.team_key, headings[is_inlier], plays[is_inlier])
            )
    trajectories = [robot.trajectory for robot in robots] + ([ball] if ball else [])
    return TrackSet(_build_timeline(path, trajectories), robots, ball, None, None)


def _build_timeline(path: Path, trajectories: list[Trajectory]) -> Stamps:
    """Return the source's stamps, thinned if each object is sampled at stamps of its own."""
    stamp_arrays = [one.stamps for one in trajectories if len(one.stamps) > 1]
    if not stamp_arrays:
        raise InputError(f"{path}: nothing has more than one row; a recording needs several")
    # A merge of the sorted arrays is faster than `np.unique`.
    merged = np.sort(np.concatenate(stamp_arrays), kind="stable")
    stamps: Stamps = merged[np.append(True, merged[1:] != merged[:-1])]
    if len(stamps) <= 1.5 * max(map(len, stamp_arrays)):
        return stamps
    min_interval_ns = 0.75 * min(np.median(np.diff(one)) for one in stamp_arrays)
    timeline = [int(stamps[0])]
    for stamp in stamps.tolist():
        if stamp - timeline[-1] >= min_interval_ns:
            timeline.append(stamp)
    return np.array(timeline, np.int64)


def _list_notes(period_samples: Sequence[Sequence[ObjectSamples]]) -> list[str]:
    objects = [samples for period in period_samples for samples in period]
    static_names = sorted({one.name for one in objects if one.is_robot and len(one.stamps) == 1})
    notes = [f"{name} has one row, so it stands there throughout" for name in static_names]
    names = {samples.name for samples in objects}
    if "ball" not in names or names.isdisjoint(GOAL_NAMES):
        missing_name = "goal" if "ball" in names else "ball"
        notes.append(f"has no row for the {missing_name}, which some behaviours need")
    return notes


def _collect_team_names(robots: Iterable[ObjectSamples], own_team: str) -> dict[str, str]:
    labels: dict[str, set[str]] = {"teammate": set(), "opponent": set(), "obstacle": set()}
    for samples in robots:
        labels[classify_team(samples.team_key, own_team)].add(samples.team)
    return {
        side: "/".join(names)
        for side in ("teammate", "opponent")
        if (names := sorted(labels[side] - {""}))
    }
