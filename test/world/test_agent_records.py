"""Kernel state follows each agent's name."""

from dataclasses import dataclass

import pytest

from hmm_imitation.world.agent_records import AgentRecords
from hmm_imitation.world.stamps import to_stamp


@dataclass
class Counter:
    count: int = 0


def count_frames(frames, **options):
    """Return each agent's count in the last of `frames`, which are (time, names)."""
    agents = AgentRecords(Counter, **options)
    for time, names in frames:
        records = agents.align(tuple(names), to_stamp(time))[: len(names)]
        for record in records:
            record.count += 1
    return [record.count for record in records]


@pytest.mark.parametrize("compiled", [True, False])
def test_state_survives_reordering_and_short_absence(compiled):
    frames = [(0.0, "ab"), (0.1, "b"), (0.2, "cba")]
    assert count_frames(frames, compiled=compiled) == [1, 3, 2]
    assert count_frames(frames, compiled=compiled, keeps_absent=False) == [1, 3, 1]


def test_long_absence_and_time_jump_reset_state():
    assert count_frames([(0.0, "ab"), (0.7, "b"), (1.4, "ab")]) == [1, 3]
    assert count_frames([(5.0, "ab"), (4.0, "ab")]) == [1, 1]
