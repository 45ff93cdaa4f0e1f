"""The `viewpoint` stage: computes the view of every tracked robot from the observer's tracks."""

import math

from hmm_imitation.settings import Settings
from hmm_imitation.viewpoint.views import transform_scene
from hmm_imitation.world.ball.holder import find_holder
from hmm_imitation.world.records import (
    SELF_NAME,
    Body,
    Percepts,
    Player,
    Scene,
    Views,
    create_tuple,
)
from hmm_imitation.world.stamps import is_late, is_time_jump


class Viewpoint:
    """Converts percepts to views, and tracks ball possession.

    Each robot is named `<kind>_<track id>`.
    """

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        # An empty scene loads the kernel, so that the first frame is not delayed.
        transform_scene(Scene(0, ()), None)
        self.reset()

    def reset(self) -> None:
        """Clear the ball holder and the last stamp."""
        self._holder: str | None = None
        self._views: Views | None = None

    def step(self, percepts: Percepts) -> Views:
        """The views at the time of one frame.

        Late percepts (see `is_late`) give the previous views, so no later stage sees time go back.
        """
        if self._views is not None:
            if is_late(self._views.stamp, percepts.stamp):
                return self._views
            if is_time_jump(self._views.stamp, percepts.stamp):
                self.reset()
        scene = create_scene(percepts)
        holder = find_holder(scene, self._settings.robot.hold_distance, self._holder)
        self._holder = holder.body.name if holder else None
        self._views = transform_scene(scene, holder, scene.players[0], percepts.status)
        return self._views


def create_scene(percepts: Percepts) -> Scene:
    """Convert `percepts` to a scene in the observer's frame, omitting non-finite tracks."""
    odometry = percepts.status.odometry
    vx, vy, _ = (0.0, 0.0, 0.0) if odometry is None else odometry.velocity
    players = [
        Player(Body(SELF_NAME, 0.0, 0.0, vx, vy), "teammate", 0.0, percepts.status.ball_held)
    ]
    bodies_by_kind: dict[str, Body] = {}
    for track in percepts.tracks:
        track_id, kind, distance, bearing, vx, vy, distance_sigma, bearing_sigma = track[:8]
        if not math.isfinite(distance + bearing + vx + vy):
            continue
        is_landmark = kind in ("ball", "goal", "own_goal")
        name = kind if is_landmark else f"{kind}_{track_id}"
        x, y = distance * math.cos(bearing), distance * math.sin(bearing)
        sigma = math.hypot(distance_sigma, distance * bearing_sigma)
        body = create_tuple(Body, (name, x, y, vx, vy, sigma, track.age))
        if is_landmark:
            bodies_by_kind[kind] = body
        else:
            players.append(create_tuple(Player, (body, kind, None, None)))
    get_body = bodies_by_kind.get
    return Scene(
        percepts.stamp, tuple(players), get_body("ball"), get_body("goal"), get_body("own_goal")
    )
