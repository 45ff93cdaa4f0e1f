"""Selection of the built-in simulator or Gazebo."""

from collections.abc import Iterator
from contextlib import contextmanager

from hmm_imitation.sim.simulator import Simulator, SimulatorFactory


@contextmanager
def open_simulator(gazebo: bool) -> Iterator[SimulatorFactory]:
    """Yield a factory of simulation episodes. A Gazebo server is shut down when the block exits."""
    if gazebo:
        from hmm_imitation.nodes.gazebo.server import Gazebo

        with Gazebo() as server:
            yield server.episode
    else:
        yield Simulator
