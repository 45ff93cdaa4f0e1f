"""Persists the `PoseMemory` of `perception` across a crash."""

import math
import time
from pathlib import Path

from pydantic import TypeAdapter

from hmm_imitation.nodes.runtime.state_file import StateFile
from hmm_imitation.perception.localization.pose_memory import PoseFix, PoseMemory
from hmm_imitation.settings import Settings
from hmm_imitation.world.records import Pose

_WRITE_PERIOD_S = 0.5


class PoseStore:
    """Loads `memory` from a recent file at `path`, or else from `robot.start_pose`."""

    def __init__(self, path: Path, settings: Settings) -> None:
        self._state_file: StateFile[PoseFix] = StateFile(path, TypeAdapter(PoseFix))
        self._last_write_time = -math.inf
        start_pose = settings.robot.start_pose
        start_fix = PoseFix(Pose(*start_pose) if start_pose else None)
        self.memory = PoseMemory(
            self._state_file.read(start_fix, PoseFix(), settings.ros.saved_pose_max_age)
        )

    def save_if_due(self) -> None:
        """Write `memory` to the file, at most every `_WRITE_PERIOD_S`."""
        if time.monotonic() - self._last_write_time >= _WRITE_PERIOD_S:
            self._last_write_time = time.monotonic()
            self._state_file.write(self.memory.fix)

    def remove_file(self) -> None:
        """Delete the file, so that the next start uses `robot.start_pose`."""
        self._state_file.remove_file()
