"""The `demo` workflow: selects the simulator and the transport, and runs `experiments.demo`."""

from functools import partial
from pathlib import Path

from hmm_imitation.experiments.demo import runner
from hmm_imitation.workflows.options import (
    Config,
    resolve_settings,
    validate_choice,
    validate_output_directory,
    validate_range,
)
from hmm_imitation.workflows.simulators import open_simulator
from hmm_imitation.world.progress import ProgressCallback, discard_progress

DEMONSTRATED_PLAYS = ("pass_and_shoot", "direct_shot", "give_and_go")


def run_demo(
    output_directory: Path,
    *,
    show: str = "pass_and_shoot",
    ros: bool = False,
    gazebo: bool = False,
    config: Config = None,
    seed: int = 0,
    progress: ProgressCallback = discard_progress,
) -> tuple[runner.DemoResult, Path]:
    """Observe the mentors' play `show`, learn it, execute it, and write a report.

    `api.demo` documents the options.

    Returns:
        The result of the learners' attack, and the path of the report.
    """
    validate_choice("show", show, DEMONSTRATED_PLAYS)
    validate_range("seed", seed, 0)
    settings = resolve_settings(config)
    validate_output_directory(output_directory)
    open_world = partial(open_simulator, gazebo)
    run_attack: runner.AttackRunner = partial(runner.run_attack_in_process, open_world=open_world)
    if ros:
        from hmm_imitation.nodes.launch.match import run_gazebo_match, run_ros_match
        from hmm_imitation.nodes.launch.process_group import require_ros

        require_ros()
        run_attack = run_gazebo_match if gazebo else run_ros_match
    result = runner.run_demo(
        output_directory, settings, show, seed, run_attack, progress, open_world
    )
    return result, runner.get_demo_files(output_directory).report
