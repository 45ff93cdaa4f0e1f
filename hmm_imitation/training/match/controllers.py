"""Controls one team's robots, each by its own pipeline or by a strategy."""

from typing import NamedTuple

from hmm_imitation.perception.team_sides import apply_game_state
from hmm_imitation.pipeline import Pipeline, PipelineOutput
from hmm_imitation.settings import Settings
from hmm_imitation.sim.match.teams import AWAY, MAX_ROBOT_COUNT, get_robot_name, to_away_scene
from hmm_imitation.sim.scripted.teams import get_robot_count
from hmm_imitation.sim.simulator import Simulator
from hmm_imitation.teamplay.model import TeamModel
from hmm_imitation.training.match.strategies import StrategyRunner, StrategySource
from hmm_imitation.values.module import BehaviorModules
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.records import GameState, Motion, Percepts, Scene
from hmm_imitation.world.stamps import to_stamp

UNWATCHED = "unwatched"
"""The team of pipelines that have no team model."""

type Team = TeamModel | StrategySource
"""A team model or `UNWATCHED`, which pipelines play, or else a strategy."""


class Side(NamedTuple):
    """One side of a match.

    Attributes:
        team: What the robots play.
        robot_count: Number of robots. None is five, or a scripted team's own number.
        guest: A strategy that controls the robots `guest_numbers` instead of `team`.
        guest_numbers: Numbers of the robots that `guest` controls.
        modules: Behaviour modules of this side's pipelines, instead of the match's.
    """

    team: Team
    robot_count: int | None = None
    guest: StrategySource | None = None
    guest_numbers: tuple[int, ...] = ()
    modules: BehaviorModules | None = None

    @property
    def has_pipelines(self) -> bool:
        """Whether `team` is played by pipelines, which need behaviour modules."""
        return isinstance(self.team, TeamModel) or self.team == UNWATCHED

    def count_robots(self) -> int:
        """Return the number of robots that start the match."""
        if self.robot_count is not None:
            return self.robot_count
        is_scripted = isinstance(self.team, str) and not self.has_pipelines
        return get_robot_count(str(self.team)) if is_scripted else MAX_ROBOT_COUNT


class TeamController:
    """Computes the motions of one team. Its pipelines exchange no messages.

    Attributes:
        robot_names: All robots of the team.
        pipelines: The stages of each robot that no strategy controls.
        outputs: The records of each pipeline on the field in the last step.
    """

    def __init__(
        self,
        side: Side,
        team: str,
        simulator: Simulator,
        modules: BehaviorModules | None,
        seed: int,
        rendered: bool = False,
    ) -> None:
        """Create the controllers of the robots of `team`, `HOME` or `AWAY`, in `simulator`."""
        self._team, self._simulator, settings = team, simulator, simulator.settings
        names = {n: get_robot_name(team, n) for n in range(1, side.count_robots() + 1)}
        self.robot_names = tuple(names.values())
        self._strategies = []
        if side.guest is not None:
            guests = [names.pop(number) for number in side.guest_numbers if number in names]
            self._strategies.append(StrategyRunner(side.guest, settings, seed, guests))
        self.pipelines: dict[str, Pipeline] = {}
        self.outputs: dict[str, PipelineOutput] = {}
        self._game_state: GameState | None = None
        self._heartbeat_period = to_stamp(settings.drive.heartbeat_timeout / 2)
        if not side.has_pipelines:
            assert not isinstance(side.team, TeamModel)
            self._strategies.append(StrategyRunner(side.team, settings, seed, [*names.values()]))
            return
        modules = modules if side.modules is None else side.modules
        if modules is None:
            raise InputError(
                "modules: is None; a team model or `unwatched` needs behaviour modules"
            )
        model = side.team if isinstance(side.team, TeamModel) else None
        camera = simulator.camera if rendered else None
        for number, name in names.items():
            robot_settings = create_robot_settings(settings, team, number)
            robot_seed = MAX_ROBOT_COUNT * seed + number
            self.pipelines[name] = Pipeline(robot_settings, modules, model, camera, robot_seed)
            self._initialize_pose(name)

    def reset_robot(self, name: str) -> None:
        """Restart the pipeline of the robot `name`, if it has one, after it was put back."""
        if name in self.pipelines:
            self.pipelines[name].reset()
            self._initialize_pose(name)
            self._game_state = None

    def step(self, scene: Scene, game_state: GameState) -> dict[str, Motion]:
        """Return the motions for the true `scene` and this team's `game_state`."""
        motions: dict[str, Motion] = {}
        for strategy in self._strategies:
            motions |= strategy.step(
                to_away_scene(scene) if self._team == AWAY else scene, game_state
            )
        if not self.pipelines:
            return motions
        previous = self._game_state
        is_state_due = (
            previous is None
            or previous[1:] != game_state[1:]
            or game_state.stamp - previous.stamp >= self._heartbeat_period
        )
        names = [name for name in self.pipelines if name in self._simulator.robots]
        pipelines = [self.pipelines[name] for name in names]
        if is_state_due:
            self._game_state = game_state
            for pipeline in pipelines:
                pipeline.handle_game_state(game_state)
        # The last records are freed first, so that the new ones reuse memory that is in the cache.
        self.outputs = {}
        outputs = Pipeline.step_all(pipelines, [self._sense_percepts(name) for name in names])
        self.outputs = dict(zip(names, outputs, strict=True))
        return motions | {name: output.motion or Motion() for name, output in self.outputs.items()}

    def _sense_percepts(self, name: str) -> Percepts:
        """Return the robot's noisy tracks, or its perception of a rendered frame."""
        simulator, perception = self._simulator, self.pipelines[name].perception
        if perception is None:
            return simulator.sample_percepts(name)
        frame, odometry = simulator.render_frame(name), simulator.get_odometry(name)
        return perception.step(frame, odometry, simulator.is_ball_held(name))

    def _initialize_pose(self, name: str) -> None:
        """Give localization the pose, as an operator does who puts a robot on the field."""
        if perception := self.pipelines[name].perception:
            perception.set_pose(self._simulator.get_pose(name))


def create_robot_settings(settings: Settings, team: str, number: int) -> Settings:
    """Return the settings of one robot; those of `AWAY` have the other goal and marker colour."""
    if team == AWAY:
        sides = GameState(0, False, "-x", settings.robot.opponent_color)
        settings, _ = apply_game_state(settings, sides)
    robot = settings.robot.model_copy(update={"number": number})
    return settings.model_copy(update={"robot": robot})
