"""Bags of pose topics, as a motion-capture system records them, read as tracks."""

import math
from array import array
from collections import defaultdict
from collections.abc import Sequence
from operator import attrgetter

import numpy as np

from hmm_imitation.recordings.bag.pose_topics import POSE_FIELDS, map_topics_to_objects
from hmm_imitation.recordings.bag.reader import BagReader
from hmm_imitation.recordings.bag.topics import report_malformed_message
from hmm_imitation.recordings.tracks.assembly import GOAL_NAMES, ObjectSamples, assemble_recording
from hmm_imitation.recordings.tracks.recording import TrackRecording
from hmm_imitation.recordings.tracks.trajectories import Stamps
from hmm_imitation.recordings.tracks.unit_checks import validate_position_units
from hmm_imitation.settings import Settings
from hmm_imitation.world.arrays import Floats
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.progress import ProgressCallback
from hmm_imitation.world.stamps import NANOSECONDS_PER_SECOND

_POSITION, _QUATERNION = attrgetter("x", "y", "z"), attrgetter("x", "y", "z", "w")
_MAX_COORDINATE = 1e9
_PROGRESS_MESSAGE_COUNT = 4096
_MAX_HEIGHT_SPAN_M = 1.0
"""If positions span more in z, and less than half of that in y, the y axis points up."""
_MAX_CLOCK_DIFFERENCE_NS = 5 * NANOSECONDS_PER_SECOND


def read_mocap_bag(
    bag: BagReader, settings: Settings, source_name: str | None, progress: ProgressCallback
) -> TrackRecording:
    """Read each pose topic of `bag` as one object. `source_name` is the label of our team."""
    objects = map_topics_to_objects(bag, settings.field)
    stamps, poses = _read_poses(bag, list(objects), progress)
    if not poses:
        raise InputError(f"{bag.path}: has no readable pose on {', '.join(list(objects)[:12])}")
    positions = np.concatenate([pose[:, :3] for pose in poses.values()])
    _, y_span, z_span = np.diff(np.quantile(positions, [0.02, 0.98], axis=0), axis=0)[0]
    if is_y_up := z_span > max(_MAX_HEIGHT_SPAN_M, 2 * y_span):
        bag.add_note(f"{bag.path}: the y axis points up, so x and -z are read as x and y")
    samples = [
        _build_samples(*objects[topic], stamps[topic], poses[topic], is_y_up) for topic in poses
    ]
    ends = np.cumsum([len(one.stamps) for one in samples])
    validate_position_units(
        np.split(np.arange(ends[-1]), ends[:-1]),
        np.concatenate([one.stamps for one in samples]),
        np.concatenate([one.points for one in samples]),
        lambda row, problem: InputError(
            f"{bag.path}: {list(poses)[np.searchsorted(ends, row, 'right')]}: {problem}"
        ),
    )
    if not any(one.is_robot for one in samples):
        raise InputError(f"{bag.path}: has no robot's pose, only {', '.join(poses)}")
    described = [
        f"{topic} as {name}" + (f" (team {team})" if team else "")
        for topic, (name, team) in objects.items()
        if topic in poses
    ]
    bag.add_note(f"{bag.path}: read as tracks: {', '.join(described)}")
    recording = assemble_recording(bag.path, [samples], [], settings, source_name, progress)
    recording.notes[:0] = bag.notes
    return recording


def _read_poses(
    bag: BagReader, topics: Sequence[str], progress: ProgressCallback
) -> tuple[dict[str, Stamps], dict[str, Floats]]:
    """Return by topic the stamps, and rows of x, y, z and a quaternion x, y, z, w."""
    times: dict[str, array[int]] = defaultdict(lambda: array("q"))
    values: dict[str, array[float]] = defaultdict(lambda: array("d"))
    frame_ids = set()
    for message_count, entry in enumerate(bag.read(topics), 1):
        if message_count % _PROGRESS_MESSAGE_COUNT == 1:
            progress(f"Reading {bag.path.name}", message_count, None)
        try:
            message = bag.decode_message(entry)
        except InputError as error:
            report_malformed_message(bag, entry, error)
            continue
        position, orientation = attrgetter(*POSE_FIELDS[bag.topics[entry.topic].type])(message)
        # Trackers publish NaN while they have lost a body.
        if all(abs(value) < _MAX_COORDINATE for value in _POSITION(position)):
            stamp = message.header.stamp
            times[entry.topic].extend(
                (stamp.sec * NANOSECONDS_PER_SECOND + stamp.nanosec, min(entry.stamp, 2**62))
            )
            values[entry.topic].extend(_POSITION(position) + _QUATERNION(orientation))
            frame_ids.add(message.header.frame_id.strip("/"))
    if len(frame_ids - {""}) > 1:
        bag.add_note(
            f"{bag.path}: the poses have different frames ({', '.join(sorted(frame_ids)[:6])}), "
            "which are taken as one; /tf is not applied"
        )
    clocks = {topic: np.array(times[topic], np.int64).reshape(-1, 2) for topic in sorted(times)}
    delays = [np.median(clock[:, 1] - clock[:, 0]) for clock in clocks.values()] or [0.0]
    is_stopped = any(len(clock) > 1 and not np.ptp(clock[:, 0]) for clock in clocks.values())
    if uses_log_time := bool(is_stopped or np.ptp(delays) > _MAX_CLOCK_DIFFERENCE_NS):
        bag.add_note(
            f"{bag.path}: the header stamps are not on one running clock; using the log times"
        )
    stamps = {topic: clock[:, int(uses_log_time)] for topic, clock in clocks.items()}
    return stamps, {topic: np.array(values[topic]).reshape(-1, 7) for topic in clocks}


def _build_samples(
    name: str, team: str, stamps: Stamps, poses: Floats, is_y_up: bool
) -> ObjectSamples:
    stamps, indices = np.unique(stamps, return_index=True)
    x, y, z = poses[indices, :3].T
    qx, qy, qz, qw = np.clip(poses[indices, 3:], -2, 2).T
    # The heading is that of the body's x axis, projected onto the ground.
    forward = qw**2 + qx**2 - qy**2 - qz**2
    left = 2 * (qw * qy - qx * qz) if is_y_up else 2 * (qw * qz + qx * qy)
    headings = np.arctan2(left, forward)
    # A tracker of positions alone publishes a constant or all-zero orientation.
    if not (np.any(qx) or np.any(qy) or np.any(qz)):
        headings[:] = math.nan
    points = np.column_stack([x, -z if is_y_up else y])
    if name in GOAL_NAMES:
        stamps, points, headings = stamps[:1], np.median(points, axis=0)[None], headings[:1]
    return ObjectSamples(name, team, stamps, points, headings, np.full(len(stamps), "", object))
