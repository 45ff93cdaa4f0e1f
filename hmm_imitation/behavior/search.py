"""Search for an object that is not visible."""

import math

from hmm_imitation.settings import Settings
from hmm_imitation.world.geometry import clamp_magnitude
from hmm_imitation.world.records import Body, Motion, Status, Velocity
from hmm_imitation.world.stamps import to_seconds

_SEARCH_DELAY_S = 0.3
"""Time after the last detection before the search starts, since most occlusions are brief."""
_LAST_DETECTION_TIMEOUT_S = 8.0
_WAYPOINT_TOLERANCE_M = 1.0
_SCAN_TURN_RATE_RAD_S = 0.6
_QUADRANT_SIGNS = ((1, 1), (-1, 1), (-1, -1), (1, -1))


class ObjectSearch:
    """Drives to the object's predicted position, then patrols the four quadrants of the field."""

    def __init__(self, settings: Settings) -> None:
        field = settings.field
        self._waypoints = [
            (x * field.length / 3.5, y * field.width / 4) for x, y in _QUADRANT_SIGNS
        ]
        self._speed = min(settings.behavior.search_speed, settings.robot.max_speed)
        self._last_detection: tuple[int, Body, Status] | None = None
        self._waypoint_index: int | None = None

    def record_detection(self, stamp: int, body: Body, status: Status) -> None:
        """Store the latest detection of the object, and restart the patrol."""
        self._last_detection, self._waypoint_index = (stamp, body, status), None

    def compute_motion(self, stamp: int, status: Status) -> Motion:
        """Return the search motion. Without a prediction or a field pose, the robot
        only rotates.
        """
        if self._last_detection and to_seconds(stamp - self._last_detection[0]) < _SEARCH_DELAY_S:
            return Motion(dribbler=status.ball_held)
        target = self._predict_position(stamp, status) or self._select_waypoint(status)
        if target is None:
            return Motion(Velocity(0.0, 0.0, _SCAN_TURN_RATE_RAD_S), status.ball_held)
        # Facing the direction of travel keeps a held ball and moves the blind sectors of the mirror
        # struts.
        bearing = math.atan2(target[1], target[0])
        speed = self._speed * max(math.cos(bearing), 0.0) ** 2
        return Motion(Velocity(speed, 0.0, clamp_magnitude(2 * bearing, 1.5)), status.ball_held)

    def _predict_position(self, stamp: int, status: Status) -> tuple[float, float] | None:
        if self._last_detection is None or status.odometry is None:
            return None
        detection_stamp, body, detection_status = self._last_detection
        if (
            detection_status.odometry is not None
            and to_seconds(stamp - detection_stamp) < _LAST_DETECTION_TIMEOUT_S
        ):
            predicted = detection_status.odometry.pose.to_parent(body.x + body.vx, body.y + body.vy)
            target = status.odometry.pose.to_local(*predicted)
            if math.hypot(*target) > _WAYPOINT_TOLERANCE_M:
                return target
        self._last_detection = None
        return None

    def _select_waypoint(self, status: Status) -> tuple[float, float] | None:
        if status.pose is None:
            return None
        waypoints = [status.pose.to_local(*waypoint) for waypoint in self._waypoints]
        if self._waypoint_index is None:
            self._waypoint_index = min(
                range(len(waypoints)), key=lambda waypoint: math.hypot(*waypoints[waypoint])
            )
        if math.hypot(*waypoints[self._waypoint_index]) < _WAYPOINT_TOLERANCE_M:
            self._waypoint_index = (self._waypoint_index + 1) % len(waypoints)
        return waypoints[self._waypoint_index]
