"""Which player holds the ball, in one scene or in a stream of scenes."""

import math

import numpy as np
from numpy.typing import NDArray

from hmm_imitation.world.arrays import Floats
from hmm_imitation.world.ball.scale import ControlRadius
from hmm_imitation.world.ball.touches import TouchDetector
from hmm_imitation.world.records import Player, Scene
from hmm_imitation.world.stamps import is_time_jump

_MAX_GAP_M = 0.1
_MAX_RELATIVE_SPEED_RADII_S = 2.5
_MAX_POSITION_ERROR_M = 0.3
_HYSTERESIS_FACTOR = 2.0
"""Factor on the gap and speed limits for the player that already holds the ball."""
_MAX_HOLDER_GAP_M = _HYSTERESIS_FACTOR * (_MAX_GAP_M + _MAX_POSITION_ERROR_M)
_ROUNDING_MARGIN_M = 1e-6


def find_holder(scene: Scene, control_radius: float, previous: str | None = None) -> Player | None:
    """Return the player whose ball sensor is on, or else the nearest that the ball moves with.

    Args:
        scene: Scene in any frame. Players whose sensor is off and obstacles never hold the ball.
        control_radius: Distance from a player's centre to a held ball, in m.
        previous: Name of the holder in the previous scene.
    """
    ball, holder = scene.ball, None
    smallest_gap = _MAX_HOLDER_GAP_M
    max_speed = _MAX_RELATIVE_SPEED_RADII_S * control_radius
    for player in scene.players:
        body, team, _, holds_ball = player
        if holds_ball:
            return player
        if holds_ball is not None or ball is None or team == "obstacle":
            continue
        gap = math.hypot(ball.x - body.x, ball.y - body.y) - control_radius
        if not gap < smallest_gap:
            continue
        factor = _HYSTERESIS_FACTOR if body.name == previous else 1.0
        error = min(math.hypot(ball.sigma, body.sigma), _MAX_POSITION_ERROR_M)
        speed = math.hypot(ball.vx - body.vx, ball.vy - body.vy)
        if gap < factor * (_MAX_GAP_M + error) and speed < factor * max_speed:
            holder, smallest_gap = player, gap
    return holder


class HolderTracker:
    """Finds the holder in a stream of scenes, and adapts the control radius to their touches."""

    def __init__(self, field_length: float, hold_distance: float) -> None:
        self.control_radius = ControlRadius(field_length, hold_distance)
        self._touch_detector = TouchDetector(self.control_radius)
        self._holder_name: str | None = None
        self._stamp = 0

    def select_candidates(self, distances: Floats) -> NDArray[np.bool_]:
        """Return a mask of the players that can affect `step`, besides those whose sensor is on.

        Args:
            distances: Distances from the ball in m, [scenes, players]; NaN for an obstacle, and if
                the player or the ball is missing.
        """
        nearest = np.fmin.reduce(distances, axis=1, keepdims=True, initial=math.inf)
        limits = np.maximum(nearest, self.control_radius.maximum + _MAX_HOLDER_GAP_M)
        return np.asarray(distances <= limits + _ROUNDING_MARGIN_M)

    def step(self, scene: Scene) -> Player | None:
        """Return the holder in the next `scene`, which has to be in a fixed frame."""
        previous = None if is_time_jump(self._stamp, scene.stamp) else self._holder_name
        holder = find_holder(scene, self.control_radius.value, previous)
        self._touch_detector.step(scene, holder)
        self._holder_name, self._stamp = holder.body.name if holder else None, scene.stamp
        return holder
