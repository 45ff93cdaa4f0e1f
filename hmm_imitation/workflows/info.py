"""The `info` workflow: a JSON-serializable summary of a recording, model or YAML file.

Each format imports only its own reader, to keep start-up short.
"""

from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from hmm_imitation.recordings.format_detection import FileFormat, detect_format
from hmm_imitation.world.progress import discard_progress
from hmm_imitation.world.stamps import to_seconds

Summary = dict[str, Any]


def summarize_path(path: Path, full: bool = False, brief: bool = False) -> Summary:
    """Summarize `path`. It is read in full, so counts cover only readable data.

    Args:
        path: File or directory.
        full: Whether to list every switch of a team model, and not only the first 60.
        brief: Whether a large team model gets `typical_play` instead of `switches`, unless `full`.

    Returns:
        `path`, `kind` and format-specific entries. Times are in seconds.
    """
    file_format = detect_format(path)
    summary = {"path": str(path), "kind": file_format, **_SUMMARIZERS[file_format](path)}
    if summary["kind"] == "team model" and (full or brief):
        summary |= _describe_team(path, full)
    return summary


def _summarize_time_range(first_stamp: int, last_stamp: int) -> Summary:
    return {
        "start": to_seconds(int(first_stamp)),
        "duration": to_seconds(int(last_stamp) - int(first_stamp)),
    }


def _summarize_bag(path: Path) -> Summary:
    from hmm_imitation.recordings.bag.reader import BagReader

    bag = BagReader(path)
    message_counts: Counter[str] = Counter()
    first_stamp, last_stamp = 2**64, -(2**64)
    for topic, stamp, _ in bag.read():
        message_counts[topic] += 1
        first_stamp, last_stamp = min(first_stamp, stamp), max(last_stamp, stamp)
    if bag.declared_message_count > message_counts.total():
        bag.add_note(
            f"{path}: its metadata lists {bag.declared_message_count} messages, "
            f"but only {message_counts.total()} can be read"
        )
    return {
        "messages": message_counts.total(),
        **(_summarize_time_range(first_stamp, last_stamp) if message_counts else {"duration": 0.0}),
        "files": [file.name for file in bag.files],
        **({"main_robot": bag.main_robot} if bag.main_robot else {}),
        "topics": {
            name: {"type": topic.type, "messages": message_counts[name]}
            for name, topic in sorted(bag.topics.items())
        },
        "notes": bag.notes,
    }


def _summarize_tracks(path: Path) -> Summary:
    from hmm_imitation.recordings.table.tracks import read_tracks
    from hmm_imitation.settings import Settings

    recording = read_tracks(path, Settings(), None, discard_progress)
    period_durations_ns = recording.period_tracks
    robots = [robot for tracks in period_durations_ns for robot in tracks.robots]
    sample_counts: Counter[str] = Counter()
    for robot in robots:
        sample_counts[robot.trajectory.name] += len(robot.trajectory.stamps)
    field = recording.settings.field
    return {
        "instants": sum(len(tracks.stamps) for tracks in period_durations_ns),
        **_summarize_time_range(
            period_durations_ns[0].stamps[0], period_durations_ns[-1].stamps[-1]
        ),
        **({"periods": [period.name for period in recording.periods]} if recording.periods else {}),
        "field": field.model_dump(include={"length", "width", "goal_width"}),
        "objects": [
            name
            for name in ("ball", "goal", "own_goal")
            if any(getattr(tracks, name) is not None for tracks in period_durations_ns)
        ],
        "robots": {
            robot.trajectory.name: {
                "team": robot.team,
                "samples": sample_counts[robot.trajectory.name],
            }
            for robot in robots
        },
        "plays": sorted({play for robot in robots for play in robot.plays} - {""}),
        "notes": recording.notes,
    }


def _summarize_observations(path: Path) -> Summary:
    from hmm_imitation.recordings.table.observations import read_observations

    table = read_observations(path)
    sequences = table.sequences
    return {
        "rows": sum(len(sequence.stamps) for sequence in sequences),
        "step": table.step,
        "columns": list(table.columns),
        "symbols": sorted({symbol for sequence in sequences for symbol in sequence.symbols} - {""}),
        "plays": sorted({play for sequence in sequences for play in sequence.plays} - {""}),
        "agents": {sequence.agent: {"rows": len(sequence.stamps)} for sequence in sequences},
    }


def _summarize_match_log(path: Path) -> Summary:
    from hmm_imitation.recordings.refbox.log_files import RefboxFiles

    files = RefboxFiles(path)
    events, intervals = files.read_referee_log()
    stamps = {
        team: [stamp for stamp, _ in files.iter_world_states(team, lambda _: True)]
        for team in files.teams
    }
    all_stamps = [stamp for team in stamps.values() for stamp in team]
    first_stamp, last_stamp = min(all_stamps, default=0), max(all_stamps, default=0)
    period_durations_ns: Counter[str] = Counter()
    for start, end, period in intervals or ():
        period_durations_ns[period] += max(min(end, last_stamp) - max(start, first_stamp), 0)
    return {
        **_summarize_time_range(first_stamp, last_stamp),
        "running_play": to_seconds(period_durations_ns.total()),
        "referee_events": len(events),
        "teams": {
            team: {"name": files.team_names.get(team, ""), "world_states": len(stamps[team])}
            for team in files.teams
        },
        "periods": {
            name: {"running_play": to_seconds(duration_ns)}
            for name, duration_ns in period_durations_ns.items()
            if duration_ns
        },
        "notes": files.notes,
    }


def _summarize_frames(path: Path) -> Summary:
    from hmm_imitation.recordings.video.frames import read_frames

    sizes = Counter(frame.image.shape[:2] for frame in read_frames(path))
    return {"frames": sizes.total(), "sizes": [f"{width}x{height}" for height, width in sizes]}


def _summarize_model(path: Path) -> Summary:
    from hmm_imitation.recordings.archives import load_archive

    return (
        _summarize_team(path) if load_archive(path).kind == "team" else _summarize_behaviors(path)
    )


def _summarize_team(path: Path) -> Summary:
    from hmm_imitation.recordings.teams import load_team
    from hmm_imitation.teamplay.description import describe
    from hmm_imitation.teamplay.match.learning.description import describe_match_model
    from hmm_imitation.teamplay.soccer.tactic_description import describe_playbook

    model = load_team(path)
    return {
        "kind": "team model",
        "roles": list(model.roles),
        "plays": list(model.basic_plays.names),
        "states_per_play": model.basic_plays.initial.shape[1],
        "phases": len(model.phases.plays),
        "method": model.method,
        "step": model.step,
        "columns": list(model.columns),
        "switches": describe(model),
        **({"tactics": describe_playbook(model.playbook, 1)} if model.playbook else {}),
        **(describe_match_model(model.match) if model.match else {}),
    }


def _describe_team(path: Path, full: bool) -> Summary:
    """Return the entries that replace a team model's first 60 switches."""
    from hmm_imitation.recordings.teams import load_team
    from hmm_imitation.teamplay.description import describe, describe_briefly, is_large_model
    from hmm_imitation.teamplay.soccer.tactic_description import describe_playbook

    model = load_team(path)
    if is_large_model(model) and not full:
        return {"switches": [], "typical_play": describe_briefly(model)}
    playbook = None if model.match else model.playbook
    tactics = {"tactics": describe_playbook(playbook)} if playbook else {}
    return {"switches": describe(model, None), **tactics}


def _summarize_behaviors(path: Path) -> Summary:
    from hmm_imitation.recordings.skills import load_skills

    skills = load_skills(path)
    return {
        "kind": "behaviour modules",
        "behaviors": {
            name: {
                "states": int(module.grid.size),
                "states_with_value": int((module.solution.values > 0).sum()),
                "own_ticks": round(module.own.total),
                "observed_ticks": round(module.observed.total),
            }
            for name, module in skills.modules.items()
        },
        "plays": list(skills.basic_plays.names) if skills.basic_plays else [],
    }


def _summarize_yaml(path: Path) -> Summary:
    from hmm_imitation.recordings.cameras import load_camera
    from hmm_imitation.settings.loading import load_settings, read_yaml

    content = read_yaml(path)
    if isinstance(content, dict) and {"center", "rim", "radii"} & set(content):
        included_fields = {"width", "height", "center", "rim", "mount_height", "ahead", "mirrored"}
        return {
            "kind": "camera",
            **load_camera(path).model_dump(mode="json", include=included_fields),
        }
    return {
        "kind": "settings",
        "changed": load_settings(path).model_dump(mode="json", exclude_defaults=True),
    }


_SUMMARIZERS: dict[FileFormat, Callable[[Path], Summary]] = {
    "bag": _summarize_bag,
    "tracks": _summarize_tracks,
    "observations": _summarize_observations,
    "match log": _summarize_match_log,
    "frames": _summarize_frames,
    "model": _summarize_model,
    "YAML": _summarize_yaml,
}
