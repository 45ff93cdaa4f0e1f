"""One tracked object, filtered in the ground-fixed odometry frame.

`ego_pose` is always the observer's pose in that frame.
"""

import math
from typing import NamedTuple

from hmm_imitation.perception.detection.detections import Detection
from hmm_imitation.perception.tracking import kalman
from hmm_imitation.world.geometry import rotate_vector
from hmm_imitation.world.records import ObjectKind, Pose, Track

ASSOCIATION_GATE = 14.0
"""Maximum squared Mahalanobis distance at which a detection is associated with a track."""


class MotionModel(NamedTuple):
    """Parameters of `kalman.predict_belief`, and the speed sigma for `kalman.initialize_belief`."""

    steady_noise: float
    maneuver_noise: float
    maneuver_start_rate: float
    maneuver_end_rate: float
    initial_speed_sigma: float


class Measurement(NamedTuple):
    """A detection in the odometry frame, with sigmas along and across the line of sight `angle`."""

    x: float
    y: float
    angle: float
    sigma_along: float
    sigma_across: float


def create_measurement(detection: Detection, ego_pose: Pose) -> Measurement:
    """Transform `detection` from the robot frame to a measurement in the odometry frame."""
    return Measurement(
        *ego_pose.to_parent(*detection.position),
        ego_pose.heading + detection.bearing,
        detection.distance_sigma,
        detection.bearing_sigma * detection.distance + 0.002,
    )


class TrackedObject:
    """IMM filter of one object, with its last detection and that one's `age` in seconds."""

    def __init__(
        self, track_id: int, detection: Detection, ego_pose: Pose, motion_model: MotionModel
    ) -> None:
        self.track_id, self.motion_model = track_id, motion_model
        self.belief = kalman.initialize_belief(
            *create_measurement(detection, ego_pose), motion_model.initial_speed_sigma
        )
        self.last_detection = detection
        self.age = 0.0
        self.detection_count = 1

    def predict(self, dt: float) -> None:
        """Propagate the filter by `dt` seconds, and increase `age`."""
        kalman.predict_belief(self.belief, dt, *self.motion_model[:4])
        self.age += dt

    def compute_squared_mahalanobis(self, measurement: Measurement, tolerance_m: float) -> float:
        """Return the squared Mahalanobis distance, with `tolerance_m` as additional sigma."""
        return kalman.compute_squared_mahalanobis(self.belief, *measurement, tolerance_m)

    def update(self, detection: Detection, ego_pose: Pose) -> None:
        """Update the filter with `detection`, and reset `age`."""
        kalman.update_belief(self.belief, *create_measurement(detection, ego_pose))
        self.last_detection, self.age = detection, 0.0
        self.detection_count += 1

    def get_state(self) -> tuple[float, float, float, float]:
        """Return the mean (x, y, vx, vy) in the odometry frame."""
        return kalman.compute_state_estimate(self.belief, 0.0, 0.0)[:4]

    def set_state(self, x: float, y: float, vx: float, vy: float) -> None:
        """Overwrite the mean of both models with a state inferred without a detection."""
        self.belief[:, 0] = x, y, vx, vy

    def to_track(self, kind: ObjectKind, ego_pose: Pose, timeout_s: float) -> Track:
        """Return the track in the robot frame; confidence decays to 0 at age `timeout_s`."""
        x, y, vx, vy, sigma_along, sigma_across = kalman.compute_state_estimate(
            self.belief, ego_pose.x, ego_pose.y
        )
        x, y = ego_pose.to_local(x, y)
        distance = max(math.hypot(x, y), 1e-6)
        is_detected = self.age == 0
        return Track(
            self.track_id,
            kind,
            distance,
            math.atan2(y, x),
            *rotate_vector(vx, vy, -ego_pose.heading),
            sigma_along,
            min(sigma_across / distance, math.pi),
            self.last_detection.confidence * max(1 - self.age / timeout_s, 0.0),
            self.age,
            self.last_detection.column if is_detected else math.nan,
            self.last_detection.row if is_detected else math.nan,
        )
