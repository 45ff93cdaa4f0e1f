"""Summary statistics of one team's play: positions, pass network and the commonest pass chains."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from hmm_imitation.teamplay.soccer.value_types import Count, Point
from hmm_imitation.world.ball.events import BallEvent
from hmm_imitation.world.field import FieldSettings
from hmm_imitation.world.section import Section
from hmm_imitation.world.stamps import to_seconds

GRID_SHAPE = (18, 12)
"""Number of occupancy cells along the field's length and width."""
_OCCUPANCY_SCALE = 255
_MAX_PLAYER_COUNT = 30
_MAX_HOLD_S = 10.0
"""Longest time from receiving a pass to the next kick of the same chain."""
_MAX_CHAIN_KICK_COUNT = 3
_PASS_CHAIN_COUNT, _SHOT_CHAIN_COUNT = 5, 3
_MAX_EXAMPLE_COUNT = 50

type _ChainKey = tuple[tuple[str, ...], bool]
"""The successive holders, and whether the last one shoots."""


class PlayerPattern(Section):
    """One player's positions and shots.

    Attributes:
        name: Name of the player.
        position: Median x and y, in m, in the frame in which the team attacks +x.
        occupancy: Time in each cell of `GRID_SHAPE`, flattened from [x, y]; the largest is 255.
        shot_count: Number of shots.
    """

    name: str
    position: Point
    occupancy: Annotated[
        tuple[int, ...],
        Field(min_length=GRID_SHAPE[0] * GRID_SHAPE[1], max_length=GRID_SHAPE[0] * GRID_SHAPE[1]),
    ]
    shot_count: Count


class PassLink(Section):
    """The number of completed passes from `passer` to `receiver`."""

    passer: str
    receiver: str
    count: Count


class PassChain(Section):
    """Consecutive completed passes.

    Attributes:
        players: Successive ball holders.
        ends_with_shot: Whether the last holder shoots.
        count: Number of occurrences.
        examples: Stamps of the start and end of the first occurrences, in ns.
    """

    players: tuple[str, ...]
    ends_with_shot: bool
    count: Count
    examples: tuple[tuple[int, int], ...]


class TeamPatterns(Section):
    """A team's typical play on `field`. `links` and `chains` are sorted by descending count."""

    field: FieldSettings
    players: tuple[PlayerPattern, ...]
    links: tuple[PassLink, ...]
    chains: tuple[PassChain, ...]


def compute_team_patterns(
    positions: Mapping[str, NDArray[np.floating]], events: Sequence[BallEvent], field: FieldSettings
) -> TeamPatterns:
    """Summarise the play of one team.

    Args:
        positions: Each player's [samples, (x, y)] in m, in the frame in which the team attacks +x.
            Of more than 30 players, those with the fewest samples are omitted.
        events: Ball events of both teams, in order. Players are identified by name.
        field: Field that the occupancy grids cover.

    Returns:
        The patterns of the players in `positions`, in their order.
    """
    sample_counts = Counter({name: len(xy) for name, xy in positions.items() if len(xy)})
    names = dict(sample_counts.most_common(_MAX_PLAYER_COUNT)).keys()
    shot_counts = Counter(event.agent for event in events if event.kind == "shot")
    pass_counts = Counter(
        (event.agent, event.receiver)
        for event in events
        if event.outcome == "completed" and {event.agent, event.receiver} <= names
    )
    players = tuple(
        PlayerPattern(
            name=name,
            position=tuple(np.median(xy.astype(float), axis=0).round(2).tolist()),
            occupancy=_compute_occupancy(xy, field),
            shot_count=shot_counts[name],
        )
        for name, xy in positions.items()
        if name in names
    )
    links = tuple(
        PassLink(passer=passer, receiver=receiver, count=count)
        for (passer, receiver), count in pass_counts.most_common()
    )
    possessions = [run for run in _split_possessions(events) if run[0].agent in names]
    return TeamPatterns(field=field, players=players, links=links, chains=_rank_chains(possessions))


def _compute_occupancy(positions: NDArray[np.floating], field: FieldSettings) -> tuple[int, ...]:
    fractions = np.clip(positions / (field.length, field.width) + 0.5, 0, 1)
    counts = np.histogramdd(fractions, GRID_SHAPE, [(0, 1), (0, 1)])[0]
    return tuple(np.rint(_OCCUPANCY_SCALE * counts / counts.max()).astype(int).ravel().tolist())


def _split_possessions(events: Sequence[BallEvent]) -> Iterator[list[BallEvent]]:
    """Yield each run of completed passes, followed by its shot if it has one."""
    run: list[BallEvent] = []
    for event in events:
        is_link = event.outcome == "completed" or event.kind == "shot"
        if run and not (
            is_link
            and run[-1].outcome == "completed"
            and run[-1].receiver == event.agent
            and event.stamp >= run[-1].stamp
            and to_seconds(event.stamp - run[-1].end_stamp) <= _MAX_HOLD_S
        ):
            yield run
            run = []
        if event.outcome == "completed" or (run and is_link):
            run.append(event)
    if run:
        yield run


def _rank_chains(possessions: Sequence[Sequence[BallEvent]]) -> tuple[PassChain, ...]:
    """Return the commonest chains of two or three kicks, with and without a shot.

    Single passes are returned only if the team has no longer chain.
    """
    examples: dict[_ChainKey, list[tuple[int, int]]] = defaultdict(list)
    min_length = 2 if any(len(run) > 1 for run in possessions) else 1
    for run in possessions:
        for length in range(min_length, _MAX_CHAIN_KICK_COUNT + 1):
            for start in range(len(run) - length + 1):
                kicks = run[start : start + length]
                receivers = (kick.receiver for kick in kicks if kick.kind != "shot")
                key = (kicks[0].agent, *receivers), kicks[-1].kind == "shot"
                examples[key].append((kicks[0].stamp, kicks[-1].end_stamp))

    # A chain that only ever occurs inside one longer chain adds nothing.
    redundant = {
        part
        for (players, has_shot), stamps in examples.items()
        for part in ((players[1:], has_shot), (players if has_shot else players[:-1], False))
        if len(players) + has_shot > _MAX_CHAIN_KICK_COUNT
        and len(examples.get(part, ())) == len(stamps)
    }
    ranked = sorted(
        examples.keys() - redundant,
        key=lambda key: (-len(examples[key]), examples[key][0]),
    )
    selected = [key for key in ranked if key[1]][:_SHOT_CHAIN_COUNT]
    selected += [key for key in ranked if not key[1]][:_PASS_CHAIN_COUNT]
    return tuple(
        PassChain(
            players=key[0],
            ends_with_shot=key[1],
            count=len(examples[key]),
            examples=tuple(examples[key][:_MAX_EXAMPLE_COUNT]),
        )
        for key in sorted(selected, key=lambda key: -len(examples[key]))
    )
