"""The `gazebo_driver` node: exposes Gazebo robots through the hardware topics."""

import time
from typing import cast

from hmm_imitation.nodes.gazebo.server import Gazebo
from hmm_imitation.nodes.runtime import topics
from hmm_imitation.nodes.runtime.options import GazeboOptions
from hmm_imitation.nodes.runtime.transport import IntraProcessBus
from hmm_imitation.nodes.simulation.hardware import HardwareInterface
from hmm_imitation.nodes.simulation.simulator import SimulatorNode
from hmm_imitation.sim.mentors import OBSERVER, MentorPair
from hmm_imitation.sim.simulator import Simulator
from hmm_imitation.sim.starts import Start
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.records import Motion

_BRIDGE_TIMEOUT_S = 60.0


class GazeboDriver(SimulatorNode):
    """Runs a Gazebo server and acts as each robot's base, dribbler and kicker."""

    NAME = "gazebo_driver"

    def __init__(self, bus: IntraProcessBus) -> None:
        self._gazebo: Gazebo | None = None
        self._mentors: MentorPair | None = None
        try:
            super().__init__(bus)
        except BaseException:
            self.close()
            raise

    @property
    def options(self) -> GazeboOptions:
        return cast(GazeboOptions, super().options)

    def close(self) -> None:
        if self._gazebo:
            self._gazebo.close()

    def create_world(self, start: Start, seed: int, stamp: int) -> Simulator:
        options = self.options
        if options.mentors:
            start = self._create_mentor_start(start, seed)
        self._gazebo = self._gazebo or self._create_gazebo()
        if not options.bridge:
            return self._gazebo.episode(self.settings, start, seed, stamp)
        # Bridged frames carry Gazebo's time, so advance Gazebo through the gap between episodes.
        while self._gazebo.process and self._gazebo.process.stamp < stamp:
            self._gazebo.process.step({})
        return self._gazebo.episode(self.settings, start, seed, None)

    def advance_world(self, world: Simulator, motions: dict[str, Motion]) -> None:
        world.step(self._mentors.step(world.get_scene()) if self._mentors else motions)

    def publish_sensors(self, world: Simulator, port: HardwareInterface) -> None:
        if self.options.bridge:
            port.publish_state(world.get_odometry(port.name))
        else:
            super().publish_sensors(world, port)

    def _create_mentor_start(self, start: Start, seed: int) -> Start:
        """Create the mentors and return their start, with the single robot of `start` as the
        observer.
        """
        if len(start.robots) != 1:
            raise InputError(f"robots: must be 1 when mentors is set, got {len(start.robots)}")
        self._mentors = MentorPair(self.settings, self.options.mentors, seed)
        placements = {robot.name: robot for robot in self._mentors.start.robots}
        observer = placements.pop(OBSERVER)._replace(name=start.robots[0].name)
        return self._mentors.start._replace(robots=(observer, *placements.values()))

    def _create_gazebo(self) -> Gazebo:
        options = self.options
        gazebo = Gazebo(options.window, options.bridge)
        if options.bridge:
            if not self.lockstep or options.compressed:
                raise InputError("bridge: needs lockstep and raw frames; use it with the defaults")
            self._wait_for_bridge()
        self.get_logger().info("starting Gazebo")
        return gazebo

    def _wait_for_bridge(self) -> None:
        """Wait until the bridge publishes images; a lost first frame would deadlock lockstep."""
        deadline = time.monotonic() + _BRIDGE_TIMEOUT_S
        for port in self.interfaces:
            topic = topics.resolve_topic(port.name, topics.IMAGE).name
            # This node's own, unused image publisher counts as one.
            while self.count_publishers(topic) < 2:
                if time.monotonic() > deadline:
                    raise InputError(f"bridge: no ros_gz_bridge publishes {topic}; start one")
                time.sleep(0.1)


NODE = GazeboDriver
