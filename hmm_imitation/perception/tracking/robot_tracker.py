"""Tracking of robots and people: data association and team classification."""

import math
from collections.abc import Iterator

from hmm_imitation.perception.detection.detections import Detection
from hmm_imitation.perception.tracking.tracked_object import (
    ASSOCIATION_GATE,
    MotionModel,
    TrackedObject,
    create_measurement,
)
from hmm_imitation.settings import Settings
from hmm_imitation.world.geometry import wrap_angle
from hmm_imitation.world.records import ObjectKind, Pose, Track

ROBOT_MOTION_MODEL = MotionModel(
    steady_noise=0.03,
    maneuver_noise=2.0,
    maneuver_start_rate=1.0,
    maneuver_end_rate=1.5,
    initial_speed_sigma=1.5,
)
MAX_TRACK_COUNT = 32
_CONFIRMATION_CONFIDENCE = 0.6
"""A detection with this confidence confirms a new track at once; otherwise three detections do."""
_MIN_DETECTIONS, _MIN_PERSON_DETECTIONS = 5, 2
"""A track with fewer detections ends at its first miss; the second applies to a verified person."""
_COASTING_TIME_S = 0.7
"""An undetected robot keeps its velocity for this long; it then decays with this time constant."""
_VOTE_DECAY = 0.8
"""Factor applied to a track's kind votes at each unoccluded detection."""
_COARSE_SIGMA_M = 0.3
_MAX_DISTANCE_RATIO = 1.7
_OCCLUDED_VOTE_WEIGHT = 0.1
_PERSON_VOTE_WEIGHT = 2.0
"""Weight of a detection that the classifier recognized as a person."""


class TrackedRobot(TrackedObject):
    """A tracked object whose `kind` is a vote, since its marker is not always visible."""

    def __init__(self, track_id: int, detection: Detection, ego_pose: Pose) -> None:
        super().__init__(track_id, detection, ego_pose, ROBOT_MOTION_MODEL)
        self.kind: ObjectKind = "obstacle"
        self._marker_kind: ObjectKind | None = None
        self._votes: dict[ObjectKind, float] = {"obstacle": 0.0}
        self._add_vote(detection)
        self.confirmed = detection.confidence >= _CONFIRMATION_CONFIDENCE

    def update(self, detection: Detection, ego_pose: Pose) -> None:
        """Update the filter and the vote on `kind` with `detection`."""
        super().update(detection, ego_pose)
        self.confirmed |= self.detection_count >= 3
        self._add_vote(detection)

    def is_compatible(self, detection: Detection, ego_pose: Pose) -> bool:
        """Return whether neither the marker nor the distance of `detection` excludes this robot.

        Near the horizon, a detection's sigma is so large that the gate admits any near track.
        """
        if detection.has_marker and self._marker_kind == self.kind != detection.kind:
            return False
        if detection.distance_sigma < _COARSE_SIGMA_M:
            return True
        distance = math.dist(self.get_state()[:2], ego_pose[:2])
        return detection.distance < _MAX_DISTANCE_RATIO * distance

    def _add_vote(self, detection: Detection) -> None:
        """Set `kind` to the majority of the recent detections; `obstacle` wins a tie."""
        weight = _OCCLUDED_VOTE_WEIGHT if detection.is_occluded else 1.0
        if detection.is_verified:
            weight = _PERSON_VOTE_WEIGHT if detection.kind == "obstacle" else 1.0
        self._votes = {kind: vote * _VOTE_DECAY**weight for kind, vote in self._votes.items()}
        self._votes[detection.kind] = self._votes.get(detection.kind, 0.0) + weight
        self.kind = max(self._votes, key=self._votes.__getitem__)
        if detection.has_marker:
            self._marker_kind = detection.kind


class RobotTracker:
    """Multi-object tracker with greedy nearest-neighbour association on Mahalanobis distance."""

    def __init__(self, settings: Settings, track_ids: Iterator[int]) -> None:
        self._timeout_s = settings.perception.robot_memory
        self._radius = settings.robot.radius
        self._track_ids = track_ids
        self._is_first_frame = True
        self.robots: list[TrackedRobot] = []

    def step(self, detections: list[Detection], ego_pose: Pose, dt: float) -> list[Track]:
        """Predict by `dt` seconds and update with one frame.

        Args:
            detections: Robots and people in the robot frame.
            ego_pose: Own pose in the odometry frame.
            dt: Time since the previous frame, seconds.

        Returns:
            The confirmed tracks in the robot frame.
        """
        for robot in self.robots:
            robot.predict(dt)
            if robot.age > _COASTING_TIME_S:
                robot.belief[:, 0, 2:] *= math.exp(-dt / _COASTING_TIME_S)
        pairs = []
        for index, detection in enumerate(detections):
            measurement = create_measurement(detection, ego_pose)
            tolerance_m = 0.5 * self._radius
            for robot in self.robots:
                cost = robot.compute_squared_mahalanobis(measurement, tolerance_m)
                if cost < ASSOCIATION_GATE and robot.is_compatible(detection, ego_pose):
                    # A long-undetected track has a wide covariance that fits any detection, so
                    # penalize its age.
                    cost += 2 * (robot.kind != detection.kind) + 4 * min(robot.age, 1.0)
                    pairs.append((cost + 4 * (not robot.confirmed), index, robot.track_id, robot))
        unmatched_detections = dict(enumerate(detections))
        matched_ids = set()
        for _, index, track_id, robot in sorted(pairs):
            if index in unmatched_detections and track_id not in matched_ids:
                robot.update(unmatched_detections.pop(index), ego_pose)
                matched_ids.add(track_id)
        surviving_robots = [
            robot
            for robot in self.robots
            if robot.track_id in matched_ids or self._should_keep_track(robot, ego_pose)
        ]
        new_robots = [
            TrackedRobot(next(self._track_ids), detection, ego_pose)
            for detection in unmatched_detections.values()
        ]
        # A still image is a first frame, and shows what a stationary robot would confirm.
        for robot in new_robots if self._is_first_frame else ():
            robot.confirmed = True
        self._is_first_frame = False
        self.robots = sorted(surviving_robots + new_robots, key=lambda robot: robot.age)[
            :MAX_TRACK_COUNT
        ]
        return [
            robot.to_track(robot.kind, ego_pose, 2 * self._timeout_s)
            for robot in self.robots
            if robot.confirmed
        ]

    def _should_keep_track(self, robot: TrackedRobot, ego_pose: Pose) -> bool:
        """Return whether to keep the undetected `robot`; occlusion doubles the timeout."""
        is_person = robot.kind == "obstacle" and robot.last_detection.is_verified
        if robot.detection_count < (_MIN_PERSON_DETECTIONS if is_person else _MIN_DETECTIONS):
            return False
        x, y = ego_pose.to_local(*robot.get_state()[:2])
        distance, bearing = math.hypot(x, y), math.atan2(y, x)
        timeout_s = self._timeout_s
        for other in self.robots:
            other_detection = other.last_detection
            if (
                other.age == 0
                and abs(wrap_angle(other_detection.bearing - bearing))
                < 2 * other_detection.half_angle
            ):
                if math.dist(other_detection.position, (x, y)) < self._radius:
                    return False
                if other_detection.distance < distance:
                    timeout_s = 2 * self._timeout_s
        return robot.age <= timeout_s
