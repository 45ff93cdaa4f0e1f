"""Each agent's contact with the ball, without delay: has it, has kicked it, or can have it next.

`TouchDetector` confirms a touch only after it has seen the ball's further motion. The stages act
in the current frame, so this detector uses the holder, and the present positions and velocities.

Points and velocities are complex numbers, x + iy, in axes with a fixed heading.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

from pydantic import Field

from hmm_imitation.kernels import Records, get_kernel
from hmm_imitation.world.agent_records import AgentRecords
from hmm_imitation.world.arrays import Floats
from hmm_imitation.world.ball.arrival import predict_arrival_time, predict_closest_approach
from hmm_imitation.world.ball.holder import HolderTracker
from hmm_imitation.world.field_transform import transform_to_parent
from hmm_imitation.world.geometry import compute_dot_product, get_bearing, get_rotation, is_missing
from hmm_imitation.world.records import Player, Scene, Views
from hmm_imitation.world.section import Section
from hmm_imitation.world.stamps import is_time_jump, to_seconds, to_stamp
from hmm_imitation.world.view_table import (
    BALL_SIGMA,
    BALL_SLOT,
    HEADING,
    HOLDS_BALL,
    IS_OPPONENT,
    ViewSequence,
    ViewTable,
    get_position,
    get_teams,
    get_velocity,
    get_view_table,
)

KICK_WINDOW_S = 0.5
"""A kick follows a touch within this time, and its direction is averaged over this time."""
BALL_REST_SPEED_M_S = 0.5
"""A slower ball is at rest, at the scale of the robots."""
_KICK_TIMEOUT_S = 5.0
_MIN_KICK_SPEED_RATIO = 1.2
"""A ball that rebounds or rolls past is no faster than on arrival."""
_INCOMING_SPEED_TIME_CONSTANT_S = 0.4
_MAX_CONTROLLED_DEPARTURE_M_S = 0.25
_CONTROL_SLACK_FRACTION, _CONTROL_SLACK_SIGMAS = 0.05, 6.0
"""A ball that speeds up is under control until it has moved away by this fraction of the reach and
this multiple of its position error."""
_MAX_SMOOTHING_LEAD_S, _SMOOTHING_LEAD_S_PER_REACH = 0.2, 8.0
"""A smoothed ball track starts to leave before the kick, the earlier the larger its position error
is as a fraction of the reach. Control lasts that much longer."""
_INTERCEPTION_REACH_FRACTION = 0.5
"""Most balls that pass near an opponent of the last player on the ball are not intercepted."""
_PREDICTION_HORIZON_S = 3.0
"""A player that needs longer to reach the ball excludes no other player."""
NO_STAMP = -(2**62)
"""Earlier than any stamp, yet its difference from one fits in 64 bits."""
_NO_TEAM = _NO_ROW = -1


class ContactSettings(Section):
    """Thresholds of ball contact for robots. They scale with the control radius."""

    contact_gap: float = Field(
        0.12, gt=0, le=0.5, description="Contact starts this near the held ball's position, m."
    )
    release_gap: float = Field(
        0.55, gt=0, le=2, description="Contact ends this far from the held ball's position, m."
    )
    min_kick_speed: float = Field(
        1.0, gt=0, le=5, description="A ball that leaves a player faster has been kicked, m/s."
    )
    reception_time: float = Field(
        0.45, ge=0, le=3, description="A player receives a ball that reaches it this soon, s."
    )


@dataclass(slots=True)
class Contact:
    """One agent's relation to the ball in the current frame.

    Attributes:
        in_contact: Whether the agent has the ball. At most one agent has.
        contact_time: Duration of the current contact, in s.
        touch_stamp: Latest stamp at which the ball was at the agent's body, or `NO_STAMP`.
        has_kick: Whether the agent has kicked, until it touches the ball again or that times out.
        kick_stamp: Stamp at which the kick was detected.
        kick_direction: Direction of the kicked ball in the fixed axes, in rad.
        is_next: Whether the agent has the ball, or is predicted to reach it first.
        can_have_ball: Whether `is_next` holds, or no agent is predicted to reach the ball soon.
        is_on_ball: Whether the agent controls the ball, or receives it within `reception_time`.
            A ball that passes by or leaves is in contact, but not controlled, and nor is a loose
            ball within the reach of two agents.
    """

    in_contact: bool = False
    contact_time: float = 0.0
    touch_stamp: int = NO_STAMP
    has_kick: bool = False
    kick_stamp: int = NO_STAMP
    kick_direction: float = 0.0
    is_next: bool = False
    can_have_ball: bool = False
    is_on_ball: bool = False
    _arrival_time: float = math.inf
    _control_distance: float = 0.0
    _control_end_stamp: int = NO_STAMP
    _incoming_speed: float = 0.0
    _kick_displacement: complex = 0j


class _Frame(NamedTuple):
    """What the agents of one frame share: time, scale and the `ContactSettings`."""

    stamp: int
    interval_s: float
    heading: float
    team_in_possession: int
    reach: float
    scale: float
    hold_distance: float
    contact_gap: float
    release_gap: float
    min_kick_speed: float
    reception_time: float


class ContactDetector:
    """Updates every agent's `Contact` from a stream of views; `compiled` selects the kernel.

    Attributes:
        heading: Heading of the observer's axes in the fixed axes, in rad.
        scale: Control radius of the players over that of a robot: about 3 for humans.
    """

    def __init__(
        self,
        settings: ContactSettings,
        field_length: float,
        hold_distance: float,
        compiled: bool = True,
    ) -> None:
        self._hold_distance = hold_distance
        self._thresholds = (
            float(hold_distance),
            float(settings.contact_gap),
            float(settings.release_gap),
            float(settings.min_kick_speed),
            float(settings.reception_time),
        )
        self._holder_tracker = HolderTracker(field_length, hold_distance)
        self._contacts = AgentRecords(Contact, compiled, keeps_absent=False)
        self._update_contacts = get_kernel(_update_contacts, compiled)
        self._stamp: int | None = None
        self._team_in_possession = _NO_TEAM
        self.heading, self.scale = 0.0, 1.0

    def step(self, views: Views) -> tuple[ViewTable, Records]:
        """Return the table of `views` and each row's `Contact`, which the next call modifies."""
        stamp, previous_stamp, table = views.stamp, self._stamp, get_view_table(views)
        if previous_stamp is None or is_time_jump(previous_stamp, stamp):
            self._team_in_possession, previous_stamp = _NO_TEAM, stamp
        self._stamp, interval_s = stamp, to_seconds(stamp - previous_stamp)
        if views.status.odometry is not None:
            self.heading = float(views.status.odometry.pose.heading)
        radius, reach = self._update_control_radius(views, table)
        self.scale = radius / self._hold_distance
        frame = (
            stamp,
            interval_s,
            self.heading,
            self._team_in_possession,
            float(reach),
            self.scale,
            *self._thresholds,
        )
        contacts = self._contacts.align(table.names, stamp)
        self._team_in_possession = self._update_contacts(
            contacts, table.agents, table.bodies, frame
        )
        return table, contacts

    def _update_control_radius(self, views: Views, table: ViewTable) -> tuple[float, float]:
        """Return `ControlRadius.value` and `reach`, as the reader or the own tracker has them."""
        if type(views.others) is ViewSequence and views.others.control_radius:
            return views.others.control_radius
        if views.own is None:
            # Only tracks can have players of another size, and only they have a fixed origin.
            self._holder_tracker.step(_create_scene(views, table))
        radius = self._holder_tracker.control_radius
        return radius.value, radius.reach


def _update_contacts(
    contacts: Records, agents: Floats, bodies: Floats, frame_fields: tuple[Any, ...]
) -> int:
    """Update `contacts` from the arrays of a table, and return the team in possession.

    `frame_fields` are those of a `_Frame`; numba is slow to dispatch on a named tuple.
    """
    frame = _Frame(*frame_fields)
    owner, owner_distance = _NO_ROW, math.inf
    for row in range(len(agents)):
        distance = _update_agent(contacts[row], agents[row], bodies[row, BALL_SLOT], frame)
        if distance < owner_distance:
            owner, owner_distance = row, distance
    is_held = owner != _NO_ROW and agents[owner, HOLDS_BALL] > 0
    _assign_ball(contacts[: len(agents)], owner, is_held, frame.interval_s)
    if owner != _NO_ROW and contacts[owner].is_on_ball:
        return int(agents[owner, IS_OPPONENT])
    return frame.team_in_possession


def _update_agent(contact: Contact, agent: Floats, ball: Floats, frame: _Frame) -> float:
    """Update `contact`, and return the ball's distance if it is in contact range, else inf."""
    stamp, offset = frame.stamp, get_position(ball)
    contact.is_on_ball, contact._arrival_time = False, math.inf
    if to_seconds(stamp - contact.kick_stamp) > _KICK_TIMEOUT_S:
        contact.has_kick = False
    if is_missing(offset):
        return math.inf
    distance = abs(offset)
    contact._arrival_time = predict_arrival_time(
        offset, get_velocity(ball), get_velocity(agent), frame.reach
    )
    # Gaps are converted to the scale of the robots.
    gap = (distance / frame.reach - 1) * frame.hold_distance
    if (
        gap > frame.release_gap
        and contact._arrival_time > frame.reception_time
        and not (contact.has_kick or _is_within_kick_window(contact.touch_stamp, stamp))
    ):
        # Nearly every agent of a match takes this path.
        contact._incoming_speed = contact._control_distance = 0.0
        return math.inf
    is_held = agent[HOLDS_BALL] > 0 and gap < frame.release_gap
    is_smoothed = stamp < contact._control_end_stamp and gap < frame.release_gap
    is_touching = is_held or is_smoothed or gap < 2 * frame.contact_gap
    relative_velocity = get_velocity(ball) - get_velocity(agent)
    departure_speed = compute_dot_product(relative_velocity, get_rotation(get_bearing(offset)))
    _update_kick(contact, agent, get_velocity(ball), departure_speed, is_touching, frame)
    if contact.has_kick:
        return math.inf
    if is_touching:
        contact.touch_stamp = stamp
    _update_control(contact, agent, offset, relative_velocity, departure_speed, is_touching, frame)
    max_gap = frame.release_gap if contact.in_contact else frame.contact_gap
    return 0.0 if is_held else distance if gap < max_gap else math.inf


def _update_control(
    contact: Contact,
    agent: Floats,
    offset: complex,
    relative_velocity: complex,
    departure_speed: float,
    is_touching: bool,
    frame: _Frame,
) -> None:
    """Set `is_on_ball` as if the agent had no rival."""
    reach, distance, sigma = frame.reach, abs(offset), agent[BALL_SIGMA]
    if not is_touching:
        contact._control_distance = 0.0
    elif abs(relative_velocity) < frame.min_kick_speed * frame.scale and (
        departure_speed < _MAX_CONTROLLED_DEPARTURE_M_S * frame.scale
    ):
        contact._control_distance = (
            distance + _CONTROL_SLACK_FRACTION * reach + _CONTROL_SLACK_SIGMAS * sigma
        )
        lead = _SMOOTHING_LEAD_S_PER_REACH * sigma / reach
        contact._control_end_stamp = frame.stamp + to_stamp(min(lead, _MAX_SMOOTHING_LEAD_S))
    if distance < contact._control_distance or (
        is_touching and frame.stamp < contact._control_end_stamp
    ):
        contact.is_on_ball = True
        return
    time, miss_distance = predict_closest_approach(offset, relative_velocity)
    if frame.team_in_possession == 1 - agent[IS_OPPONENT]:
        reach *= _INTERCEPTION_REACH_FRACTION
    contact.is_on_ball = 0 < time < frame.reception_time and miss_distance < reach


def _update_kick(
    contact: Contact,
    agent: Floats,
    ball_velocity: complex,
    departure_speed: float,
    is_touching: bool,
    frame: _Frame,
) -> None:
    """Start the agent's kick, average its direction, or end it at a new touch."""
    speed, departure_speed = abs(ball_velocity) / frame.scale, departure_speed / frame.scale
    if (
        not (contact.has_kick or is_touching)
        and _is_within_kick_window(contact.touch_stamp, frame.stamp)
        and min(departure_speed, speed) > frame.min_kick_speed
        and speed > _MIN_KICK_SPEED_RATIO * contact._incoming_speed
    ):
        contact.has_kick, contact.kick_stamp, contact._kick_displacement = True, frame.stamp, 0j
    if contact.has_kick and _is_within_kick_window(contact.kick_stamp, frame.stamp):
        velocity = ball_velocity * get_rotation(frame.heading + agent[HEADING])
        contact._kick_displacement += velocity * max(frame.interval_s, 1e-3)
        contact.kick_direction = get_bearing(contact._kick_displacement)
    elif is_touching:
        contact.has_kick = False
    # The incoming speed decays only as the ball slows down.
    if speed < contact._incoming_speed:
        weight = -math.expm1(-frame.interval_s / _INCOMING_SPEED_TIME_CONSTANT_S)
        contact._incoming_speed += weight * (speed - contact._incoming_speed)
    elif departure_speed < -BALL_REST_SPEED_M_S and abs(ball_velocity) > abs(get_velocity(agent)):
        contact._incoming_speed = speed


def _assign_ball(contacts: Records, owner: int, is_held: bool, interval_s: float) -> None:
    """Give the contact to the row `owner` alone, and select who can have the ball."""
    first, first_rank, first_time, within_reach_count = _NO_ROW, 4, math.inf, 0
    for row in range(len(contacts)):
        contact = contacts[row]
        contact.in_contact = row == owner
        contact.contact_time = contact.contact_time + interval_s if row == owner else 0.0
        # A player that is sure to receive the ball precedes those that could only intercept it.
        is_sure = contact.is_on_ball or (is_held and row == owner)
        rank = (0 if is_sure else 2) + (0 if row == owner else 1)
        if rank < first_rank or (rank == first_rank and contact._arrival_time < first_time):
            first, first_rank, first_time = row, rank, contact._arrival_time
        if contact._arrival_time == 0:
            within_reach_count += 1
    is_open = owner == _NO_ROW and first_time > _PREDICTION_HORIZON_S
    is_disputed = not is_held and within_reach_count > 1
    for row in range(len(contacts)):
        contact = contacts[row]
        contact.is_next = row == first
        contact.can_have_ball = is_open or row == first
        contact.is_on_ball = contact.is_on_ball and row == first and not is_disputed


def _is_within_kick_window(start_stamp: int, stamp: int) -> bool:
    return to_seconds(stamp - start_stamp) < KICK_WINDOW_S


def _create_scene(views: Views, table: ViewTable) -> Scene:
    """Return the players and the ball of views without an observer, in the frame of the tracks."""
    teams = get_teams(views)
    players = tuple([Player(body, teams.get(body.name, "obstacle")) for body in views.obstacles])
    for index in range(len(table.agents)):
        if not is_missing(get_position(table.bodies[index, BALL_SLOT])):
            view = views.others[index]
            assert view.ball is not None
            return Scene(views.stamp, players, transform_to_parent(view.pose, view.ball))
    return Scene(views.stamp, players)
