"""The team and the ball in the field frame, as one robot sees them."""

from typing import NamedTuple

from hmm_imitation.world.field import FieldSettings
from hmm_imitation.world.field_transform import FieldTransformer
from hmm_imitation.world.records import SELF_NAME, Pose, Views

_VELOCITY_GAIN = 0.4
"""Weight of one tick in a robot's low-pass filtered velocity."""


class Mover(NamedTuple):
    """Position in m and velocity in m/s, each as x + iy."""

    position: complex
    velocity: complex = 0j


class TeamState(NamedTuple):
    """One tick's observation.

    Attributes:
        robots: This robot, as `SELF_NAME`, and the visible teammates.
        ball: The ball, at rest at its last known position while hidden; None until first seen.
        is_ball_seen: Whether `ball` is current.
        holder: Name of the teammate that holds the ball, or empty.
    """

    robots: dict[str, Mover]
    ball: Mover | None
    is_ball_seen: bool
    holder: str


class TeamObserver:
    """Converts views to `TeamState`s. `pose` is this robot's latest pose in the field frame."""

    def __init__(self, field: FieldSettings) -> None:
        self._transformer = FieldTransformer(field)
        self._state = TeamState({}, None, False, "")
        self.pose = Pose()

    def update_pose(self, views: Views) -> None:
        """Process one frame."""
        self._scene = self._transformer.build_scene(views)
        own = next(player for player in self._scene.players if player.body.name == SELF_NAME)
        self.pose = Pose(own.body.x, own.body.y, own.heading or 0.0)

    def observe_team(self) -> TeamState:
        """Return the state at the latest frame. Call it once per tick."""
        previous, robots, holder = self._state, {}, ""
        for body, team, _, holds_ball in self._scene.players:
            if team == "teammate":
                velocity = complex(body.vx, body.vy)
                if last := previous.robots.get(body.name):
                    velocity = last.velocity + _VELOCITY_GAIN * (velocity - last.velocity)
                robots[body.name] = Mover(complex(body.x, body.y), velocity)
                holder = holder or (body.name if holds_ball else "")
        ball = previous.ball and Mover(previous.ball.position)
        if seen := self._scene.ball:
            ball = Mover(complex(seen.x, seen.y), complex(seen.vx, seen.vy))
        elif holder:
            ball = robots[holder]
        self._state = TeamState(robots, ball, bool(seen or holder), holder)
        return self._state
