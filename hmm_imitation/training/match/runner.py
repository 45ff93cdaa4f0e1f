"""Steps a match from the first kick-off to full time."""

from collections.abc import Callable
from typing import NamedTuple

from hmm_imitation.pipeline import Pipeline, PipelineOutput
from hmm_imitation.settings import Settings
from hmm_imitation.sim.match.director import MatchDirector, apply_match_defaults
from hmm_imitation.sim.match.restarts import Restart
from hmm_imitation.sim.match.teams import AWAY, HOME, get_robot_team
from hmm_imitation.sim.referee import Foul, Goal
from hmm_imitation.sim.simulator import Simulator, SimulatorFactory
from hmm_imitation.training.match.controllers import Side, Team, TeamController
from hmm_imitation.values.module import BehaviorModules
from hmm_imitation.world.records import Motion, Scene
from hmm_imitation.world.referee import RefereeCall


class MatchResult(NamedTuple):
    """The referee's record of a match. Teams are relative to home.

    Attributes:
        home_goal_count: Valid goals of home.
        away_goal_count: Valid goals of away.
        home_foul_count: Fouls by home.
        away_foul_count: Fouls by away.
        running_time: Running play, s.
        total_time: Running play and stoppages, s.
        goals: Every ball that entered a goal, valid or not.
        fouls: Every foul.
        restarts: Every restart.
        calls: Every call, fouls included.
    """

    home_goal_count: int
    away_goal_count: int
    home_foul_count: int
    away_foul_count: int
    running_time: float
    total_time: float
    goals: tuple[Goal, ...]
    fouls: tuple[Foul, ...]
    restarts: tuple[Restart, ...]
    calls: tuple[RefereeCall, ...]


class Match:
    """A refereed match.

    Attributes:
        director: The simulator, the referee and the current true scene.
        pipelines: The stages of each robot that no strategy controls, by name.
        scenes: The true scenes of running play so far.
    """

    def __init__(
        self,
        settings: Settings,
        modules: BehaviorModules | None,
        home: Side | Team,
        away: Side | Team,
        minutes: float,
        seed: int = 0,
        *,
        rendered: bool = False,
        world: SimulatorFactory = Simulator,
    ) -> None:
        """Line up the teams.

        Args:
            settings: Settings of all robots. The frame rate is 10 Hz unless they state one.
            modules: Behaviour modules of the pipelines; None if both sides are strategies.
            home: The side that attacks +x and kicks off first.
            away: The other side.
            minutes: Total running play of both halves.
            seed: Seed of the simulator, the strategies and the pipelines.
            rendered: Whether pipelines see camera frames instead of noisy tracks.
            world: The built-in simulator or Gazebo.
        """
        home, away = (side if isinstance(side, Side) else Side(side) for side in (home, away))
        robot_counts = (home.count_robots(), away.count_robots())
        settings = apply_match_defaults(settings)
        self.director = MatchDirector(settings, minutes, seed, robot_counts, world)
        simulator = self.director.simulator
        self._controllers = {
            HOME: TeamController(home, HOME, simulator, modules, 2 * seed, rendered),
            AWAY: TeamController(away, AWAY, simulator, modules, 2 * seed + 1, rendered),
        }
        self.pipelines: dict[str, Pipeline] = (
            self._controllers[HOME].pipelines | self._controllers[AWAY].pipelines
        )
        self.scenes: list[Scene] = []

    @property
    def is_over(self) -> bool:
        """Whether the referee has called full time."""
        return self.director.referee.is_over

    @property
    def outputs(self) -> dict[str, PipelineOutput]:
        """The records of each pipeline on the field in the last step, by name."""
        return self._controllers[HOME].outputs | self._controllers[AWAY].outputs

    def step(self) -> None:
        """Let every robot sense and act, and advance the simulator and the referee by one frame."""
        director = self.director
        motions: dict[str, Motion] = {}
        for team, controller in self._controllers.items():
            motions |= controller.step(director.scene, director.get_game_state(team))
        director.step(motions)
        if director.is_scene_running:
            self.scenes.append(director.scene)

    def run(self, on_step: Callable[["Match"], object] | None = None) -> MatchResult:
        """Play until full time, calling `on_step` after every step, and return the result."""
        while not self.is_over:
            self.step()
            if on_step is not None:
                on_step(self)
        return self.build_result()

    def remove_robot(self, name: str) -> None:
        """Take the robot `name`, such as `home3`, out of the match."""
        self.director.remove_robot(name)

    def return_robot(self, name: str) -> None:
        """Bring the robot `name` back at a touch line, with its pipeline restarted."""
        self.director.return_robot(name)
        self._controllers[get_robot_team(name)].reset_robot(name)

    def build_result(self) -> MatchResult:
        """Return the result so far."""
        referee = self.director.referee
        foul_teams = [get_robot_team(foul.robot) for foul in referee.fouls]
        return MatchResult(
            referee.count_goals(HOME),
            referee.count_goals(AWAY),
            foul_teams.count(HOME),
            foul_teams.count(AWAY),
            referee.running_time,
            self.director.simulator.time,
            tuple(referee.goals),
            tuple(referee.fouls),
            tuple(referee.restarts),
            tuple(referee.calls),
        )
