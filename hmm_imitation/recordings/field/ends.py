"""Assignment of both goals to each period, including a change of ends that no goal row states."""

import cmath
from collections.abc import Sequence

import numpy as np

from hmm_imitation.recordings.field.location import FieldLocation, to_complex
from hmm_imitation.recordings.tracks.track_set import GoalTrack, TrackSet
from hmm_imitation.world.records import Pose

_MAX_SAME_END_CORRELATION = -0.3
"""Two periods whose formations correlate less than this are played towards opposite ends."""
_MIN_TEAM_SIZE = 4
"""Smaller teams do not reliably stand nearer their own goal than their opponents do."""
_TEAM_OFFSET_KEY = ""


def assign_ends(
    period_tracks: Sequence[TrackSet], period_names: Sequence[str], location: FieldLocation
) -> tuple[list[TrackSet], list[str]]:
    """Return the tracks with both goals in every period, and notes on what was inferred.

    A period without goals takes those of the latest period that has any, exchanged if the players
    stand the other way round. If no period has a goal, only `field_pose` is set.
    """
    completed = [_complete_goals(tracks, location) for tracks in period_tracks]
    known_indices = [index for index, tracks in enumerate(completed) if tracks.goal]
    reference = (
        completed[known_indices[0]] if known_indices else _set_field_pose(completed[0], location)
    )
    result, notes = [], []
    for index, tracks in enumerate(completed):
        if index in known_indices:
            reference = tracks
        elif not index and not known_indices:
            tracks = reference
        else:
            is_changed = _has_changed_ends(reference, tracks, location)
            tracks = _copy_ends(reference, tracks, is_changed)
            notes.append(
                f"period {period_names[index]} has no goal row; from where the players stand, the "
                f"teams {'have changed ends' if is_changed else 'play towards the same ends'}"
            )
        result.append(tracks)
    return result, notes


def _complete_goals(tracks: TrackSet, location: FieldLocation) -> TrackSet:
    """Add a missing goal opposite the given one."""
    given = tracks.goal or tracks.own_goal
    if given is None:
        return tracks
    center = np.array([location.center.real, location.center.imag])
    opposite = GoalTrack(given.stamps, 2 * center - given.points)
    return tracks._replace(goal=tracks.goal or opposite, own_goal=tracks.own_goal or opposite)


def _set_field_pose(tracks: TrackSet, location: FieldLocation) -> TrackSet:
    """Set `field_pose` so that the teammates attack +x, or -x if they clearly defend +x."""
    teams = [robot.team for robot in tracks.robots]
    is_match = min(map(teams.count, ("teammate", "opponent"))) >= _MIN_TEAM_SIZE
    is_reversed = is_match and _compute_formation(tracks, location)[_TEAM_OFFSET_KEY] > 0
    heading = cmath.phase(-location.axis if is_reversed else location.axis)
    field_pose = Pose(location.center.real, location.center.imag, heading).compute_displacement_to(
        Pose()
    )
    return tracks._replace(field_pose=field_pose)


def _copy_ends(reference: TrackSet, tracks: TrackSet, is_changed: bool) -> TrackSet:
    goals = [
        g and GoalTrack(g.stamps[-1:], g.points[-1:]) for g in (reference.goal, reference.own_goal)
    ]
    goal, own_goal = reversed(goals) if is_changed else goals
    field_pose = Pose(heading=np.pi if is_changed else 0.0).apply_displacement(reference.field_pose)
    return tracks._replace(goal=goal, own_goal=own_goal, field_pose=field_pose)


def _has_changed_ends(reference: TrackSet, tracks: TrackSet, location: FieldLocation) -> bool:
    first, second = (_compute_formation(one, location) for one in (reference, tracks))
    pairs = np.array([(first[key], second[key]) for key in first if key in second]).reshape(-1, 2)
    norm = np.linalg.norm(pairs, axis=0).prod()
    return bool(pairs.prod(axis=1).sum() < _MAX_SAME_END_CORRELATION * norm)


def _compute_formation(tracks: TrackSet, location: FieldLocation) -> dict[str, float]:
    """Return each player's median position along the field, and the offset between the teams."""
    formation: dict[str, float] = {}
    by_team: dict[str, list[float]] = {"teammate": [], "opponent": []}
    for robot in tracks.robots:
        if robot.team in by_team and len(robot.trajectory.stamps) > 1:
            position = float(np.median(location.to_field(to_complex(robot.trajectory.states)).real))
            formation[robot.trajectory.name] = position
            by_team[robot.team].append(position)
    means = [float(np.mean(positions)) for positions in by_team.values() if positions]
    formation[_TEAM_OFFSET_KEY] = means[0] - means[1] if len(means) == 2 else 0.0
    return formation
