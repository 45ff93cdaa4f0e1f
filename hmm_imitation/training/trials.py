"""Simulated trials of one behaviour by one robot, through the same stages as on a real robot."""

from collections.abc import Iterator
from itertools import permutations, product
from typing import NamedTuple

import numpy as np

from hmm_imitation.behavior.stage import Behavior
from hmm_imitation.drive.stage import Drive
from hmm_imitation.settings import Settings
from hmm_imitation.settings.definitions import BehaviorDefinition
from hmm_imitation.sim.simulator import Simulator, SimulatorFactory
from hmm_imitation.sim.starts import Placement, Start, sample_start
from hmm_imitation.viewpoint.stage import Viewpoint
from hmm_imitation.viewpoint.views import transform_to_local
from hmm_imitation.world.records import Body, Percepts, Play, Pose

ACTOR = "actor"

TRIAL_TIMEOUT_S = 30.0
"""A trial that has not succeeded within this time has failed."""


class Trial(NamedTuple):
    """The initial state, the seed of the noise, and the station to keep, if any, in the field
    frame.
    """

    start: Start
    seed: int
    station: Body | None = None


def get_robot_names(definition: BehaviorDefinition) -> tuple[str, ...]:
    """Return the names of the robots that a behaviour needs: the actor, and others named after
    their team.
    """
    return (
        ACTOR,
        *(team for team in ("teammate", "opponent") if team in definition.required_entities),
    )


def sample_trial(settings: Settings, names: tuple[str, ...], rng: np.random.Generator) -> Trial:
    """Sample the robots, the ball and a station anywhere on the field."""
    *robots, station_placeholder = (start := sample_start(settings, (*names, ""), rng)).robots
    placed = tuple(robot._replace(team=_get_team(robot.name)) for robot in robots)
    station = Body("station", station_placeholder.pose.x, station_placeholder.pose.y)
    return Trial(start._replace(robots=placed), int(rng.integers(2**31)), station)


def build_grid_trials(settings: Settings, names: tuple[str, ...], seed: int) -> list[Trial]:
    """Return the paper's placements: robots and ball at the centres of distinct cells of a 3 x 3
    grid.
    """
    field, rng = settings.field, np.random.default_rng(seed)
    cells = [(x * field.length / 3, y * field.width / 3) for x, y in product((-1, 0, 1), repeat=2)]
    trials = []
    for ball, *positions in permutations(cells, len(names) + 1):
        robots = (
            Placement(name, Pose(*position, rng.uniform(-np.pi, np.pi)), _get_team(name))
            for name, position in zip(names, positions, strict=True)
        )
        trials.append(Trial(Start(tuple(robots), ball), int(rng.integers(2**31))))
    return trials


def simulate_trial(
    behavior: Behavior,
    name: str,
    trial: Trial,
    camera: bool = False,
    world: SimulatorFactory = Simulator,
) -> Iterator[Simulator]:
    """Run one module until `TRIAL_TIMEOUT_S`, yielding the simulator after each step.

    Args:
        behavior: The stage; it is reset first.
        name: Module to run.
        trial: Initial state and seed.
        camera: Whether to perceive through rendered frames instead of sampled tracks. Gazebo always
            renders.
        world: Simulator factory.
    """
    settings = behavior.settings
    simulator = world(settings, trial.start, trial.seed)
    viewpoint, drive = Viewpoint(settings), Drive(settings)
    behavior.reset()
    # A kicking module would take a station as the position to kick from.
    needs_station = "station" in behavior.modules[name].grid.required_entities
    field_station = trial.station if needs_station else None
    for percepts in (
        _iter_rendered_percepts(simulator)
        if camera or world is not Simulator
        else _iter_sampled_percepts(simulator)
    ):
        views, pose = viewpoint.step(percepts), percepts.status.pose
        station = transform_to_local(pose, field_station) if pose and field_station else None
        command = behavior.step(Play(views.stamp, name, name, views, station=station))
        simulator.step({ACTOR: drive.step(command, command.stamp)})
        yield simulator


def run_training_trial(
    behavior: Behavior, name: str, trial: Trial, world: SimulatorFactory = Simulator
) -> tuple[bool, float]:
    """Run one trial and solve. Returns whether the robot perceived success, and the duration in
    seconds.
    """
    seconds = 0.0
    for simulator in simulate_trial(behavior, name, trial, world=world):
        seconds = simulator.time
        if behavior.outcome is not None or behavior.at_goal:
            break
    behavior.solve_modules()
    return behavior.outcome is True or behavior.at_goal, seconds


def _iter_sampled_percepts(simulator: Simulator) -> Iterator[Percepts]:
    while simulator.time < TRIAL_TIMEOUT_S:
        yield simulator.sample_percepts(ACTOR)


def _iter_rendered_percepts(simulator: Simulator) -> Iterator[Percepts]:
    from hmm_imitation.perception.stage import Perception

    perception = Perception(simulator.settings, simulator.camera)
    if simulator.settings.field.goal_color == "white":
        # With white goals the field is symmetric, so the initial pose must be given.
        perception.set_pose(simulator.get_pose(ACTOR))
    while simulator.time < TRIAL_TIMEOUT_S:
        yield perception.step(simulator.render_frame(ACTOR), simulator.get_odometry(ACTOR))


def _get_team(name: str) -> str:
    return "opponent" if name == "opponent" else "teammate"
