"""Checkpoints of the skills that one robot has learned online."""

import hashlib
import shutil
from pathlib import Path

from filelock import FileLock, Timeout

from hmm_imitation.recordings.output import write_atomically
from hmm_imitation.recordings.skills import Skills, load_skills, save_skills
from hmm_imitation.world.errors import InputError


class CheckpointStore:
    """The latest and the previous checkpoint, in a directory that only one process may write.

    The file names contain a hash of `initial_skills`. A robot that is given other skills starts
    from those, and its earlier checkpoints are left in place.
    """

    def __init__(self, directory: Path, initial_skills: Skills) -> None:
        digest = hashlib.sha256()
        for name, module in initial_skills.modules.items():
            digest.update(f"{name}{module.grid.definition.model_dump_json()}".encode())
            digest.update(module.solution.values.tobytes())
        self.path = directory / f"behaviors-{digest.hexdigest()[:12]}.npz"
        self._previous_path = self.path.with_suffix(".previous.npz")
        self._lock = FileLock(directory / "in-use.lock", blocking=False, thread_local=False)
        self._is_latest_valid = False

    def load_latest(self) -> tuple[Skills | None, str]:
        """Return the newest readable checkpoint or None, and the first load error or an empty
        string.
        """
        error_message = ""
        for path in (self.path, self._previous_path):
            try:
                if path.exists():
                    skills, self._is_latest_valid = load_skills(path), path == self.path
                    return skills, error_message and f"{error_message} (resumed from {path.name})"
            except (InputError, OSError) as error:
                error_message = error_message or str(error)
        return None, error_message

    def acquire_lock(self) -> None:
        """Lock the directory, and delete temporary files left by an interrupted save."""
        if self._lock.is_locked:
            return
        directory = self.path.parent
        directory.mkdir(parents=True, exist_ok=True)
        try:
            self._lock.acquire()
        except Timeout:
            raise InputError(
                f"{directory}: another robot saves here; give each robot its own namespace"
            ) from None
        for temporary_path in directory.glob(".behaviors-*.npz"):
            temporary_path.unlink()

    def save_checkpoint(self, skills: Skills) -> Path:
        """Save `skills` atomically, keeping the previous checkpoint, and return the path."""
        self.acquire_lock()
        if self.path.exists():
            # An unreadable file must not replace the readable previous checkpoint.
            backup_path = (
                self._previous_path if self._is_latest_valid else self.path.with_suffix(".damaged")
            )
            with write_atomically(backup_path) as temporary_path:
                shutil.copyfile(self.path, temporary_path)
        save_skills(self.path, skills)
        self._is_latest_valid = True
        return self.path

    def release_lock(self) -> None:
        """Unlock the directory."""
        self._lock.release()
