"""Annotated frames, and the class that the annotations give to a candidate."""

import math
from typing import Literal, NamedTuple

from hmm_imitation.perception.arrays import UInt8Array
from hmm_imitation.perception.verification.network import BACKGROUND, BALL, PERSON, ROBOT
from hmm_imitation.world.camera import Camera
from hmm_imitation.world.geometry import wrap_angle

_MATCH_OFFSET_M = 0.2
"""A candidate this close to an object's bearing matches it, even if the object is narrower."""
_AMBIGUOUS_MARGIN_M = 0.12
_PERSON_MARGIN_M = 0.1
"""A candidate that comes this close to a person's outline is never labelled as a robot."""


class Annotation(NamedTuple):
    """One object, as seen from the camera.

    Attributes:
        kind: `person` includes any obstacle that is not a robot.
        distance: Ground distance of its nearest side, metres.
        bearing: Bearing of its centre.
        half_angle: Half of its extent in bearing.
        tilt: Tilt of its centre.
    """

    kind: Literal["ball", "robot", "person"]
    distance: float
    bearing: float
    half_angle: float
    tilt: float = 0.0


class AnnotatedFrame(NamedTuple):
    """A mirror image whose annotations are complete up to `max_bearing` on either side."""

    image: UInt8Array
    camera: Camera
    annotations: list[Annotation]
    ball_colors: tuple[str, ...]
    max_bearing: float = math.pi


def label_body(annotations: list[Annotation], distance: float, bearing: float) -> int | None:
    """Return the class of a candidate with its foot at `distance` (m), or None if ambiguous."""
    nearby = [
        (one, offset)
        for one in annotations
        if one.kind != "ball"
        and distance > 0.5 * min(one.distance, 8.0)
        and (offset := abs(wrap_angle(bearing - one.bearing)))
        < max(one.half_angle, _MATCH_OFFSET_M / one.distance) + _AMBIGUOUS_MARGIN_M / one.distance
    ]
    if not nearby:
        return BACKGROUND
    one, offset = min(nearby, key=lambda pair: (pair[1] > pair[0].half_angle, pair[0].distance))
    is_match = (
        offset < max(0.9 * one.half_angle, _MATCH_OFFSET_M / one.distance)
        and 0.65 * one.distance < distance < 1.4 * one.distance + 0.2
    )
    if not is_match:
        return None
    has_person = any(
        other.kind == "person"
        and other.distance < 1.15 * one.distance + 0.3
        and other_offset < other.half_angle + _PERSON_MARGIN_M / other.distance
        for other, other_offset in nearby
    )
    return PERSON if has_person or one.kind == "person" else ROBOT


def label_ball(annotations: list[Annotation], tilt: float, bearing: float) -> int | None:
    """Return the class of a blob in the direction (`tilt`, `bearing`), or None if ambiguous."""
    offset_radii = min(
        (
            math.hypot(wrap_angle(bearing - one.bearing) * math.sin(tilt), tilt - one.tilt)
            / (one.half_angle * math.sin(one.tilt) + 0.005)
            for one in annotations
            if one.kind == "ball"
        ),
        default=math.inf,
    )
    return BALL if offset_radii < 0.8 else BACKGROUND if offset_radii > 1.6 else None
