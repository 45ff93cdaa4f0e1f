"""Immutable records passed between the stages.

Units are metres, seconds and radians. In the robot frame, x points forward and y to the left.
`stamp` is the capture time, in nanoseconds, of the frame from which a record was derived.
Velocities are relative to the ground: a stationary ball has zero velocity even if the observer
moves.
"""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmm_imitation.world.geometry import rotate_vector, wrap_angle

ObjectKind = Literal["ball", "goal", "own_goal", "teammate", "opponent", "obstacle"]

GamePhase = Literal["", "stopped", "setup", "restart", "play", "park"]
RestartKind = Literal[
    "", "kickoff", "free_kick", "goal_kick", "throw_in", "corner", "penalty", "dropped_ball"
]
RestartTeam = Literal["", "teammate", "opponent"]

SELF_NAME = "self"
"""Agent name of the observer, the robot that carries the camera."""

create_tuple = tuple.__new__
"""`create_tuple(Body, all_fields)` takes half the time of `Body(*all_fields)`; for inner loops."""


class Pose(NamedTuple):
    """Position and heading in a parent frame.

    In the field frame, the origin is the field centre and the own team attacks +x.
    """

    x: float = 0.0
    y: float = 0.0
    heading: float = 0.0

    def to_local(self, x: float, y: float) -> tuple[float, float]:
        """Transform the point (`x`, `y`) from the parent frame to this pose's local frame."""
        return rotate_vector(x - self.x, y - self.y, -self.heading)

    def to_parent(self, x: float, y: float) -> tuple[float, float]:
        """Transform the point (`x`, `y`) from this pose's local frame to the parent frame."""
        dx, dy = rotate_vector(x, y, self.heading)
        return self.x + dx, self.y + dy

    def apply_displacement(self, displacement: "Pose") -> "Pose":
        """Return this pose composed with `displacement`, which is given in its local frame."""
        return Pose(
            *self.to_parent(displacement.x, displacement.y),
            wrap_angle(self.heading + displacement.heading),
        )

    def compute_displacement_to(self, other: "Pose") -> "Pose":
        """Return `other` in this pose's local frame; the inverse of `apply_displacement`."""
        return Pose(*self.to_local(other.x, other.y), wrap_angle(other.heading - self.heading))


class Velocity(NamedTuple):
    """Linear (m/s) and angular (rad/s) velocity in the robot frame."""

    vx: float = 0.0
    vy: float = 0.0
    omega: float = 0.0


class Frame(NamedTuple):
    """A camera frame; `image` has shape (rows, columns, 3), in BGR order."""

    stamp: int
    image: NDArray[np.uint8]


class Odometry(NamedTuple):
    """Wheel odometry. Its pose drifts and has an arbitrary origin."""

    stamp: int
    pose: Pose
    velocity: Velocity


class GameState(NamedTuple):
    """Game state set by the operator or the referee.

    Attributes:
        playing: Whether the robot may move; it is also true in `setup` and `park`.
        team_color: Empty selects the colour in the robot's settings.
        phase: Empty without a referee. `setup` lasts from a restart command to `START`, and
            `restart` for `rules.restart_timeout` from then on, whenever the ball is kicked.
        restart: The restart of the phases `setup` and `restart`; otherwise empty.
        restart_team: The team that takes `restart`; empty for a dropped ball.
    """

    stamp: int
    playing: bool
    goal_attacked: str = ""
    team_color: str = ""
    phase: GamePhase = ""
    restart: RestartKind = ""
    restart_team: RestartTeam = ""


class Track(NamedTuple):
    """One tracked object, in polar coordinates in the robot frame.

    `age` is the time since its last detection. `column` and `row` are its centre in the current
    image, or NaN if it was not detected there.
    """

    id: int
    kind: ObjectKind
    distance: float
    bearing: float
    vx: float = 0.0
    vy: float = 0.0
    distance_sigma: float = 0.0
    bearing_sigma: float = 0.0
    confidence: float = 1.0
    age: float = 0.0
    column: float = math.nan
    row: float = math.nan


class Status(NamedTuple):
    """The robot's own state at the capture time of a frame.

    Attributes:
        odometry: None if odometry is missing or stale.
        pose: Pose in the field frame, or None if the robot is not localized.
        ball_held: Whether the dribbler holds the ball.
        calibrated: Whether distances and bearings are calibrated well enough for driving.
        frozen: Whether the camera keeps repeating one image.
    """

    odometry: Odometry | None = None
    pose: Pose | None = None
    ball_held: bool = False
    calibrated: bool = True
    frozen: bool = False


class Percepts(NamedTuple):
    """All tracks at the capture time of one frame, with at most one ball, goal and own goal."""

    stamp: int
    tracks: tuple[Track, ...]
    status: Status


class Body(NamedTuple):
    """Centre and velocity of a named object, in the coordinate frame of the enclosing record.

    `sigma` is the standard deviation of the position, and `age` the time since the last detection.
    """

    name: str
    x: float
    y: float
    vx: float = 0.0
    vy: float = 0.0
    sigma: float = 0.0
    age: float = 0.0

    @property
    def distance(self) -> float:
        """Distance from the origin of the coordinate frame."""
        return math.hypot(self.x, self.y)

    @property
    def bearing(self) -> float:
        """Angle of the position from the x axis of the coordinate frame."""
        return math.atan2(self.y, self.x)


class Player(NamedTuple):
    """A robot or person in a scene. `team` is `teammate`, `opponent` or `obstacle` (no marker).

    `heading` and `holds_ball` are None for players observed by camera, which measures neither.
    """

    body: Body
    team: str = "teammate"
    heading: float | None = None
    holds_ball: bool | None = None


class Scene(NamedTuple):
    """Everything in any one fixed frame. `goal` is the one that the teammates attack.

    `period` is the index of a match's period; no state carries over when it changes.
    """

    stamp: int
    players: tuple[Player, ...]
    ball: Body | None = None
    goal: Body | None = None
    own_goal: Body | None = None
    period: int = 0


class View(NamedTuple):
    """A scene in one agent's frame, with goals and teams relative to that agent's team.

    `pose` is the agent's frame expressed in the observer's frame. If the agent's heading is
    unknown, the x axis points at the ball, so features of observed agents must be invariant to
    rotation. `teammates` is sorted by increasing distance and may include the observer; `opponent`
    is the nearest opponent.
    """

    agent: str
    team: str
    pose: Pose
    vx: float = 0.0
    vy: float = 0.0
    holds_ball: bool = False
    ball: Body | None = None
    goal: Body | None = None
    own_goal: Body | None = None
    teammates: tuple[Body, ...] = ()
    opponent: Body | None = None


class Views(NamedTuple):
    """The observer's view (`own`) and one view per observed agent (`others`).

    `own` is None for a tracks table. `obstacles` holds every other robot and person, in the
    observer's frame. `others` may be a `ViewSequence`, which builds each view when it is read.
    """

    stamp: int
    own: View | None
    others: Sequence[View] = ()
    obstacles: tuple[Body, ...] = ()
    status: Status = Status()


class Intention(NamedTuple):
    """Recognized behaviour of one observed agent. `behavior` is empty if none is recognized."""

    agent: str
    behavior: str
    reliabilities: tuple[float, ...]


class Intentions(NamedTuple):
    """Recognition result of one frame.

    Each agent's `reliabilities` follow the order of `behaviors`, and were computed from the value
    snapshot `values_version`.
    """

    stamp: int
    behaviors: tuple[str, ...]
    agents: tuple[Intention, ...]
    values_version: int
    views: Views


class PlayBelief(NamedTuple):
    """The most probable play of an agent, and its probability."""

    agent: str
    role: str
    play: str
    probability: float


class Announcement(NamedTuple):
    """A robot's broadcast of its own role and play, sent when the ambiguity exceeds a threshold."""

    stamp: int
    belief: PlayBelief


class Play(NamedTuple):
    """The selected play, and the parameters for the behaviour module that executes it.

    Attributes:
        module: Name of the behaviour module; empty stops the robot.
        kick: Whether the module may kick.
        speed: Speed limit for the module, m/s; infinite for no limit.
        station: Target of the `keep_station` module.
        partner: Teammate that the module aims at; empty selects the nearest.
        partners: Most probable play of each partner.
        ambiguity: Uncertainty about the team's current phase, from 0 to 1.
        tactic: Name of the team's tactic in use; empty if there is none.
        aim: Point to kick at or to face, in the robot frame; None leaves it to the module.
        pass_speed: Speed in m/s at which a pass is to arrive; 0 is `behavior.pass_arrival_speed`.
    """

    stamp: int
    play: str
    module: str
    views: Views
    kick: bool = True
    speed: float = math.inf
    station: Body | None = None
    partner: str = ""
    role: str = ""
    partners: tuple[PlayBelief, ...] = ()
    ambiguity: float = 0.0
    tactic: str = ""
    aim: Body | None = None
    pass_speed: float = 0.0


class Motion(NamedTuple):
    """Actuator command. `kick` is the ball speed in m/s; zero means no kick."""

    velocity: Velocity = Velocity()
    dribbler: bool = False
    kick: float = 0.0


class Command(NamedTuple):
    """Motion requested by a behaviour module, before `drive` applies its limits."""

    stamp: int
    behavior: str
    motion: Motion
    views: Views


class DriveState(NamedTuple):
    """Motion sent to the hardware.

    `stopped` is empty while driving, and otherwise equals a `StopReason`. It is a string because a
    bag may come from a version with other reasons.
    """

    stamp: int
    motion: Motion
    stopped: str = ""


class Telemetry(NamedTuple):
    """A robot's summary of one frame's `Play` and `DriveState`, for the base station.

    `ball`, `station` and `obstacles` are in the robot frame.
    """

    stamp: int
    number: int
    status: Status = Status()
    ball: Body | None = None
    station: Body | None = None
    obstacles: tuple[Body, ...] = ()
    role: str = ""
    play: str = ""
    tactic: str = ""
    module: str = ""
    stopped: str = ""


class ValueTable(NamedTuple):
    """Flattened state values of one behaviour, with the JSON `definition` of their state grid."""

    behavior: str
    definition: str
    values: NDArray[np.float64]


class Values(NamedTuple):
    """A versioned snapshot of the state values of all behaviours."""

    stamp: int
    version: int
    tables: tuple[ValueTable, ...]
