"""Practice: a team improves its values and its choice of tactics in simulated matches.

Matches are played in rounds of a fixed size, so the result does not depend on the number of joblib
workers. The team learns from its robots' own percepts, in the same way as it learned by watching.
"""

import math
from collections import defaultdict
from dataclasses import replace
from itertools import batched
from typing import NamedTuple

import joblib
import numpy as np

from hmm_imitation.offline.team_matches import Observation, segment_observations
from hmm_imitation.settings import Settings
from hmm_imitation.sim.match.teams import HOME, get_robot_team
from hmm_imitation.teamplay.match.learning.learner import add_practice
from hmm_imitation.teamplay.match.learning.possessions import SegmentedMatch
from hmm_imitation.teamplay.model import TeamModel
from hmm_imitation.training.match.controllers import Team
from hmm_imitation.training.match.runner import Match
from hmm_imitation.values.module import BehaviorModules
from hmm_imitation.world.field_transform import FieldTransformer
from hmm_imitation.world.progress import ProgressCallback, discard_progress

_MAX_MATCH_MINUTES, _MATCHES_PER_ROUND = 2.5, 4
_TASK = "Practising"


class PracticeResult(NamedTuple):
    """The length and the score of one practice match."""

    minutes: float
    goal_count: int
    opponent_goal_count: int


def practise_matches(
    team: TeamModel,
    opponents: Team,
    settings: Settings,
    modules: BehaviorModules,
    minutes: float,
    seed: int = 0,
    progress: ProgressCallback = discard_progress,
) -> tuple[TeamModel, list[PracticeResult]]:
    """Return `team` after `minutes` of running play against `opponents`, and each match's score."""
    count = math.ceil(minutes / _MAX_MATCH_MINUTES)
    model, results = team.get_match_model(), list[PracticeResult]()
    # Earlier practice is part of the seed, so that a continuation plays new matches.
    seeds = np.random.default_rng([seed, round(model.practised_s)]).integers(2**24, size=count)
    progress(_TASK, 0, count)
    with joblib.Parallel(return_as="generator") as parallel:
        for round_seeds in batched(seeds.tolist(), _MATCHES_PER_ROUND):
            arguments = (replace(team, match=model), opponents, settings, modules, minutes / count)
            matches = []
            for match, result in parallel(
                joblib.delayed(_play_match)(*arguments, match_seed) for match_seed in round_seeds
            ):
                matches += [] if match is None else [match]
                results.append(result)
                progress(_TASK, len(results), count)
            model = add_practice(model, matches, settings)
    return replace(team, match=model), results


def _play_match(
    team: TeamModel,
    opponents: Team,
    settings: Settings,
    modules: BehaviorModules,
    minutes: float,
    seed: int,
) -> tuple[SegmentedMatch | None, PracticeResult]:
    """Return the match as the team's robots saw it, or None if they saw no opponent."""
    match = Match(settings, modules, team, opponents, minutes, seed)
    observers: dict[str, tuple[Observation, FieldTransformer]] = defaultdict(
        lambda: (Observation({}, settings), FieldTransformer(settings.field))
    )
    while not match.is_over:
        phase = match.director.get_game_state(HOME).phase
        match.step()
        for name, output in match.outputs.items() if phase in ("restart", "play") else ():
            if get_robot_team(name) == HOME:
                observation, transformer = observers[name]
                observation.add_views(output.views, transformer)
    score = match.build_result()
    result = PracticeResult(minutes, score.home_goal_count, score.away_goal_count)
    observations = [observation for observation, _ in observers.values() if observation.scenes]
    if not observations:
        return None, result
    return segment_observations(observations, team.get_match_model().field_size), result
