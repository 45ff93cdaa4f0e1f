"""Each observed agent's recent views, one per tick, in ring buffers for a kernel."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hmm_imitation.behavior.action_inference import MIN_MOVING_SPEED_M_S
from hmm_imitation.kernels import Records, create_records
from hmm_imitation.world.agent_records import AgentRecords
from hmm_imitation.world.arrays import Floats
from hmm_imitation.world.stamps import to_stamp
from hmm_imitation.world.view_table import (
    AGENT_COLUMN_COUNT,
    BODY_COLUMN_COUNT,
    BODY_INDEX,
    FIRST_TEAMMATE_SLOT,
    HOLDS_BALL,
    TEAMMATE_COUNT,
    ViewTable,
    get_velocity,
)

NO_SAMPLE = _NO_BUFFER = -1
_MAX_HISTORY_S = 30.0
_IDLE_TIMEOUT_NS = to_stamp(3.0)
"""An agent's history is cleared when it moves again after being stationary for longer than this."""


@dataclass(slots=True)
class History:
    """One agent's samples, which are numbered from `first` to before `end`.

    Attributes:
        buffer: Index of the agent's ring buffer.
        last_contact: Number of the latest sample of the agent's touch, or `NO_SAMPLE`.
        has_kicked: Whether it has kicked since.
    """

    buffer: int = _NO_BUFFER
    first: int = 0
    end: int = 0
    last_active_stamp: int = 0
    last_contact: int = NO_SAMPLE
    has_kicked: bool = False


class RingBuffer(NamedTuple):
    """Sample n is at index n modulo the length. In `HistoryStore`, an axis of buffers comes first.

    Attributes:
        stamps: [sample].
        credits: [sample, behaviour]; flags that start as 0.
        agents: [sample, column], as in `ViewTable`.
        bodies: [sample, slot, column], as in `ViewTable`, but a teammate's `BODY_INDEX` is its id.
    """

    stamps: Records
    credits: Records
    agents: Floats
    bodies: Floats


class HistoryStore:
    """Assigns a ring buffer to each agent.

    Attributes:
        buffers: All ring buffers.
        ids: A number for each name of the last table, which is the same in every table.
    """

    def __init__(self, tick_s: float, behavior_count: int) -> None:
        length = max(round(_MAX_HISTORY_S / tick_s), 2)
        self._histories = AgentRecords(History)
        self._records = create_records(History, (0,))
        self.ids: Floats = np.zeros(0)
        self.buffers = RingBuffer(
            np.zeros((0, length), np.int64),
            np.zeros((0, length, behavior_count), np.uint8),
            np.zeros((0, length, AGENT_COLUMN_COUNT)),
            np.zeros((0, length, FIRST_TEAMMATE_SLOT, BODY_COLUMN_COUNT)),
        )

    def align(self, table: ViewTable, stamp: int) -> Records:
        """Return the `History` of each row of `table`, with a buffer that has room for its view."""
        records = self._histories.align(table.names, stamp)
        if records is not self._records:
            self._records, indices = records, records["buffer"]
            self.ids = np.array([hash(name) % 2**52 for name in table.names], float)
            is_new = indices == _NO_BUFFER
            free_indices = sorted(set(range(len(records))).difference(indices.tolist()))
            indices[is_new] = free_indices[: is_new.sum()]
        buffer_count, _, slot_count, _ = self.buffers.bodies.shape
        if buffer_count < len(records) or slot_count < table.bodies.shape[1]:
            self._grow(
                max(len(records) - buffer_count, 0), max(table.bodies.shape[1] - slot_count, 0)
            )
        return records

    def _grow(self, buffer_count: int, slot_count: int) -> None:
        *arrays, bodies = self.buffers
        self.buffers = RingBuffer._make(
            [
                *(np.pad(a, [(0, buffer_count)] + [(0, 0)] * (a.ndim - 1)) for a in arrays),
                np.pad(bodies, [(0, buffer_count), (0, 0), (0, slot_count), (0, 0)]),
            ]
        )


def get_stamp(buffer: RingBuffer, number: int) -> int:
    """Return the stamp of the sample `number`."""
    return int(buffer.stamps[number % len(buffer.stamps)])


def append_sample(
    history: History, buffer: RingBuffer, stamp: int, agent: Floats, bodies: Floats, ids: Floats
) -> None:
    """Append the view at `stamp`, which is a row of a `ViewTable` whose names have `ids`."""
    if history.end == 0:
        history.last_active_stamp = stamp
    if abs(get_velocity(agent)) > MIN_MOVING_SPEED_M_S or agent[HOLDS_BALL]:
        if stamp - history.last_active_stamp > _IDLE_TIMEOUT_NS:
            history.first = history.end
        history.last_active_stamp = stamp
    index = history.end % len(buffer.stamps)
    history.end += 1
    history.first = max(history.first, history.end - len(buffer.stamps))
    buffer.stamps[index] = stamp
    for behavior in range(buffer.credits.shape[1]):
        buffer.credits[index, behavior] = 0
    for column in range(AGENT_COLUMN_COUNT):
        buffer.agents[index, column] = agent[column]
    for slot in range(FIRST_TEAMMATE_SLOT + int(agent[TEAMMATE_COUNT])):
        for column in range(BODY_INDEX):
            buffer.bodies[index, slot, column] = bodies[slot, column]
        if slot >= FIRST_TEAMMATE_SLOT:
            buffer.bodies[index, slot, BODY_INDEX] = ids[int(bodies[slot, BODY_INDEX])]
