"""The TEAM of `match`, and of `--opponents` in `simulate` and `evaluate`."""

from pathlib import Path

from hmm_imitation.sim.scripted.teams import SCRIPTED_TEAM_NAMES
from hmm_imitation.teamplay.model import TeamModel
from hmm_imitation.training.match.controllers import UNWATCHED, Team
from hmm_imitation.training.match.strategies import get_strategy_name
from hmm_imitation.workflows.options import resolve_team
from hmm_imitation.world.errors import InputError

_TEAM_NAMES = (*SCRIPTED_TEAM_NAMES, UNWATCHED)


def resolve_soccer_team(team: TeamModel | Path) -> TeamModel:
    """Return the team model, which must have been learned from soccer."""
    model = resolve_team(team)
    if model.columns:
        raise InputError(
            f"{team if isinstance(team, Path) else 'team'}: was learned from an observations "
            "table, so robots cannot play it; learn it from a tracks table or a bag"
        )
    return model


def parse_team[T: Team | Path | None](team: T) -> T | Path:
    """Return the path if `team` is text that names a file, and else `team`. Names come first."""
    if isinstance(team, str) and team not in _TEAM_NAMES:
        path = Path(team)
        if path.is_file() or (":" not in team and (path.suffix == ".npz" or "/" in team)):
            return path
    return team


def resolve_any_team(option: str, team: Team | Path) -> Team:
    """Return `team`, with a team file loaded. `option` is its name in an error message."""
    team = parse_team(team)
    if isinstance(team, Path | TeamModel):
        return resolve_soccer_team(team)
    if callable(team) or team in _TEAM_NAMES or (isinstance(team, str) and ":" in team):
        return team
    raise InputError(
        f"{option}: is {team!r:.60}; choose a team file, module:Class, or one of "
        + ", ".join(_TEAM_NAMES)
    )


def get_team_name(team: Team | Path) -> str:
    """Return the name of `team` for results and reports, without a local directory."""
    team = parse_team(team)
    if isinstance(team, Path):
        return team.name
    return "team model" if isinstance(team, TeamModel) else get_strategy_name(team)
