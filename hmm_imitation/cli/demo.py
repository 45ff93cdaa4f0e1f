"""The `hmm-imitation demo` command."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from hmm_imitation.cli.options import ConfigOption, GazeboOption, SeedOption
from hmm_imitation.cli.progress import show_progress

app = typer.Typer()


class DemonstratedPlay(StrEnum):
    """Team plays that the scripted mentors can demonstrate."""

    pass_and_shoot = "pass_and_shoot"
    direct_shot = "direct_shot"
    give_and_go = "give_and_go"


@app.command()
def demo(
    output: Annotated[
        Path, typer.Option("--output", "-o", help="Directory for the results.")
    ] = Path("out/demo"),
    show: Annotated[
        DemonstratedPlay, typer.Option(help="Team play that the mentors demonstrate.")
    ] = DemonstratedPlay.pass_and_shoot,
    ros: Annotated[bool, typer.Option("--ros", help="Run the learners as ROS 2 nodes.")] = False,
    gazebo: GazeboOption = False,
    config: ConfigOption = None,
    seed: SeedOption = 0,
) -> None:
    """Observe two mentors, learn their skills and team play, execute it, and write a report.

    The exit status is 0 only for a goal after the demonstrated order of ball holders.
    """
    from hmm_imitation.workflows.demo import run_demo

    with show_progress() as progress:
        result, report = run_demo(
            output,
            show=show.value,
            ros=ros,
            gazebo=gazebo,
            config=config,
            seed=seed,
            progress=progress,
        )
    seconds = f"{result.attack.seconds:.1f} s"
    details = f"Ball: {result.format_ball_orders()}. See {report}"
    if not result.as_shown:
        outcome = "a goal after" if result.attack.scored else "no goal in"
        raise SystemExit(f"The play was not performed as shown: {outcome} {seconds}. {details}")
    print(f"The learners scored after {seconds}, as shown. {details}")
