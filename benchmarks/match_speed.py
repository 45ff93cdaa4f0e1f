"""Steps per CPU second of a five-a-side match, beside the scripted football of VMAS.

Ours is the path of `match`: five whole stacks on noisy tracks play a team learned from a match of
`possession` against `direct`, with the scripted team, the simulator and the referee. VMAS runs its
`football` scenario in one environment, with five players a side that its own heuristic controls,
and is reset after each goal. Each runs on one thread, in alternating rounds after a warm-up, and
all rounds count, so that the periodic solves are included.
"""

import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from threadpoolctl import threadpool_limits

from hmm_imitation import api
from hmm_imitation.settings import Settings
from hmm_imitation.teamplay.model import TeamModel
from hmm_imitation.training.match.runner import Match
from hmm_imitation.training.model_cache import get_default_skills

NAMES = ("speed_match", "match_steps_per_second", "vmas_steps_per_second")
SEED, WATCHED_MINUTES = 10_000, 10
OWN_ROUND_STEP_COUNT, PEER_ROUND_STEP_COUNT = 300, 30


def measure(round_count: int = 20, watched_minutes: float = WATCHED_MINUTES) -> dict[str, float]:
    """Return both rates and their ratio. The default is ten minutes of the match."""
    step_match, step_peer = _create_match(watched_minutes).step, _create_peer_step()
    with threadpool_limits(1):
        rounds = [
            (
                _measure_step_time(step_match, OWN_ROUND_STEP_COUNT),
                _measure_step_time(step_peer, PEER_ROUND_STEP_COUNT),
            )
            for _ in range(1 + round_count)
        ]
    own_rate, peer_rate = (round_count / sum(times) for times in zip(*rounds[1:], strict=True))
    return dict(zip(NAMES, (own_rate / peer_rate, own_rate, peer_rate), strict=True))


def learn_playbook(watched_minutes: float) -> TeamModel:
    """Return the team learned from `watched_minutes` of `possession` against `direct`."""
    with TemporaryDirectory() as directory:
        watched = Path(directory, "watched")
        api.play_match("possession", "direct", watched, minutes=watched_minutes, seed=SEED)
        return api.learn_team(watched / "tracks.csv")


def _create_match(watched_minutes: float) -> Match:
    settings, team = Settings(), learn_playbook(watched_minutes)
    return Match(settings, get_default_skills(settings).modules, team, "direct", 20, SEED + 1)


def _create_peer_step() -> Callable[[], None]:
    import torch
    import vmas

    torch.set_num_threads(1)
    environment = vmas.make_env(
        "football",
        num_envs=1,
        seed=SEED,
        n_blue_agents=5,
        n_red_agents=5,
        ai_blue_agents=True,
        ai_red_agents=True,
    )

    def step_environment() -> None:
        _, _, is_done, _ = environment.step([])
        if is_done.item():
            environment.reset()

    return step_environment


def _measure_step_time(step: Callable[[], object], step_count: int) -> float:
    start = time.process_time()
    for _ in range(step_count):
        step()
    return (time.process_time() - start) / step_count
