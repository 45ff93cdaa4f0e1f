"""Output to stderr while a command runs: progress and notes."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from hmm_imitation.world.progress import ProgressCallback


@contextmanager
def show_progress() -> Iterator[ProgressCallback]:
    """Yield a progress callback that writes to stderr.

    It draws one bar per task on a terminal, and otherwise prints one line when a task starts.
    """
    task_ids: dict[str, int] = {}
    if not sys.stderr.isatty():

        def print_task(task: str, completed: float, total: float | None) -> None:
            if task not in task_ids:
                task_ids[task] = len(task_ids)
                print(f"{task} ...", file=sys.stderr, flush=True)

        yield print_task
        return

    from rich import console, markup, progress

    with progress.Progress(console=console.Console(stderr=True)) as bars:

        def update_bar(task: str, completed: float, total: float | None) -> None:
            if task not in task_ids:
                task_ids[task] = bars.add_task(markup.escape(task))
            bars.update(progress.TaskID(task_ids[task]), completed=completed, total=total)

        yield update_bar


def print_note(note: str) -> None:
    """Print a warning about an assumption or skipped data to stderr."""
    print(f"note: {note}", file=sys.stderr)
