"""The `hmm-imitation detect` command."""

from pathlib import Path
from typing import Annotated

import typer

from hmm_imitation.cli.options import (
    CameraOption,
    ConfigOption,
    FramesArgument,
    OutputOption,
    SourceOption,
)
from hmm_imitation.cli.progress import print_note, show_progress

app = typer.Typer()


@app.command()
def detect(
    frames: FramesArgument,
    output: OutputOption,
    camera: CameraOption = None,
    video: Annotated[
        Path | None,
        typer.Option(
            "--video", help="Also write a video of the frames with the detections drawn on them."
        ),
    ] = None,
    fps: Annotated[
        float | None,
        typer.Option(
            "--fps",
            min=0.01,
            max=1000,
            help="Frame rate; enables tracking across the images of a directory.",
        ),
    ] = None,
    tracks: Annotated[
        bool, typer.Option("--tracks", help="Add identity, velocity and uncertainty columns.")
    ] = False,
    config: ConfigOption = None,
    source: SourceOption = None,
) -> None:
    """Detect the ball, goals and robots in every frame, or list a bag's recorded detections."""
    from hmm_imitation.workflows.detect import run_detect
    from hmm_imitation.workflows.options import ReadOptions
    from hmm_imitation.workflows.table_output import CsvOutput

    table = CsvOutput(output)
    read_options = ReadOptions(config, camera, source, print_note)
    with show_progress() as progress:
        counts = run_detect(
            frames, table, read_options, fps=fps, tracks=tracks, video=video, progress=progress
        )
    print(f"{output}: the ball in {counts['ball']} of {counts['frames']} frames")
