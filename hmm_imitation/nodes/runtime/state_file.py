"""Small JSON files that preserve a node's state across a crash."""

import math
import time
from contextlib import suppress
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from hmm_imitation.world.errors import InputError


class StateFile[Value]:
    """A value stored as JSON, without fsync. I/O errors are ignored; a None `path`
    stores nothing.
    """

    def __init__(self, path: Path | None, adapter: TypeAdapter[Value]) -> None:
        self._path, self._adapter = path, adapter

    def read(self, if_missing: Value, if_corrupt: Value, max_age_s: float = math.inf) -> Value:
        """Return the stored value.

        Args:
            if_missing: Returned if the file is absent, unreadable or older than `max_age_s`.
            if_corrupt: Returned if the content fails validation.
            max_age_s: Maximum age of the file.
        """
        try:
            if self._path and abs(time.time() - self._path.stat().st_mtime) < max_age_s:
                return self._adapter.validate_json(self._path.read_bytes())
        except ValidationError:
            return if_corrupt
        except OSError:
            pass
        return if_missing

    def read_or_raise(self, if_missing: Value) -> Value:
        """Return the stored value, or raise `InputError` if the file is corrupt."""
        try:
            return (
                self._adapter.validate_json(self._path.read_bytes()) if self._path else if_missing
            )
        except (FileNotFoundError, NotADirectoryError):
            return if_missing
        except (ValidationError, OSError):
            raise InputError(
                f"{self._path}: the operator's saved state is unreadable;"
                " delete the file to start from the robot's YAML"
            ) from None

    def write(self, value: Value) -> None:
        """Replace the value atomically.

        On a full disk, the first write still leaves an empty file, which `read` treats as corrupt.
        """
        if self._path:
            with suppress(OSError):
                self._path.parent.mkdir(parents=True, exist_ok=True)
                self._path.open("a").close()
                temporary_path = self._path.with_suffix(".part")
                temporary_path.write_bytes(self._adapter.dump_json(value))
                temporary_path.replace(self._path)

    def remove_file(self) -> None:
        """Delete the file if it exists."""
        if self._path:
            with suppress(OSError):
                self._path.unlink()
