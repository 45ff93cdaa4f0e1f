"""The `hmm-imitation doctor` command."""

from typing import Annotated

import typer

from hmm_imitation.cli.options import ConfigOption

app = typer.Typer()


@app.command()
def doctor(
    namespace: Annotated[str, typer.Option(help="The robot's namespace, such as r1.")] = "",
    config: ConfigOption = None,
    seconds: Annotated[
        float, typer.Option(min=0.5, max=60, help="Time to monitor the topics, in seconds.")
    ] = 3.0,
) -> None:
    """Check a running robot's topics and suggest corrections. Publishes nothing."""
    from hmm_imitation.workflows.doctor import run_doctor

    findings = run_doctor(namespace, config=config, seconds=seconds)
    for level, subject, message in findings:
        typer.echo(f"{level:5} {subject}: {message}")
    if any(level == "FAULT" for level, _, _ in findings):
        raise typer.Exit(1)
