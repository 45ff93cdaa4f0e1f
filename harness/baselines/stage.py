"""A `teamplay` stage that executes a baseline's policy through the same `Play` records."""

import numpy as np

from harness.baselines.dataset import MOVE, PASS_TO_FIRST_ROLE, POSSESS, SHOOT, Observation
from harness.baselines.policies import Policy
from hmm_imitation.settings import Settings
from hmm_imitation.teamplay.soccer.team_state import TeamObserver
from hmm_imitation.teamplay.stage import Teamplay
from hmm_imitation.training.attack import Attack
from hmm_imitation.world.records import SELF_NAME, Body, Play, Views
from hmm_imitation.world.stamps import to_seconds

_CONTROL_DISTANCE_M = 1.0
"""A robot leaves the ball to a teammate that is nearer to it than both this and itself."""
_HOLDER_DEBOUNCE_S = 0.15


class BaselineTeamplay(Teamplay):
    """One robot's stage. `agents` names each role's robot as it appears in this robot's views.

    `positions` holds their start positions; a robot out of sight keeps its last position.
    """

    def __init__(
        self, settings: Settings, policy: Policy, agents: list[str], positions: list[complex]
    ) -> None:
        super().__init__(settings, None)
        self._policy, self._agents, self._role = policy, agents, agents.index(SELF_NAME)
        self._observer, self._positions = TeamObserver(settings.field), np.array(positions)
        self._holders = np.array([-1, -1])
        self._holder_candidate, self._candidate_since_s = "", 0.0
        self._start_stamp: int | None = None

    def step(self, views: Views) -> Play:
        """Return the record that executes the policy's action in one frame."""
        if self._start_stamp is None:
            self._start_stamp = views.stamp
        time_s = to_seconds(views.stamp - self._start_stamp)
        self._observer.update_pose(views)
        state = self._observer.observe_team()
        if state.ball is None:
            return Play(views.stamp, "", "approach_ball", views)
        for agent, robot in state.robots.items():
            self._positions[self._agents.index(agent)] = robot.position
        self._update_holders(state.holder, time_s)
        ball, velocity = map(np.asarray, state.ball)
        observation = Observation(ball, velocity, self._positions, self._holders)
        command, target = self._policy.select_action(self._role, observation, time_s)

        station = Body("station", *self._observer.pose.to_local(target.real, target.imag))
        play = Play(views.stamp, "", "keep_station", views, False, station=station)
        distances = np.abs(self._positions - ball)
        is_held = views.status.ball_held
        is_taken = not is_held and distances.min() < min(distances[self._role], _CONTROL_DISTANCE_M)
        if command == MOVE or is_taken or (command == POSSESS and is_held):
            return play
        if command == POSSESS:
            return play._replace(module="approach_ball")
        if command == SHOOT:
            return play._replace(module="shoot", kick=True)
        partner = self._agents[command - PASS_TO_FIRST_ROLE]
        return play._replace(module="pass", kick=True, partner=partner)

    def _update_holders(self, holder: str, time_s: float) -> None:
        if holder != self._holder_candidate:
            self._holder_candidate, self._candidate_since_s = holder, time_s
        is_certain = holder == SELF_NAME or time_s - self._candidate_since_s > _HOLDER_DEBOUNCE_S
        if holder and is_certain and (role := self._agents.index(holder)) != self._holders[0]:
            self._holders = np.array([role, self._holders[0]])


def install_policy(attack: Attack, policy: Policy) -> None:
    """Replace the `teamplay` stages of an `attack` on noisy tracks that has not begun.

    Roles are assigned once for the whole team from the true start, so the robots never disagree.
    """
    simulator = attack.simulator
    positions = {name: complex(*simulator.get_pose(name)[:2]) for name in attack.pipelines}
    ball = complex(simulator.ball.x, simulator.ball.y)
    indices = policy.start_attack(ball, np.array(list(positions.values())))
    names = [list(positions)[index] for index in indices]
    for name, pipeline in attack.pipelines.items():
        agents = [
            SELF_NAME if other == name else f"teammate_{simulator.get_track_id(other)}"
            for other in names
        ]
        pipeline.teamplay = BaselineTeamplay(
            simulator.settings, policy, agents, [positions[other] for other in names]
        )
