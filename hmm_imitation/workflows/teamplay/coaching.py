"""`teamplay learn --add-to`: a play that was shown on its own joins a team's tactics."""

import re
from dataclasses import replace

from hmm_imitation.settings.teamplay import TACTIC_NAME_PATTERN
from hmm_imitation.teamplay.match.learning.coached_plays import convert_tactic
from hmm_imitation.teamplay.model import TeamModel
from hmm_imitation.world.errors import InputError


def validate_tactic_name(team: TeamModel, name: str) -> None:
    """Raise `InputError` unless `name` is well-formed and names no watched tactic of `team`."""
    if not re.fullmatch(TACTIC_NAME_PATTERN, name):
        raise InputError(
            f"name: is {name!r}; use up to 64 letters, digits, hyphens and underscores"
        )
    if name in (tactic.name for tactic in team.get_match_model().tactics):
        raise InputError(f"name: the team has watched a tactic {name!r}; choose another name")


def add_play(team: TeamModel, shown: TeamModel, name: str) -> TeamModel:
    """Return `team` with the first tactic of `shown` as `name`, replacing a play of that name."""
    if shown.columns or shown.match is not None:
        kind = "an observations table" if shown.columns else "a whole match"
        raise InputError(f"is {kind}; --add-to takes a recording of one play")
    model = team.get_match_model()
    play = convert_tactic(shown.get_playbook(), 0, name, model.field_size)
    plays = (play, *(other for other in model.plays if other.name != name))
    return replace(team, match=model.model_copy(update={"plays": plays}))
