"""A whole team as the opponents of a single attack."""

import math

from hmm_imitation.settings import Settings
from hmm_imitation.sim.match.director import create_match_start
from hmm_imitation.sim.match.teams import AWAY
from hmm_imitation.sim.simulator import Simulator
from hmm_imitation.sim.starts import Placement, Start
from hmm_imitation.training.match.controllers import Side, TeamController
from hmm_imitation.values.module import BehaviorModules
from hmm_imitation.world.records import GameState, Motion, Scene

_START_CLEARANCE_M = 1.0


def create_opponent_placements(
    settings: Settings, side: Side, start: Start
) -> tuple[Placement, ...]:
    """Return the away line-up of a match, each robot moved sideways until clear of `start`."""
    occupied = [start.ball, *(robot.pose[:2] for robot in start.robots)]
    placements = []
    for robot in create_match_start(settings, 1, side.count_robots()).robots[1:]:
        x, y, _ = robot.pose
        step = -math.copysign(_START_CLEARANCE_M / 4, y)
        while any(math.dist((x, y), other) < _START_CLEARANCE_M for other in occupied):
            y += step
        occupied.append((x, y))
        placements.append(robot._replace(pose=robot.pose._replace(y=y)))
    return tuple(placements)


class OpposingTeam:
    """Controls `away1` to `away5` in open play. Pipelines sense noisy tracks."""

    def __init__(
        self, side: Side, simulator: Simulator, modules: BehaviorModules, seed: int
    ) -> None:
        self._controller = TeamController(side, AWAY, simulator, modules, seed)

    def step(self, scene: Scene) -> dict[str, Motion]:
        """Return each opponent's motion for the true `scene`."""
        # Replayed opponents are not the team's to position, nor its goalkeeper.
        players = tuple(
            one._replace(team="obstacle")
            if one.team == AWAY and one.body.name not in self._controller.robot_names
            else one
            for one in scene.players
        )
        game_state = GameState(scene.stamp, True, phase="play")
        return self._controller.step(scene._replace(players=players), game_state)
