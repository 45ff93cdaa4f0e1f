"""Options shared by several commands. Commands defer slow imports until they run."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer


class Method(StrEnum):
    """Algorithm variant: this project's default, or the paper's equations as published."""

    default = "default"
    paper = "paper"


OutputOption = Annotated[Path, typer.Option("--output", "-o", help="Output file.")]
ConfigOption = Annotated[
    Path | None,
    typer.Option(
        "--config", help="The robot's YAML settings, including custom behaviours and plays."
    ),
]
SeedOption = Annotated[int, typer.Option("--seed", min=0, help="Seed of every random choice.")]
MethodOption = Annotated[
    Method, typer.Option("--method", help="This project's default algorithm, or the paper's.")
]
BehaviorsOption = Annotated[
    Path | None,
    typer.Option("--behaviors", help="A file from `train`. Default: the built-in behaviours."),
]
CameraOption = Annotated[Path | None, typer.Option("--camera", help="A file from `calibrate`.")]
ReportOption = Annotated[Path | None, typer.Option("--report", help="Also write this HTML report.")]
FramesArgument = Annotated[
    Path,
    typer.Argument(metavar="FRAMES", help="An image, a directory of images, a video or a bag."),
]
RecordingArgument = Annotated[
    Path, typer.Argument(metavar="RECORDING", help="A bag, match log, tracks table or frames.")
]
SourceOption = Annotated[
    str | None,
    typer.Option(
        "--source",
        help=(
            "Robot or team to read: a namespace or topic of a bag, or a team of a match log"
            " or table."
        ),
    ),
]
GazeboOption = Annotated[
    bool, typer.Option("--gazebo", help="Run in Gazebo, through its cameras. Much slower.")
]
RenderedOption = Annotated[
    bool, typer.Option("--rendered", help="Perceive rendered frames instead of noisy tracks.")
]
TEAM_HELP = (
    "a team file, `module:Class`, `direct`, `possession`, `wings`, `goalkeeper`,"
    " `goalkeeper_and_defender`, `still` or `unwatched`."
)
OpponentsOption = Annotated[
    str | None, typer.Option("--opponents", help=f"Add opponents: {TEAM_HELP}")
]
