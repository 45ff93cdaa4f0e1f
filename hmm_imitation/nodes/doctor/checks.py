"""Checks on a `TopicSurvey`, each reported with its remedy."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from hmm_imitation.messages import decode_message
from hmm_imitation.nodes.doctor.survey import TopicSurvey, TopicTraffic
from hmm_imitation.nodes.runtime import topics
from hmm_imitation.nodes.runtime.conversion import decode_frame
from hmm_imitation.nodes.runtime.health import ERROR, OK
from hmm_imitation.nodes.runtime.middleware import MIDDLEWARE_KEY, describe_middleware
from hmm_imitation.nodes.runtime.options import NO_CAMERA_MESSAGE
from hmm_imitation.nodes.runtime.topics import Topic
from hmm_imitation.perception.stage import Perception
from hmm_imitation.perception.team_sides import apply_game_state
from hmm_imitation.recordings.cameras import load_camera
from hmm_imitation.settings import Settings
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.records import Frame, GameState, Odometry

_RECEIVE_BUFFER_LIMIT_PATH = Path("/proc/sys/net/core/rmem_max")
_DEFAULT_FRAME_BYTES = 640 * 480 * 3


class Finding(NamedTuple):
    """Result of one check. `FAULT` means that the robot cannot play, or cannot play safely."""

    level: Literal["ok", "note", "FAULT"]
    subject: str
    message: str


def run_checks(settings: Settings, survey: TopicSurvey) -> Iterator[Finding]:
    """Yield the result of every check, in the order in which faults should be fixed."""
    for name, remapped_name in survey.remappings.items():
        yield Finding("ok", name, f"is remapped to {remapped_name}")
    percept_publishers = survey.traffic[topics.PERCEPTS.name].publishers
    if any(endpoint.node_name != "perception" for endpoint in percept_publishers):
        yield Finding("ok", topics.PERCEPTS.name, "comes from your own vision")
    else:
        yield from _check_camera(settings, survey)
        yield from _check_odometry(settings, survey)
    yield from _check_operator(settings, survey)
    yield from _check_base(settings, survey)
    yield from _check_middleware(survey)
    for name, status in sorted(survey.diagnostics.items()):
        yield Finding(
            "ok" if status.level == OK else "FAULT" if status.level == ERROR else "note",
            name,
            status.message,
        )
    if not survey.diagnostics:
        yield Finding("note", "nodes", "none is running; start robot.launch.py and rerun doctor")


def _check_camera(settings: Settings, survey: TopicSurvey) -> Iterator[Finding]:
    raw, compressed = (
        survey.traffic[topics.IMAGE.name],
        survey.traffic[topics.COMPRESSED_IMAGE.name],
    )
    topic, traffic = (topics.IMAGE, raw)
    if compressed.publishers and not raw.publishers:
        topic, traffic = topics.COMPRESSED_IMAGE, compressed
    remedy = "start the camera's driver, and check ROS_DOMAIN_ID and --namespace"
    if survey.image_topics:
        remedy += f", or remap one of {', '.join(survey.image_topics[:6])}"
    yield from _check_stream(topic, traffic, survey, settings.drive.command_timeout, remedy)
    yield from _check_stamps(topic, traffic, survey, settings.drive.oldest_frame)
    if traffic.best_effort:
        yield from _check_receive_buffer(topic, traffic)
    try:
        frames = [decode_frame(message) for message in traffic.last_messages]
    except InputError as error:
        yield Finding("FAULT", topic.name, str(error))
        frames = []
    if len(frames) == 2 and np.array_equal(frames[0].image, frames[1].image):
        yield Finding(
            "note", topic.name, "two consecutive frames are identical; the camera may be frozen"
        )
    yield from _check_calibration(settings, survey, frames)


def _check_receive_buffer(topic: Topic, traffic: TopicTraffic) -> Iterator[Finding]:
    frame_bytes = (
        len(traffic.last_messages[-1].data) if traffic.last_messages else _DEFAULT_FRAME_BYTES
    )
    limit_bytes = int(_RECEIVE_BUFFER_LIMIT_PATH.read_text())
    if frame_bytes > limit_bytes:
        yield Finding(
            "FAULT",
            topic.name,
            f"is best effort, and a frame exceeds net.core.rmem_max ({limit_bytes} bytes);"
            " publish it reliable, or run `sysctl -w net.core.rmem_max=16777216`",
        )


def _check_middleware(survey: TopicSurvey) -> Iterator[Finding]:
    """Report the profiles of the running nodes, which may differ from this process's."""
    descriptions = {
        entry.value
        for status in survey.diagnostics.values()
        for entry in status.values
        if entry.key == MIDDLEWARE_KEY
    }
    for description in sorted(descriptions):
        yield Finding("ok", "middleware", f"the nodes use {description}")
    if (shell_description := describe_middleware()) not in descriptions:
        level: Literal["note", "ok"] = "note" if descriptions else "ok"
        yield Finding(level, "middleware", f"this shell selects {shell_description}")


def _check_calibration(
    settings: Settings, survey: TopicSurvey, frames: list[Frame]
) -> Iterator[Finding]:
    if not settings.ros.camera:
        if any(name.endswith("/perception") for name in survey.diagnostics):
            yield Finding("note", "calibration", "not checked; pass the robot's YAML with --config")
        else:
            remedy = f"{NO_CAMERA_MESSAGE}, and pass that with --config"
            yield Finding("FAULT", "calibration", remedy)
        return
    if not frames:
        return
    try:
        perception = Perception(settings, load_camera(Path(settings.ros.camera)))
        percepts = perception.step(frames[-1])
    except InputError as error:
        yield Finding("FAULT", "calibration", str(error))
        return
    if percepts.status.calibrated:
        yield Finding("ok", "calibration", f"{settings.ros.camera} matches the frame size")
    else:
        remedy = "run `calibrate` with --mirror, --ahead and --left"
        yield Finding("FAULT", "calibration", f"distances or orientation are unknown; {remedy}")


def _check_odometry(settings: Settings, survey: TopicSurvey) -> Iterator[Finding]:
    traffic, timeout = survey.traffic[topics.ODOM.name], settings.perception.odometry_timeout
    yield from _check_stream(
        topics.ODOM, traffic, survey, timeout, "remap the base's odometry to it"
    )
    yield from _check_stamps(topics.ODOM, traffic, survey, timeout)
    try:
        for message in traffic.last_messages:
            decode_message(Odometry, message)
    except InputError as error:
        yield Finding("FAULT", topics.ODOM.name, str(error))


def _check_operator(settings: Settings, survey: TopicSurvey) -> Iterator[Finding]:
    traffic, timeout = survey.traffic[topics.GAME_STATE.name], settings.drive.heartbeat_timeout
    remedy = "it is the heartbeat, so publish it at 10 Hz from the operator's computer"
    if traffic.publishers:
        yield from _check_stream(topics.GAME_STATE, traffic, survey, timeout, remedy)
    else:
        description = "nobody publishes it; start base_station.launch.py before the robot plays"
        yield Finding("note", topics.GAME_STATE.name, description)
    try:
        if traffic.last_messages:
            game_state = decode_message(GameState, traffic.last_messages[-1])
            apply_game_state(settings, game_state)
            if not game_state.playing:
                yield Finding("note", topics.GAME_STATE.name, "says stop")
    except InputError as error:
        yield Finding("FAULT", topics.GAME_STATE.name, str(error))
    stop_traffic = survey.traffic[topics.EMERGENCY_STOP.name]
    yield from _check_message_types(topics.EMERGENCY_STOP, stop_traffic)
    if not stop_traffic.publishers:
        yield Finding("note", topics.EMERGENCY_STOP.name, "nobody publishes it; connect a button")
    elif stop_traffic.best_effort:
        yield Finding("note", topics.EMERGENCY_STOP.name, "can be lost; publish it reliable")


def _check_base(settings: Settings, survey: TopicSurvey) -> Iterator[Finding]:
    for topic in (topics.get_cmd_vel_topic(settings), topics.DRIBBLER, topics.KICK):
        traffic = survey.traffic[topic.name]
        # The type of a running `drive` is in force, whatever --config says.
        drive_types = [one.topic_type for one in traffic.publishers if one.node_name == "drive"]
        published_type = drive_types[0] if drive_types else topic.type
        subscribed_types = sorted({endpoint.topic_type for endpoint in traffic.consumers})
        is_cmd_vel = topic.name == topics.CMD_VEL.name
        if published_type in subscribed_types:
            names = sorted({endpoint.node_name for endpoint in traffic.consumers})
            yield Finding("ok", topic.name, f"is taken by {', '.join(names)}")
        elif subscribed_types:
            subscribed_type = subscribed_types[0].rpartition("/")[2]
            remedy = (
                f"set ros.cmd_vel_type: {subscribed_type}"
                if is_cmd_vel
                else "change the subscriber"
            )
            yield Finding(
                "FAULT", topic.name, f"is {published_type} but taken as {subscribed_type}; {remedy}"
            )
        else:
            description = f"nobody listens; subscribe to it as {published_type}"
            yield Finding("FAULT" if is_cmd_vel else "note", topic.name, description)
        other_publishers = sorted({one.node_name for one in traffic.publishers} - {"drive"})
        if drive_types and other_publishers:
            description = (
                f"is also published by {', '.join(other_publishers)}; use a mux, or mode:=watch"
            )
            yield Finding("note", topic.name, description)


def _check_message_types(topic: Topic, traffic: TopicTraffic) -> Iterator[Finding]:
    for message_type in sorted(
        {endpoint.topic_type for endpoint in traffic.publishers} - {topic.type}
    ):
        yield Finding("FAULT", topic.name, f"is published as {message_type}; make it {topic.type}")


def _check_stream(
    topic: Topic, traffic: TopicTraffic, survey: TopicSurvey, timeout: float, remedy: str
) -> Iterator[Finding]:
    if not traffic.publishers:
        yield Finding("FAULT", topic.name, f"nobody publishes it; {remedy}")
    elif type_findings := list(_check_message_types(topic, traffic)):
        yield from type_findings
    elif len(traffic.arrival_times) < 2:
        count_text = f"{len(traffic.arrival_times)} messages in {survey.duration_s:g} s"
        yield Finding("FAULT", topic.name, f"has a publisher, but sent {count_text}; {remedy}")
    else:
        gaps = np.diff([*traffic.arrival_times, survey.end_time])
        reliability = "best effort" if traffic.best_effort else "reliable"
        statistics = f"{1 / gaps[:-1].mean():.0f} Hz, {reliability}, longest gap {gaps.max():.2f} s"
        if gaps.max() > timeout:
            yield Finding(
                "FAULT", topic.name, f"{statistics}; publish it at least every {timeout:g} s"
            )
        else:
            yield Finding("ok", topic.name, statistics)


def _check_stamps(
    topic: Topic, traffic: TopicTraffic, survey: TopicSurvey, max_age_s: float
) -> Iterator[Finding]:
    if len(traffic.stamps) < 2:
        return
    age, simulated = (
        float(np.median(traffic.ages)),
        bool(survey.traffic[topics.CLOCK.name].arrival_times),
    )
    if not any(traffic.stamps):
        yield Finding("FAULT", topic.name, "has no stamps; put the capture time in its header")
    elif min(np.diff(traffic.stamps)) <= 0:
        description = "its stamps repeat or step back; check for a second publisher, and the clock"
        yield Finding("FAULT", topic.name, description)
    elif abs(age) > max_age_s and not simulated:
        offset_text = f"{age:.2f} s old on arrival" if age > 0 else f"{-age:.2f} s in the future"
        remedy = "stamp with the system's time, and synchronise the computers (chrony)"
        yield Finding("FAULT", topic.name, f"its stamps are {offset_text}; {remedy}")
