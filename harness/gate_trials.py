"""Closed-loop trials of Noda's gate: a learner holds the ball beside replayed partners."""

import cmath
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np

from harness.branching_plays import (
    SHOT,
    BranchPair,
    Choice,
    build_replay,
    sample_run,
    write_run_table,
)
from hmm_imitation.settings import Settings
from hmm_imitation.teamplay.model import TeamModel
from hmm_imitation.teamplay.soccer.playbook import Task
from hmm_imitation.training.attack import Attack, AttackSetup
from hmm_imitation.values.module import BehaviorModules

type Outcome = Literal["right", "wrong", "early", "stalled"]

_STALL_TIMEOUT_S = 5.0
"""A holder that has not kicked this long after the end of the partner's run has stalled."""
_MAX_KICK_ERROR_RAD = 0.35


def write_demonstrations(pair: BranchPair, directory: Path, rng: np.random.Generator) -> list[Path]:
    """Write two tracks tables of each of the pair's choices."""
    paths = [directory / f"demonstration_{index}.csv" for index in range(4)]
    for path, choice in zip(paths, pair.choices * 2, strict=True):
        write_run_table(sample_run(pair, choice, rng), path, rng)
    return paths


def flatten_gates(model: TeamModel) -> TeamModel:
    """Return `model` with every gate H uniform over each partner's plays."""

    def flatten_phase(tasks: tuple[Task, ...]) -> tuple[Task, ...]:
        counts = np.bincount([task.role for task in tasks]).tolist()
        gates = [
            {u: 1 / counts[other.role] for u, other in enumerate(tasks) if other.role != task.role}
            for task in tasks
        ]
        return tuple(t.model_copy(update={"gate": g}) for t, g in zip(tasks, gates, strict=True))

    playbook = model.get_playbook()
    tactics = tuple(
        tactic.model_copy(update={"phases": tuple(map(flatten_phase, tactic.phases))})
        for tactic in playbook.tactics
    )
    return replace(
        model,
        playbook=playbook.model_copy(update={"tactics": tactics}),
        gates=np.full_like(model.gates, 1 / model.gates.shape[-1]),
    )


def run_trial(
    settings: Settings,
    modules: BehaviorModules,
    model: TeamModel,
    pair: BranchPair,
    choice: Choice,
    seed: int,
    rendered: bool = False,
) -> tuple[Outcome, bool]:
    """Replay a new performance of `choice`, and judge the learner's first kick.

    Returns:
        The outcome, and whether the kick went where the choice calls for, whenever it came. An
        `early` kick came before the partner had moved.
    """
    run = sample_run(pair, choice, np.random.default_rng(seed))
    start, tracks = build_replay(run)
    attack = Attack(
        settings, modules, model, seed, AttackSetup(start, None, tracks, None, rendered)
    )
    simulator, end_time = attack.simulator, run.keyframes[choice.runner][-1][0] + _STALL_TIMEOUT_S
    while not simulator.has_event("kick"):
        if attack.is_over or simulator.time > end_time:
            return "stalled", False
        attack.step()
    ball = simulator.ball
    targets = {name: complex(track.positions[-1]) for name, track in tracks.items()}
    if simulator.time <= run.decision_time:
        targets = {name: complex(track.positions[0]) for name, track in tracks.items()}
    targets[SHOT] = complex(settings.field.length / 2)
    errors = {
        name: abs(cmath.phase((target - complex(ball.x, ball.y)) / complex(ball.vx, ball.vy)))
        for name, target in targets.items()
    }
    aimed_at = min(errors, key=errors.__getitem__)
    is_right = aimed_at == choice.receiver and errors[aimed_at] < _MAX_KICK_ERROR_RAD
    if simulator.time <= run.decision_time:
        return "early", is_right
    return "right" if is_right else "wrong", is_right
