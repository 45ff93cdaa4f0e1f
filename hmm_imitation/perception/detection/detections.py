"""Detection records of a single frame, before tracking."""

import math
from typing import NamedTuple

from hmm_imitation.world.arrays import Floats
from hmm_imitation.world.records import ObjectKind, Track

PIXEL_SIGMA_PX = 0.3
"""Frame-to-frame standard deviation of a measured edge or centroid."""


class Detection(NamedTuple):
    """Centre of one object in the robot frame. The sigmas are single-frame measurement noise.

    `is_occluded` is set if a nearer object occludes a side or the ground contact.
    `is_goal_only` marks a faint silhouette at the carpet's edge; it counts only in a goal's mouth.
    Only an obstacle in a goal's colour has `foot_points`: the distances and bearings at which it
    meets the ground. `foot_distance` is that of a body's nearest side, and `height` that of a
    ball's lowest point above the ground. `has_marker` is set if a team marker and a robot's shape
    decided `kind`, and `is_verified` if the classifier did. `is_tentative` marks a candidate that
    counts only if the classifier accepts it, and `is_probe` one that has no obstacle segment.
    Unless `can_be_robot`, the size excludes a robot whatever the classifier says.
    `has_carpet_behind` marks a ball that no body rises from, and `has_marker_color` a body with a
    marker's band, whatever its shape. `person_probability` is the classifier's output for a body
    that it kept as an object, and otherwise 0.
    """

    kind: ObjectKind
    distance: float
    bearing: float
    distance_sigma: float
    bearing_sigma: float
    confidence: float
    column: float = math.nan
    row: float = math.nan
    half_angle: float = 0.0
    is_occluded: bool = False
    is_goal_only: bool = False
    foot_points: tuple[tuple[float, float], ...] = ()
    foot_distance: float = 0.0
    height: float = 0.0
    has_marker: bool = False
    is_verified: bool = False
    is_tentative: bool = False
    is_probe: bool = False
    can_be_robot: bool = True
    has_carpet_behind: bool = False
    has_marker_color: bool = False
    person_probability: float = 0.0

    @property
    def position(self) -> tuple[float, float]:
        """Cartesian position (x, y) in the robot frame, metres."""
        return self.distance * math.cos(self.bearing), self.distance * math.sin(self.bearing)

    def to_track(self, track_id: int, vx: float = 0.0, vy: float = 0.0) -> Track:
        """Return the unfiltered detection as a track with the velocity `vx`, `vy` in m/s."""
        return Track(
            id=track_id,
            kind=self.kind,
            distance=self.distance,
            bearing=self.bearing,
            vx=vx,
            vy=vy,
            distance_sigma=self.distance_sigma,
            bearing_sigma=self.bearing_sigma,
            confidence=self.confidence,
            column=self.column,
            row=self.row,
        )


class FrameDetections(NamedTuple):
    """All detections of one frame.

    Attributes:
        balls: Ball candidates in descending order of confidence.
        robots: Robots and people in ascending order of distance.
        goals: Coloured goals.
        line_points: Result of `find_line_points`.
        checksum: Sparse checksum of the image, for detecting repeated frames.
        has_sensor_noise: Whether the image has the noise of a real sensor.
        image_size: Width and height in pixels.
    """

    balls: list[Detection]
    robots: list[Detection]
    goals: list[Detection]
    line_points: Floats
    checksum: int
    has_sensor_noise: bool
    image_size: tuple[int, int]
