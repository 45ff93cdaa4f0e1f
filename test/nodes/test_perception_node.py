"""Tests of the `perception` node over ROS topics: image formats and pose recovery."""

import math
import signal
import time
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("hmm_imitation.msg", reason="needs ROS 2 and the built messages")

from geometry_msgs.msg import PoseWithCovarianceStamped

from harness.ros_rig import StationaryRobot
from hmm_imitation.messages import get_header_stamp
from hmm_imitation.nodes.runtime import topics
from hmm_imitation.nodes.runtime.conversion import ENCODER, create_jpeg_message, decode_frame
from hmm_imitation.settings import Settings
from hmm_imitation.world.records import GameState

TRUE_POSE = StationaryRobot.START.robots[0].pose
BALL_DISTANCE_M = math.dist(TRUE_POSE[:2], StationaryRobot.START.ball)


def has_ball_track(percepts):
    return any(
        t.kind == "ball" and abs(t.distance - BALL_DISTANCE_M) < 0.3 for t in percepts.tracks
    )


def create_position_matcher(x, y):
    return lambda m: m.status.has_pose and math.dist((m.status.x, m.status.y), (x, y)) < 0.3


def test_large_best_effort_frames_arrive_and_stale_frames_are_dropped(rig):
    if int(Path("/proc/sys/net/core/rmem_max").read_text()) < 1280 * 1024 * 3:
        pytest.skip("needs the net.core.rmem_max that docs/robot.md sets")
    large_image_settings = Settings.model_validate(
        {"sim": {"image_width": 1280, "image_height": 1024}}
    )
    robot, percepts = (
        StationaryRobot(rig, large_image_settings, 10, reliable=False),
        rig.collect_messages(topics.PERCEPTS),
    )
    robot.start_node("perception")
    rig.wait_until(lambda: sum(has_ball_track(received.message) for received in percepts) >= 10)
    process = rig.process_group.processes_by_label["r1/perception"]
    process.send_signal(signal.SIGSTOP)
    rig.spin_for(0.3)
    first_index = len(robot.sent_stamps)
    rig.wait_until(lambda: len(robot.sent_stamps) >= first_index + 15)
    missed_stamps = set(robot.sent_stamps[first_index:])
    process.send_signal(signal.SIGCONT)
    rig.wait_for_message(
        topics.PERCEPTS, lambda message: get_header_stamp(message) > max(missed_stamps)
    )
    assert len(missed_stamps & {get_header_stamp(received.message) for received in percepts}) <= 5


def test_padded_rows_and_jpeg_decode_and_unknown_encoding_is_reported(rig):
    robot = StationaryRobot(rig, Settings(), 10)
    frames = [decode_frame(message) for message in robot.messages]
    frames = [frame._replace(image=frame.image.copy()) for frame in frames]
    for message, frame in zip(robot.messages, frames, strict=True):
        rows = np.pad(frame.image[..., ::-1].reshape(480, -1), ((0, 0), (0, 16)))
        message.encoding, message.step, message.data = "rgb8", rows.shape[1], rows.tobytes()
    robot.start_node("perception")
    rig.wait_for_message(topics.PERCEPTS, has_ball_track)
    for message in robot.messages:
        message.encoding = "holographic"
    rig.wait_for_message(
        topics.DIAGNOSTICS, lambda diagnostics: "holographic" in diagnostics.status[0].message
    )

    robot.camera.clear()
    rig.spin_for(0.5)
    rig.node.destroy_publisher(robot.frame_publisher)
    compressed_publisher = rig.create_publisher(topics.COMPRESSED_IMAGE)
    rig.run_periodically(
        10,
        lambda: compressed_publisher.publish(
            create_jpeg_message(frames[0]._replace(stamp=time.time_ns()), "")
        ),
    )
    rig.wait_for_message(
        topics.PERCEPTS, lambda m: get_header_stamp(m) > robot.sent_stamps[-1] and has_ball_track(m)
    )


@pytest.mark.parametrize("signal_number", [signal.SIGKILL, signal.SIGTERM])
def test_pose_with_white_goals_survives_time_jump_and_crash(rig, signal_number):
    white_goals = {"goal_color": "white", "own_goal_color": "white"}
    robot = StationaryRobot(rig, Settings.model_validate({"field": white_goals}), 10)
    x, y, heading = TRUE_POSE
    # The field lines are symmetric, so a fallback to this mirrored start pose would be detectable.
    robot.parameters |= {f"field.{name}": color for name, color in white_goals.items()}
    robot.parameters["robot.start_pose"] = [-x, -y, heading - math.pi]
    robot.start_node("perception")
    rig.wait_for_message(topics.PERCEPTS, create_position_matcher(-x, -y))

    pose_publisher, message = rig.create_publisher(topics.INITIALPOSE), PoseWithCovarianceStamped()
    message.pose.pose = ENCODER.encode_record(TRUE_POSE)
    message.header.frame_id = "base_link"
    pose_enabled = rig.run_periodically(2, lambda: pose_publisher.publish(message))
    rig.wait_for_message(
        topics.DIAGNOSTICS,
        lambda diagnostics: "'base_link' is not" in diagnostics.status[0].message,
    )
    assert create_position_matcher(-x, -y)(rig.wait_for_message(topics.PERCEPTS))
    message.header.frame_id = "map"
    rig.wait_for_message(topics.PERCEPTS, create_position_matcher(x, y))
    pose_enabled.clear()

    def wait_for_pose(stamp_predicate):
        return rig.wait_for_message(
            topics.PERCEPTS, lambda m: m.status.has_pose and stamp_predicate(get_header_stamp(m))
        )

    robot.stamp_offset_ns = -(10**12)
    assert create_position_matcher(x, y)(wait_for_pose(lambda stamp: stamp < robot.sent_stamps[0]))

    operator, second_half = rig.create_publisher(topics.GAME_STATE), GameState(0, True, "-x")
    rig.run_periodically(10, lambda: operator.publish(ENCODER.encode_record(second_half)))
    rig.wait_for_message(topics.PERCEPTS, create_position_matcher(-x, -y))
    # The pose is saved with a frame, every 0.5 s, so two frames after that it is in the file.
    for delay_ns in (6 * 10**8, 0):
        min_stamp = robot.sent_stamps[-1] + delay_ns
        wait_for_pose(lambda stamp, min_stamp=min_stamp: stamp > min_stamp)
    rig.process_group.processes_by_label["r1/perception"].send_signal(signal_number)
    rig.process_group.processes_by_label["r1/perception"].wait(60)
    kill_stamp = robot.sent_stamps[-1]
    robot.start_node("perception")
    rig.wait_for_message(
        topics.PERCEPTS,
        lambda m: get_header_stamp(m) > kill_stamp and create_position_matcher(-x, -y)(m),
    )
    rig.spin_for(1.0)
    assert create_position_matcher(-x, -y)(wait_for_pose(lambda stamp: stamp > kill_stamp))


def test_missing_camera_file_reports_one_line_error(rig):
    assert rig.start_node("perception").wait(120) == 2
    (line,) = rig.process_group.read_log("r1/perception").splitlines()
    assert "ros.camera" in line
