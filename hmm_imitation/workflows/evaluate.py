"""The `evaluate` workflow: success rates of the behaviours or of a team in simulation."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from hmm_imitation.recordings.output import validate_output_paths
from hmm_imitation.training.evaluation import evaluate_modules
from hmm_imitation.training.model_cache import load_skills_or_default
from hmm_imitation.workflows.options import (
    Config,
    resolve_settings,
    select_paths,
    validate_range,
)
from hmm_imitation.workflows.simulators import open_simulator
from hmm_imitation.workflows.team_options import parse_team, resolve_any_team, resolve_soccer_team
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.progress import ProgressCallback, discard_progress

if TYPE_CHECKING:
    from hmm_imitation.teamplay.model import TeamModel
    from hmm_imitation.training.attack import AttackResult
    from hmm_imitation.training.match.controllers import Team

_MAX_ROBOT_COUNT = 5
_SEED_BLOCK_SIZE = 10_000
"""Number of attack seeds reserved per `seed` value. Block 0 is reserved for demonstrations."""


def run_evaluate(
    behaviors: Path | None = None,
    *,
    team: TeamModel | Path | None = None,
    opponents: Team | Path | None = None,
    robots: int | None = None,
    only: Sequence[str] = (),
    starts: int = 20,
    rendered: bool = False,
    gazebo: bool = False,
    config: Config = None,
    seed: int = 0,
    report: Path | None = None,
    progress: ProgressCallback = discard_progress,
) -> dict[str, float]:
    """Simulate each behaviour, or attacks by `team`, from `starts` new initial states.

    `api.evaluate` documents the options. The trials use the caller's joblib configuration.

    Returns:
        The success rate, from 0 to 1, of each behaviour or of each criterion for an attack.
    """
    if team is not None and only:
        raise InputError(
            "--only selects behaviours, but --team uses all of them; give one of the two options"
        )
    if team is None and (opponents is not None or robots is not None):
        raise InputError("--opponents and --robots apply to a team's attacks; give --team too")
    validate_range("robots", robots, 1, _MAX_ROBOT_COUNT)
    validate_range("starts", starts, 1)
    validate_range("seed", seed, 0)
    validate_output_paths([report], select_paths(behaviors, team, parse_team(opponents), config))
    settings = resolve_settings(config)
    model = None if team is None else resolve_soccer_team(team)
    if model is None:
        with open_simulator(gazebo) as world:
            modules = load_skills_or_default(behaviors, settings, progress).modules
            success_rates = evaluate_modules(
                settings, modules, only or list(modules), starts, seed, rendered, world, progress
            )
    else:
        from hmm_imitation.workflows.attack_summary import count_outcomes

        first_seed = (seed + 1) * _SEED_BLOCK_SIZE
        seeds = range(first_seed, first_seed + starts)
        attacks = run_attacks(
            model,
            seeds,
            opponents=opponents,
            robots=robots,
            behaviors=behaviors,
            gazebo=gazebo,
            config=settings,
            progress=progress,
        )
        success_rates = {name: count / starts for name, count in count_outcomes(attacks).items()}
    if report is not None:
        from hmm_imitation.report.page import write_report

        facts = format_success_rates(success_rates, starts)
        write_report(report, "Success rates from new initial states", facts=facts, team=model)
    return success_rates


def run_attacks(
    team: TeamModel | Path,
    seeds: Sequence[int],
    *,
    opponents: Team | Path | None = None,
    robots: int | None = None,
    behaviors: Path | None = None,
    gazebo: bool = False,
    config: Config = None,
    progress: ProgressCallback = discard_progress,
) -> list[AttackResult]:
    """Simulate one attack by `team` for each of `seeds`, with rendered camera frames."""
    from hmm_imitation.training.attack import AttackSetup
    from hmm_imitation.training.team import evaluate_team

    settings, model = resolve_settings(config), resolve_soccer_team(team)
    opposing_team = None if opponents is None else resolve_any_team("opponents", opponents)
    with open_simulator(gazebo) as world:
        modules = load_skills_or_default(behaviors, settings, progress).modules
        setup = AttackSetup(robot_count=robots, opponents=opposing_team)
        return evaluate_team(settings, modules, model, seeds, progress, world, setup)


def format_success_rates(success_rates: Mapping[str, float], trial_count: int) -> dict[str, str]:
    """Return each rate as text, such as `19 of 20 (95%)`."""
    return {
        name: f"{round(rate * trial_count)} of {trial_count} ({rate:.0%})"
        for name, rate in success_rates.items()
    }
