"""The `teamplay generate` workflow: observations sampled from a team model."""

from pathlib import Path

import numpy as np

from hmm_imitation.offline.team_rows import get_observation_columns, iter_generated_rows
from hmm_imitation.recordings.output import validate_output_paths
from hmm_imitation.teamplay.generation import generate_sequence
from hmm_imitation.teamplay.model import TeamModel
from hmm_imitation.workflows.options import resolve_team, select_paths, validate_range
from hmm_imitation.workflows.table_output import TableOutput
from hmm_imitation.world.errors import InputError

MAX_GENERATED_CELLS = 100_000_000
"""Maximum number of cells in one generated table."""


def run_generate(
    team: TeamModel | Path, output: TableOutput, *, steps: int = 1000, seed: int = 0
) -> None:
    """Write `steps` steps per role to `output`: `t`, `agent`, `play`, then the observation."""
    validate_range("seed", seed, 0)
    validate_output_paths([output.path], select_paths(team), ["observations"])
    model = resolve_team(team)
    header = ("t", "agent", "play", *get_observation_columns(model))
    max_steps = MAX_GENERATED_CELLS // (len(model.roles) * len(header))
    if not 1 <= steps <= max_steps:
        raise InputError(f"steps: this model generates 1 to {max_steps} steps, not {steps}")
    sequence = generate_sequence(model, steps, np.random.default_rng(seed))
    output.write_rows(header, iter_generated_rows(model, sequence))
