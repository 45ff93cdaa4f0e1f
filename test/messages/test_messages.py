import math
from contextlib import suppress
from importlib import import_module

import numpy as np
import pytest

from hmm_imitation.messages import (
    MESSAGE_TYPES,
    STAGE_RECORD_TYPES,
    MessageEncoder,
    decode_message,
    deserialize_record,
    serialize_record,
)
from hmm_imitation.messages.definitions import get_message_typestore
from hmm_imitation.messages.raw_image import deserialize_image
from hmm_imitation.world import records as r
from hmm_imitation.world.errors import InputError

STAMP = 1_700_000_000_123_456_789
BODY = r.Body("bäll", 1 / 3, -2.0, 0.1, 0.2, 0.03, 0.5)
STATUS = r.Status(
    r.Odometry(STAMP - 1, r.Pose(1, 2, 3), r.Velocity(4, 5, 6)),
    r.Pose(7, 8, 0.9),
    True,
    False,
    True,
)
VIEW = r.View("a", "opponent", r.Pose(1, 2, 0.3), 4, 5, True, BODY, None, BODY, (BODY, BODY), BODY)
VIEWS = r.Views(STAMP, VIEW._replace(agent="self"), (VIEW,), (BODY,), STATUS)
TRACK = r.Track(7, "ball", 1 / 7, -0.2, 0.3, 0.4, 0.05, 0.06, 0.7, 0.8, 9.0, 10.0)
BELIEF = r.PlayBelief("a", "X", "pass", 0.75)
MOTION = r.Motion(r.Velocity(0.1, 0.2, 0.3), True, 4.0)
RECORDS = [
    r.Percepts(STAMP, (TRACK,), STATUS),
    VIEWS,
    r.Views(-5, None),
    r.Intentions(STAMP, ("x", "y"), (r.Intention("a", "y", (0.1, 0.9)),), 3, VIEWS),
    r.Play(STAMP, "look_up", "pass", VIEWS, False, math.inf, BODY, "a", "X", (BELIEF,), 0.2),
    r.Play(STAMP, "pass", "pass", VIEWS, tactic="left wing", aim=BODY, pass_speed=1.5),
    r.Telemetry(STAMP, 3, STATUS, BODY, None, (BODY,), "X", "pass", "wing", "shoot", "no frames"),
    r.GameState(STAMP, True, "-x", "", "setup", "corner", "opponent"),
    r.GameState(STAMP, True, phase="restart", restart="dropped_ball"),
    r.Command(STAMP, "shoot", MOTION, VIEWS),
    r.DriveState(STAMP, MOTION, "no frames"),
    r.GameState(STAMP, True, "blue", "cyan"),
    r.Announcement(STAMP, BELIEF),
    r.Velocity(1, 2, 3),
]


STAGE_RECORDS = [record for record in RECORDS if isinstance(record, STAGE_RECORD_TYPES)]
VALUES = r.Values(STAMP, 4, (r.ValueTable("x", "{}", np.arange(3.0)), r.ValueTable("", "", [])))


def round_trip_cdr(record):
    if isinstance(record, STAGE_RECORD_TYPES):
        return deserialize_record(type(record), serialize_record(record))
    store, type_name = get_message_typestore(), MESSAGE_TYPES[type(record)]
    message = MessageEncoder(store.types.__getitem__).encode_record(record)
    data = store.serialize_cdr(message, type_name)
    return decode_message(type(record), store.deserialize_cdr(data, type_name))


def deserialize_with_rclpy(record_type, data):
    messages = pytest.importorskip("hmm_imitation.msg", reason="needs ROS 2 and the built messages")
    message_class = getattr(messages, record_type.__name__)
    return import_module("rclpy.serialization").deserialize_message(data, message_class)


def assert_fields_match(value, message):
    """Compare a record with an `rclpy` message by the names of their fields."""
    if not hasattr(message, "get_fields_and_field_types"):
        if isinstance(message, str | int | float):
            assert value == message
        else:
            items = [] if value is None else [value] if hasattr(value, "_fields") else value
            for item, submessage in zip(items, message, strict=True):
                assert_fields_match(item, submessage)
        return
    fields = value._asdict()
    if isinstance(value, r.Status):
        stamp, pose, velocity = value.odometry or r.Odometry(0, r.Pose(), r.Velocity())
        fields |= {f"odometry_{name}": number for name, number in pose._asdict().items()}
        fields |= {"has_odometry": bool(value.odometry), "has_pose": bool(value.pose)}
        fields |= {"odometry_stamp": stamp, "pose": value.pose or r.Pose(), **velocity._asdict()}
    for name in ("motion", "velocity", "pose"):
        fields |= fields[name]._asdict() if name in fields else {}
    for name in message.get_fields_and_field_types():
        if name == "header":
            assert divmod(value.stamp, 10**9) == (
                message.header.stamp.sec,
                message.header.stamp.nanosec,
            )
        else:
            assert_fields_match(fields[name], getattr(message, name))


@pytest.mark.parametrize("record", RECORDS, ids=lambda record: type(record).__name__)
def test_record_round_trips_exactly(record):
    assert round_trip_cdr(record) == record


@pytest.mark.parametrize(
    "record", [*STAGE_RECORDS, VALUES], ids=lambda record: type(record).__name__
)
def test_serialization_agrees_with_rclpy_at_every_alignment(record):
    for length in range(9):
        data = serialize_record(record._replace(), "f" * length)
        message = deserialize_with_rclpy(type(record), data)
        assert message.header.frame_id == "f" * length
        assert_fields_match(record, message)
        data = import_module("rclpy.serialization").serialize_message(message)
        assert_fields_match(deserialize_record(type(record), data), message)


@pytest.mark.parametrize("record", STAGE_RECORDS, ids=lambda record: type(record).__name__)
def test_big_endian_message_is_read_and_forwarded(record):
    store, type_name = get_message_typestore(), MESSAGE_TYPES[type(record)]
    message = store.deserialize_cdr(serialize_record(record), type_name)
    data = bytes(store.serialize_cdr(message, type_name, little_endian=False))
    assert round_trip_cdr(deserialize_record(type(record), data)) == record


@pytest.mark.parametrize(
    "record", [*STAGE_RECORDS, VALUES], ids=lambda record: type(record).__name__
)
def test_truncated_or_corrupt_data_raises_only_input_error(record):
    data = serialize_record(record)
    for index in range(len(data)):
        with pytest.raises(InputError, match=f"malformed {type(record).__name__} message"):
            deserialize_record(type(record), data[:index])
        with suppress(InputError):
            deserialize_record(type(record), data[:index] + b"\xff" + data[index + 1 :])


def test_received_views_are_reused_only_for_the_same_object():
    views = deserialize_record(r.Views, serialize_record(VIEWS._replace(stamp=1), "first"))
    for forwarded, expected_frame_id in (
        (views, "first"),
        (views._replace(obstacles=()), "second"),
    ):
        data = serialize_record(r.Command(STAMP, "shoot", MOTION, forwarded), "second")
        message = deserialize_with_rclpy(r.Command, data)
        assert message.views.header.frame_id == expected_frame_id
        assert_fields_match(forwarded, message.views)


def test_values_and_odometry_round_trip():
    table = r.ValueTable("shoot", "{}", np.linspace(0, 1, 7))
    values = round_trip_cdr(r.Values(STAMP, 4, (table,)))
    assert values.version == 4
    assert np.array_equal(values.tables[0].values, table.values)
    odometry = round_trip_cdr(STATUS.odometry)
    assert odometry.pose == pytest.approx(STATUS.odometry.pose)
    assert odometry.velocity == STATUS.odometry.velocity


def test_numpy_scalars_are_converted_to_builtin_types():
    track = r.Track(np.int64(1), np.str_("ball"), *np.ones(10, np.float32))
    percepts = r.Percepts(np.int64(5), (track,), r.Status(ball_held=np.True_))
    assert round_trip_cdr(percepts) == percepts
    encoder = MessageEncoder(get_message_typestore().types.__getitem__)
    twist = encoder.encode_record(r.Velocity(*np.ones(3, np.float32)))
    assert type(twist.linear.x) is type(twist.angular.z) is float


@pytest.mark.parametrize(
    "record",
    [
        r.Percepts(1, (TRACK._replace(distance=math.nan),), STATUS),
        r.Percepts(1, (TRACK._replace(distance=-1),), STATUS),
        r.Percepts(1, (TRACK._replace(kind="cat"),), STATUS),
        r.Percepts(1, (TRACK, TRACK), STATUS),
        r.Percepts(1, (TRACK._replace(kind="opponent"),) * 2, STATUS),
        VIEWS._replace(obstacles=(BODY._replace(vx=1e300),)),
        VIEWS._replace(obstacles=(BODY,) * 300),
        VIEWS._replace(others=(VIEW._replace(team=""),)),
        r.Intentions(1, ("x", "y"), (r.Intention("a", "", (0.1,)),), 0, VIEWS),
        r.Play(1, "", "", VIEWS, speed=math.nan),
        r.Play(1, "", "", VIEWS, aim=BODY._replace(x=math.nan)),
        r.Play(1, "", "", VIEWS, pass_speed=-1.0),
        r.GameState(1, True, phase="halftime"),
        r.GameState(1, True, phase="setup"),
        r.GameState(1, True, phase="setup", restart="corner"),
        r.GameState(1, True, phase="setup", restart="corner", restart_team="cyan"),
        r.GameState(1, True, phase="play", restart="corner", restart_team="opponent"),
        r.Command(1, "", MOTION._replace(kick=math.inf), VIEWS),
        r.Values(1, 1, (r.ValueTable("x", "{}", np.array([math.nan])),)),
    ],
)
def test_malformed_message_raises_input_error(record):
    with pytest.raises(InputError, match=f"malformed {type(record).__name__} message"):
        round_trip_cdr(record)


def test_stopped_phase_overrides_playing():
    assert not round_trip_cdr(r.GameState(1, True, phase="stopped")).playing


@pytest.mark.parametrize("frame_id", ["", "a", "ab", "abc", "camera"])
def test_image_is_deserialized_as_by_rclpy(frame_id):
    serialization = pytest.importorskip("rclpy.serialization")
    conversion = import_module("hmm_imitation.nodes.runtime.conversion")
    frame = r.Frame(5_000_000_007, np.arange(60, dtype=np.uint8).reshape(4, 5, 3))
    data = serialization.serialize_message(conversion.create_image_message(frame, frame_id))
    message = deserialize_image(data)
    decoded = conversion.decode_frame(message)
    assert (decoded.stamp, message.header.frame_id) == (frame.stamp, frame_id)
    assert np.array_equal(decoded.image, frame.image)
    for length in range(len(data) - 3):
        with pytest.raises(InputError, match="not a valid Image"):
            deserialize_image(data[:length])
