"""Decentralised choice of tactic, wing and roles. Every robot solves the same assignment problem
on its own observations.

The cost of a robot in a role grows with its distance from that role's path. Robots that move to
their paths make the chosen assignment cheaper, so initial disagreements die out.
"""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from hmm_imitation.hmm.arrays import Floats
from hmm_imitation.settings.teamplay import TeamplaySettings
from hmm_imitation.teamplay.soccer.geometry import compute_segment_distances
from hmm_imitation.teamplay.soccer.phase_layout import PhaseLayout, TacticLayout
from hmm_imitation.teamplay.soccer.team_state import Mover, TeamState
from hmm_imitation.world.records import SELF_NAME

SELF_COST_BIAS_M = 0.15
"""Bias added to this robot's own ball distance; on a near tie neither robot takes the ball."""
_BALL_PREDICTION_HORIZON_S = 0.8
_SHOWN_START_TOLERANCE_M = 0.8
_OPENING_HYSTERESIS, _PLAYING_HYSTERESIS = 0.15, 2.0
"""Cost by which a robot's current role is preferred, before and after the first kick."""
_IDLE_COST, _PINNED_COST = 1e3, -1e6
_MIRROR_COST, _VACANCY_COST, _NO_SHOT_COST, _TACTIC_HYSTERESIS = 0.8, 3.0, 20.0, 0.25


class Assignment(NamedTuple):
    """The role of each agent that has one, and the mean cost of the active agents."""

    roles: dict[str, int]
    cost: float


def find_nearest_agent(
    state: TeamState, ball: Mover, idle_agents: Collection[str], settings: TeamplaySettings
) -> str:
    """Return the active agent that holds the ball or should fetch it."""
    if state.holder and state.holder not in idle_agents:
        return state.holder
    side = 1.0 if settings.tie_break == "left" else -1.0
    positions = {a: robot.position for a, robot in state.robots.items() if a not in idle_agents}
    ranked = sorted(positions, key=lambda a: 0.5 * positions[a].real - side * positions[a].imag)
    predicted = ball.position + _BALL_PREDICTION_HORIZON_S * ball.velocity
    costs = {
        agent: abs(positions[agent] - predicted)
        + settings.tie_margin * rank / max(len(ranked) - 1, 1)
        + SELF_COST_BIAS_M * (agent == SELF_NAME)
        for rank, agent in enumerate(ranked)
    }
    return min(costs, key=costs.__getitem__)


def find_shown_fetcher(
    layouts: Sequence[TacticLayout], state: TeamState, ball: Mover, idle_agents: Collection[str]
) -> str:
    """Return the active agent on the demonstrated path to a ball that lies as shown, or ''.

    If several tactics or wings have such an agent, the one that fits the whole team best decides.
    """
    if state.holder:
        return ""
    matches = (_match_fetch_path(layout.phases[0], state, ball, idle_agents) for layout in layouts)
    return min(filter(None, matches), default=(0.0, ""))[1]


def assign_roles(
    layout: PhaseLayout,
    state: TeamState,
    pinned: Mapping[str, int],
    previous: Mapping[str, int],
    idle_agents: Collection[str],
    is_opening: bool,
) -> Assignment:
    """Solve the optimal assignment of the visible robots to the roles of one phase.

    Args:
        layout: The phase.
        state: The team.
        pinned: Roles that are already decided, by agent.
        previous: The last assignment, which is preferred.
        idle_agents: Agents that get a role only if no other is left.
        is_opening: Whether the phase is the first.
    """
    agents = list(state.robots)
    distances = np.array([layout.compute_path_distances(state.robots[a].position) for a in agents])
    costs = _compute_cost(distances)
    adjusted = costs.copy()
    for row, agent in enumerate(agents):
        if agent in idle_agents:
            adjusted[row] = _IDLE_COST + 1e-3 * costs[row]
        elif agent in previous:
            adjusted[row, previous[agent]] -= (
                _OPENING_HYSTERESIS if is_opening else _PLAYING_HYSTERESIS
            )
        if agent in pinned:
            adjusted[row, pinned[agent]] = _PINNED_COST
    pairs = list(zip(*(x.tolist() for x in linear_sum_assignment(adjusted)), strict=True))
    free = [costs[r, c] for r, c in pairs if agents[r] not in (*pinned, *idle_agents)]
    vacancy_count = layout.role_count - sum(agents[row] not in idle_agents for row, _ in pairs)
    cost = (float(np.mean(free)) if free else 0.0) + _VACANCY_COST * vacancy_count
    return Assignment({agents[row]: role for row, role in pairs}, cost)


def select_tactic(
    layouts: Sequence[TacticLayout],
    current: TacticLayout,
    state: TeamState,
    ball: Mover,
    fetcher: str,
    idle_agents: Collection[str],
) -> TacticLayout:
    """Return the tactic and wing whose first phase is nearest to the robots and the ball."""

    def compute_entry_cost(layout: TacticLayout) -> float:
        opening, branches = layout.phases[0], layout.tactic.branches
        ball_cost = _compute_cost(opening.compute_path_distances(ball.position))[0]
        return float(
            assign_roles(opening, state, {fetcher: 0}, {}, idle_agents, True).cost
            + ball_cost
            + _MIRROR_COST * layout.is_mirrored
            + _NO_SHOT_COST * (branches[0].ending == "none")
            - math.log(sum(branch.demonstration_count for branch in branches))
            - _TACTIC_HYSTERESIS * (layout is current)
        )

    return min(layouts, key=compute_entry_cost)


def _match_fetch_path(
    opening: PhaseLayout, state: TeamState, ball: Mover, idle_agents: Collection[str]
) -> tuple[float, str] | None:
    """Return the team's assignment cost and the only agent on the fetch path, or None.

    Of several agents on that path, those on the path of another role assigned to them are ignored.
    """
    fetches = [index for index, task in enumerate(opening.tasks) if task.kind == "receive"]
    origins, targets = opening.origins[fetches], opening.targets[fetches]
    if abs(targets - ball.position).min() > 1.5 * _SHOWN_START_TOLERANCE_M:
        return None
    roles, cost = assign_roles(opening, state, {}, {}, idle_agents, True)

    def is_on_other_path(agent: str) -> bool:
        role = roles.get(agent, 0)
        distances = opening.compute_path_distances(state.robots[agent].position)
        return role != 0 and distances[role] < _SHOWN_START_TOLERANCE_M

    agents = [
        agent
        for agent, robot in state.robots.items()
        if agent not in idle_agents
        and compute_segment_distances(robot.position, origins, targets).min()
        < _SHOWN_START_TOLERANCE_M
    ]
    if len(agents) > 1:
        agents = [agent for agent in agents if not is_on_other_path(agent)]
    return (cost, agents[0]) if len(agents) == 1 else None


def _compute_cost(distances: Floats) -> Floats:
    """The square keeps paths from crossing; the root lets a robot that has arrived stay."""
    return np.asarray(distances**2 / 8 + np.sqrt(distances))
