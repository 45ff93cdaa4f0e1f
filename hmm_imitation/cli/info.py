"""The `hmm-imitation info` command."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

app = typer.Typer()

_MULTILINE_KEYS = (
    *("notes", "switches", "typical_play"),
    *("experience", "positioning", "tactics", "restarts", "values"),
)


@app.command()
def info(
    path: Annotated[Path, typer.Argument(help="A recording, model, camera or settings file.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print the summary as JSON.")] = False,
    full: Annotated[
        bool, typer.Option("--full", help="List every switch of a large team model.")
    ] = False,
) -> None:
    """Summarize a recording, model, camera or settings file."""
    from hmm_imitation.workflows.info import summarize_path

    summary = summarize_path(path, full, brief=not as_json)
    print(
        json.dumps(summary, indent=2)
        if as_json
        else "\n".join(map(_escape_control_characters, _format_lines(summary)))
    )


def _format_lines(summary: Mapping[str, Any]) -> Iterator[str]:
    for key, value in summary.items():
        name = key.replace("_", " ")
        if value in ([], {}):
            continue
        if key in _MULTILINE_KEYS:
            yield from (f"{name}:", *(f"  {line}" for line in value))
        elif isinstance(value, dict):
            width = max(map(len, value))
            yield f"{name}:"
            yield from (
                f"  {entry:{width}}  {_format_inline(fields)}" for entry, fields in value.items()
            )
        else:
            yield f"{name}: {_format_inline(value)}"


def _format_inline(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key}: {_format_inline(field)}" for key, field in value.items())
    if isinstance(value, list):
        return ", ".join(map(_format_inline, value))
    return str(round(value, 3) if isinstance(value, float) else value)


def _escape_control_characters(line: str) -> str:
    """Escape non-printable characters, so that names from files cannot inject terminal codes."""
    return "".join(
        character if character.isprintable() else ascii(character)[1:-1] for character in line
    )
