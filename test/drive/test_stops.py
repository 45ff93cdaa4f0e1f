"""All conditions under which `drive` stops the robot or refuses a kick."""

import math

import pytest

from hmm_imitation.drive.stage import STOP, Drive
from hmm_imitation.settings import Settings
from hmm_imitation.viewpoint.stage import Viewpoint
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.records import (
    Command,
    GameState,
    Motion,
    Odometry,
    Percepts,
    Pose,
    Status,
    Track,
    Velocity,
)
from hmm_imitation.world.stop_reasons import StopReason

SETTINGS = Settings()
FRAME_PERIOD_NS, SECOND_NS = 33_333_333, 10**9
FORWARD_MOTION = Motion(Velocity(1, 0, 0), dribbler=True)
BALL_IN_DRIBBLER = Track(0, "ball", 0.36, 0)


def create_command(stamp, motion=FORWARD_MOTION, tracks=(), **overrides):
    status = Status(Odometry(stamp, Pose(), Velocity()), Pose())._replace(**overrides)
    return Command(stamp, "", motion, Viewpoint(SETTINGS).step(Percepts(stamp, tracks, status)))


def run_frames(drive, start_stamp, frame_count=30, **overrides):
    for now in range(start_stamp, start_stamp + frame_count * FRAME_PERIOD_NS, FRAME_PERIOD_NS):
        motion = drive.step(create_command(now, **overrides), now, now)
    return motion, now + FRAME_PERIOD_NS


@pytest.fixture
def moving_drive():
    drive = Drive(SETTINGS)
    motion, now = run_frames(drive, 100 * SECOND_NS)
    assert (motion, drive.stop_reason) == (FORWARD_MOTION, None)
    return drive, now


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ({"frozen": True}, "frozen"),
        ({"odometry": None}, "odometry"),
        ({"calibrated": False}, "calibrated"),
        ({"motion": Motion(Velocity(0, math.nan, 0))}, "NaN"),
        ({"motion": Motion(kick=math.inf)}, "NaN"),
        ({"pose": Pose(math.nan)}, "NaN"),
    ],
)
def test_fault_stops_immediately_and_motion_resumes_from_rest(moving_drive, fault, reason):
    drive, now = moving_drive
    assert drive.step(create_command(now, **fault), now) == STOP
    assert reason in drive.stop_reason
    motion, _ = run_frames(drive, now + FRAME_PERIOD_NS, 1)
    assert motion.velocity.vx == pytest.approx(2.5 / 30)


@pytest.mark.parametrize(("late", "reason"), [(SECOND_NS, "stale"), (-SECOND_NS, "future")])
def test_stale_or_future_frame_stops_robot(moving_drive, late, reason):
    drive, now = moving_drive
    assert drive.step(create_command(now), now, now + late) == STOP
    assert reason in drive.stop_reason


@pytest.mark.parametrize("jump", [-50 * SECOND_NS, -20 * FRAME_PERIOD_NS, 50 * SECOND_NS])
def test_time_jump_stops_robot_for_holdoff(moving_drive, jump):
    drive, now = moving_drive
    for monotonic_time in range(now, now + SECOND_NS, FRAME_PERIOD_NS):
        motion = drive.step(create_command(monotonic_time + jump), monotonic_time)
        if monotonic_time - now < 0.4 * SECOND_NS:
            assert (motion, drive.stop_reason) == (STOP, StopReason.TIME_JUMP)
    assert motion == FORWARD_MOTION


def test_command_timeout_publishes_zeros_then_nothing(moving_drive):
    drive, now = moving_drive
    ticks = [drive.poll_stop(now - FRAME_PERIOD_NS + n * SECOND_NS // 50) for n in range(50)]
    assert ticks == [None] * 11 + [STOP] * 26 + [None] * 13
    assert drive.stop_reason is StopReason.COMMAND_TIMEOUT
    assert not drive.should_publish(now + SECOND_NS)


def test_repeated_stamp_causes_command_timeout(moving_drive):
    drive, now = moving_drive
    motions = [drive.step(create_command(now), now + n * FRAME_PERIOD_NS) for n in range(9)]
    assert (motions[0], motions[-1]) == (FORWARD_MOTION, STOP)


def test_drive_can_start_disabled():
    drive = Drive(SETTINGS, enabled=False)
    motion, now = run_frames(drive, 0)
    assert (motion, drive.stop_reason) == (STOP, StopReason.DISABLED)
    drive.switches.set_enabled(True)
    assert run_frames(drive, now)[0] == FORWARD_MOTION


def test_emergency_stop_latches_until_released_cleared_and_enabled(moving_drive):
    drive, now = moving_drive
    drive.set_emergency_stop(True)
    assert drive.poll_stop(now) == STOP
    with pytest.raises(InputError, match="still true"):
        drive.switches.clear_emergency_stop()
    drive.set_emergency_stop(False)
    drive.reset()
    with pytest.raises(InputError, match="clear it first"):
        drive.switches.set_enabled(True)
    motion, now = run_frames(drive, now)
    assert (motion, drive.stop_reason) == (STOP, StopReason.EMERGENCY_STOP)
    drive.switches.clear_emergency_stop()
    motion, now = run_frames(drive, now)
    assert motion == STOP
    drive.switches.set_enabled(True)
    assert run_frames(drive, now)[0] == FORWARD_MOTION


def test_emergency_stop_restarts_zero_publishing(moving_drive):
    drive, now = moving_drive
    drive.switches.set_enabled(False)
    assert (drive.poll_stop(now), drive.poll_stop(now + SECOND_NS)) == (STOP, None)
    drive.set_emergency_stop(True)
    assert drive.poll_stop(now + SECOND_NS) == STOP


def test_heartbeat_timeout_stops_robot():
    drive = Drive(SETTINGS, needs_heartbeat=True)
    motion, now = run_frames(drive, 0)
    assert (motion, drive.stop_reason) == (STOP, StopReason.HEARTBEAT_TIMEOUT)
    drive.set_game_state(GameState(0, True), now)
    motion, now = run_frames(drive, now, 25)
    assert motion == FORWARD_MOTION
    assert run_frames(drive, now, 10)[0] == STOP


def test_stop_game_state_always_stops_robot(moving_drive):
    drive, now = moving_drive
    drive.set_game_state(GameState(0, False), now)
    assert (drive.poll_stop(now), drive.stop_reason) == (STOP, StopReason.GAME_STOPPED)


def test_missing_pose_stops_robot_only_with_keep_on_field():
    drive = Drive(SETTINGS)
    assert run_frames(drive, 0, pose=None)[0] == STOP
    assert drive.stop_reason is StopReason.POSE_UNKNOWN
    assert (
        run_frames(Drive(Settings(drive={"keep_on_field": False})), 0, pose=None)[0]
        == FORWARD_MOTION
    )


@pytest.mark.parametrize(
    ("tracks", "speed", "refusal"),
    [
        ((BALL_IN_DRIBBLER,), 9, ""),
        ((), 3, "fresh"),
        ((BALL_IN_DRIBBLER._replace(age=0.3),), 3, "fresh"),
        ((BALL_IN_DRIBBLER._replace(distance=0.6),), 3, "not in the dribbler"),
        ((BALL_IN_DRIBBLER._replace(bearing=1),), 3, "not in the dribbler"),
        ((BALL_IN_DRIBBLER, Track(1, "opponent", 1.2, 0.1)), 3, "opponent_1 is in the way"),
        ((BALL_IN_DRIBBLER, Track(1, "opponent", 1.2, 0.8)), 3, ""),
        ((BALL_IN_DRIBBLER, Track(1, "opponent", 4, 0)), 6, ""),
        ((BALL_IN_DRIBBLER, Track(1, "teammate", 1.2, 0)), 3, ""),
        ((BALL_IN_DRIBBLER, Track(1, "teammate", 1.2, 0)), 7, "teammate_1 is in the way"),
        ((BALL_IN_DRIBBLER, Track(1, "obstacle", 4, 0.15)), 3, "obstacle_1 is in the way"),
    ],
)
def test_kick_requires_recent_ball_in_dribbler_and_clear_lane(tracks, speed, refusal):
    drive = Drive(SETTINGS)
    motion, _ = run_frames(drive, 0, 1, motion=Motion(kick=speed), tracks=tracks)
    assert motion.kick == (0 if refusal else min(speed, SETTINGS.robot.max_kick))
    assert refusal in str(drive.kick_refusal or "")


def test_kick_interval_is_enforced():
    drive = Drive(SETTINGS)
    kicks = [
        run_frames(
            drive, n * FRAME_PERIOD_NS, 1, motion=Motion(kick=3), tracks=(BALL_IN_DRIBBLER,)
        )[0]
        for n in range(30)
    ]
    assert [n for n, motion in enumerate(kicks) if motion.kick] == [0, 16]
