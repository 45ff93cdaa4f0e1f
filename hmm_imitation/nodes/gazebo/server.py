"""Creates episodes in a reusable Gazebo server."""

from collections import Counter
from contextlib import ExitStack
from typing import Self

from hmm_imitation.nodes.gazebo.installation import find_gazebo
from hmm_imitation.nodes.gazebo.process import GazeboProcess
from hmm_imitation.nodes.gazebo.simulator import GazeboSimulator
from hmm_imitation.nodes.names import get_robot_name
from hmm_imitation.settings import Settings
from hmm_imitation.sim.simulator import Simulator
from hmm_imitation.sim.starts import Start


class Gazebo:
    """Gazebo server that starts with the first episode and runs until closed.

    `episode` is a `SimulatorFactory`, and each episode invalidates the previous one. The server
    restarts only if the field, robot or sim settings change, or if more robots are needed.
    `partition` is the GZ_PARTITION through which other processes may connect.
    """

    def __init__(self, window: bool = False, partition: str = "") -> None:
        self._installation, self._window, self._partition = find_gazebo(), window, partition
        self._exit_stack = ExitStack()
        self._teams: list[str] = []
        self._models: dict[str, str] = {}
        self._world_settings: object = None
        self.process: GazeboProcess | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Stop Gazebo. A later episode restarts it."""
        self._exit_stack.close()
        self.process = None

    def episode(
        self, settings: Settings, start: Start, seed: int, stamp: int | None = 0
    ) -> Simulator:
        """Reset the world to `start` and return its simulator.

        Args:
            settings: Field, robot and simulation settings.
            start: Initial state of the robots and the ball.
            seed: Seed of the simulated noise.
            stamp: Initial stamp in nanoseconds, or None to use Gazebo's clock.
        """
        missing_teams = Counter(robot.team for robot in start.robots) - Counter(self._teams)
        world_settings = (settings.field, settings.robot, settings.sim)
        if self.process is None or missing_teams or world_settings != self._world_settings:
            self.close()
            self._teams, self._world_settings = (
                [*self._teams, *missing_teams.elements()],
                world_settings,
            )
            with ExitStack() as startup_stack:
                self.process = GazeboProcess(
                    startup_stack,
                    self._installation,
                    settings,
                    self._teams,
                    self._window,
                    self._partition,
                )
                self._exit_stack = startup_stack.pop_all()
        unused_models = {get_robot_name(index): team for index, team in enumerate(self._teams)}
        models = {}
        for robot in start.robots:
            models[robot.name] = next(
                name for name, team in unused_models.items() if team == robot.team
            )
            del unused_models[models[robot.name]]
        if models != self._models:
            self._models = models
            self.process.disable_cameras()
        return GazeboSimulator(
            self.process, models, list(unused_models), settings, start, seed, stamp
        )
