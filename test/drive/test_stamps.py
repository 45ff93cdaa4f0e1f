"""Late frames and a stopped clock, in the stages and in the filter for recordings."""

import pytest

from hmm_imitation.drive.stage import STOP, Drive
from hmm_imitation.perception.stage import Perception
from hmm_imitation.settings import Settings
from hmm_imitation.sim.simulator import Simulator
from hmm_imitation.sim.starts import Placement, Start
from hmm_imitation.viewpoint.stage import Viewpoint
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.records import Command, Motion, Pose, Velocity
from hmm_imitation.world.stamps import drop_late_frames

MILLISECOND = 1_000_000
SETTINGS = Settings(field={"goal_color": "white", "own_goal_color": "white"})
START = Start((Placement("a", Pose(-4, 1.5, 0.3)),), (-2, 0))
FORWARD = Motion(Velocity(0.5, 0, 0))


def filter_stamps(milliseconds):
    notes = []
    return list(drop_late_frames(milliseconds, lambda t: t * MILLISECOND, "bag", notes)), notes


@pytest.mark.parametrize("lateness_ms", [1, 200])
def test_a_late_frame_keeps_the_pose_and_the_tracks(lateness_ms):
    simulator = Simulator(SETTINGS, START)
    perception = Perception(SETTINGS, simulator.camera)
    perception.set_pose(simulator.get_pose("a"))
    results = []
    for index in range(12):
        frame = simulator.render_frame("a")
        if index == 8:
            frame = frame._replace(stamp=results[-1].stamp - lateness_ms * MILLISECOND)
        results.append(perception.step(frame, simulator.get_odometry("a")))
        simulator.step({"a": FORWARD})
    assert results[8] is results[7]
    assert results[-1].status.pose == pytest.approx(simulator.get_pose("a"), abs=0.08)
    assert [track.id for track in results[-1].tracks] == [track.id for track in results[7].tracks]


def test_late_percepts_give_the_previous_views():
    percepts, viewpoint = Simulator(SETTINGS, START).sample_percepts("a"), Viewpoint(SETTINGS)
    views = viewpoint.step(percepts._replace(stamp=50 * MILLISECOND))
    assert viewpoint.step(percepts._replace(stamp=49 * MILLISECOND)) is views


def run_drive(milliseconds):
    """Step `drive` on the stamps' own clock, as `Pipeline` does."""
    views, drive = (
        Viewpoint(SETTINGS).step(Simulator(SETTINGS, START).sample_percepts("a")),
        Drive(SETTINGS),
    )
    stamps = [t * MILLISECOND for t in milliseconds]
    return [drive.step(Command(stamp, "", FORWARD, views), stamp) for stamp in stamps], drive


def test_a_late_command_does_not_stop_the_robot():
    motions, _ = run_drive([*range(0, 601, 30), 599, 660, 690])
    assert motions[-5:] == [FORWARD] * 5


def test_a_stopped_clock_is_the_stop_reason():
    motions, drive = run_drive([*range(0, 601, 30), *[600] * 5])
    assert motions[-1] == STOP
    assert "clock has stopped" in drive.stop_reason


@pytest.mark.parametrize("wrong", [9029, 9030, 8500, 0, 9500, 99000])
def test_one_wrong_stamp_is_dropped_from_a_recording(wrong):
    kept, (note,) = filter_stamps([9000, 9030, wrong, 9090, 9120])
    assert kept == [9000, 9030, 9090, 9120]
    assert note.endswith("stamp: 1")


def test_a_gap_and_a_clock_reset_stay_in_a_recording():
    stamps = [9000, 9030, 20000, 20030, 0, 30]
    assert filter_stamps(stamps) == (stamps, [])


@pytest.mark.parametrize("frame_count", [3, 500])
def test_a_recording_with_constant_stamps_is_refused(frame_count):
    with pytest.raises(InputError, match="bag: the camera's clock has stopped"):
        filter_stamps([7] * frame_count)


def test_a_clock_that_stops_within_a_recording_is_noted():
    kept, (note,) = filter_stamps([0, 30, *[60] * 200, 90])
    assert kept == [0, 30, 60, 90]
    assert "clock has stopped: 200 consecutive frames" in note
