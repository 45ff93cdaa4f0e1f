"""The progress of one attack: its tactic, its phase, and the robots' roles.

The phase follows the ball, which every robot can observe, so the robots agree on it without
messages.
"""

import cmath
from collections.abc import Collection, Mapping, Sequence

from hmm_imitation.settings.teamplay import TeamplaySettings
from hmm_imitation.teamplay.soccer.phase_layout import PhaseLayout, TacticLayout
from hmm_imitation.teamplay.soccer.roles import (
    assign_roles,
    find_nearest_agent,
    find_shown_fetcher,
    select_tactic,
)
from hmm_imitation.teamplay.soccer.team_state import Mover, TeamState
from hmm_imitation.world.records import SELF_NAME

_CONTACT_DISTANCE_M = 0.7
_MIN_HOLD_S = 0.3
"""A partner that seems to hold the ball for less may only have been passed by it."""
_MIN_PASS_SPEED_M_S = 0.8
_RELEASE_SPEED_M_S, _RELEASE_DISTANCE_M = 1.2, 1.3
"""A ball that leaves its holder faster or farther was kicked, not released in a dribble."""
_MAX_PASS_ERROR_RAD = 0.6
_REST_SPEED_M_S = 0.4
_ON_PATH_DISTANCE_M, _OFF_PATH_DISTANCE_M = 0.8, 1.5


class PhaseTracker:
    """Follows one attack.

    Attributes:
        layout: The tactic and wing. They are chosen anew at each tick of the first phase.
        phase: Index of the phase.
        branches: The branches that match the order of holders so far, most preferred first.
        roles: Role by agent.
        is_shot_taken: Whether the last phase's kick has left its holder.
    """

    def __init__(self, layouts: Sequence[TacticLayout], period_s: float) -> None:
        self._layouts, self._period_s = layouts, period_s
        self.layout, self.phase, self.is_shot_taken = layouts[0], 0, False
        self.branches = list(range(len(self.layout.tactic.branches)))
        self.roles = {SELF_NAME: 0}
        self._has_started = self._has_touched = False
        self._passers: set[str] = set()
        self._phase_before_jump: int | None = None
        self._last_hold: TeamState | None = None
        self._last_kick: tuple[int, complex] | None = None
        """The kicker's role and the ball's position when the latest pass was seen."""
        self._max_robot_count = 0
        self._holder, self._hold_s, self._loose_s, self._rest_s = "", 0.0, 0.0, 0.0

    @property
    def phase_layout(self) -> PhaseLayout:
        """The tasks of the current phase."""
        return self.layout.phases[self.phase]

    @property
    def holder_role(self) -> int:
        """The role that has or gets the ball in the current phase."""
        return self.layout.tactic.branches[self.branches[0]].holders[self.phase]

    @property
    def receiver_role(self) -> int | None:
        """The next holder in the most preferred branch, or None in its last phase."""
        return self.layout.get_holder_role(self.branches[0], self.phase + 1)

    @property
    def is_pass_under_way(self) -> bool:
        """Whether the pass that began the current phase has not yet reached its receiver."""
        return self.phase > 0 and not self._has_touched

    def is_receiver_hidden(self, state: TeamState) -> bool:
        """Return whether no visible robot has the receiver's role, and one is out of sight."""
        return not self.get_agent(self.receiver_role) and len(state.robots) < self._max_robot_count

    def get_agent(self, role: int | None) -> str:
        """Return the visible agent that has `role`, or ''."""
        return next((agent for agent, assigned in self.roles.items() if assigned == role), "")

    def update_phase(
        self,
        state: TeamState,
        ball: Mover,
        idle_agents: Collection[str],
        settings: TeamplaySettings,
    ) -> bool:
        """Process one tick. Returns False if the attack is over, and a new one must begin."""
        holder = self._confirm_holder("" if state.holder in idle_agents else state.holder)
        nearest = find_nearest_agent(state, ball, idle_agents, settings)
        if holder and self.is_shot_taken:
            return False
        pinned = {}
        if not self._has_started or (self.phase == 0 and holder and self.roles.get(holder) == 0):
            fetcher = (
                holder or find_shown_fetcher(self._layouts, state, ball, idle_agents) or nearest
            )
            self._select_tactic(state, ball, fetcher, idle_agents)
            pinned = {fetcher: 0}
        elif holder:
            self._recover_kicker(holder, state)
            self._follow_holder(holder, state)
            pinned = {holder: self.holder_role}
        else:
            self._follow_kick(state, ball)
            if (agent := self.get_agent(self.holder_role)) not in idle_agents:
                pinned = {agent: self.holder_role}
        self._recover_receiver(state, pinned)
        # A robot that has passed keeps its role; an exchange would change the order at the ball.
        pinned = {
            agent: role
            for agent, role in self.roles.items()
            if agent in self._passers and agent not in idle_agents and role not in pinned.values()
        } | pinned
        if holder:
            self._last_hold = state
        self._max_robot_count = max(self._max_robot_count, len(state.robots))
        self._has_started |= bool(holder)
        self._has_touched |= bool(holder)
        self.roles = assign_roles(
            self.phase_layout, state, pinned, self.roles, idle_agents, self.phase == 0
        ).roles
        return not self._is_ball_lost(state, ball, nearest, settings)

    def prefer_branch(self, branch: int) -> None:
        """Move `branch` to the front of `branches`."""
        self.branches.sort(key=lambda other: (other != branch, other))

    def skip_pass(self) -> None:
        """Continue with the next phase, in which the current holder takes the receiver's role."""
        if (receiver_role := self.receiver_role) is not None:
            self._swap_roles(self.holder_role, receiver_role)
            self._enter_phase(self.phase + 1, receiver_role)

    def _confirm_holder(self, holder: str) -> str:
        self._hold_s = self._hold_s + self._period_s if holder == self._holder else 0.0
        self._holder = holder
        is_expected = not self.is_shot_taken and self.roles.get(holder) == self.holder_role
        return holder if is_expected or holder == SELF_NAME or self._hold_s >= _MIN_HOLD_S else ""

    def _is_last_holder(self, holder: str, state: TeamState) -> bool:
        """Return whether `holder` already had the ball in this phase, possibly as another track.

        Its role goes to another robot while it is out of sight, which is no pass. Nor is it one if
        the ball has not left: two robots side by side are mistaken for each other.
        """
        if (last := self._last_hold) is None:
            return False
        is_new_track = last.holder not in state.robots and holder not in last.robots
        distance = abs(state.robots[holder].position - last.robots[last.holder].position)
        is_beside = distance < _RELEASE_DISTANCE_M and self.roles.get(holder) != self.receiver_role
        return holder == last.holder or is_new_track or is_beside

    def _recover_receiver(self, state: TeamState, pinned: Mapping[str, int]) -> None:
        """Give the vacant receiver's role to a partner that is on its path, and off its own.

        The track of a hidden robot can move to the receiver, and brings that robot's role along.
        """
        role = self.receiver_role
        if role is None or not self.is_receiver_hidden(state):
            return
        for agent in sorted(self.roles.keys() & state.robots.keys() - {SELF_NAME, *pinned}):
            distances = self.phase_layout.compute_path_distances(state.robots[agent].position)
            is_off_path = distances[self.roles[agent]] > _OFF_PATH_DISTANCE_M
            if is_off_path and distances[role] < _ON_PATH_DISTANCE_M:
                self.roles[agent] = role
                self._passers.discard(agent)
                return

    def _recover_kicker(self, holder: str, state: TeamState) -> None:
        """Give the kicker's role to a new track that holds the ball where a pass seemed to start.

        A track that drifts off a robot as the ball arrives looks like a kicker that has passed.
        """
        if holder in self.roles or not self.is_pass_under_way or self._last_kick is None:
            return
        role, ball_position = self._last_kick
        if abs(state.robots[holder].position - ball_position) < _RELEASE_DISTANCE_M:
            self.roles.pop(self.get_agent(role), None)
            self.roles[holder] = role

    def _select_tactic(
        self, state: TeamState, ball: Mover, fetcher: str, idle_agents: Collection[str]
    ) -> None:
        layout = select_tactic(self._layouts, self.layout, state, ball, fetcher, idle_agents)
        if layout is not self.layout:
            self.layout, self.roles = layout, {}
            self.branches = list(range(len(layout.tactic.branches)))

    def _follow_holder(self, holder: str, state: TeamState) -> None:
        """Go to the phase in which `holder`'s role has the ball, or give it the holder's role.

        A robot in front of the ball can seem to hold it. So a jump without a seen kick can be
        reverted until the next phase, or if it skipped one, until a seen pass arrives as expected.
        """
        role = self.roles.get(holder)
        if role == self.holder_role and self.is_pass_under_way:
            self._phase_before_jump = None
        if role == self.holder_role or self._is_last_holder(holder, state):
            return
        start_phase = self.phase
        first_phase = start_phase if self._phase_before_jump is None else self._phase_before_jump
        phases = [self.phase - 1] if self.is_pass_under_way else []
        phases += range(first_phase, len(self.layout.phases))
        if role is None or not any(self._enter_phase(phase, role) for phase in phases):
            self.roles.pop(self.get_agent(self.holder_role), None)
        elif self.phase < start_phase:
            self._phase_before_jump = None
        elif self._phase_before_jump is None:
            self._phase_before_jump = start_phase

    def _follow_kick(self, state: TeamState, ball: Mover) -> None:
        """Start the next phase when the ball leaves its holder towards that phase's receiver."""
        name, last = self.get_agent(self.holder_role), self._last_hold
        kicker = state.robots.get(name)
        # A robot that got the role of a holder that is out of sight has not had the ball.
        is_substitute = last is not None and name != last.holder and name in last.robots
        if kicker is None or is_substitute or self.is_shot_taken or not state.is_ball_seen:
            return
        offset = ball.position - kicker.position
        self._has_touched |= abs(offset) < _CONTACT_DISTANCE_M
        departure = ((ball.velocity - kicker.velocity) * offset.conjugate()).real / max(
            abs(offset), 1e-6
        )
        if not (
            self._has_touched
            and abs(ball.velocity) > _MIN_PASS_SPEED_M_S
            and abs(offset) > _CONTACT_DISTANCE_M
            and departure > (_RELEASE_SPEED_M_S if abs(offset) < _RELEASE_DISTANCE_M else 0.0)
        ):
            return
        errors = {
            role: _compute_pass_error(ball, state.robots[agent])
            for agent, role in self.roles.items()
            if agent in state.robots and role != self.holder_role
        }
        aimed_roles = sorted(
            (r for r in errors if errors[r] < _MAX_PASS_ERROR_RAD), key=errors.__getitem__
        )
        kick = (self.holder_role, ball.position)
        if any(self._enter_phase(self.phase + 1, role) for role in aimed_roles):
            self._last_kick = kick
            return
        # A robot that has lost track of the phase may pass where this one expects the shot.
        is_pass = self.roles.get(SELF_NAME) != self.holder_role and any(
            error < _MAX_PASS_ERROR_RAD / 2 for error in errors.values()
        )
        if self.receiver_role is None and not is_pass:
            self.is_shot_taken = abs(offset) > _RELEASE_DISTANCE_M

    def _enter_phase(self, phase: int, holder_role: int) -> bool:
        """Go to `phase` if `holder_role` has the ball in it in one of the branches."""
        branches = [
            b for b in self.branches if self.layout.get_holder_role(b, phase) == holder_role
        ]
        if branches:
            self._passers.add(self.get_agent(self.holder_role))
            if self._phase_before_jump == self.phase - 1:
                self._phase_before_jump = None
            self.phase, self.branches, self._has_touched = phase, branches, False
            self._loose_s = self._rest_s = 0.0
            self._last_hold = self._last_kick = None
        return bool(branches)

    def _swap_roles(self, first: int, second: int) -> None:
        swapped = {first: second, second: first}
        self.roles = {agent: swapped.get(role, role) for agent, role in self.roles.items()}

    def _is_ball_lost(
        self, state: TeamState, ball: Mover, nearest: str, settings: TeamplaySettings
    ) -> bool:
        """Return whether the ball has been loose for too long, and not as its fetcher's."""
        is_attended = self.roles.get(nearest) == self.holder_role or not state.is_ball_seen
        if not self._has_started or (is_attended and not self.is_shot_taken):
            self._loose_s = self._rest_s = 0.0
            return False
        self._loose_s += self._period_s
        is_resting = state.is_ball_seen and abs(ball.velocity) < _REST_SPEED_M_S
        self._rest_s = self._rest_s + self._period_s if is_resting else 0.0
        return (
            self._rest_s > settings.stationary_ball_timeout
            or self._loose_s > settings.loose_ball_timeout
        )


def _compute_pass_error(ball: Mover, robot: Mover) -> float:
    """Return the angle in rad from the ball's course to the robot, now or when it gets there."""
    offset = robot.position - ball.position
    lead = abs(offset) / abs(ball.velocity) * robot.velocity
    return min(abs(cmath.phase(target / ball.velocity)) for target in (offset, offset + lead))
