"""The `perception` stage: frames and odometry to tracks of the ball, goals and robots."""

import itertools
import math

import numpy as np

from hmm_imitation.perception.detection.ball_fusion import fuse_ball_detections
from hmm_imitation.perception.detection.detections import Detection, FrameDetections
from hmm_imitation.perception.detection.detector import Detector
from hmm_imitation.perception.detection.field_filter import is_body_on_carpet
from hmm_imitation.perception.detection.front_camera import FrontCamera
from hmm_imitation.perception.detection.line_points import LINE_FIELD_COUNT
from hmm_imitation.perception.localization.ego_motion import EgoMotion
from hmm_imitation.perception.localization.localizer import Localizer
from hmm_imitation.perception.localization.pose_memory import PoseMemory
from hmm_imitation.perception.team_sides import apply_game_state
from hmm_imitation.perception.tracking.ball_tracker import BallTracker
from hmm_imitation.perception.tracking.goals import GOAL_TRACK_IDS, create_goal_tracks
from hmm_imitation.perception.tracking.robot_tracker import RobotTracker
from hmm_imitation.settings import Settings
from hmm_imitation.settings.venue import apply_venue
from hmm_imitation.world.camera import Camera
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.intrinsics import CameraIntrinsics
from hmm_imitation.world.records import Frame, GameState, Odometry, Percepts, Pose, Status, Track
from hmm_imitation.world.stamps import is_late, to_seconds

MAX_FRAME_GAP_S = 0.75
"""All tracks are dropped after a longer interval between two frames."""


class Perception:
    """Detects, localizes and tracks. Call `step` with every frame.

    Args:
        settings: Settings of the robot.
        camera: Calibration of the omnidirectional camera.
        pose_memory: Replaces `robot.start_pose` as the prior after a reset or a backward time jump,
            and is kept up to date. Pass it for a physical robot, which a reset does not move.

    Attributes:
        ball_candidates: The last frame's balls in play, of which at most one is tracked.
    """

    def __init__(
        self, settings: Settings, camera: Camera, pose_memory: PoseMemory | None = None
    ) -> None:
        self.camera, self._pose_memory = camera, pose_memory
        self._base_settings = self.settings = apply_venue(settings, camera)
        self._ends_swapped = False
        self._detector = Detector(self.settings, camera)
        self._front_camera = FrontCamera()
        self.reset()

    def reset(self) -> None:
        """Clear all state but the game state; localize from the prior pose, if any."""
        self._stamp: int | None = None
        self._percepts: Percepts | None = None
        self.ball_candidates: list[Detection] = []
        self._detection_stamp: int | None = None
        self._ego_motion = EgoMotion(self.settings.perception.odometry_timeout)
        self._localizer = Localizer(self.settings)
        self._needs_pose_restore = True
        if self._pose_memory is None and self.settings.robot.start_pose is not None:
            self._localizer.set_pose(Pose(*self.settings.robot.start_pose))
            if self._ends_swapped:
                self._localizer.swap_ends()
        self._has_initial_pose = False
        self._track_ids = itertools.count(len(GOAL_TRACK_IDS) + 1)
        self._last_image_change = (-1, 0, Pose())
        self._reset_trackers()

    def warm_up(self) -> None:
        """Compile all kernels now, so that compilation does not delay a frame."""
        camera = self._detector.camera
        Detector(self.settings, camera).warm_up()
        ball = Detection("ball", 1.0, 0.0, 0.1, 0.1, 1.0)
        tracker, localizer = BallTracker(self.settings, itertools.count()), Localizer(self.settings)
        for _ in range(2):
            tracker.step([ball], [], Pose(), self._ego_motion.velocity, 0.1, None)
        localizer.set_pose(Pose())
        localizer.step(None, 0.1, np.full((50, LINE_FIELD_COUNT), 0.1), [])

    def set_game_state(self, game: GameState) -> None:
        """Apply the attacked goal and the team colour of the operator's `game` state."""
        settings, ends_swapped = apply_game_state(self._base_settings, game)
        # A pose set before the first frame is already in the field frame of the first game state.
        if ends_swapped != self._ends_swapped and not (
            self._has_initial_pose and self._stamp is None
        ):
            self._localizer.swap_ends()
        if settings != self.settings:
            self._detector = Detector(settings, self._detector.camera)
            self._robot_tracker = RobotTracker(settings, self._track_ids)
        self.settings, self._ends_swapped = settings, ends_swapped

    def set_pose(self, pose: Pose, odometry: Odometry | None = None) -> None:
        """Set an approximate `pose` in the field frame, for localization to refine.

        `odometry` is the latest odometry, which is stored with `pose` in the pose memory.

        Raises:
            InputError: `pose` is not finite, or not on the field.
        """
        if not self._is_pose_on_field(pose):
            raise InputError(f"the pose ({pose.x:.1f}, {pose.y:.1f}) is not on the field")
        self._localizer.set_pose(pose)
        self._has_initial_pose, self._needs_pose_restore = True, False
        if self._pose_memory is not None:
            self._pose_memory.record_pose(
                pose, odometry.pose if odometry else None, self._ends_swapped
            )

    def set_camera(self, camera: Camera) -> None:
        """Use `camera` from the next frame on, keeping the pose and the tracks."""
        if camera is not self.camera and camera != self.camera:
            self.camera, self._detector = camera, Detector(self.settings, camera)

    def process_front_frame(self, frame: Frame, intrinsics: CameraIntrinsics) -> None:
        """Detect balls in a `frame` of the front camera, for the next `step` to fuse."""
        self._front_camera.detect_balls(frame, intrinsics, self.settings, self.camera.colors)

    def step(
        self, frame: Frame, odometry: Odometry | None = None, ball_held: bool | None = None
    ) -> Percepts:
        """Process one frame of the omnidirectional camera.

        Args:
            frame: BGR image and its capture stamp.
            odometry: Wheel odometry nearest to the stamp, or None if there is none.
            ball_held: Reading of the dribbler's ball sensor, or None without a sensor.

        Returns:
            The tracks at the frame's stamp, or the previous percepts if the frame `is_late`.
        """
        return self.update_tracks(frame.stamp, self.detect_objects(frame), odometry, ball_held)

    def detect_objects(self, frame: Frame) -> FrameDetections:
        """Return the detections in `frame`.

        This is the first half of `step`, and may run ahead of `update_tracks`.
        """
        shape = frame.image.shape
        if len(shape) != 3 or shape[2] != 3 or frame.image.dtype != np.uint8:
            raise InputError(
                f"a frame must be a uint8 array [rows, columns, 3]; got {frame.image.dtype} {shape}"
            )
        self._set_image_size(shape[1], shape[0])
        detection_stamp = self._detection_stamp
        if not is_late(detection_stamp, frame.stamp):
            if (
                detection_stamp is None
                or not 0 <= to_seconds(frame.stamp - detection_stamp) <= MAX_FRAME_GAP_S
            ):
                self._detector.reset()
            self._detection_stamp = frame.stamp
        return self._detector.detect_objects(frame.image)

    def update_tracks(
        self,
        stamp: int,
        detections: FrameDetections,
        odometry: Odometry | None,
        ball_held: bool | None,
    ) -> Percepts:
        """Localize and track with the result of `detect_objects`; the second half of `step`."""
        if self._percepts is not None and is_late(self._stamp, stamp):
            return self._percepts
        self._set_image_size(*detections.image_size)
        dt = self._advance_time(stamp)
        self._restore_pose(odometry)
        displacement = self._ego_motion.step(stamp, dt, odometry)
        camera, ego_pose, velocity = (
            self._detector.camera,
            self._ego_motion.pose,
            self._ego_motion.velocity,
        )
        if camera.distances_calibrated:
            odometry_displacement = displacement if self._ego_motion.odometry else None
            self._localizer.step(
                odometry_displacement, dt, detections.line_points, detections.goals
            )
        pose = self._localizer.pose
        if self._pose_memory is not None and pose is not None and self._ego_motion.odometry:
            self._pose_memory.record_pose(pose, self._ego_motion.odometry.pose, self._ends_swapped)

        field = self.settings.field
        bodies = [
            candidate
            for candidate in detections.robots
            if is_body_on_carpet(candidate, pose, field)
        ]
        tracks = self._robot_tracker.step(bodies, ego_pose, dt)
        balls = fuse_ball_detections(
            detections.balls, self._front_camera.pop_detections(stamp, velocity)
        )
        balls = [candidate for candidate in balls if self._is_ball_in_play(candidate, pose)]
        self.ball_candidates = balls
        ball = self._ball_tracker.step(
            balls, self._robot_tracker.robots, ego_pose, velocity, dt, ball_held
        )
        tracks = [
            self._add_calibration_error(candidate) for candidate in filter(None, [ball, *tracks])
        ]
        tracks += create_goal_tracks(
            detections.goals, self._localizer, self.settings.field, self._detector.rays
        )
        calibrated = camera.distances_calibrated and camera.oriented
        frozen = self._is_frozen(stamp, detections)
        status = Status(
            self._ego_motion.odometry, pose, self._ball_tracker.held, calibrated, frozen
        )
        self._percepts = Percepts(stamp, tuple(tracks), status)
        return self._percepts

    def _restore_pose(self, odometry: Odometry | None) -> None:
        """Initialize localization from the pose memory, at the first `odometry` after a reset."""
        if self._pose_memory is None or odometry is None or not self._needs_pose_restore:
            return
        self._needs_pose_restore = False
        max_distance_m = self.settings.perception.pose_restore_distance
        pose = self._pose_memory.predict_pose(odometry.pose, self._ends_swapped, max_distance_m)
        if pose is not None and self._is_pose_on_field(pose):
            self._localizer.set_pose(pose)

    def _is_pose_on_field(self, pose: Pose) -> bool:
        field = self.settings.field
        return math.isfinite(pose.heading) and field.contains_point(
            pose.x, pose.y, field.border + 1
        )

    def _reset_trackers(self) -> None:
        self._robot_tracker = RobotTracker(self.settings, self._track_ids)
        self._ball_tracker = BallTracker(self.settings, self._track_ids)

    def _set_image_size(self, width: int, height: int) -> None:
        camera = self._detector.camera
        if (width, height) != (camera.width, camera.height):
            self._detector = Detector(self.settings, self.camera.scale_to_resolution(width, height))

    def _advance_time(self, stamp: int) -> float:
        """Return the seconds since the previous frame, resetting state on a time jump."""
        if self._stamp is not None and stamp < self._stamp:
            detection_stamp = self._detection_stamp
            self.reset()
            self._detection_stamp = detection_stamp
        dt = 0.0 if self._stamp is None else to_seconds(stamp - self._stamp)
        self._stamp = stamp
        if dt > MAX_FRAME_GAP_S:
            self._reset_trackers()
        # Keep dt positive, so that undetected tracks have a nonzero age even if the stamp repeats.
        return max(dt, 1e-6)

    def _is_ball_in_play(self, ball: Detection, pose: Pose | None) -> bool:
        if pose is None:
            return True
        field, (x, y) = self.settings.field, pose.to_parent(*ball.position)
        margin = (
            self.settings.perception.ball_out_margin
            + 2 * ball.distance_sigma
            + 0.03 * ball.distance
        )
        in_goal = abs(y) < field.goal_width / 2 + margin
        return ball.distance < 1 or field.contains_point(x, y, margin + in_goal * field.goal_depth)

    def _add_calibration_error(self, track: Track) -> Track:
        """Add to the sigmas of `track` the systematic error, which filtering does not reduce."""
        camera, distance = self.camera, track.distance
        # An error of 2 mrad in pitch or mirror profile causes a distance error that is quadratic in
        # distance.
        bias = 0.01 * distance + 0.002 * distance**2 / camera.mount_height
        if not camera.distances_calibrated:
            bias += 0.5 * distance
        return track._replace(
            distance_sigma=math.hypot(track.distance_sigma, bias),
            bearing_sigma=math.hypot(track.bearing_sigma, 0.003) if camera.oriented else math.pi,
        )

    def _is_frozen(self, stamp: int, detections: FrameDetections) -> bool:
        """Return whether an image that should change has repeated for `frozen_after`.

        Sensor noise never repeats; a noise-free rendered image repeats only while the robot is
        stationary.
        """
        if detections.checksum != self._last_image_change[0]:
            self._last_image_change = (detections.checksum, stamp, self._ego_motion.pose)
        _, change_stamp, change_pose = self._last_image_change
        if to_seconds(stamp - change_stamp) < self.settings.perception.frozen_after:
            return False
        return (
            detections.has_sensor_noise
            or max(map(abs, change_pose.compute_displacement_to(self._ego_motion.pose))) > 0.05
        )
