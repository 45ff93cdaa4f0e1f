"""Field pose estimate that `drive` uses to keep the robot on the field."""

import math

from hmm_imitation.settings import Settings
from hmm_imitation.world.geometry import rotate_vector
from hmm_imitation.world.records import Pose, Views

_FIELD_LENGTH_TOLERANCE = 0.25
"""Maximum relative difference between the measured goal separation and the field length."""
_GOAL_POSE_GAIN = 0.1
"""Weight of a goal-based pose against the dead-reckoned pose, per frame."""
_MAX_POSITION_ERROR_M, _MAX_HEADING_ERROR_RAD = 1.5, 0.4
"""Maximum difference between the goal-based pose and the dead-reckoned pose."""
_RELOCALIZATION_TIMEOUT_S = 1.0
"""After the pose is lost, the goals are used only after this delay for relocalization."""
_GOAL_TIMEOUT_S = 0.5
"""Maximum duration of dead reckoning between two detections of the goals."""


class PoseEstimate:
    """Pose from localization, else from both goals, else from odometry for `blind_distance`.

    Odometry does not register that a robot is carried, so by default a lost robot has no pose.
    """

    def __init__(self) -> None:
        self._pose: Pose | None = None
        self._last_odometry_pose = Pose()
        self._dead_reckoning_distance_m = 0.0
        self._time_since_fix = self._time_since_goals = math.inf

    def step(self, views: Views, interval: float, settings: Settings) -> Pose | None:
        """Return the field pose `interval` seconds after the last step, or None if unknown."""
        pose, odometry, predicted_pose = views.status.pose, views.status.odometry, None
        self._time_since_fix += interval
        self._time_since_goals += interval
        if pose is None and self._pose is not None and odometry is not None:
            displacement = self._last_odometry_pose.compute_displacement_to(odometry.pose)
            self._dead_reckoning_distance_m += math.hypot(displacement.x, displacement.y)
            predicted_pose = self._pose.apply_displacement(displacement)
        if pose is not None:
            self._time_since_fix, self._time_since_goals, self._dead_reckoning_distance_m = (
                0.0,
                math.inf,
                0.0,
            )
        elif self._time_since_fix > _RELOCALIZATION_TIMEOUT_S and (
            measured := _estimate_pose_from_goals(views, settings.field.length)
        ):
            pose = measured if predicted_pose is None else _fuse_poses(predicted_pose, measured)
            self._time_since_goals = self._dead_reckoning_distance_m = 0.0
        elif (
            self._time_since_goals <= _GOAL_TIMEOUT_S
            or self._dead_reckoning_distance_m < settings.drive.blind_distance
        ):
            pose = predicted_pose
        self._pose, self._last_odometry_pose = (
            (None, Pose()) if odometry is None else (pose, odometry.pose)
        )
        return pose


def _fuse_poses(predicted_pose: Pose, measured: Pose) -> Pose | None:
    """Smooth the rough pose from far goals with odometry; None if the two contradict each other."""
    error = predicted_pose.compute_displacement_to(measured)
    if (
        math.hypot(error.x, error.y) > _MAX_POSITION_ERROR_M
        or abs(error.heading) > _MAX_HEADING_ERROR_RAD
    ):
        return None
    return predicted_pose.apply_displacement(
        Pose(*(_GOAL_POSE_GAIN * component for component in error))
    )


def _estimate_pose_from_goals(views: Views, field_length: float) -> Pose | None:
    """Return the field pose implied by both goals; None if missing or inconsistent."""
    if views.own is None or views.own.goal is None or views.own.own_goal is None:
        return None
    goal, own_goal = views.own.goal, views.own.own_goal
    dx, dy = goal.x - own_goal.x, goal.y - own_goal.y
    if not abs(math.hypot(dx, dy) / field_length - 1) <= _FIELD_LENGTH_TOLERANCE:
        return None
    heading = -math.atan2(dy, dx)
    # Take the position from the nearer goal, whose distance is much more accurate.
    nearer_goal, side = (goal, 1) if goal.distance < own_goal.distance else (own_goal, -1)
    x, y = rotate_vector(nearer_goal.x, nearer_goal.y, heading)
    return Pose(side * field_length / 2 - x, -y, heading)
