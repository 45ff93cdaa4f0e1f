"""The `simulator` node: exposes the built-in simulator through the hardware topics."""

import json

from hmm_imitation.nodes.names import list_robot_names
from hmm_imitation.nodes.runtime.options import SimulatorOptions, parse_optional_path
from hmm_imitation.nodes.runtime.transport import IntraProcessBus
from hmm_imitation.nodes.simulation.hardware import HardwareInterface
from hmm_imitation.nodes.simulation.stepping import SteppingNode
from hmm_imitation.recordings.output import write_atomically
from hmm_imitation.sim.possessions import extract_possessions
from hmm_imitation.sim.simulator import Simulator
from hmm_imitation.sim.starts import Start, sample_team_start
from hmm_imitation.world.records import Motion
from hmm_imitation.world.stamps import to_seconds, to_stamp

_POST_GOAL_DURATION_S = 1.0
"""Time for which an episode continues after a goal or after the ball leaves the field."""
_EPISODE_GAP_NS = to_stamp(5.0)
"""Stamp gap between episodes, large enough for every stage to reset."""


class SimulatorNode(SteppingNode[SimulatorOptions]):
    """Runs attacks from random starts, each until a goal or an out."""

    NAME = "simulator"

    def __init__(self, bus: IntraProcessBus) -> None:
        super().__init__(bus)
        self._seed = self.options.seed
        self._start_episode(0)

    def list_robot_names(self) -> list[str]:
        return list_robot_names(self.options.robots)

    def advance_step(self, motions: dict[str, Motion]) -> None:
        self.advance_world(self.world, motions)
        self._update_outcome()

    def publish_inputs(self, hardware: HardwareInterface) -> None:
        world = self.world
        if not world.step_count and self.settings.field.is_symmetric:
            hardware.publish_initial_pose(world.stamp, world.get_pose(hardware.name))
        self.publish_sensors(world, hardware)

    def create_world(self, start: Start, seed: int, stamp: int) -> Simulator:
        """Create the simulator for one episode that begins at `stamp`."""
        return self.create_simulator(self.settings, start, seed, stamp)

    def advance_world(self, world: Simulator, motions: dict[str, Motion]) -> None:
        """Step `world` with the commanded `motions`, by robot name."""
        world.step(motions)

    def publish_sensors(self, world: Simulator, hardware: HardwareInterface) -> None:
        """Publish one robot's frame and odometry."""
        hardware.publish_sensors(
            world.render_frame(hardware.name), world.get_odometry(hardware.name)
        )

    def _start_episode(self, stamp: int) -> None:
        start = sample_team_start(self.settings, self._seed, self.list_robot_names())
        self.world = self.create_world(start, self._seed, stamp)
        self._episode_start_stamp = self.world.stamp

    def _update_outcome(self) -> None:
        world, duration = self.world, self.options.duration
        final_event = next(
            (event for event in world.events if event.kind in ("goal", "own_goal", "out")), None
        )
        seconds = (
            to_seconds(final_event.stamp - self._episode_start_stamp) if final_event else world.time
        )
        is_over = (
            world.time >= seconds + _POST_GOAL_DURATION_S
            if final_event
            else 0 < duration <= seconds
        )
        path = parse_optional_path(self.options.outcome)
        if path and (is_over or world.step_count % 10 == 0):
            scored = final_event is not None and final_event.kind == "goal"
            possessions = extract_possessions(world.events)
            outcome = {"scored": scored, "seconds": seconds, "possessions": possessions}
            with write_atomically(path) as temporary_path:
                temporary_path.write_text(json.dumps(outcome))
        if is_over:
            result = final_event.kind.replace("_", " ") if final_event else "no goal"
            self.get_logger().info(f"seed {self._seed}: {result} after {seconds:.1f} s")
            self.finished = bool(duration)
            if not duration:
                self._seed += 1
                self._start_episode(world.stamp + _EPISODE_GAP_NS)


NODE = SimulatorNode
