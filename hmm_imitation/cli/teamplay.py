"""The `hmm-imitation teamplay` commands: `learn`, `segment` and `generate`."""

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Annotated

import typer

from hmm_imitation.cli.options import (
    BehaviorsOption,
    CameraOption,
    ConfigOption,
    Method,
    MethodOption,
    OutputOption,
    ReportOption,
    SeedOption,
    SourceOption,
)
from hmm_imitation.cli.progress import print_note, show_progress

app = typer.Typer(
    name="teamplay",
    help="Learn a team model from demonstrations, and segment or generate with it.",
    no_args_is_help=True,
)

RECORDING_HELP = "A bag, frames with --camera, a match log, or a table of tracks or observations."
ModelOption = Annotated[Path, typer.Option("--model", help="A file from `teamplay learn`.")]
_PARALLEL_THRESHOLD_BYTES = 20_000_000
"""Total input size below which reading serially is faster than starting worker processes."""


@app.command()
def learn(
    recordings: Annotated[list[Path], typer.Argument(metavar="RECORDING...", help=RECORDING_HELP)],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="File to write. Default: the one of --add-to."),
    ] = None,
    add_to: Annotated[
        Path | None,
        typer.Option("--add-to", help="Add the recorded play to this team's tactics."),
    ] = None,
    name: Annotated[
        str | None, typer.Option(help="Name of the added play. Default: the recording's.")
    ] = None,
    states: Annotated[
        int | None,
        typer.Option(help="HMM states per newly learned play. Default: chosen from the data."),
    ] = None,
    discover: Annotated[
        int | None, typer.Option(metavar="K", help="Discover K plays without labels.")
    ] = None,
    behaviors: BehaviorsOption = None,
    camera: CameraOption = None,
    source: SourceOption = None,
    config: ConfigOption = None,
    method: MethodOption = Method.default,
    seed: SeedOption = 0,
    report: ReportOption = None,
) -> None:
    """Learn a team model from demonstrations or whole matches."""
    from hmm_imitation.teamplay.description import describe_briefly
    from hmm_imitation.workflows.options import ReadOptions
    from hmm_imitation.workflows.teamplay.learn import run_learn

    if (output := output or add_to) is None:
        raise typer.BadParameter("name the team file to write", param_hint="--output")
    read_options = ReadOptions(config, camera, source, print_note)
    with show_progress() as progress, _configure_workers(recordings):
        model = run_learn(
            recordings,
            output,
            read_options,
            behaviors=behaviors,
            method=method.value,
            states=states,
            discover=discover,
            seed=seed,
            report=report,
            add_to=add_to,
            name=name,
            progress=progress,
        )
    if model.match is not None:
        from hmm_imitation.teamplay.match.learning.description import summarize_match_model

        print(f"{output}: {summarize_match_model(model.match)}; `info` describes it")
        return
    play_count, state_count = model.basic_plays.initial.shape
    print(f"{output}: {len(model.roles)} roles, {play_count} plays of {state_count} states")
    print(*describe_briefly(model), sep="\n")


@app.command()
def segment(
    recording: Annotated[Path, typer.Argument(metavar="RECORDING", help=RECORDING_HELP)],
    model: ModelOption,
    output: OutputOption,
    camera: CameraOption = None,
    source: SourceOption = None,
    config: ConfigOption = None,
    report: ReportOption = None,
) -> None:
    """Infer each agent's play; write t, agent, play and probability."""
    from hmm_imitation.workflows.options import ReadOptions
    from hmm_imitation.workflows.table_output import CsvOutput
    from hmm_imitation.workflows.teamplay.segment import run_segment

    table = CsvOutput(output)
    read_options = ReadOptions(config, camera, source, print_note)
    with show_progress() as progress:
        run_segment(recording, model, table, read_options, report=report, progress=progress)
    print(f"{output}: {table.row_count} rows")


@app.command()
def generate(
    model: ModelOption,
    output: OutputOption,
    steps: Annotated[int, typer.Option(help="Number of steps to generate per agent.")] = 1000,
    seed: SeedOption = 0,
) -> None:
    """Sample from a team model; write t, agent, play and the generated observation."""
    from hmm_imitation.workflows.table_output import CsvOutput
    from hmm_imitation.workflows.teamplay.generate import run_generate

    table = CsvOutput(output)
    run_generate(model, table, steps=steps, seed=seed)
    print(f"{output}: {table.row_count} rows")


def _configure_workers(recordings: list[Path]) -> AbstractContextManager[object]:
    """Return a context that enables joblib workers if there are several large `recordings`."""
    files = (file for path in recordings for file in (path, *path.glob("*")) if file.is_file())
    if (
        len(recordings) == 1
        or sum(file.stat().st_size for file in files) < _PARALLEL_THRESHOLD_BYTES
    ):
        return nullcontext()
    import joblib

    parallel_context: AbstractContextManager[object] = joblib.parallel_config(
        n_jobs=min(len(recordings), joblib.cpu_count())
    )
    return parallel_context
