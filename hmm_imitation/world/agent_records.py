"""Kernel state that follows each agent's name from frame to frame."""

import numpy as np

from hmm_imitation.kernels import Records, create_records
from hmm_imitation.world.stamps import is_time_jump


class AgentRecords:
    """One record per agent, or one per agent, teammate and behaviour. A time jump resets all.

    Args:
        record_class: Dataclass whose defaults are the state of a new agent.
        compiled: Whether a compiled kernel reads the records.
        behavior_count: If given, the axes are [agent, teammate, behaviour], and otherwise [agent].
        keeps_absent: Whether an agent's state survives an absence that is no time jump.

    Attributes:
        names: The agent at each index: those of the last frame, followed by absent ones.
    """

    def __init__(
        self,
        record_class: type,
        compiled: bool = True,
        behavior_count: int | None = None,
        keeps_absent: bool = True,
    ) -> None:
        self._record_class, self._compiled = record_class, compiled
        self._behavior_count, self._keeps_absent = behavior_count, keeps_absent
        self.names: tuple[str, ...] = ()
        self._present_names: tuple[str, ...] = ()
        self._last_seen: dict[str, int] = {}
        self._stamp = 0
        self._records = self._create_records(0)

    def align(self, names: tuple[str, ...], stamp: int) -> Records:
        """Return the records for the frame at `stamp`, with the agents `names` first."""
        if names != self._present_names or is_time_jump(self._stamp, stamp):
            self._reindex(names, stamp)
        self._stamp = stamp
        return self._records

    def _reindex(self, names: tuple[str, ...], stamp: int) -> None:
        last_seen = self._last_seen | dict.fromkeys(self._present_names, self._stamp)
        self._last_seen = {
            name: seen
            for name, seen in last_seen.items()
            if not is_time_jump(seen, stamp) and (self._keeps_absent or name in names)
        }
        old_indices = {name: i for i, name in enumerate(self.names) if name in self._last_seen}
        self._present_names = names
        self.names = (*names, *(name for name in old_indices if name not in names))
        targets = [index for index, name in enumerate(self.names) if name in old_indices]
        sources = [old_indices[self.names[index]] for index in targets]
        records, axis_count = self._create_records(len(self.names)), min(self._records.ndim, 2)
        records[np.ix_(*[targets] * axis_count)] = self._records[np.ix_(*[sources] * axis_count)]
        self._records = records

    def _create_records(self, count: int) -> Records:
        shape = (count,) if self._behavior_count is None else (count, count, self._behavior_count)
        return create_records(self._record_class, shape, self._compiled)
