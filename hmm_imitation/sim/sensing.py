"""Noisy tracks sampled directly from the true state, without rendering.

The distance error grows quadratically with distance, as in a mirror camera. Occlusion is not
modelled.
"""

import math
from collections.abc import Iterable
from random import Random

from hmm_imitation.sim.base import RobotBase
from hmm_imitation.world.geometry import wrap_angle
from hmm_imitation.world.records import ObjectKind, Track, create_tuple

_BEARING_SIGMA_RAD = math.radians(0.25)
_TRACK_DEFAULTS = Track(0, "ball", 0.0, 0.0)[Track._fields.index("confidence") :]

TrueObject = tuple[int, ObjectKind, float, float, float, float]
"""Track id, kind, and x, y, vx and vy in the field frame."""


def sample_tracks(
    observer: RobotBase,
    objects: Iterable[TrueObject],
    noise_scale: float,
    random: Random,
    sight: float = math.inf,
) -> tuple[Track, ...]:
    """Sample the tracks of the goals, and of the other `objects` within `sight` m of `observer`."""
    heading, bearing_sigma = observer.heading, noise_scale * _BEARING_SIGMA_RAD
    cos, sin, tracks = math.cos(heading), math.sin(heading), []
    observer_x, observer_y = observer.x, observer.y
    for track_id, kind, x, y, vx, vy in objects:
        dx, dy = x - observer_x, y - observer_y
        distance = math.hypot(dx, dy)
        vx, vy = cos * vx + sin * vy, cos * vy - sin * vx
        if kind not in ("goal", "own_goal"):
            if not distance <= sight:
                continue
            vx_noise, vy_noise = _sample_normal_pair(random)
            speed_sigma = noise_scale * (0.02 + 0.012 * distance)
            vx, vy = vx + vx_noise * speed_sigma, vy + vy_noise * speed_sigma
        bearing_noise, distance_noise = _sample_normal_pair(random)
        distance_sigma = noise_scale * (0.008 + 0.0015 * distance**2)
        bearing = wrap_angle(math.atan2(dy, dx) - heading + bearing_noise * bearing_sigma)
        distance = abs(distance + distance_noise * distance_sigma)
        fields = track_id, kind, distance, bearing, vx, vy, distance_sigma, bearing_sigma
        tracks.append(create_tuple(Track, fields + _TRACK_DEFAULTS))
    return tuple(tracks)


def _sample_normal_pair(random: Random) -> tuple[float, float]:
    """Return the next two values of `random.gauss()`, in a third of their time."""
    angle = random.random() * math.tau
    radius = math.sqrt(-2.0 * math.log(1.0 - random.random()))
    return radius * math.cos(angle), radius * math.sin(angle)
