"""Progress reporting for long-running tasks."""

from collections.abc import Callable

ProgressCallback = Callable[[str, float, float | None], None]
"""Called with the task name, the completed amount, and the total amount or None if unknown."""


def discard_progress(task: str, completed: float, total: float | None) -> None:
    """Discard a progress update; the default `ProgressCallback`."""
