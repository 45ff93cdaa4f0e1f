"""Detection of marked teammates that take no part, such as a goalkeeper or a stopped robot."""

from collections.abc import Mapping

from hmm_imitation.settings import Settings
from hmm_imitation.teamplay.soccer.team_state import TeamState
from hmm_imitation.world.records import SELF_NAME

_MIN_APPROACH_SPEED_M_S = 0.25
"""Below the slowest speed of any play, and above the filtered velocity noise of a track."""
_ACTIVITY_TIME_CONSTANT_S = 0.5
_POSITION_TOLERANCE_M = 1.5


class IdleDetector:
    """Finds the partners that should move and do not. `idle_agents` holds their names.

    A partner must approach the loose ball if that is its task, and else move unless it is on its
    role's path. One that holds the ball may stand for as long as a holder waits and aims. An idle
    partner is active again once it does so in a role, or has moved further than a goalkeeper does,
    which is the goal's width.
    """

    def __init__(self, longest_wait_s: float, period_s: float) -> None:
        self._longest_wait_s, self._period_s = longest_wait_s, period_s
        self._velocities: dict[str, complex] = {}
        self._inactivity: dict[str, float] = {}
        self.idle_agents: dict[str, complex] = {}

    def update_agents(
        self,
        state: TeamState,
        path_distances: Mapping[str, float],
        fetcher: str,
        settings: Settings,
    ) -> None:
        """Process one tick.

        Args:
            state: The team, with a known ball.
            path_distances: For each agent with a role, its distance from that role's path, in m.
            fetcher: The agent whose task is to get or keep the ball.
            settings: Provides the timeouts.
        """
        teamplay = settings.teamplay
        holding_timeout_s = self._longest_wait_s + teamplay.partner_timeout + teamplay.kick_timeout
        gain = min(self._period_s / _ACTIVITY_TIME_CONSTANT_S, 1.0)
        velocities, inactivity, idle_agents = {}, {}, {}
        for agent, (position, velocity) in state.robots.items():
            if agent == SELF_NAME:
                continue
            previous = self._velocities.get(agent, velocity)
            velocities[agent] = velocity = previous + gain * (velocity - previous)
            idle_position = self.idle_agents.get(agent)
            speed, timeout_s = abs(velocity), teamplay.idle_timeout
            is_excused = path_distances.get(agent, 0.0) < _POSITION_TOLERANCE_M
            if agent == state.holder:
                is_excused, timeout_s = False, holding_timeout_s
            elif agent == fetcher and state.ball is not None:
                offset = state.ball.position - position
                speed = (velocity * offset.conjugate()).real / max(abs(offset), 1e-6)
                is_excused = (
                    not state.is_ball_seen or abs(state.ball.velocity) > 2 * _MIN_APPROACH_SPEED_M_S
                )
            is_active = speed > _MIN_APPROACH_SPEED_M_S
            elapsed = self._inactivity.get(agent, 0.0) + self._period_s / timeout_s
            inactivity[agent] = 0.0 if is_active or is_excused else elapsed
            if idle_position is None:
                if inactivity[agent] >= 1:
                    idle_agents[agent] = position
            elif not is_active or (
                agent not in path_distances
                and abs(position - idle_position) < settings.field.goal_width
            ):
                idle_agents[agent] = idle_position
        self._velocities, self._inactivity, self.idle_agents = velocities, inactivity, idle_agents
