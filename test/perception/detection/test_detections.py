"""Conversion of a detection to a track."""

from hmm_imitation.perception.detection.detections import Detection
from hmm_imitation.world.records import Track


def test_a_track_keeps_the_measurements_of_its_detection():
    detection = Detection("ball", 2.0, 0.5, 0.1, 0.02, 0.9, 320.0, 240.0, half_angle=0.05)
    expected = Track(7, "ball", 2.0, 0.5, 1.0, -1.0, 0.1, 0.02, 0.9, 0.0, 320.0, 240.0)
    assert detection.to_track(7, vx=1.0, vy=-1.0) == expected
