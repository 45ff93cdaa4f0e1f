"""The teams that do not attack: `still`, `goalkeeper` and `goalkeeper_and_defender`."""

import math

from hmm_imitation.settings import Settings
from hmm_imitation.sim.scripted.teams.navigation import Navigator
from hmm_imitation.sim.scripted.teams.options import Option
from hmm_imitation.sim.scripted.teams.skills import Action
from hmm_imitation.sim.scripted.teams.state import MatchState, Robot
from hmm_imitation.sim.scripted.teams.styles import DirectTeam, compute_cover_position
from hmm_imitation.sim.scripted.teams.zones import Zones
from hmm_imitation.world.records import GameState, Motion, Scene

_POSITION_TOLERANCE_M = 0.05


class StillTeam:
    """Stands still. In `setup`, a robot moves only as far as the rules demand."""

    def __init__(self, settings: Settings, seed: int) -> None:
        self._state = MatchState(settings)
        self._navigator, self._zones = Navigator(self._state), Zones(self._state)

    def step(self, scene: Scene, game_state: GameState) -> dict[str, Motion]:
        """Return each own robot's motion for one frame; see `Strategy.step`."""
        state = self._state
        state.update(scene, game_state)
        motions = {robot.name: Motion() for robot in state.teammates}
        if not state.is_setup:
            return motions
        ball_distance = self._zones.get_restart_distance()
        for robot in state.teammates[1:]:
            target = self._zones.constrain_position(robot.position, ball_distance)
            if abs(target - robot.position) > _POSITION_TOLERANCE_M:
                velocity = self._navigator.compute_velocity(robot, target, ball_distance / 4)
                velocity = self._navigator.limit_at_robots(robot, velocity)
                facing = state.ball - robot.position
                motions[robot.name] = self._navigator.create_motion(robot, velocity, facing)
        return motions


class DefendingTeam(DirectTeam):
    """A goalkeeper and any defenders, at `sim.goalkeeper_speed` and `sim.defender_speed`.

    They stay in their half except for a restart, and clear every ball that they win.
    """

    pressing_line = 0.0

    def compute_defense_positions(self) -> list[complex]:
        """Return positions on the line from the own goal to the ball."""
        return [compute_cover_position(self.state, fraction) for fraction in (0.35, 0.5, 0.65)]

    def compute_attack_positions(self) -> list[complex]:
        """Return the defensive positions."""
        return self.compute_defense_positions()

    def list_field_robots(self) -> list[Robot]:
        """Return all robots but the goalkeeper."""
        return self.state.teammates[1:]

    def get_max_speed(self, robot: Robot) -> float:
        """Return the top speed of `robot` in m/s; it is not reduced before a restart."""
        state, sim = self.state, self.state.settings.sim
        if state.restart:
            return super().get_max_speed(robot)
        return sim.goalkeeper_speed if robot is state.teammates[0] else sim.defender_speed

    def select_action(self, robot: Robot) -> Action:
        """Return the action of `DirectTeam`, limited to the own half."""
        action = super().select_action(robot)
        if self.state.restart or action.target.real < 0:
            return action
        return action._replace(target=complex(0.0, action.target.imag), feedforward=0j)

    def select_option(self, robot: Robot, receivers: dict[Robot, complex]) -> Option:
        """Return a clearance upfield, towards the nearer touch line."""
        settings = self.state.settings
        y = math.copysign(settings.field.width / 3, self.state.ball.imag)
        target = complex(settings.field.length / 3, y)
        return Option("pass", "clearance", target, settings.robot.max_kick / 2, 0.0)
