"""Tracking of the ball: loose, in the own dribbler, or occluded by its carrier."""

import math
from collections.abc import Iterator

from hmm_imitation.perception.detection.detections import Detection
from hmm_imitation.perception.tracking.robot_tracker import TrackedRobot
from hmm_imitation.perception.tracking.tracked_object import (
    ASSOCIATION_GATE,
    MotionModel,
    TrackedObject,
    create_measurement,
)
from hmm_imitation.settings import Settings
from hmm_imitation.world.geometry import rotate_vector, wrap_angle
from hmm_imitation.world.records import Pose, Track, Velocity

BALL_MOTION_MODEL = MotionModel(
    steady_noise=0.05,
    maneuver_noise=40.0,
    maneuver_start_rate=0.4,
    maneuver_end_rate=8.0,
    initial_speed_sigma=3.0,
)
_MAX_BALL_SPEED_M_S = 12.0
"""Upper bound on the speed of a kicked ball; widens the association gate."""
_REINITIALIZATION_FRAME_COUNT = 3
"""The track restarts at another candidate after this many consecutive frames in which that one is
clearly better.
"""


class BallTracker:
    """Associates candidates with the ball track, and restarts the track if it no longer matches."""

    def __init__(self, settings: Settings, track_ids: Iterator[int]) -> None:
        self._settings, self._track_ids = settings, track_ids
        self._ball: TrackedObject | None = None
        self._carrier: TrackedRobot | None = None
        self._carrier_offset = (0.0, 0.0)
        self._mismatch_count = 0
        self.held = False

    def step(
        self,
        candidates: list[Detection],
        robots: list[TrackedRobot],
        ego_pose: Pose,
        velocity: Velocity,
        dt: float,
        ball_sensor: bool | None,
    ) -> Track | None:
        """Predict by `dt` seconds and update with one frame.

        Args:
            candidates: Ball detections, in descending order of confidence.
            robots: Tracked robots, which may occlude the ball.
            ego_pose: Own pose in the odometry frame.
            velocity: Own velocity in the robot frame.
            dt: Time since the previous frame, seconds.
            ball_sensor: Reading of the dribbler's ball sensor, or None to infer `held` from the
                track.

        Returns:
            The ball in the robot frame, or None if there is no track or it has expired.
        """
        perception, hold_distance = self._settings.perception, self._settings.robot.hold_distance
        if ball_sensor:
            held_candidates = [
                candidate
                for candidate in candidates
                if math.dist(candidate.position, (hold_distance, 0)) < 0.2
            ]
            candidates = held_candidates or [Detection("ball", hold_distance, 0.0, 0.02, 0.05, 1.0)]
        if self._ball is not None:
            self._ball.predict(dt)
            if self._carrier is not None and self._ball.age > dt:
                self._attach_to_carrier(self._ball, self._carrier)
        self._associate_candidates(candidates, ego_pose, dt, bool(ball_sensor))
        ball = self._ball
        if ball is not None and ball.age > 0:
            self._update_carrier(ball, robots, ego_pose)
        else:
            self._carrier = None
        timeout_s = perception.hidden_ball_memory if self._carrier else perception.ball_memory
        if ball is None or ball.age > timeout_s:
            self._ball, self._carrier, self.held = None, None, False
            return None
        track = ball.to_track("ball", ego_pose, timeout_s)
        self.held = self._is_ball_held(track, velocity) if ball_sensor is None else ball_sensor
        return track

    def _associate_candidates(
        self, candidates: list[Detection], ego_pose: Pose, dt: float, is_sensor_confirmed: bool
    ) -> None:
        if not candidates:
            self._mismatch_count = 0
            return
        ball, best = self._ball, candidates[0]
        if ball is None:
            self._ball = TrackedObject(next(self._track_ids), best, ego_pose, BALL_MOTION_MODEL)
            return
        tolerance_m = _MAX_BALL_SPEED_M_S * min(dt, 0.1) / math.sqrt(ASSOCIATION_GATE)
        gated_candidates = [
            (candidate.confidence - 0.02 * cost, candidate)
            for candidate in candidates
            if (
                cost := ball.compute_squared_mahalanobis(
                    create_measurement(candidate, ego_pose), tolerance_m
                )
            )
            < ASSOCIATION_GATE
        ]
        matched = max(gated_candidates)[1] if gated_candidates else None
        is_mismatch = matched is None or best.confidence > matched.confidence + 0.25
        self._mismatch_count = self._mismatch_count + 1 if is_mismatch else 0
        if is_mismatch and (
            is_sensor_confirmed
            or self._mismatch_count >= min(_REINITIALIZATION_FRAME_COUNT, ball.detection_count)
        ):
            self._ball, self._mismatch_count = (
                TrackedObject(ball.track_id, best, ego_pose, BALL_MOTION_MODEL),
                0,
            )
        elif matched is not None:
            ball.update(matched, ego_pose)

    def _update_carrier(
        self, ball: TrackedObject, robots: list[TrackedRobot], ego_pose: Pose
    ) -> None:
        """Attach the undetected `ball` to a robot just in front of it at a similar velocity."""
        if self._carrier in robots:
            return
        self._carrier = None
        x, y, vx, vy = ball.get_state()
        hold_distance = self._settings.robot.hold_distance
        for robot in robots:
            rx, ry, rvx, rvy = robot.get_state()
            line_of_sight = math.atan2(ry - ego_pose.y, rx - ego_pose.x)
            longitudinal, lateral = rotate_vector(x - rx, y - ry, -line_of_sight)
            distance_margin = 2 * (
                ball.last_detection.distance_sigma + robot.last_detection.distance_sigma
            )
            is_adjacent = (
                -distance_margin < longitudinal < 2 * hold_distance + distance_margin
                and abs(lateral) < hold_distance + 0.05
            )
            if is_adjacent and math.hypot(vx - rvx, vy - rvy) < 2.0:
                offset_angle = math.asin(max(-1.0, min(lateral / hold_distance, 1.0)))
                self._carrier, self._carrier_offset = (
                    robot,
                    rotate_vector(hold_distance, 0.0, wrap_angle(line_of_sight + offset_angle)),
                )
                self._attach_to_carrier(ball, robot)
                return

    def _attach_to_carrier(self, ball: TrackedObject, robot: TrackedRobot) -> None:
        x, y, vx, vy = robot.get_state()
        ball.set_state(x + self._carrier_offset[0], y + self._carrier_offset[1], vx, vy)
        # Use the carrier's covariance plus that of the unknown position around it, so that the
        # uncertainty does not grow with the duration of the occlusion.
        ball.belief[:, 1:5] = robot.belief[:, 1:5]
        for axis in range(2):
            ball.belief[:, 1 + axis, axis] += self._settings.robot.radius**2 / 2
            ball.belief[:, 3 + axis, 2 + axis] += 1.0

    def _is_ball_held(self, ball: Track, velocity: Velocity) -> bool:
        """Return whether `ball` is in the dribbler and not moving away, with hysteresis."""
        x, y = rotate_vector(ball.distance, 0.0, ball.bearing)
        separation_speed = ball.vx - velocity.vx
        perception = self._settings.perception
        margin = perception.held_ball_margin * (2 if self.held else 1)
        is_in_dribbler = (
            0 < x < self._settings.robot.hold_distance + margin and abs(y) < 0.06 + margin
        )
        return is_in_dribbler and separation_speed < perception.held_ball_speed and ball.age < 0.2
