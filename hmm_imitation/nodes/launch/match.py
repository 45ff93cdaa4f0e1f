"""Runs two robots and a simulator as ROS 2 processes. This module imports no ROS."""

import json
import time
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from hmm_imitation.nodes.gazebo.installation import CAMERA_FILE
from hmm_imitation.nodes.launch import processes
from hmm_imitation.nodes.launch.process_group import ProcessGroup, require_ros
from hmm_imitation.nodes.names import list_robot_names
from hmm_imitation.settings import Settings
from hmm_imitation.sim.possessions import BallPossession
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.progress import ProgressCallback, discard_progress

ROBOTS = list_robot_names(2)
_STALL_TIMEOUT_S = 600.0
"""Maximum wall time without progress. The first step includes JIT compilation."""
_PROGRESS_LABEL = "Playing on ROS 2"


class MatchOutcome(NamedTuple):
    """Whether the team scored, and the simulated seconds until the goal or the end of
    the episode.
    """

    scored: bool
    seconds: float
    possessions: tuple[BallPossession, ...] = ()


def _read_outcome(path: Path) -> MatchOutcome:
    fields = json.loads(path.read_text())
    possessions = tuple(BallPossession(*values) for values in fields["possessions"])
    return MatchOutcome(fields["scored"], fields["seconds"], possessions)


def run_ros_match(
    settings: Settings,
    behaviors_path: Path,
    team_path: Path,
    seed: int,
    bag_path: Path | None,
    progress: ProgressCallback = discard_progress,
    duration: float = 60.0,
    simulator_executable: str = "simulator",
    options: Mapping[str, Any] | None = None,
) -> MatchOutcome:
    """Run one attack in lockstep. Nothing that the robots learn in it is saved.

    Args:
        settings: Settings of all nodes.
        behaviors_path: File from `train`.
        team_path: File from `teamplay learn`.
        seed: Seed of the start positions and the noise.
        bag_path: Directory of the recorded bag, or None. An existing bag is replaced.
        progress: Receives the simulated seconds.
        duration: Maximum simulated seconds.
        simulator_executable: Node that replaces the hardware.
        options: Additional ROS parameters for every node.

    Raises:
        InputError: ROS 2 is missing, a process failed, or the simulation stalled.
    """
    require_ros()
    progress(_PROGRESS_LABEL, 0.0, duration)
    with ExitStack() as exit_stack:
        process_group = ProcessGroup(exit_stack)
        config_path, outcome_path = (
            process_group.directory / "settings.yaml",
            process_group.directory / "outcome.json",
        )
        config_path.write_text(yaml.safe_dump(settings.model_dump(mode="json", exclude_unset=True)))
        common_parameters = {"config": config_path, "source": "lockstep", **(options or {})}
        if bag_path:
            record = {"record": bag_path, "namespaces": ",".join(ROBOTS), "replace": True}
            process_group.start_node(
                "recorder", "", {**common_parameters, **record, "use_sim_time": True}
            )
        models = {"behaviors": behaviors_path, "team": team_path, "remember": False}
        for robot in ROBOTS:
            process_group.start_node(
                "stack",
                robot,
                {**common_parameters, **models, "seed": seed},
            )
        required_labels = set(process_group.processes_by_label)
        episode = {"seed": seed, "rate": 0.0, "duration": duration, "outcome": outcome_path}
        simulator = process_group.start_node(
            simulator_executable, "", {**common_parameters, **episode, "recorded": bool(bag_path)}
        )
        result, last_progress_time = MatchOutcome(False, 0.0), time.monotonic()
        while True:
            ended = simulator.poll() is not None
            process_group.check_exit_codes(required_labels)
            latest = _read_outcome(outcome_path) if outcome_path.exists() else result
            if latest != result:
                result, last_progress_time = latest, time.monotonic()
                progress(_PROGRESS_LABEL, result.seconds, duration)
            if ended:
                break
            if time.monotonic() - last_progress_time > _STALL_TIMEOUT_S:
                raise InputError(
                    f"the nodes made no progress for {_STALL_TIMEOUT_S:g} s; check that DDS may"
                    " use the loopback interface"
                )
            time.sleep(0.1)
        processes.stop_processes(
            *(process_group.processes_by_label[f"{robot}/stack"] for robot in ROBOTS)
        )
        processes.stop_processes(*process_group.processes_by_label.values())
        process_group.check_exit_codes()
    progress(_PROGRESS_LABEL, duration, duration)
    return result


def run_gazebo_match(
    settings: Settings,
    behaviors: Path,
    team: Path,
    seed: int,
    bag: Path,
    progress: ProgressCallback,
) -> MatchOutcome:
    """Run `run_ros_match` with Gazebo as the simulator."""
    camera_parameters = {"ros.camera": CAMERA_FILE}
    return run_ros_match(
        settings,
        behaviors,
        team,
        seed,
        bag,
        progress,
        simulator_executable="gazebo_driver",
        options=camera_parameters,
    )
