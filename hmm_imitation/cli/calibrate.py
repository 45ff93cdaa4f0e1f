"""The `hmm-imitation calibrate` command."""

from pathlib import Path
from typing import Annotated

import typer

from hmm_imitation.cli.options import ConfigOption, FramesArgument, OutputOption, SourceOption
from hmm_imitation.cli.progress import print_note, show_progress

app = typer.Typer()


@app.command()
def calibrate(
    frames: FramesArgument,
    output: OutputOption,
    ball: Annotated[
        str, typer.Option("--ball", metavar="COLOUR", help="Such as orange or yellow.")
    ],
    mirror: Annotated[
        Path | None,
        typer.Option(help="An OCamCalib, Kalibr or MEI file, or a table of radius,distance."),
    ] = None,
    mirror_camera: Annotated[
        str | None, typer.Option(metavar="NAME", help="The camera of a Kalibr chain, if not cam0.")
    ] = None,
    ahead: Annotated[
        Path | None,
        typer.Option(metavar="FRAME", help="Frame with the ball straight ahead of the robot."),
    ] = None,
    left: Annotated[
        Path | None, typer.Option(metavar="FRAME", help="Frame with the ball to the robot's left.")
    ] = None,
    height: Annotated[
        float | None,
        typer.Option(
            min=0.25, max=5, help="Height of the mirror above the ground in metres. Usually 0.8."
        ),
    ] = None,
    field: Annotated[
        str | None,
        typer.Option(metavar="LxW", help="Field length and width in metres, such as 18x12."),
    ] = None,
    goal: Annotated[
        str | None, typer.Option(metavar="COLOUR", help="Colour of the attacked goal.")
    ] = None,
    own_goal: Annotated[
        str | None, typer.Option(metavar="COLOUR", help="Colour of the defended goal.")
    ] = None,
    team: Annotated[
        str | None, typer.Option(metavar="COLOUR", help="Colour of the own team's markers.")
    ] = None,
    opponent: Annotated[
        str | None, typer.Option(metavar="COLOUR", help="Colour of the opponents' markers.")
    ] = None,
    center: Annotated[
        tuple[float, float] | None,
        typer.Option(
            metavar="COLUMN ROW",
            help="Pixel directly below the mirror; overrides the estimated centre.",
        ),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace a camera file.")] = False,
    config: ConfigOption = None,
    source: SourceOption = None,
) -> None:
    """Estimate a mirror camera's geometry and colour ranges from frames captured on the field."""
    from hmm_imitation.workflows.calibrate import run_calibrate
    from hmm_imitation.workflows.options import ReadOptions

    read_options = ReadOptions(config, None, source, print_note)
    with show_progress() as progress:
        preview_path = run_calibrate(
            frames,
            output,
            read_options,
            ball=ball,
            mirror=mirror,
            mirror_camera=mirror_camera,
            ahead=ahead,
            left=left,
            height=height,
            field=field,
            goal=goal,
            own_goal=own_goal,
            team=team,
            opponent=opponent,
            center=center,
            force=force,
            progress=progress,
        )
    print(f"{output}: written; check it against {preview_path}")
