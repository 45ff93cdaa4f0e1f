"""Rows of the tables written by `teamplay segment` and `teamplay generate`."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmm_imitation.hmm.arrays import Floats, Integers, split_into_blocks
from hmm_imitation.recordings.table.observations import read_observations
from hmm_imitation.recordings.table.resampling import resample_to_ticks
from hmm_imitation.teamplay.generation import GeneratedSequence
from hmm_imitation.teamplay.model import TeamModel
from hmm_imitation.teamplay.segmentation import Segmentation, get_play_names, segment_team
from hmm_imitation.world.errors import InputError

_PROBABILITY_DECIMALS = 4
_UNKNOWN_CODE = -1.0
"""Code of a symbol that the model lacks. It favours no play, but is not missing."""


class AgentSegmentation(NamedTuple):
    """One agent's `segmentation` at the `stamps` [T] at which it was observed."""

    stamps: Integers
    segmentation: Segmentation


class SegmentedRow(NamedTuple):
    """The play of one agent at one stamp, with its posterior probability."""

    stamp: int
    agent: str
    play: str
    probability: float


class SegmentedBlock(NamedTuple):
    """Consecutive `SegmentedRow`s as columns [rows]."""

    stamps: Integers
    agents: NDArray[np.object_]
    plays: NDArray[np.object_]
    probabilities: Floats


def segment_table(model: TeamModel, path: Path) -> dict[str, AgentSegmentation]:
    """Infer the play at each row of an observations table, by agent. `play` labels are ignored."""
    table = read_observations(path)
    resampled = {
        sequence.agent: resample_to_ticks(
            path, table, [sequence.agent], model.columns, model.symbols, _UNKNOWN_CODE
        )[sequence.agent]
        for sequence in table.sequences
    }
    if not any(
        (sequence >= 0 if model.symbols else ~np.isnan(sequence)).any()
        for sequence, _ in resampled.values()
    ):
        raise InputError(
            f"{path}: contains no observation that the model knows; use a model learned from such"
            " a table"
        )
    segmentations = segment_team(
        model, {agent: observations for agent, (observations, _) in resampled.items()}
    )
    return {
        sequence.agent: AgentSegmentation(
            sequence.stamps,
            Segmentation._make(
                column[resampled[sequence.agent].ticks] for column in segmentations[sequence.agent]
            ),
        )
        for sequence in table.sequences
    }


def iter_segmented_blocks(
    model: TeamModel, agents: Mapping[str, AgentSegmentation]
) -> Iterator[SegmentedBlock]:
    """Yield the rows of all `agents` in chronological order, in blocks."""
    if not agents:
        return
    agent_names, play_names = np.array(list(agents), object), get_play_names(model)
    parts = [
        (result.stamps, np.full(len(result.stamps), i), *result.segmentation)
        for i, result in enumerate(agents.values())
    ]
    stamps, agent_indices, plays, probabilities = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(stamps, kind="stable")
    # `UNKNOWN_PLAY` is the index -1, and its name is the last.
    names_by_play = np.array(list(play_names.values()), object)
    for block in split_into_blocks(len(order), len(SegmentedRow._fields)):
        rows = order[block]
        yield SegmentedBlock(
            stamps[rows],
            agent_names[agent_indices[rows]],
            names_by_play[plays[rows]],
            probabilities[rows].round(_PROBABILITY_DECIMALS),
        )


def iter_segmented_rows(blocks: Iterable[SegmentedBlock]) -> Iterator[SegmentedRow]:
    """Yield the rows of `blocks`."""
    for block in blocks:
        yield from map(SegmentedRow, *(column.tolist() for column in block))


def iter_generated_rows(
    model: TeamModel, generated: GeneratedSequence
) -> Iterator[tuple[object, ...]]:
    """Yield `t`, agent, play and the observation's cells for each step and role."""
    play_names, all_observations = model.basic_plays.names, generated.observations
    for block in split_into_blocks(len(all_observations), all_observations[0].size):
        steps = zip(generated.plays[block].tolist(), all_observations[block].tolist(), strict=True)
        for step, (plays, observations) in enumerate(steps, block.start):
            t = round(step * model.step, 9)
            for role, play, values in zip(model.roles, plays, observations, strict=True):
                cells = [model.symbols[int(code)] for code in values] if model.symbols else values
                yield t, role, play_names[play], *cells


def get_observation_columns(model: TeamModel) -> tuple[str, ...]:
    """Return the model's table columns or, for a soccer model, the soccer features."""
    if model.columns:
        return model.columns
    from hmm_imitation.teamplay.soccer.features import FEATURES

    return FEATURES
