"""Calibration of the robot's forward direction in the image, and of whether the image
is mirrored.
"""

import math

from hmm_imitation.perception.arrays import UInt8Array
from hmm_imitation.perception.detection.detector import Detector
from hmm_imitation.settings import Settings
from hmm_imitation.world.camera import Camera
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.geometry import wrap_angle

_ANGLE_TOLERANCE_RAD = math.radians(40)


def calibrate_orientation(
    camera: Camera, settings: Settings, ahead_image: UInt8Array, left_image: UInt8Array
) -> Camera:
    """Return `camera` with `ahead` and `mirrored` measured from two images of the ball.

    Args:
        camera: Camera with calibrated colours.
        settings: Provides the ball colour.
        ahead_image: BGR image with the ball straight ahead of the robot.
        left_image: BGR image with the ball to the robot's left.

    Raises:
        InputError: An image does not show exactly one ball, or the balls are not about 90 degrees
            apart.
    """
    reference_camera = camera.model_copy(update={"ahead": 0.0, "mirrored": True})
    angles = [
        _measure_ball_angle(reference_camera, settings, *image_and_name)
        for image_and_name in ((ahead_image, "ahead"), (left_image, "left"))
    ]
    angle_difference = wrap_angle(angles[1] - angles[0])
    if abs(abs(angle_difference) - math.pi / 2) > _ANGLE_TOLERANCE_RAD:
        raise InputError(
            f"the balls of --ahead and --left are {abs(math.degrees(angle_difference)):.0f}"
            " degrees apart, "
            "not about 90; place the ball again"
        )
    updates = {"ahead": round(angles[0], 4), "mirrored": angle_difference > 0, "oriented": True}
    return camera.model_copy(update=updates)


def _measure_ball_angle(
    camera: Camera, settings: Settings, image: UInt8Array, option_name: str
) -> float:
    balls = Detector(settings, camera).detect_objects(image).balls
    color = settings.field.ball_color
    if not balls:
        raise InputError(
            f"--{option_name} shows no {color} ball; place it on the carpet 1 to 2 m away"
        )
    other_balls = [ball for ball in balls if abs(wrap_angle(ball.bearing - balls[0].bearing)) > 0.2]
    if other_balls and other_balls[0].confidence > 0.8 * balls[0].confidence:
        raise InputError(f"--{option_name} shows two {color} balls; leave only one on the field")
    return balls[0].bearing
