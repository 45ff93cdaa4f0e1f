"""The `train --team` workflow: a team model improved by its own matches."""

from pathlib import Path

import numpy as np

from hmm_imitation.recordings.output import validate_output_paths
from hmm_imitation.recordings.teams import save_team
from hmm_imitation.teamplay.model import TeamModel
from hmm_imitation.training.match.controllers import Team
from hmm_imitation.training.model_cache import load_skills_or_default
from hmm_imitation.training.practice import PracticeResult as PracticeResult
from hmm_imitation.training.practice import practise_matches
from hmm_imitation.workflows.options import Config, resolve_settings, select_paths, validate_range
from hmm_imitation.workflows.team_options import parse_team, resolve_any_team, resolve_soccer_team
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.progress import ProgressCallback, discard_progress

DEFAULT_MINUTES = 60.0
_MIN_MINUTES, _MAX_MINUTES = 0.1, 100_000


def run_practice(
    output: Path,
    team: TeamModel | Path | None,
    opponents: Team | Path | None,
    *,
    minutes: float | None = None,
    behaviors: Path | None = None,
    config: Config = None,
    seed: int = 0,
    report: Path | None = None,
    unused_options: dict[str, object] | None = None,
    progress: ProgressCallback = discard_progress,
) -> list[PracticeResult]:
    """Practise, write the improved team to `output`, and return each match's score.

    `api.train` documents the options. `output` may be the file `team`. Any of `unused_options`, the
    options of `train` for behaviour modules by name, that is not None is refused.
    """
    if team is None or opponents is None:
        raise InputError("practice needs both --team FILE and --opponents TEAM")
    if given := [name for name, value in (unused_options or {}).items() if value is not None]:
        raise InputError(f"{given[0]}: applies to behaviour modules; drop it, or drop --team")
    minutes = DEFAULT_MINUTES if minutes is None else minutes
    validate_range("minutes", minutes, _MIN_MINUTES, _MAX_MINUTES)
    validate_range("seed", seed, 0)
    inputs = [x for x in select_paths(parse_team(opponents), behaviors, config) if x != team]
    validate_output_paths([output, report], inputs, ["team", "report"])
    settings, model = resolve_settings(config), resolve_soccer_team(team)
    if model.match is None or not model.match.tactics:
        raise InputError(
            f"{team if isinstance(team, Path) else 'team'}: has no tactics of a match to choose"
            " among; learn it from a match with `teamplay learn`"
        )
    opposition = resolve_any_team("opponents", opponents)
    modules = load_skills_or_default(behaviors, settings, progress).modules
    model, results = practise_matches(model, opposition, settings, modules, minutes, seed, progress)
    save_team(output, model, settings)
    if report is not None:
        _write_practice_report(report, results)
    return results


def _write_practice_report(path: Path, results: list[PracticeResult]) -> None:
    from hmm_imitation.report.page import Chart, Series, write_report

    minutes, scored, conceded = np.cumsum([(0, 0, 0), *results], axis=0).T
    series = [Series("scored", minutes, scored), Series("conceded", minutes, conceded)]
    write_report(path, "Practice", charts=[Chart("Goals so far", "minutes", "goals", series)])
