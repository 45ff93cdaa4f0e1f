"""`teamplay learn` for observations tables, which may come from any domain."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hmm_imitation.hmm.arrays import Floats, Integers
from hmm_imitation.hmm.fitting import fit_basic_plays
from hmm_imitation.hmm.selection import select_state_count
from hmm_imitation.recordings.table.observations import ObservationTable, read_observations
from hmm_imitation.recordings.table.resampling import normalize_symbol, resample_to_ticks
from hmm_imitation.teamplay.learning import learn_team
from hmm_imitation.teamplay.model import TeamModel
from hmm_imitation.teamplay.phases import learn_phases
from hmm_imitation.teamplay.segmentation import MIN_PLAY_STEPS, find_runs, match_roles
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.progress import ProgressCallback, discard_progress

MAX_PLAYS = 64
MAX_ROLES = 12
MAX_SYMBOLS = 10_000


class _TableEpisode(NamedTuple):
    """The agents of one table, resampled to ticks of `step` seconds.

    By agent, `observations` is [T, D], and `labels` is play indices [T], with -1 where unlabelled.
    """

    path: Path
    step: float
    observations: dict[str, Floats]
    labels: dict[str, Integers]

    @property
    def is_labelled(self) -> bool:
        """Whether every observation has a play label."""
        return all(np.isnan(x[self.labels[a] < 0]).all() for a, x in self.observations.items())


def learn_from_tables(
    paths: Sequence[Path],
    rng: np.random.Generator,
    *,
    method: str = "default",
    states: int | None = None,
    discover: int | None = None,
    progress: ProgressCallback = discard_progress,
) -> TeamModel:
    """Run Noda's steps L-1 to L-6 on observations tables.

    Labelled rows are examples of their play. An agent whose rows all have the same label serves
    only as an example. The other agents of a table form one demonstration.

    Args:
        paths: Observations tables with the same columns.
        rng: Generator for initialisation.
        method: `default` or `paper`.
        states: States per play. If None, it is selected from the examples.
        discover: If given, the number of plays to discover instead of using the labels.
        progress: Progress callback.
    """
    tables = [(path, read_observations(path)) for path in paths]
    source_names = ", ".join(map(str, paths[:3])) + (", ..." if len(paths) > 3 else "")
    sequences = [sequence for _, table in tables for sequence in table.sequences]
    plays = _collect_spellings(play for sequence in sequences for play in set(sequence.plays))
    columns = _get_common_columns(tables)
    symbols = sorted({normalize_symbol(cell) for x in sequences for cell in set(x.symbols)} - {""})
    if tables[0][1].discrete and not symbols:
        raise InputError(f"{source_names}: every symbol is empty; fill the column")
    for kind, count, limit in (
        ("plays", len(plays), MAX_PLAYS),
        ("symbols", len(symbols), MAX_SYMBOLS),
    ):
        if count > limit:
            raise InputError(
                f"{source_names}: {count} different {kind}; at most {limit} are learned"
            )
    if not plays and discover is None:
        raise InputError(
            f"{source_names}: no row has a play, so there is no example to learn one from; "
            "label some rows in a `play` column, or find K plays with --discover K"
        )

    demonstrations, example_episodes = _partition_agents(
        tables, columns, tuple(symbols), list(plays)
    )
    if not demonstrations:
        raise InputError(
            f"{source_names}: each agent shows only one labelled play; add a demonstration"
        )
    for episode in demonstrations:
        for agent, observations in episode.observations.items():
            if np.isnan(observations).all() and (episode.labels[agent] < 0).all():
                raise InputError(f"{episode.path}: {agent} is never observed; remove its rows")
    symbol_count, names = len(symbols) or None, list(plays.values())
    try:
        if discover is None:
            progress("Learning the basic plays", 0, 1)
            examples = _collect_examples([*demonstrations, *example_episodes], names)
            states = states or select_state_count(examples, rng, symbol_count)
            basic_plays = fit_basic_plays(examples, states, rng, symbol_count=symbol_count)
            progress("Learning the basic plays", 1, 1)
        else:
            from hmm_imitation.teamplay.discovery import discover_plays

            unlabelled = [
                x
                for episode in (*demonstrations, *example_episodes)
                for x in episode.observations.values()
            ]
            basic_plays = discover_plays(
                unlabelled, discover, rng, states=states, symbols=symbol_count, progress=progress
            )
    except InputError as error:
        raise InputError(f"{source_names}: {error}") from None

    def learn_model(episodes: list[_TableEpisode]) -> TeamModel:
        step = episodes[0].step
        model, paths = learn_team(
            basic_plays,
            [episode.observations for episode in episodes],
            step=step,
            rng=rng,
            method=method,
            labels=None if discover else [episode.labels for episode in episodes],
            progress=progress,
        )
        step_ratios = [step / episode.step for episode in episodes]
        if not np.allclose(step_ratios, 1, rtol=0.02):
            model = replace(
                model, phases=learn_phases(list(map(_resample_plays, paths, step_ratios)))
            )
        return replace(model, columns=columns, symbols=tuple(symbols))

    # A fully labelled table with a different number of agents only supplies examples of the plays.
    first = next((x for x in demonstrations if not x.is_labelled), demonstrations[0])
    demonstrations = [
        x for x in demonstrations if not x.is_labelled or len(x.labels) == len(first.labels)
    ]
    same_agents = [x for x in demonstrations if x.observations.keys() == first.observations.keys()]
    model = learn_model(same_agents)
    if len(same_agents) < len(demonstrations):
        model = learn_model(
            [_assign_role_names(episode, model, first.path) for episode in demonstrations]
        )
    return model


def _collect_spellings(names: Iterable[str]) -> dict[str, str]:
    """Map case-folded names to one spelling each, sorted, since tables may differ in case."""
    return {
        name.casefold(): name for name in sorted(set(names) - {""}, key=lambda x: (x.casefold(), x))
    }


def _get_common_columns(tables: list[tuple[Path, ObservationTable]]) -> tuple[str, ...]:
    first_path, first = tables[0]
    for path, table in tables:
        if set(table.columns) != set(first.columns):
            raise InputError(
                f"{path}: observes {', '.join(table.columns)}, but {first_path} observes "
                f"{', '.join(first.columns)}; give every table the same columns"
            )
    return first.columns


def _partition_agents(
    tables: list[tuple[Path, ObservationTable]],
    columns: tuple[str, ...],
    symbols: tuple[str, ...],
    plays: list[str],
) -> tuple[list[_TableEpisode], list[_TableEpisode]]:
    """Split the tables' agents into demonstrations and single agents that are only examples."""

    def build_episode(path: Path, table: ObservationTable, agents: list[str]) -> _TableEpisode:
        resampled = resample_to_ticks(path, table, agents, columns, symbols)
        episode = _TableEpisode(path, table.step, {}, {})
        for sequence in table.sequences:
            if sequence.agent in resampled:
                observations, ticks = resampled[sequence.agent]
                play_indices = {
                    x: plays.index(x.casefold()) if x else -1 for x in set(sequence.plays)
                }
                rows = np.array([play_indices[play] for play in sequence.plays])
                # A step without a row is labelled if the rows on both sides have the same label.
                steps = np.arange(len(observations))
                before = rows[(ticks.searchsorted(steps, "right") - 1).clip(0)]
                after = rows[ticks.searchsorted(steps).clip(max=len(rows) - 1)]
                episode.observations[sequence.agent] = observations
                episode.labels[sequence.agent] = np.where(before == after, before, -1)
        return episode

    active_by_table = [
        {x.agent for x in table.sequences if not x.plays[0] or len(set(x.plays)) > 1}
        for _, table in tables
    ]
    roles = set().union(*active_by_table)
    demonstrations, example_episodes = [], []
    for (path, table), active_agents in zip(tables, active_by_table, strict=True):
        all_agents = [sequence.agent for sequence in table.sequences]
        # A role with a single label in this demonstration still belongs to it.
        team = [agent for agent in all_agents if active_agents and agent in roles]
        if len(team) > MAX_ROLES:
            raise InputError(f"{path}: {len(team)} agents play together; at most {MAX_ROLES} can")
        rows = {x.agent: len(x.stamps) for x in table.sequences if x.agent in team}
        for agent, count in rows.items():
            if count < MIN_PLAY_STEPS and max(rows.values()) > 10 * MIN_PLAY_STEPS:
                raise InputError(
                    f"{path}: the agent {agent!r} has too few rows ({count}); correct its name"
                )
        if team:
            demonstrations.append(build_episode(path, table, team))
        example_episodes += [
            build_episode(path, table, [agent]) for agent in all_agents if agent not in team
        ]
    return demonstrations, example_episodes


def _collect_examples(episodes: list[_TableEpisode], names: list[str]) -> dict[str, list[Floats]]:
    examples = defaultdict(list)
    for episode in episodes:
        for agent, labels in episode.labels.items():
            for play, span in find_runs(labels):
                examples[play].append(episode.observations[agent][span])
    return {name: examples[play] for play, name in enumerate(names)}


def _assign_role_names(episode: _TableEpisode, model: TeamModel, first_path: Path) -> _TableEpisode:
    """Return `episode` with each agent renamed to its matched role in `model`."""
    if len(episode.observations) != len(model.roles):
        raise InputError(
            f"{episode.path}: shows {', '.join(episode.observations)}, but {first_path} shows "
            f"{', '.join(model.roles)}; every demonstration needs the same number of agents"
        )
    agents = {
        model.roles[r]: agent for agent, r in match_roles(model, episode.observations).items()
    }
    return episode._replace(
        observations={role: episode.observations[agents[role]] for role in model.roles},
        labels={role: episode.labels[agents[role]] for role in model.roles},
    )


def _resample_plays(plays: Integers, step_ratio: float) -> Integers:
    """Resample `plays` [T, roles] to a tick `step_ratio` (at least 0.01) times as long."""
    return plays.take(np.arange(0, len(plays) - 1e-9, max(step_ratio, 0.01)).astype(int), axis=0)
