"""Checks of a calibration against the frames that it was estimated from."""

import numpy as np

from hmm_imitation.perception.arrays import UInt8Array
from hmm_imitation.perception.detection import color_lookup
from hmm_imitation.perception.detection.detector import Detector
from hmm_imitation.settings import Settings
from hmm_imitation.world.camera import Camera
from hmm_imitation.world.errors import InputError

_MAX_IMAGE_COUNT = 8
_MAX_BODY_RADIUS_FRACTION = 0.3
_CORE_RADIUS_FRACTION, _RING_WIDTH_FRACTION = 0.035, 0.08
"""Sizes as fractions of the mirror's visible diameter: the largest body, the disc at the centre
that any robot covers, and the ring around the body that must show the field.
"""
_MAX_GROUND_IN_BODY_FRACTION = 0.6
_MIN_CARPET_IN_RING_FRACTION = 0.35
_MAX_BALL_IN_RING_FRACTION = 0.2
_CENTER_REMEDY = "pass the pixel straight below the mirror as --center COLUMN ROW"


def validate_calibration(images: list[UInt8Array], camera: Camera, settings: Settings) -> None:
    """Check that `camera` puts a robot at its centre, and carpet around it, in the BGR `images`.

    Raises:
        InputError: A check fails. The message has the measured value, the limit and the remedy.
    """
    diameter = min(camera.width, camera.height, 2 * camera.rim)
    body_radius = float(np.median(camera.body))
    if body_radius > _MAX_BODY_RADIUS_FRACTION * diameter:
        raise InputError(
            f"the robot's body would have a radius of {body_radius:.0f} pixels, at most"
            f" {_MAX_BODY_RADIUS_FRACTION * diameter:.0f} are accepted; record with free carpet"
            f" around the robot, or {_CENTER_REMEDY}"
        )
    detector, labels = Detector(settings, camera), []
    for image in images[:: 1 + len(images) // _MAX_IMAGE_COUNT]:
        detector.detect_objects(image)
        labels.append(detector.label_pixels(image))
    flags = np.array(labels)
    rows, columns = np.indices(flags.shape[1:])
    radii = np.hypot(columns - camera.center[0], rows - camera.center[1])

    body_flags = flags[:, radii < max(body_radius, _CORE_RADIUS_FRACTION * diameter)]
    ground_fraction = np.mean(body_flags & (color_lookup.CARPET | color_lookup.BALL) > 0)
    if ground_fraction > _MAX_GROUND_IN_BODY_FRACTION:
        raise InputError(
            f"no robot at the centre ({camera.center[0]:.0f}, {camera.center[1]:.0f}):"
            f" {ground_fraction:.0%} of the pixels there are carpet or ball, at most"
            f" {_MAX_GROUND_IN_BODY_FRACTION:.0%} are accepted; {_CENTER_REMEDY}"
        )
    is_in_ring = (detector.rays.visible > 0) & (
        radii < body_radius + _RING_WIDTH_FRACTION * diameter
    )
    carpet_fraction, ball_fraction = (
        np.median(np.mean(flags[:, is_in_ring] & flag > 0, axis=1))
        for flag in (color_lookup.CARPET, color_lookup.BALL)
    )
    if ball_fraction > _MAX_BALL_IN_RING_FRACTION:
        raise InputError(
            f"{ball_fraction:.0%} of the pixels around the robot have the ball's colour, at most"
            f" {_MAX_BALL_IN_RING_FRACTION:.0%} are accepted; check --ball and the white balance"
        )
    if carpet_fraction < _MIN_CARPET_IN_RING_FRACTION:
        raise InputError(
            f"{carpet_fraction:.0%} of the pixels around the robot have the carpet's colour,"
            f" {_MIN_CARPET_IN_RING_FRACTION:.0%} are needed; record with free carpet around the"
            f" robot, check the exposure, or {_CENTER_REMEDY}"
        )
