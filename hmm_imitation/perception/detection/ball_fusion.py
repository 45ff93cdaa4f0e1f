"""Fusion of the ball detections of the mirror camera and the front camera."""

import math

from hmm_imitation.perception.detection.detections import Detection
from hmm_imitation.world.geometry import wrap_angle


def fuse_ball_detections(
    mirror_balls: list[Detection], front_balls: list[Detection]
) -> list[Detection]:
    """Merge the ball candidates of both cameras, in descending order of confidence.

    Matching candidates are averaged with inverse-variance weights. A candidate that only the front
    camera detects has its confidence reduced.
    """
    fused = list(mirror_balls)
    for ball in front_balls:
        for index, other in enumerate(mirror_balls):
            distance_difference, bearing_difference = (
                ball.distance - other.distance,
                wrap_angle(ball.bearing - other.bearing),
            )
            distance_sigma = math.hypot(ball.distance_sigma, other.distance_sigma)
            bearing_sigma = math.hypot(ball.bearing_sigma, other.bearing_sigma)
            if (
                abs(distance_difference) < 3 * distance_sigma + 0.15 * ball.distance
                and abs(bearing_difference) < 3 * bearing_sigma + 0.05
            ):
                fused[index] = other._replace(
                    distance=other.distance
                    + distance_difference * (other.distance_sigma / distance_sigma) ** 2,
                    bearing=wrap_angle(
                        other.bearing
                        + bearing_difference * (other.bearing_sigma / bearing_sigma) ** 2
                    ),
                    distance_sigma=ball.distance_sigma * other.distance_sigma / distance_sigma,
                    bearing_sigma=ball.bearing_sigma * other.bearing_sigma / bearing_sigma,
                    confidence=1 - (1 - ball.confidence) * (1 - other.confidence),
                )
                break
        else:
            fused.append(ball._replace(confidence=0.7 * ball.confidence))
    return sorted(fused, key=lambda detection: -detection.confidence)
