"""Bags of pose topics, written by `rosbags`."""

import math

import numpy as np
import pytest
from rosbags.rosbag2 import Writer
from rosbags.typesys import Stores, get_typestore

from hmm_imitation import api
from hmm_imitation.offline.sources import open_recording
from hmm_imitation.settings import Settings
from hmm_imitation.world.errors import InputError

STORE = get_typestore(Stores.ROS2_JAZZY)
POSE, ODOMETRY = "geometry_msgs/msg/PoseStamped", "nav_msgs/msg/Odometry"
START_NS = 1_700_000_000 * 10**9
HEADING_RAD = 0.5
TOPICS = [f"/mocap/{name}/pose" for name in ("ball", "home1", "home2", "away1", "goal", "own_goal")]


def build_message(type_name, stamp, position, quaternion):
    def build_field(name, *fields):
        return STORE.types[name if "/" in name else f"geometry_msgs/msg/{name}"](*fields)

    time = build_field("builtin_interfaces/msg/Time", *divmod(stamp, 10**9))
    header = build_field("std_msgs/msg/Header", time, "world")
    pose = build_field(
        "Pose", build_field("Point", *position), build_field("Quaternion", *quaternion)
    )
    if type_name == POSE:
        return build_field(POSE, header, pose)
    twist = build_field("Twist", *[build_field("Vector3", 0, 0, 0)] * 2)
    pose = build_field("PoseWithCovariance", pose, np.zeros(36))
    return build_field(
        ODOMETRY, header, "base", pose, build_field("TwistWithCovariance", twist, np.zeros(36))
    )


def write_bag(path, topics, type_name=POSE, scale=1.0, is_y_up=False, has_stamps=True):
    """Write a pass at 1 s. `topics` are ball, passer, receiver, opponent, goal and own goal."""
    rng = np.random.default_rng(0)
    sine, cosine = math.sin(HEADING_RAD / 2), math.cos(HEADING_RAD / 2)
    quaternion = (0, sine, 0, cosine) if is_y_up else (0, 0, sine, cosine)
    with Writer(path, version=8) as writer:
        connections = [writer.add_connection(one, type_name, typestore=STORE) for one in topics]
        for step in range(200):
            ball = np.interp(step / 50, [1, 2.5], [-2.65, 2.65]), 1
            points = [ball, (-3, 1), (3, 1), (0, 4), (11, 0), (-11, 0)]
            for index, connection in enumerate(connections):
                x, y = scale * (points[index] + rng.normal(0, 0.001, 2))
                stamp = START_NS + step * 20_000_000 + index * 100_000
                position = (x, 0.1, -y) if is_y_up else (x, y, 0.1)
                position = (math.nan,) * 3 if step == 20 else position
                message = build_message(type_name, stamp * has_stamps, position, quaternion)
                writer.write(connection, stamp, STORE.serialize_cdr(message, type_name))
    return path


@pytest.mark.parametrize(
    "options", [{}, {"type_name": ODOMETRY}, {"is_y_up": True}, {"has_stamps": False}]
)
def test_pose_topics_are_tracks(tmp_path, options):
    path = write_bag(tmp_path / "bag", TOPICS, **options)
    table = api.events(path)
    assert [list(table[name]) for name in ("agent", "receiver", "team", "outcome")] == [
        ["home1"],
        ["home2"],
        ["home"],
        ["completed"],
    ]
    assert (table["t"][0] - START_NS / 1e9, table["y"][0]) == pytest.approx((1, 1), abs=0.06)
    recording = open_recording(path, Settings())
    assert recording.settings.field.length == 22
    assert list(recording.iter_scenes())[5][0].players[0].heading == pytest.approx(HEADING_RAD)


@pytest.mark.parametrize(
    ("template", "names", "expected_names"),
    [
        ("/vrpn_client_node/{}/pose", "Ball Cyan1 Cyan2 Magenta1 BlueGoal YellowGoal", None),
        ("/lab/{}/odom", "ball own_1 own_2 opponent_goalkeeper goal_away goal_own", None),
        ("/{}_pose", "soccer_ball r1 r2 away_1 goal own_goal", None),
        ("/{}/pose", "ball home/r1 home/r2 away/r1 home/goal away/goal", "home_r1 r2 away_r1"),
    ],
)
def test_topic_names_give_objects_and_teams(tmp_path, template, names, expected_names):
    path = write_bag(tmp_path / "bag", [template.format(name) for name in names.split()])
    scene, _ = list(open_recording(path, Settings()).iter_scenes())[5]
    robot_names = expected_names.split() if expected_names else names.split()[1:4]
    assert {player.body.name: player.team for player in scene.players} == dict(
        zip(robot_names, ("teammate", "teammate", "opponent"), strict=True)
    )
    positions = scene.ball.x, scene.goal.x, scene.own_goal.x
    assert positions == pytest.approx((-2.65, 11, -11), abs=0.01)


def test_millimetres_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"bag: /mocap/\w+/pose: .*millimetres"):
        api.events(write_bag(tmp_path / "bag", TOPICS, scale=1000))


def test_real_odometry_is_one_track(data_directory):
    table = api.export(data_directory / "bags/evo/nav2_turtlebot.mcap")
    assert set(table["object"]) == {"robot"}
    assert len(table["t"]) == pytest.approx(2639, abs=10)
