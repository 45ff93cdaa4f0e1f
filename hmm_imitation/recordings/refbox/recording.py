"""A RefBox match log as a `Recording`: both teams in one frame, during running play only.

Each team reports in its own frame, with its own goal at -y and heading 0 towards the other goal.
Velocities are estimated from positions, because not every team reports them.
"""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hmm_imitation.recordings.field.inference import infer_field
from hmm_imitation.recordings.field.location import FieldLocation
from hmm_imitation.recordings.field.standards import (
    apply_field_length,
    compute_field_scale,
    find_enclosing_length,
)
from hmm_imitation.recordings.limits import MAX_AGENT_COUNT, MAX_RUNNING_PLAY_S
from hmm_imitation.recordings.refbox.calls import (
    NANOSECONDS_PER_MILLISECOND,
    PlayInterval,
    match_team_names,
)
from hmm_imitation.recordings.refbox.log_files import RefboxFiles
from hmm_imitation.recordings.tracks.ball_samples import fit_ball_trajectory
from hmm_imitation.recordings.tracks.recording import TrackRecording
from hmm_imitation.recordings.tracks.track_set import GoalTrack, RobotTrack, TrackSet
from hmm_imitation.recordings.tracks.trajectories import (
    Stamps,
    Trajectory,
    compute_inlier_mask,
    fit_trajectory,
)
from hmm_imitation.settings import Settings
from hmm_imitation.settings.overrides import override_settings
from hmm_imitation.world.arrays import Floats
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.progress import ProgressCallback
from hmm_imitation.world.referee import RefereeCall
from hmm_imitation.world.stamps import NANOSECONDS_PER_SECOND
from hmm_imitation.world.text import replace_unprintable

SCENE_PERIOD_NS = 100 * NANOSECONDS_PER_MILLISECOND
"""Interval between scenes. The RefBox samples the teams' world states at about this period."""
_BURST_WINDOW_NS = 20 * NANOSECONDS_PER_MILLISECOND
"""World states stamped within this window are averaged into one sample."""
_INTERVAL_MARGIN_NS = 500 * NANOSECONDS_PER_MILLISECOND
"""Margin read around running play, so that velocities at its boundaries can be estimated."""
_MAX_MAGNITUDE = 1000.0
_INACTIVE_RANGE_M = 0.15
_INACTIVE_DURATION_NS = 60 * NANOSECONDS_PER_SECOND
"""A robot that keeps within `_INACTIVE_RANGE_M` for this much running play is stationary."""
_TOUCHLINE_MARGIN_M = 0.5
"""A stationary robot this near a touchline, or beyond it, is a substitute."""
_MAX_GOALKEEPER_OFFSET_M = 2.0
_MAX_LEAGUE_FIELD_LENGTH_M = 22.0
_TEAM_COLORS = {"A": ("cyan", "magenta"), "B": ("magenta", "cyan")}
_WHITE_GOALS = {"goal_color": "white", "own_goal_color": "white"}


class _TeamSamples:
    """One team's samples, in its own frame rotated so that it attacks +x.

    Attributes:
        robots: (stamp, x, y, heading, holds ball, label) samples by robot id.
        balls: (stamp, x, y) of the most confident ball in each world state.
    """

    def __init__(self, hold_distance: float) -> None:
        self.robots: dict[str, list[tuple[int, float, float, float, bool, str]]] = defaultdict(list)
        self.balls: list[tuple[int, float, float]] = []
        self.own_name = ""
        self._hold_distance_m = hold_distance

    def add_world_state(self, stamp: int, state: Any) -> None:
        if not self.own_name and isinstance(state, dict):
            self.own_name = str(state.get("teamName") or "")
        holder = None
        for robot in _get_objects(state, "robots"):
            pose = _parse_leading_numbers(robot.get("pose"))
            if len(pose) >= 2 and "id" in robot:
                x, y, heading = pose[1], -pose[0], (*pose, math.nan)[2]
                holds = robot.get("ballengaged") in (1, "1")
                intention = " ".join(str(robot.get("intention") or "").lower().split())
                label = "" if intention == "unknown" else replace_unprintable(intention)
                robot_id = replace_unprintable(str(robot["id"]))
                self.robots[robot_id].append((stamp, x, y, heading, holds, label))
                holder = (x, y, heading) if holds and len(pose) > 2 else holder
        balls = [
            (confidence[0], position[1], -position[0])
            for ball in _get_objects(state, "balls")
            if len(position := _parse_leading_numbers(ball.get("position"))) >= 2
            and (
                confidence := _parse_leading_numbers(
                    [1 if ball.get("confidence") is None else ball["confidence"]]
                )
            )
            and confidence[0] > 0
        ]
        if balls:
            _, x, y = max(balls, key=lambda ball: ball[0])
            if holder is not None and math.dist((x, y), holder[:2]) < self._hold_distance_m / 2:
                # Some teams report a held ball at the robot's centre; move it in front of the
                # robot.
                x = holder[0] + self._hold_distance_m * math.cos(holder[2])
                y = holder[1] + self._hold_distance_m * math.sin(holder[2])
            self.balls.append((stamp, x, y))


def read_refbox(
    path: Path, settings: Settings, source_name: str | None, progress: ProgressCallback
) -> TrackRecording:
    """Read a match log. Robots are named by team letter and id, such as `A1` or `B5`.

    Args:
        path: Zip archive, directory or any `.msl` file of the match.
        settings: Base settings; colours, and possibly the field size, are overridden.
        source_name: Letter or name of the own team; by default the first team with robots.
        progress: Called as the log is read.
    """
    log_files = RefboxFiles(path)
    events, intervals = log_files.read_referee_log()
    if intervals is None:
        log_files.notes.append(f"{path}: has no referee file, so stoppages are included")
        intervals = [PlayInterval(0, 2**63 - 1, "")]
    starts = [interval.start - _INTERVAL_MARGIN_NS for interval in intervals]

    def is_in_running_play(stamp: int) -> bool:
        index = bisect_right(starts, stamp)
        return index > 0 and stamp - _INTERVAL_MARGIN_NS <= intervals[index - 1].end

    samples_by_team = {}
    for team_index, team in enumerate(log_files.teams):
        progress(f"Reading {path.name}", team_index, len(log_files.teams))
        samples_by_team[team] = _TeamSamples(settings.robot.hold_distance)
        for stamp, state in log_files.iter_world_states(team, is_in_running_play):
            samples_by_team[team].add_world_state(stamp, state)
        if len(samples_by_team[team].robots) > MAX_AGENT_COUNT:
            raise InputError(f"{path}: team {team} has more than {MAX_AGENT_COUNT} robots")
    active_teams = [team for team in samples_by_team if samples_by_team[team].robots]
    if not active_teams:
        raise InputError(
            f"{path}: has no robot's position during running play; "
            "give the whole match, with its .A.msl and .B.msl files"
        )
    own_team = _select_own_team(log_files, active_teams, source_name)
    location = _locate_field(samples_by_team.values())
    sized_settings = apply_field_length(settings, location.length_m)
    robots = [
        robot
        for team in active_teams
        for robot_id, rows in sorted(samples_by_team[team].robots.items())
        if (
            robot := _build_robot_track(
                f"{team}{robot_id}", rows, team == own_team, log_files, sized_settings
            )
        )
    ]
    if not robots:
        raise InputError(f"{path}: no robot moves during running play")
    colors = dict(zip(("team_color", "opponent_color"), _TEAM_COLORS[own_team], strict=True))
    goal, own_goal = (
        GoalTrack(np.zeros(1, np.int64), np.array([[side * sized_settings.field.length / 2, 0.0]]))
        for side in (1, -1)
    )
    ball = _merge_ball_samples(
        samples_by_team, own_team, compute_field_scale(sized_settings).max_ball_speed_m_s
    )
    tracks = TrackSet(_build_timeline(path, intervals, robots), robots, ball, goal, own_goal)
    inferred_settings, field_notes = infer_field(settings, location, [tracks])
    log_files.notes += [f"{path}: {note}" for note in field_notes]
    recording = TrackRecording(path, settings, [tracks], progress)
    recording.settings = override_settings(inferred_settings, robot=colors, field=_WHITE_GOALS)
    recording.notes = log_files.notes
    recording.events = _assign_calls(events, log_files, samples_by_team, own_team)
    recording.team_names = {
        "teammate" if team == own_team else "opponent": log_files.team_names.get(team) or team
        for team in "AB"
    }
    recording.facts = {
        f"team {team}, {_TEAM_COLORS[team][0]}": log_files.team_names.get(team, "no name")
        for team in active_teams
    }
    return recording


def _assign_calls(
    calls: list[RefereeCall],
    log_files: RefboxFiles,
    samples_by_team: dict[str, _TeamSamples],
    own_team: str,
) -> list[RefereeCall]:
    """Replace the colour or name in each call's `team` by `teammate` or `opponent`."""
    aliases = {
        team: [log_files.team_names.get(team, ""), samples_by_team[team].own_name]
        for team in samples_by_team
    }
    letters = match_team_names((call.team for call in calls), aliases)
    sides = {name: "teammate" if team == own_team else "opponent" for name, team in letters.items()}
    for name, team in letters.items():
        log_files.team_names.setdefault(team, name)
    if unknown := sorted({call.team for call in calls} - {"", *sides}):
        log_files.notes.append(
            f"{log_files.path}: the referee's team names {', '.join(unknown[:4])} match neither"
            " team "
            "file, so those calls do not correct the ball events"
        )
    return [call._replace(team=sides.get(call.team, "")) for call in calls]


def _get_objects(state: Any, key: str) -> list[dict[str, Any]]:
    """Return the objects in `state[key]`, with lower-case keys without spaces or underscores."""
    objects = state.get(key) if isinstance(state, dict) else None
    return [
        {name.lower().replace(" ", "").replace("_", ""): value for name, value in item.items()}
        for item in (objects if isinstance(objects, list) else ())
        if isinstance(item, dict)
    ]


def _parse_leading_numbers(values: Any) -> list[float]:
    """Return the numbers in `values` up to the first non-numeric or out-of-range item."""
    numbers: list[float] = []
    for value in values if isinstance(values, list) else ():
        if not isinstance(value, int | float) or not abs(value) < _MAX_MAGNITUDE:
            break
        numbers.append(float(value))
    return numbers


def _select_own_team(log_files: RefboxFiles, teams: list[str], source_name: str | None) -> str:
    descriptions = {team: f"{team} ({log_files.team_names.get(team, 'no name')})" for team in teams}
    if source_name is None:
        if len(teams) > 1:
            log_files.notes.append(
                f"{log_files.path}: using team {descriptions['A']} as the own team; --source B"
                f" selects {descriptions['B']}"
            )
        return teams[0]
    for team in teams:
        if source_name.casefold() in (
            team.casefold(),
            log_files.team_names.get(team, team).casefold(),
        ):
            return team
    raise InputError(
        f"{log_files.path}: has no team {source_name!r}; "
        f"choose with --source from {', '.join(descriptions.values())}"
    )


def _merge_bursts(stamps: Stamps, values: Floats) -> tuple[Stamps, Floats, NDArray[np.intp]]:
    """Return each burst's first stamp, mean of `values` (rows, columns) and last row."""
    order = np.argsort(stamps, kind="stable")
    burst_starts = [0]
    for index, stamp in enumerate(sorted_stamps := stamps[order].tolist()):
        if stamp - sorted_stamps[burst_starts[-1]] > _BURST_WINDOW_NS:
            burst_starts.append(index)
    burst_sizes = np.diff([*burst_starts, len(order)])
    # Averaging the differences from the first row keeps equal rows exactly equal.
    origins = values[order[burst_starts]]
    offsets = np.add.reduceat(values[order] - np.repeat(origins, burst_sizes, axis=0), burst_starts)
    return (
        stamps[order[burst_starts]],
        origins + offsets / burst_sizes[:, None],
        order[np.cumsum(burst_sizes) - 1],
    )


def _build_robot_track(
    name: str,
    rows: list[tuple[int, float, float, float, bool, str]],
    is_own_team: bool,
    log_files: RefboxFiles,
    settings: Settings,
) -> RobotTrack | None:
    """Return a robot's track in the own team's frame, or None if the robot is inactive."""
    stamps, x, y, headings, holds, labels = zip(*rows, strict=True)
    points = np.column_stack([x, y]) * (1 if is_own_team else -1)
    times, means, last_rows = _merge_bursts(np.array(stamps, np.int64), points)
    is_valid = compute_inlier_mask(times, means, compute_field_scale(settings).max_player_speed_m_s)
    trajectory, row_indices = (
        fit_trajectory(name, times[is_valid], means[is_valid]),
        last_rows[is_valid],
    )
    # A kick engages the sensor for less than a step, so each reading is held for one.
    engaged = np.sort(np.array(stamps, np.int64)[np.array(holds)])
    is_engaged = np.searchsorted(
        engaged, trajectory.stamps - SCENE_PERIOD_NS, "right"
    ) < np.searchsorted(engaged, trajectory.stamps + _BURST_WINDOW_NS, "right")
    active_duration_ns = np.minimum(np.diff(trajectory.stamps), trajectory.max_gap_ns).sum()
    is_stationary = (
        active_duration_ns > _INACTIVE_DURATION_NS
        and np.ptp(points, axis=0).max() < _INACTIVE_RANGE_M
    )
    is_substitute = abs(points[0, 1]) > settings.field.width / 2 - _TOUCHLINE_MARGIN_M
    is_unlocalized = math.hypot(*points[0]) < _INACTIVE_RANGE_M
    if len(row_indices) < 2 or (is_stationary and (is_substitute or is_unlocalized)):
        log_files.notes.append(f"{log_files.path}: {name} never moves, and is ignored")
        return None
    return RobotTrack(
        trajectory,
        "teammate" if is_own_team else "opponent",
        (np.array(headings)[row_indices] + (np.pi if is_own_team else 0.0)) % math.tau - np.pi,
        np.array(labels, object)[row_indices],
        # A robot without a ball sensor never reports `ballEngaged`; possession is then inferred.
        is_engaged if any(holds) else None,
    )


def _merge_ball_samples(
    samples_by_team: dict[str, _TeamSamples], own_team: str, max_speed_m_s: float
) -> Trajectory | None:
    """Fit the ball to the team with the most samples, filling its gaps from the other team."""
    stamps, points = np.empty(0, np.int64), np.empty((0, 2))
    for team in sorted(samples_by_team, key=lambda team: -len(samples_by_team[team].balls)):
        if balls := samples_by_team[team].balls:
            team_stamps = np.array([ball[0] for ball in balls], np.int64)
            merged_stamps = np.sort(stamps)
            fills_gap = np.searchsorted(
                merged_stamps, team_stamps - 2 * SCENE_PERIOD_NS
            ) == np.searchsorted(merged_stamps, team_stamps + 2 * SCENE_PERIOD_NS)
            positions = np.array([ball[1:] for ball in balls]) * (1 if team == own_team else -1)
            stamps, points = (
                np.append(stamps, team_stamps[fills_gap]),
                np.vstack([points, positions[fills_gap]]),
            )
    if len(stamps) < 2:
        return None
    return fit_ball_trajectory(*_merge_bursts(stamps, points)[:2], max_speed_m_s)


def _locate_field(teams: Iterable[_TeamSamples]) -> FieldLocation:
    """Estimate the length from the goalkeepers, since a log does not state it.

    A robot that never moves may be parked behind a goal, so it counts only in front of one.
    """
    depths = [0.0]
    for rows in (rows for team in teams for rows in team.robots.values()):
        points = np.array([row[1:3] for row in rows])
        depth, offset = np.abs(np.median(points, axis=0))
        if offset < _MAX_GOALKEEPER_OFFSET_M or np.ptp(points, axis=0).max() >= _INACTIVE_RANGE_M:
            depths.append(float(depth))
    length_m = min(find_enclosing_length(2 * max(depths)), _MAX_LEAGUE_FIELD_LENGTH_M)
    return FieldLocation(0j, 1, length_m, "the goalkeepers' positions")


def _build_timeline(path: Path, intervals: list[PlayInterval], robots: list[RobotTrack]) -> Stamps:
    """Return stamps `SCENE_PERIOD_NS` apart from each interval's start, near any robot's sample."""
    sample_stamps = np.unique(np.concatenate([robot.trajectory.stamps for robot in robots]))
    interval_stamps = []
    for start, end, _ in intervals:
        stamps_in_interval = sample_stamps[
            np.searchsorted(sample_stamps, start) : np.searchsorted(sample_stamps, end)
        ]
        ticks = np.unique(
            (stamps_in_interval[:, None] - start) // SCENE_PERIOD_NS + np.arange(-2, 3)
        )
        stamps = start + SCENE_PERIOD_NS * ticks[ticks >= 0]
        interval_stamps.append(
            stamps[(stamps < end) & (stamps >= sample_stamps[0]) & (stamps <= sample_stamps[-1])]
        )
    timeline = np.unique(np.concatenate(interval_stamps))
    if not 0 < len(timeline) * SCENE_PERIOD_NS <= MAX_RUNNING_PLAY_S * NANOSECONDS_PER_SECOND:
        raise InputError(
            f"{path}: must have some running play, and at most {MAX_RUNNING_PLAY_S // 3600} hours"
            " of it"
        )
    return timeline
