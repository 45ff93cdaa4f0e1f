"""Runs all detectors on one image of the omnidirectional camera."""

from pathlib import Path

import numpy as np

from hmm_imitation.perception.arrays import UInt8Array
from hmm_imitation.perception.detection.ball_detector import BallDetector
from hmm_imitation.perception.detection.body_candidates import list_body_candidates
from hmm_imitation.perception.detection.body_conflicts import (
    drop_ball_segments,
    extend_to_balls,
    is_airborne_ball,
    is_clothing,
    merge_bodies,
)
from hmm_imitation.perception.detection.carpet_contrast import (
    unlabel_green_columns,
    unlabel_green_obstacles,
)
from hmm_imitation.perception.detection.color_lookup import build_color_table
from hmm_imitation.perception.detection.detections import Detection, FrameDetections
from hmm_imitation.perception.detection.goal_walls import detect_goals, extend_outline_into_goals
from hmm_imitation.perception.detection.illumination import IlluminationEstimator
from hmm_imitation.perception.detection.image_correction import correct_image
from hmm_imitation.perception.detection.line_points import find_line_points
from hmm_imitation.perception.detection.obstacle_segments import (
    MARKER_HEIGHTS_M,
    find_ground_contacts,
    find_obstacle_segments,
)
from hmm_imitation.perception.detection.outer_line_filter import drop_bodies_beyond_outer_line
from hmm_imitation.perception.detection.ray_labels import (
    create_labels,
    create_lookup_plan,
    label_rays,
)
from hmm_imitation.perception.detection.scan import compute_carpet_outline
from hmm_imitation.perception.detection.scan_pattern import (
    RAY_COUNT,
    build_scan_pattern,
    compute_ball_spans,
    compute_ground_distances,
    compute_height_steps,
)
from hmm_imitation.perception.detection.silhouettes import find_silhouette_feet
from hmm_imitation.perception.verification.balls import BallVerifier
from hmm_imitation.perception.verification.bodies import BodyVerifier
from hmm_imitation.perception.verification.network import DEFAULT_WEIGHTS_PATH, load_networks
from hmm_imitation.perception.verification.patches import create_projection
from hmm_imitation.settings import Settings
from hmm_imitation.world.arrays import Floats
from hmm_imitation.world.camera import Camera

LINE_RAY_STRIDE = 7
_FAR_DISTANCE_M = 18.0
"""Ground distance beyond which only every second ray is read."""


class Detector:
    """Detects objects and lines in one camera's images.

    Its state between frames is the illumination estimate and the verifiers' caches.
    """

    def __init__(self, settings: Settings, camera: Camera) -> None:
        self.settings, self.camera = settings, camera
        field, robot, palette = settings.field, settings.robot, camera.colors
        self.rays = build_scan_pattern(camera)
        ball_range = palette.ball or palette.get_color_range(field.ball_color)
        color_names = (
            field.goal_color,
            field.own_goal_color,
            robot.team_color,
            robot.opponent_color,
        )
        self.color_table = build_color_table(palette, ball_range, color_names)
        self.ball_detector = BallDetector(camera, ball_range, self.color_table)
        self.labels = create_labels(self.rays)
        self.outline = np.zeros(RAY_COUNT)
        self.ground_contacts = np.zeros((RAY_COUNT, 3), np.int32)
        self.distances = compute_ground_distances(self.rays)
        far_distance = _FAR_DISTANCE_M if camera.distances_calibrated else np.inf
        far_step = int(np.searchsorted(self.distances, far_distance))
        self._lookup_plan = create_lookup_plan(self.rays, far_step)
        self._ball_spans = compute_ball_spans(self.rays, camera.distances_calibrated)
        self._marker_steps = np.stack(
            [compute_height_steps(self.rays, height) for height in MARKER_HEIGHTS_M]
        )
        self.illumination = IlluminationEstimator(palette, self.rays.offsets, self.color_table)
        self.segments = np.empty((0, 0))
        self._ball_verifier: BallVerifier | None = None
        self._body_verifier: BodyVerifier | None = None
        if settings.perception.verify:
            weights_path = Path(settings.perception.verifier_weights or DEFAULT_WEIGHTS_PATH)
            networks = load_networks(weights_path)
            projection = create_projection(camera, self.rays.visible)
            self._ball_verifier = BallVerifier(
                settings.perception, camera, projection, networks.ball
            )
            self._body_verifier = BodyVerifier(
                settings, self.rays, projection, networks.body, camera.distances_calibrated
            )

    def reset(self) -> None:
        """Reset the illumination to that of the calibration, and discard cached verifications."""
        self.illumination.reset()
        if self._ball_verifier and self._body_verifier:
            self._ball_verifier.reset()
            self._body_verifier.reset()

    def warm_up(self) -> None:
        """Compile all kernels, including those that only an object in view would call."""
        image = np.zeros((self.camera.height, self.camera.width, 3), np.uint8)
        image.flags.writeable = False
        self.detect_objects(image)
        self.ball_detector.warm_up(image, self.outline, self.illumination)
        ball = Detection("ball", 1.0, 0.0, 0.0, 0.0, 1.0, has_carpet_behind=True)
        is_clothing(ball.distance, ball.bearing, drop_ball_segments(self.segments, [ball], []))
        carpet_bgr = self.illumination.carpet_bgr
        if self._ball_verifier and self._body_verifier:
            self._ball_verifier.warm_up(image, carpet_bgr)
            self._body_verifier.warm_up(image, self.labels)

    def detect_objects(self, image: UInt8Array) -> FrameDetections:
        """Return all detections in the BGR `image`, which must have the camera's size."""
        # Always pass a read-only array: Numba would compile every kernel a second time for a
        # writable one.
        image = np.ascontiguousarray(correct_image(image, self.camera.correction)).view()
        image.flags.writeable = False
        flat_image, rays = image.reshape(-1), self.rays
        checksum, has_sensor_noise = self.illumination.update_gains(flat_image)
        labels, outline, feet = self.labels, self.outline, self.ground_contacts
        index_tables = self.illumination.index_tables
        label_rays(
            flat_image, rays.offsets, self._lookup_plan, index_tables, self.color_table, labels
        )
        unlabel_green_obstacles(
            flat_image, rays.offsets, self.distances, rays.min_obstacle_steps, labels
        )
        if self.camera.distances_calibrated:
            unlabel_green_columns(flat_image, rays.offsets, self.distances, labels)
        compute_carpet_outline(labels, rays.radii, outline)
        find_ground_contacts(labels, outline, rays.min_obstacle_steps, self._marker_steps, feet)
        line_width = self.settings.field.line_width
        find_silhouette_feet(
            labels,
            outline,
            self.distances,
            rays.min_obstacle_steps,
            self._ball_spans,
            line_width,
            feet,
        )
        segments = self.segments = find_obstacle_segments(image, labels, rays, feet, outline)
        field, is_calibrated = self.settings.field, self.camera.distances_calibrated
        goals = detect_goals(labels, outline, rays, self.distances, field, is_calibrated)
        # A robot may drive on calibrated distances, and must not take shoes in a goal for the ball.
        ball_goals = [] if is_calibrated else goals
        balls = self._detect_balls(
            image, extend_outline_into_goals(outline, ball_goals, rays, field)
        )
        if not self.camera.distances_calibrated:
            segments = drop_ball_segments(segments, balls, goals)
        balls = [
            ball
            for ball in balls
            if ball.is_verified or not is_clothing(ball.distance, ball.bearing, segments)
        ]
        points = self.detect_line_points(image, LINE_RAY_STRIDE)
        bodies = self._detect_bodies(image, segments, balls)
        if not self.camera.distances_calibrated:
            bodies = drop_bodies_beyond_outer_line(bodies, points, outline, rays)
        return FrameDetections(
            balls,
            bodies,
            goals,
            points,
            checksum,
            has_sensor_noise,
            (self.camera.width, self.camera.height),
        )

    def detect_line_points(self, image: UInt8Array, ray_stride: int) -> Floats:
        """Return the line points on every `ray_stride`-th ray of `image`.

        `image` must be the one last passed to `detect_objects`, whose labels are reused, after the
        camera's `correction`.
        """
        palette = self.camera.colors
        min_contrast = max(0.15 * (min(palette.line_rgb) - min(palette.carpet_rgb)), 10.0)
        min_contrast /= self.illumination.gains[1]
        return find_line_points(
            image, self.rays, self.labels, self.outline, min_contrast, ray_stride
        )

    def label_pixels(self, image: UInt8Array) -> UInt8Array:
        """Return the colour flags [rows, columns] of `image` under the current illumination."""
        image = correct_image(image, self.camera.correction)
        return np.asarray(
            self.color_table[self.illumination.index_tables[np.arange(3), image].sum(axis=2)]
        )

    def _detect_balls(self, image: UInt8Array, outline: Floats) -> list[Detection]:
        candidates = self.ball_detector.detect_balls(image, self.labels, outline, self.illumination)
        balls = (
            self._ball_verifier.verify_balls(image, candidates, self.illumination.carpet_bgr)
            if self._ball_verifier
            else [ball for ball, _ in candidates]
        )
        min_confidence = self.settings.perception.ball_confidence
        return sorted(
            (ball for ball in balls if ball.confidence >= min_confidence),
            key=lambda ball: -ball.confidence,
        )

    def _detect_bodies(
        self, image: UInt8Array, segments: Floats, balls: list[Detection]
    ) -> list[Detection]:
        bodies = list_body_candidates(segments, self.settings, self.camera.distances_calibrated)
        if self._body_verifier:
            scan = self.labels, self.outline, self.ground_contacts
            carpet_level = float(self.illumination.carpet_bgr[1])
            bodies = self._body_verifier.verify_bodies(image, scan, bodies, carpet_level)
        bodies = [body for body in bodies if not body.is_tentative]
        if airborne_balls := [ball for ball in balls if ball.height]:
            bodies = [body for body in bodies if not is_airborne_ball(body, airborne_balls)]
        bodies = merge_bodies(bodies, self.settings.robot.radius)
        return [extend_to_balls(body, balls, self.rays.mount_height) for body in bodies]
