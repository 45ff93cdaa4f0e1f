"""A simulator under a referee, stepped by whoever controls the robots."""

import math
from collections.abc import Mapping

from hmm_imitation.settings import Settings
from hmm_imitation.sim.match.referee import MatchReferee
from hmm_imitation.sim.match.teams import (
    ATTACK_SIGN,
    AWAY,
    HOME,
    MAX_ROBOT_COUNT,
    get_robot_name,
    get_robot_team,
)
from hmm_imitation.sim.simulator import Simulator, SimulatorFactory
from hmm_imitation.sim.starts import Placement, Start, to_team_frame
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.records import GameState, Motion, Pose

_MATCH_FRAME_RATE_HZ = 10.0
_LINEUP = ((-0.945, 0.0), (-0.4, 0.15), (-0.3, -0.5), (-0.3, 0.55), (-0.65, -0.15))
"""Initial positions by robot number, as fractions of half the field's length and width."""
_MAX_BALL_DRIFT_M = 0.002
_ENTRY_SPACING_M = 0.8


def apply_match_defaults(settings: Settings) -> Settings:
    """Return `settings` at 10 Hz, unless they state `sim.frame_rate`."""
    if "frame_rate" in settings.sim.model_fields_set:
        return settings
    sim = settings.sim.model_copy(update={"frame_rate": _MATCH_FRAME_RATE_HZ})
    return settings.model_copy(update={"sim": sim})


def create_match_start(settings: Settings, home_count: int, away_count: int) -> Start:
    """Return the line-up of `home1`, ... and `away1`, ..., each team in its own half."""
    half_length, half_width = settings.field.length / 2, settings.field.width / 2
    robots = []
    for team, count in ((HOME, home_count), (AWAY, away_count)):
        if not 1 <= count <= MAX_ROBOT_COUNT:
            raise InputError(f"robot count: is {count}; choose 1 to {MAX_ROBOT_COUNT}")
        for number, (x, y) in enumerate(_LINEUP[:count], 1):
            pose = to_team_frame(Pose(x * half_length, y * half_width), team)
            robots.append(Placement(get_robot_name(team, number), pose, team))
    return Start(tuple(robots))


class MatchDirector:
    """Steps the simulator, lets the referee judge, and keeps the ball on its spot in stoppages.

    Attributes:
        simulator: The true state. Its `robots` are those on the field.
        referee: The phase, the clock, the score and the calls.
        scene: The true state after the last step.
        is_scene_running: Whether `scene` belongs to running play, its first and last included.
    """

    def __init__(
        self,
        settings: Settings,
        minutes: float,
        seed: int = 0,
        robot_counts: tuple[int, int] = (MAX_ROBOT_COUNT, MAX_ROBOT_COUNT),
        world: SimulatorFactory = Simulator,
    ) -> None:
        """Line up `robot_counts` robots, home first, for `minutes` of running play."""
        self.simulator = world(settings, create_match_start(settings, *robot_counts), seed)
        self.referee = MatchReferee(settings, 60 * minutes, self.simulator.stamp)
        self.scene = self.simulator.get_scene()
        self.is_scene_running = False

    def get_game_state(self, team: str) -> GameState:
        """Return the game state relative to `team`, which is `HOME` or `AWAY`."""
        return self.referee.get_game_state(team)

    def step(self, motions: Mapping[str, Motion]) -> None:
        """Advance one frame with each robot's motion, by name."""
        simulator, referee = self.simulator, self.referee
        was_running = referee.is_running
        simulator.step(motions)
        if not was_running:
            self._set_restart_ball()
        self.scene = simulator.get_scene()
        referee.update(self.scene, simulator.events, simulator.ball.touched_by)
        if referee.is_running and not was_running:
            self._set_restart_ball()  # The spot moves at START if a robot stands on it.
            self.scene = simulator.get_scene()
        self.is_scene_running = was_running or referee.is_running

    def remove_robot(self, name: str) -> None:
        """Take the robot `name` out of the match."""
        if name not in self.simulator.robots:
            names = ", ".join(self.simulator.robots)
            raise InputError(f"{name}: is not on the field; choose one of {names}")
        if [*map(get_robot_team, self.simulator.robots)].count(get_robot_team(name)) == 1:
            raise InputError(f"{name}: is its team's last robot; call return_robot first")
        self.simulator.remove_robot(name)
        self.scene = self.simulator.get_scene()

    def return_robot(self, name: str) -> None:
        """Bring the robot `name` back in its own half, on the touch line away from the ball."""
        simulator, team = self.simulator, get_robot_team(name)
        if name in simulator.robots or all(one.name != name for one in simulator.start.robots):
            raise InputError(f"{name}: was not taken out; call remove_robot first")
        y = -math.copysign(simulator.settings.field.width / 2, simulator.ball.y)
        x = step_x = -ATTACK_SIGN[team] * _ENTRY_SPACING_M
        while any(
            math.hypot(r.x - x, r.y - y) < _ENTRY_SPACING_M for r in simulator.robots.values()
        ):
            x += step_x
        simulator.return_robot(name, Pose(x, y, -math.copysign(math.pi / 2, y)))
        self.scene = simulator.get_scene()

    def _set_restart_ball(self) -> None:
        ball, spot = self.simulator.ball, self.referee.restart.spot
        if ball.touched_by or math.hypot(ball.x - spot.x, ball.y - spot.y) > _MAX_BALL_DRIFT_M:
            self.simulator.set_ball_position(spot.x, spot.y)
