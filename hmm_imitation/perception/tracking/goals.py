"""Goal tracks: derived from the field pose if it is known, otherwise from the detections."""

import math

from hmm_imitation.perception.detection.detections import Detection
from hmm_imitation.perception.detection.scan_pattern import RAY_ANGLE_RAD, RAY_COUNT, ScanPattern
from hmm_imitation.perception.localization.localizer import Localizer
from hmm_imitation.world.field import FieldSettings
from hmm_imitation.world.records import ObjectKind, Track

GOAL_TRACK_IDS: dict[ObjectKind, int] = {"goal": 1, "own_goal": 2}


def create_goal_tracks(
    goal_detections: list[Detection], localizer: Localizer, field: FieldSettings, rays: ScanPattern
) -> list[Track]:
    """Return a track for the middle of each goal line, in the robot frame.

    Without a pose in `localizer`, only the goals in `goal_detections` are returned.
    """
    pose = localizer.pose
    if pose is None:
        return [goal.to_track(GOAL_TRACK_IDS[goal.kind]) for goal in goal_detections]
    position_sigma, heading_sigma = localizer.sigmas
    position_sigma = math.hypot(position_sigma, 0.03)
    tracks = []
    for (kind, track_id), side in zip(GOAL_TRACK_IDS.items(), (1, -1), strict=True):
        x, y = pose.to_local(side * field.length / 2, 0.0)
        distance, bearing = max(math.hypot(x, y), 1e-6), math.atan2(y, x)
        tilt = math.atan2(distance, rays.mount_height - field.goal_height / 2)
        step = min(int(rays.tilts.searchsorted(tilt)), len(rays.tilts) - 1)
        column, row = rays.points[
            round((bearing + math.pi) / RAY_ANGLE_RAD) % RAY_COUNT, step
        ].tolist()
        sigmas = position_sigma, min(math.hypot(heading_sigma, position_sigma / distance), math.pi)
        tracks.append(
            Track(track_id, kind, distance, bearing, 0.0, 0.0, *sigmas, 1.0, 0.0, column, row)
        )
    return tracks
