"""Learning on a running robot. Solving and saving run in a thread outside the control loop."""

import threading
import time
from contextlib import suppress
from pathlib import Path

import numpy as np

from hmm_imitation.behavior.learning_gate import LearningGate
from hmm_imitation.behavior.stage import Behavior
from hmm_imitation.settings import Settings
from hmm_imitation.training.checkpoint_store import CheckpointStore
from hmm_imitation.training.model_cache import load_skills_or_default
from hmm_imitation.world.errors import InputError


class OnlineLearner:
    """A `behavior` stage that is periodically solved and checkpointed.

    `last_error` describes the latest failure to resume or save, and is cleared by a successful
    save.

    Args:
        settings: Settings of the stage.
        behaviors: File of the initial skills, or None for the default skills.
        checkpoint_directory: Directory to save to. A checkpoint in it that derives from the same
            initial skills is resumed. If None, nothing is saved.
        seed: Seed of the exploration.
        lockstep: Whether to solve in `solve_if_due`, by stamp, which makes a run deterministic.
        learning_gate: Decides which experience is valid; see `Behavior`.
    """

    def __init__(
        self,
        settings: Settings,
        behaviors: Path | None,
        checkpoint_directory: Path | None,
        seed: int,
        lockstep: bool = False,
        learning_gate: LearningGate | None = None,
    ) -> None:
        self._skills = load_skills_or_default(behaviors, settings)
        self._checkpoints = (
            None
            if checkpoint_directory is None
            else CheckpointStore(checkpoint_directory, self._skills)
        )
        self._lockstep, self.last_error = lockstep, ""
        resumed = None
        if self._checkpoints is not None:
            try:
                resumed, self.last_error = self._checkpoints.load_latest()
                self._checkpoints.acquire_lock()
            except (InputError, OSError) as error:
                self.last_error = str(error)
        modules = (resumed or self._skills).modules
        self.stage = Behavior(
            settings, modules, np.random.default_rng(seed), learning_gate=learning_gate
        )
        self.stage.warm_up()
        self._saved_experience = self._get_total_experience()
        self._lock, self._closing = threading.Lock(), threading.Event()
        self._thread = threading.Thread(target=self._run_worker, name="learning", daemon=True)
        self._thread.start()

    def solve_if_due(self, stamp: int) -> None:
        """In lockstep, solve if `behavior.solve_period` has elapsed; otherwise do nothing. Call it
        after every frame.
        """
        if self._lockstep:
            self.stage.solve_if_due(stamp)

    def save_checkpoint(self) -> Path:
        """Save a checkpoint and return its path. Thread-safe; a failure leaves the previous file
        intact.
        """
        if self._checkpoints is None:
            raise InputError("this run has no checkpoint directory, so there is nothing to save")
        with self._lock:
            experience = self._get_total_experience()
            if not self._lockstep:
                self.stage.solve_modules()
            settings = self.stage.settings.model_dump(mode="json")
            try:
                skills = self._skills._replace(modules=self.stage.modules, settings=settings)
                path = self._checkpoints.save_checkpoint(skills)
            except (InputError, OSError) as error:
                self.last_error = f"what was learned is not saved: {error}"
                raise
            self._saved_experience, self.last_error = experience, ""
        return path

    def close(self) -> None:
        """Stop the worker thread and save any unsaved experience."""
        self._closing.set()
        self._thread.join()
        self.stage.solve_modules()
        self._save_if_changed()
        if self._checkpoints is not None:
            self._checkpoints.release_lock()

    def _get_total_experience(self) -> float:
        return sum(module.tick_count for module in self.stage.modules.values())

    def _run_worker(self) -> None:
        last_save_time = time.monotonic()
        while True:
            behavior_settings = self.stage.settings.behavior
            if self._closing.wait(
                min(behavior_settings.solve_period, behavior_settings.save_period)
            ):
                return
            if not self._lockstep:
                with self._lock:
                    self.stage.solve_modules()
            if time.monotonic() - last_save_time >= behavior_settings.save_period:
                last_save_time = time.monotonic()
                self._save_if_changed()

    def _save_if_changed(self) -> None:
        if self._checkpoints is not None and self._get_total_experience() != self._saved_experience:
            # `last_error` reports a failure, and the next period retries.
            with suppress(InputError, OSError):
                self.save_checkpoint()
