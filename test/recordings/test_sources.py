import math
import tracemalloc
from collections import deque

import numpy as np
import pytest

from hmm_imitation import api
from hmm_imitation.messages.image_codecs import encode_jpeg
from hmm_imitation.offline.sources import open_recording
from hmm_imitation.recordings.bag.writer import BagWriter
from hmm_imitation.recordings.cameras import save_camera
from hmm_imitation.recordings.video.frames import FrameReader
from hmm_imitation.settings import Settings
from hmm_imitation.sim.mentors import OBSERVER, demonstrate
from hmm_imitation.world.camera import create_simulated_camera
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.field_transform import FieldTransformer
from hmm_imitation.world.records import (
    GameState,
    Intentions,
    Odometry,
    Percepts,
    Pose,
    Status,
    Values,
    Velocity,
    Views,
)

SETTINGS = Settings()
JPEG = encode_jpeg(np.full((48, 64, 3), (20, 160, 40), np.uint8))


def write_bag(directory, messages, main_robot=""):
    with BagWriter(directory, main_robot) as bag:
        for topic, record in messages:
            if isinstance(record, int):
                bag.write_jpeg(topic, record, JPEG)
            else:
                bag.write(topic, record)
    return directory


@pytest.mark.parametrize("source_name", [None, "r1", "/r1/percepts"])
def test_views_and_percepts_topics_reproduce_live_views(
    observer_bag, simulated_demonstration, source_name
):
    recording = open_recording(observer_bag, SETTINGS, source_name=source_name)
    assert (
        list(recording.iter_views())
        == list(recording.iter_views())
        == simulated_demonstration.views
    )


def test_main_robot_is_selected_and_others_are_listed(tmp_path):
    messages = [("/r1/views", Views(1, None)), ("/r2/views", Views(2, None))]
    recording = open_recording(write_bag(tmp_path / "with_main_robot", messages, "r2"), SETTINGS)
    assert [views.stamp for views in recording.iter_views()] == [2]
    assert "reading /r2/views; --source chooses another of r1" in recording.notes[0]
    with pytest.raises(InputError, match="choose with --source from r1, r2"):
        open_recording(write_bag(tmp_path / "third_party", messages), SETTINGS)
    with pytest.raises(InputError, match="has no 'r3'"):
        open_recording(tmp_path / "with_main_robot", SETTINGS, source_name="r3")


def test_ambiguous_camera_error_lists_topics(tmp_path):
    bag = write_bag(tmp_path / "b", [("/left/image/compressed", 1), ("/right/image/compressed", 2)])
    with pytest.raises(InputError, match="/left/image/compressed, /right/image/compressed"):
        FrameReader(bag)
    assert [item.frame.stamp for item in FrameReader(bag, source_name="right")] == [2]
    with pytest.raises(InputError, match="--camera"):
        open_recording(bag, SETTINGS, source_name="right")


def test_odometry_is_matched_by_stamp_across_clock_reset(tmp_path):
    stamps = [*range(10**9, 3 * 10**9, 10**8)] * 2
    with BagWriter(tmp_path / "b") as bag:
        for frame_index, stamp in enumerate(stamps):
            bag.write_jpeg(
                "/r/image_raw/compressed", stamp, JPEG, receive_stamp=frame_index * 10**8
            )
            bag.write(
                "/r/odom", Odometry(stamp, Pose(frame_index), Velocity()), frame_index * 10**8 + 5
            )
    assert [item.odometry.pose.x for item in FrameReader(tmp_path / "b")] == list(range(40))


def test_ros1_bag_frame_is_decoded(data_directory):
    (sensor_frame,) = FrameReader(data_directory / "bags/fiducials/aruco_images.bag")
    assert sensor_frame.frame.image.std() > 10


def test_frames_bag_yields_true_ball_position(tmp_path):
    ground_truth = []
    with BagWriter(tmp_path / "b") as bag:
        for _, (simulator, _) in zip(range(20), demonstrate(SETTINGS, seed=3), strict=False):
            bag.write("/odom", simulator.get_odometry(OBSERVER))
            bag.write_jpeg(
                "/image_raw/compressed",
                simulator.stamp,
                encode_jpeg(simulator.render_frame(OBSERVER).image),
            )
            ground_truth.append(simulator.get_scene().ball)
    save_camera(tmp_path / "camera.yaml", simulator.camera)
    scenes = list(open_recording(tmp_path / "b", SETTINGS, tmp_path / "camera.yaml").iter_scenes())
    assert len(scenes) == 20
    assert math.dist(scenes[-1][0].ball[1:3], ground_truth[-1][1:3]) < 0.5


def test_malformed_message_is_skipped_with_a_note(tmp_path):
    with BagWriter(tmp_path / "b") as bag:
        bag.write("/views", Views(1, None))
        bag.write_serialized("/views", "hmm_imitation/msg/Views", b"\0\1\0\0garbage", 2)
        bag.write("/views", Views(3, None))
    recording = open_recording(tmp_path / "b", SETTINGS)
    assert [views.stamp for views in recording.iter_views()] == [1, 3]
    assert "malformed messages on /views" in recording.notes[0]


def test_value_snapshots_follow_recorded_values_version(tmp_path):
    messages = [("/values", Values(0, version, ())) for version in (1, 2, 3)]
    for stamp, version in enumerate([1, 1, 3, 3], 10):
        views = Views(stamp, None)
        messages += [("/views", views), ("/intentions", Intentions(stamp, (), (), version, views))]
    stream = open_recording(write_bag(tmp_path / "b", messages), SETTINGS).iter_value_snapshots()
    assert [(stamp, values.version) for stamp, values in stream] == [(10, 1), (12, 3)]


def test_peak_memory_is_independent_of_bag_length(tmp_path, simulated_demonstration):
    peaks = []
    for message_count in (150, 1500):
        messages = (
            ("/views", simulated_demonstration.views[0]._replace(stamp=i * 10**8))
            for i in range(message_count)
        )
        recording = open_recording(write_bag(tmp_path / str(message_count), messages), SETTINGS)
        next(recording.iter_views())
        tracemalloc.start()
        deque(recording.iter_views(), 0)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]


def test_unlocalized_observer_pose_is_estimated_from_goals(simulated_demonstration):
    transformer, errors = FieldTransformer(SETTINGS.field), []
    for views, ground_truth in zip(
        simulated_demonstration.views, simulated_demonstration.scenes, strict=True
    ):
        scene = transformer.build_scene(views._replace(status=views.status._replace(pose=None)))
        errors.append(math.dist(scene.ball[1:3], ground_truth.ball[1:3]))
    assert np.median(errors) < 0.3


def test_exported_tracks_round_trip(run_cli, observer_bag, simulated_demonstration, tmp_path):
    run_cli("export", observer_bag, "-o", tmp_path / "tracks.csv")
    reloaded_views = list(open_recording(tmp_path / "tracks.csv", SETTINGS).iter_views())
    assert len(reloaded_views) == len(simulated_demonstration.views)
    errors = [
        abs(view.ball.distance - other.ball.distance)
        + abs(view.goal.distance - other.goal.distance)
        for before, after in zip(simulated_demonstration.views, reloaded_views, strict=True)
        for view in before.others
        for other in after.others
        if other.agent == view.agent
    ]
    assert len(errors) == 2 * len(reloaded_views)
    assert np.median(errors) < 0.25


@pytest.mark.parametrize("topic", ["percepts", "views"])
def test_detect_lists_recorded_detections_without_frames(simulated_demonstration, tmp_path, topic):
    bag = write_bag(
        tmp_path / "b",
        [(f"/{topic}", item) for item in getattr(simulated_demonstration, topic)[:5]],
    )
    table = api.detect(bag)
    expected = [
        (n, t.kind, t.distance)
        for n in range(5)
        for t in simulated_demonstration.percepts[n].tracks
        if not t.age
    ]
    actual = zip(table["frame"], table["object"], table["distance"], strict=True)
    assert sorted(actual) == sorted((n, kind, round(distance, 4)) for n, kind, distance in expected)
    assert "ball" in table["object"]


def test_export_rejects_input_as_output(run_cli, tracks_file):
    assert (
        "is also an input" in run_cli("export", tracks_file, "-o", tracks_file, fails=True).stderr
    )


@pytest.mark.parametrize("topic", ["/image_raw/compressed", "/percepts", "/views"])
def test_late_stamps_are_counted_and_constant_stamps_are_rejected(tmp_path, topic):
    def read_stamps(name, stamps):
        make_record = {
            "/percepts": lambda t: Percepts(t, (), Status()),
            "/views": lambda t: Views(t, None),
        }
        bag = write_bag(tmp_path / name, [(topic, make_record.get(topic, int)(t)) for t in stamps])
        recording = open_recording(bag, SETTINGS, tmp_path / "camera.yaml")
        return [views.stamp for views in recording.iter_views()], recording.notes

    save_camera(tmp_path / "camera.yaml", create_simulated_camera(64, 48))
    stamps = [10**9 + index * 33_000_000 for index in range(6)]
    actual_stamps, notes = read_stamps(
        "late", [*stamps[:3], stamps[2] - 10**6, *stamps[3:], stamps[-1]]
    )
    assert actual_stamps == stamps
    assert notes[-1].endswith("out-of-order stamp: 2")
    with pytest.raises(InputError, match=f"{topic}: the camera's clock has stopped"):
        read_stamps("constant", [10**9] * 20)


def test_a_game_state_recorded_with_a_late_frame_moves_to_the_next_frame(tmp_path):
    with BagWriter(tmp_path / "b") as bag:
        for index, stamp in enumerate((10**9, 10**9 - 10**6, 10**9 + 10**7)):
            bag.write_jpeg("/image_raw/compressed", stamp, JPEG, receive_stamp=10 * index)
            if index == 0:
                bag.write("/game_state", GameState(5, True))
    assert [item.game for item in FrameReader(tmp_path / "b")] == [None, GameState(5, True)]
