"""Localization on the field from line points and odometry.

The lines are symmetric under a half turn. Coloured goals resolve that ambiguity; with white goals
only an initial pose does, and the robot is not localized until it has one.
"""

import math

import numpy as np

from hmm_imitation.perception.detection import line_points
from hmm_imitation.perception.detection.detections import Detection
from hmm_imitation.perception.localization.line_matching import fit_pose
from hmm_imitation.settings import Settings
from hmm_imitation.world.arrays import Floats
from hmm_imitation.world.field import FieldSettings
from hmm_imitation.world.geometry import rotate_vector, wrap_angle
from hmm_imitation.world.records import Pose

MIN_LINE_POINT_COUNT = 12
_MAX_INLIER_FRACTION_DROP = 0.25
"""An inlier fraction this far below its recent mean contradicts the pose, even if it is above
`perception.tracking_inlier_fraction`.
"""
_INLIER_TIME_CONSTANT_S = 0.5
_CONTRADICTION_TIMEOUT_S = 0.09
"""The pose is discarded once the lines have contradicted it for this long."""
_REFIT_INLIER_FRACTION, _REFIT_MIN_GAIN = 0.95, 0.05
"""Below the first inlier fraction, a nearby pose replaces the estimate if its fraction is higher by
the second value.
"""
_ALTERNATIVE_MIN_GAIN = 0.15
_ALTERNATIVE_OFFSETS = [
    Pose(*rotate_vector(distance, 0.0, index * math.pi / 4))
    for distance in (1.5, 2.5)
    for index in range(8)
]
_INITIAL_COVARIANCE = np.diag([0.4, 0.4, 0.2]) ** 2
"""Covariance (x, y, heading) of a pose supplied by the operator."""
_MAX_LOCAL_SEARCH_SIGMA_M = 1.5
"""Above this position sigma, a search near the estimate could match the wrong lines."""
_SEARCH_PERIOD_S = 0.15
_MAX_UNOBSERVED_INTERVAL_S = 0.5
"""After this long with neither a frame nor odometry, the pose must be found by a new search."""


def compute_segment_bounds(field: FieldSettings) -> Floats:
    """Return the straight field lines as rows of (min x, min y, max x, max y)."""
    endpoints = field.compute_line_segments().reshape(-1, 2, 2)
    return np.hstack([endpoints.min(axis=1), endpoints.max(axis=1)])


def select_reliable_points(points: Floats) -> Floats:
    """Return the line `points` with fine enough ground resolution, whose ray crosses the line."""
    meters_per_pixel = points[:, line_points.METERS_PER_PIXEL]
    is_crossing = meters_per_pixel * (points[:, line_points.WIDTH] - 2) < 0.5
    return np.asarray(points.compress((meters_per_pixel < 0.4) & is_crossing, axis=0))


class Localizer:
    """Iterated Kalman filter on the field pose, with a multi-start search while it is unknown."""

    def __init__(self, settings: Settings) -> None:
        self._field = settings.field
        self._lost_after = settings.perception.lost_after
        self._tracking_inlier_fraction = settings.perception.tracking_inlier_fraction
        self._search_inlier_fraction = settings.perception.search_inlier_fraction
        self._segments = compute_segment_bounds(settings.field)
        self._estimate: Pose | None = None
        self._covariance = _INITIAL_COVARIANCE
        self._unconfirmed_s = math.inf
        self._goal_mismatch_s = 0.0
        self._mismatch_duration = 0.0
        self._mean_inlier_fraction = 0.0
        self._search_delay_s = 0.0

    @property
    def pose(self) -> Pose | None:
        """Pose in the field frame, or None if unconfirmed for longer than `lost_after`."""
        return self._estimate if self._unconfirmed_s <= self._lost_after else None

    @property
    def sigmas(self) -> tuple[float, float]:
        """Standard deviations of the position (m) and the heading (rad)."""
        variances = self._covariance.diagonal().tolist()
        return math.sqrt(variances[0] + variances[1]), math.sqrt(variances[2])

    def set_pose(self, pose: Pose) -> None:
        """Start a search near `pose`. The robot counts as localized once the lines confirm it."""
        self._estimate, self._covariance = pose, _INITIAL_COVARIANCE
        self._unconfirmed_s, self._search_delay_s = math.inf, 0.0

    def swap_ends(self) -> None:
        """Rotate the estimate by pi about the field centre, so that the other goal is at +x."""
        if self._estimate is not None:
            self._estimate = Pose(heading=math.pi).apply_displacement(self._estimate)
            self._covariance = self._covariance * np.outer([-1, -1, 1], [-1, -1, 1])

    def step(
        self, displacement: Pose | None, dt: float, points: Floats, goals: list[Detection]
    ) -> None:
        """Update the pose with one frame.

        Args:
            displacement: Motion since the previous frame in the robot frame, or None without
                odometry.
            dt: Time since the previous frame, seconds.
            points: Line points, [points, LINE_FIELD_COUNT].
            goals: Detections of coloured goals.
        """
        points = select_reliable_points(points)
        self._predict_pose(displacement, dt)
        self._search_delay_s -= dt
        if len(points) < MIN_LINE_POINT_COUNT:
            return
        if self.pose is not None and self._track_pose(self.pose, points, goals, dt):
            return
        if self._search_delay_s <= 0:
            self._search_delay_s = _SEARCH_PERIOD_S
            self._search_pose(points, goals)

    def _predict_pose(self, displacement: Pose | None, dt: float) -> None:
        self._unconfirmed_s += dt
        if self._estimate is None:
            return
        if displacement is None and dt > _MAX_UNOBSERVED_INTERVAL_S:
            position_variance, heading_variance, self._unconfirmed_s = 0.5 * dt, 0.1 * dt, math.inf
        elif displacement is None:
            position_variance, heading_variance = 0.1 * dt, 0.05 * dt
        else:
            length = math.hypot(displacement.x, displacement.y)
            position_variance = 2e-4 * dt + (0.004 + self._covariance[2, 2]) * length
            heading_variance = 5e-5 * dt + 0.002 * abs(displacement.heading) + 5e-4 * length
            self._estimate = self._estimate.apply_displacement(displacement)
        self._covariance = self._covariance + np.array(
            [[position_variance, 0, 0], [0, position_variance, 0], [0, 0, heading_variance]]
        )

    def _track_pose(
        self, estimate: Pose, points: Floats, goals: list[Detection], dt: float
    ) -> bool:
        """Refine `estimate` with `points`; return whether the lines and `goals` confirm it."""
        tolerance_m = min(self.sigmas[0] + 3 * self.sigmas[1], 0.6)
        inlier_fraction, pose, covariance = self._fit_from_start(
            estimate, self._covariance, points, tolerance_m
        )
        if goals:
            is_mismatch = not any(self._is_consistent_with_goal(pose, goal) for goal in goals)
            self._goal_mismatch_s = self._goal_mismatch_s + dt if is_mismatch else 0.0
        if self._goal_mismatch_s > 0.5:
            self._estimate, self._unconfirmed_s, self._goal_mismatch_s = None, math.inf, 0.0
            return False
        if inlier_fraction < max(
            self._tracking_inlier_fraction, self._mean_inlier_fraction - _MAX_INLIER_FRACTION_DROP
        ):
            self._mismatch_duration += dt
            if self._mismatch_duration > _CONTRADICTION_TIMEOUT_S:
                self._unconfirmed_s = math.inf
            return False
        if inlier_fraction < _REFIT_INLIER_FRACTION and self._search_delay_s <= 0:
            # After a small displacement the lines parallel to it still fit, and the narrow fit
            # rejects the others as outliers.
            self._search_delay_s = _SEARCH_PERIOD_S
            refit = self._fit_from_start(pose, 4 * _INITIAL_COVARIANCE, points, 0.8)
            if refit[0] >= max(self._search_inlier_fraction, inlier_fraction + _REFIT_MIN_GAIN):
                inlier_fraction, pose, covariance = refit
            if self._has_better_alternative(pose, inlier_fraction, points):
                self._unconfirmed_s = math.inf
                return False
        self._mean_inlier_fraction += (inlier_fraction - self._mean_inlier_fraction) * min(
            dt / _INLIER_TIME_CONSTANT_S, 1.0
        )
        self._confirm_pose(pose, covariance)
        return True

    def _confirm_pose(self, pose: Pose, covariance: Floats) -> None:
        self._estimate, self._covariance = pose, covariance
        self._unconfirmed_s = self._mismatch_duration = 0.0

    def _search_pose(self, points: Floats, goals: list[Detection]) -> None:
        """Fit from many start poses; accept the best unless another is nearly as good."""
        starts = self._generate_starts_from_goals(goals) if goals else []
        if self._estimate is not None and self.sigmas[0] < _MAX_LOCAL_SEARCH_SIGMA_M:
            starts += self._generate_local_starts(self._estimate)
        subsampled_points = np.ascontiguousarray(points[:: 1 + len(points) // 80])
        fits = [
            self._fit_from_start(start, 4 * _INITIAL_COVARIANCE, subsampled_points, 0.8)
            for start in starts
        ]
        fits = [
            fit
            for fit in fits
            if self._field.contains_point(fit[1].x, fit[1].y, self._field.border + 0.5)
            and (not goals or any(self._is_consistent_with_goal(fit[1], goal) for goal in goals))
        ]
        if not fits:
            return
        inlier_fraction, pose, covariance = max(fits, key=lambda fit: fit[0])
        competing_fractions = [fit[0] for fit in fits if math.dist(fit[1][:2], pose[:2]) > 0.5]
        is_unique = max(competing_fractions, default=0.0) < inlier_fraction - 0.08
        if (
            inlier_fraction >= self._search_inlier_fraction
            and is_unique
            and not self._has_better_alternative(pose, inlier_fraction, subsampled_points)
        ):
            self._mean_inlier_fraction = inlier_fraction
            self._confirm_pose(pose, covariance)

    def _has_better_alternative(self, pose: Pose, inlier_fraction: float, points: Floats) -> bool:
        """Return whether an offset pose fits much better, so `pose` matches the wrong line."""
        required_fraction = max(_REFIT_INLIER_FRACTION, inlier_fraction + _ALTERNATIVE_MIN_GAIN)
        return required_fraction <= 1 and any(
            self._fit_from_start(
                pose.apply_displacement(offset), 4 * _INITIAL_COVARIANCE, points, 0.8
            )[0]
            >= required_fraction
            for offset in _ALTERNATIVE_OFFSETS
        )

    def _fit_from_start(
        self, start: Pose, covariance: Floats, points: Floats, tolerance_m: float
    ) -> tuple[float, Pose, Floats]:
        pose, covariance = np.array(start, float), covariance.copy()
        iteration_count = 2 if tolerance_m < 0.1 else 7
        circle_radius = self._field.circle_centerline_radius
        inlier_fraction = fit_pose(
            self._segments, circle_radius, points, pose, covariance, tolerance_m, iteration_count
        )
        x, y, heading = pose.tolist()
        return inlier_fraction, Pose(x, y, wrap_angle(heading)), covariance

    def _generate_local_starts(self, estimate: Pose) -> list[Pose]:
        position_step, heading_step = min(self.sigmas[0], 1.0), min(1.5 * self.sigmas[1], 0.5)
        offsets = (
            (0, 0),
            (position_step, 0),
            (-position_step, 0),
            (0, position_step),
            (0, -position_step),
        )
        return [
            estimate.apply_displacement(Pose(x, y, heading_offset))
            for x, y in offsets
            for heading_offset in (0, -heading_step, heading_step)
        ]

    def _generate_starts_from_goals(self, goals: list[Detection]) -> list[Pose]:
        """Return the grid poses that best explain the distances and bearings of `goals`."""
        field = self._field
        half_extent = np.array([field.length, field.width]) / 2 + field.border
        x, y = np.mgrid[
            -half_extent[0] : half_extent[0] : 0.4, -half_extent[1] : half_extent[1] : 0.4
        ].reshape(2, -1)
        cost, heading_votes = np.zeros_like(x), np.zeros_like(x, complex)
        for goal in goals:
            to_goal = self._get_goal_x(goal) - x - 1j * y
            distance = np.abs(to_goal) + 1e-6
            cost += ((distance - goal.distance) / (goal.distance_sigma + 0.1 * distance)) ** 2
            heading_votes += to_goal / distance * np.exp(-1j * goal.bearing) / goal.bearing_sigma**2
        cost += 2 * (sum(goal.bearing_sigma**-2 for goal in goals) - np.abs(heading_votes))
        best_indices = np.argsort(cost)[: 30 if len(goals) == 2 else 120]
        return [
            Pose(*start) for start in np.c_[x, y, np.angle(heading_votes)][best_indices].tolist()
        ]

    def _is_consistent_with_goal(self, pose: Pose, goal: Detection) -> bool:
        x, y = pose.to_local(self._get_goal_x(goal), 0.0)
        max_bearing_error = math.atan2(0.7 * self._field.goal_width, math.hypot(x, y)) + 0.05
        return abs(wrap_angle(math.atan2(y, x) - goal.bearing)) < max_bearing_error

    def _get_goal_x(self, goal: Detection) -> float:
        return self._field.length / (2 if goal.kind == "goal" else -2)
