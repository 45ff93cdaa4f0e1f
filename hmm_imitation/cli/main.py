"""Entry point: imports only the requested command, and reports input errors in one line."""

import gc
import sys
from importlib import import_module
from io import TextIOWrapper

import typer

from hmm_imitation.world.errors import InputError
from hmm_imitation.world.termination import exit_on_termination

COMMANDS = (
    "demo",
    "calibrate",
    "detect",
    "train",
    "evaluate",
    "simulate",
    "match",
    "recognize",
    "events",
    "teamplay",
    "reproduce",
    "export",
    "info",
    "doctor",
)
"""Modules of this package whose `app` is a Typer with the command or group of that name."""
_GC_ALLOCATION_THRESHOLD = 400_000
"""With Python's default, collection takes a quarter of a job whose records form no cycles. This is
also above the number of objects that the imports create."""


def build_app(command_names: tuple[str, ...] = COMMANDS) -> typer.Typer:
    """Return a Typer application with the commands in `command_names`."""
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

    @app.callback()
    def describe_program() -> None:
        """Learn skills and team play by observation, and recognize other robots' behaviours."""

    for name in command_names:
        app.add_typer(import_module(f"hmm_imitation.cli.{name}").app)
    return app


def main() -> None:
    """Run `hmm-imitation`."""
    gc.set_threshold(_GC_ALLOCATION_THRESHOLD)
    # numba imports coverage if it can, which takes 4% of a short job. None makes that import fail,
    # unless a coverage run has loaded the package already.
    sys.modules.setdefault("coverage", None)  # type: ignore[arg-type]
    if isinstance(sys.stdout, TextIOWrapper):
        # Names from input files may contain characters that a pipe's encoding cannot represent.
        sys.stdout.reconfigure(errors="backslashreplace")
    requested_commands = tuple(name for name in sys.argv[1:2] if name in COMMANDS)
    try:
        with exit_on_termination():
            build_app(requested_commands or COMMANDS)(prog_name="hmm-imitation")
    except InputError as error:
        sys.exit(f"error: {' '.join(str(error).split())}")
    except OSError as error:
        sys.exit(
            f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}"
        )
    finally:
        # This skips the collections at exit, which take a tenth of a short job that loaded numba.
        gc.freeze()
