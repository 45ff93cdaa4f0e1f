"""A refereed match in which the home robots run as ROS nodes."""

from collections.abc import Mapping
from contextlib import ExitStack

from hmm_imitation.messages import get_header_stamp
from hmm_imitation.nodes.gazebo.server import Gazebo
from hmm_imitation.nodes.names import list_home_robot_names
from hmm_imitation.nodes.runtime import topics
from hmm_imitation.nodes.runtime.base import NodeStatus
from hmm_imitation.nodes.runtime.conversion import ENCODER
from hmm_imitation.nodes.runtime.options import MatchSimulatorOptions
from hmm_imitation.nodes.runtime.transport import IntraProcessBus
from hmm_imitation.nodes.simulation.hardware import HardwareInterface
from hmm_imitation.nodes.simulation.stepping import SteppingNode
from hmm_imitation.sim.match.teams import AWAY, HOME
from hmm_imitation.sim.simulator import SimulatorFactory
from hmm_imitation.training.match.controllers import Side
from hmm_imitation.training.match.runner import Match
from hmm_imitation.values.module import BehaviorModules
from hmm_imitation.world.records import GameState, Motion, Scene

_GAME_STATE_NODES = {"perception", "teamplay", "behavior", "drive"}
"""The nodes of a robot that must receive the referee's first state."""


class RemoteTeam:
    """A `Strategy` that returns the motions that the robots' nodes have published."""

    def __init__(self) -> None:
        self.motions: Mapping[str, Motion] = {}

    def step(self, scene: Scene, game_state: GameState) -> Mapping[str, Motion]:
        return self.motions


class MatchNode(SteppingNode[MatchSimulatorOptions]):
    """The home robots' hardware and base station, and the opponents and the referee.

    A subclass chooses the opponents and stores the result.
    """

    NAME = "match_simulator"

    def __init__(self, bus: IntraProcessBus) -> None:
        super().__init__(bus)
        self._game_state_publishers = {
            name: self.create_topic_publisher(topics.resolve_topic(name, topics.GAME_STATE))
            for name in self.list_robot_names()
        }
        self._home_team = RemoteTeam()
        self._plays: list[tuple[int, str, str]] = []
        self._logged_call_count = 0
        options, (away, modules) = self.options, self.create_opponents()
        home = Side(lambda *_: self._home_team, options.robots)
        with ExitStack() as stack:
            factory: SimulatorFactory = self.create_simulator
            if options.gazebo:
                self.get_logger().info("starting Gazebo")
                factory = stack.enter_context(Gazebo(options.window)).episode
            self.match = Match(
                *(self.settings, modules, home, away, options.minutes, options.seed),
                rendered=True,
                world=factory,
            )
            self._exit_stack = stack.pop_all()
        self.world = self.match.director.simulator

    def create_opponents(self) -> tuple[Side, BehaviorModules | None]:
        """Return the away side, and the behaviour modules if it needs them."""
        raise NotImplementedError

    def store_result(self, plays: list[tuple[int, str, str]]) -> None:
        """Store the finished `match`. `plays` has a stamp, robot and play per running frame."""
        raise NotImplementedError

    def list_robot_names(self) -> list[str]:
        return list_home_robot_names(self.options.robots)

    def connect_topics(self) -> None:
        for name in self.list_robot_names():
            self._subscribe_plays(name)
        super().connect_topics()

    def close(self) -> None:
        self._exit_stack.close()

    def get_diagnostic_status(self) -> NodeStatus:
        level, message, details = super().get_diagnostic_status()
        referee = self.match.director.referee
        score = f"{referee.count_goals(HOME)} : {referee.count_goals(AWAY)}"
        return level, message, details | {"score": score, "phase": referee.phase}

    def can_start(self) -> bool:
        return all(
            {one.node_name for one in self.get_subscriptions_info_by_topic(publisher.topic_name)}
            >= _GAME_STATE_NODES
            for publisher in self._game_state_publishers.values()
        )

    def publish_inputs(self, hardware: HardwareInterface) -> None:
        world, name = self.world, hardware.name
        game_state = self.match.director.get_game_state(HOME)
        self._game_state_publishers[name].publish(ENCODER.encode_record(game_state))
        if not world.step_count:
            hardware.publish_initial_pose(world.stamp, world.get_pose(name))
        hardware.publish_sensors(
            world.render_frame(name), world.get_odometry(name), world.is_ball_held(name)
        )

    def advance_step(self, motions: dict[str, Motion]) -> None:
        self._home_team.motions = motions
        self.match.step()
        calls = self.match.director.referee.calls
        for call in calls[self._logged_call_count :]:
            self.get_logger().info(f"{self.world.time:.1f} s: {call.text}")
        self._logged_call_count = len(calls)
        if self.match.is_over:
            running_stamps = {scene.stamp for scene in self.match.scenes}
            self.store_result(sorted(row for row in self._plays if row[0] in running_stamps))
            self.finished = True

    def _subscribe_plays(self, name: str) -> None:
        self.subscribe_topic(
            topics.resolve_topic(name, topics.TELEMETRY),
            lambda message: self._plays.append((get_header_stamp(message), name, message.play)),
            depth=10,
        )
