"""Creation of a strategy from a scripted team's name or from a user's `module:Class`."""

import importlib
import inspect
import sys
from pathlib import Path
from typing import Any, cast

from hmm_imitation.settings import Settings
from hmm_imitation.sim.scripted.opponents import OPPONENT_TEAMS
from hmm_imitation.sim.scripted.strategy import Strategy
from hmm_imitation.sim.scripted.teams.passive import DefendingTeam, StillTeam
from hmm_imitation.sim.scripted.teams.styles import DirectTeam, PossessionTeam, WingsTeam
from hmm_imitation.world.errors import InputError

_FULL_ROBOT_COUNT = 5
_STRATEGY_CLASSES: dict[str, type[Strategy]] = {
    "direct": DirectTeam,
    "possession": PossessionTeam,
    "wings": WingsTeam,
    "still": StillTeam,
    **dict.fromkeys(OPPONENT_TEAMS, DefendingTeam),
}
SCRIPTED_TEAM_NAMES = tuple(_STRATEGY_CLASSES)


def get_robot_count(name: str) -> int:
    """Return the default number of robots of the scripted team or `module:Class` `name`."""
    return len(OPPONENT_TEAMS[name]) if name in OPPONENT_TEAMS else _FULL_ROBOT_COUNT


def create_strategy(name: str, settings: Settings, seed: int) -> Strategy:
    """Create the strategy `name`.

    Args:
        name: One of `SCRIPTED_TEAM_NAMES`, or `module:Class`. The module is searched on
            `sys.path`, and then in the current directory.
        settings: The field, the robots' limits and the rules.
        seed: Seed of the strategy's random choices.

    Raises:
        InputError: `name` is unknown, or its class cannot be imported or is no `Strategy`.
    """
    strategy_class = _STRATEGY_CLASSES.get(name) or _import_strategy_class(name)
    return strategy_class(settings, seed)


def _import_strategy_class(name: str) -> type[Strategy]:
    module_name, _, class_name = name.partition(":")
    if module_name.endswith(".py") or not all(
        part.isidentifier() for part in (*module_name.split("."), class_name)
    ):
        raise InputError(
            f"{name}: no such team; choose one of {', '.join(SCRIPTED_TEAM_NAMES)}, or give "
            "module:Class, such as my_team:MyTeam for the class MyTeam in my_team.py"
        )
    if (directory := str(Path.cwd())) not in sys.path:
        sys.path.append(directory)
    importlib.invalidate_caches()
    try:
        module = importlib.import_module(module_name)
    except Exception as error:
        raise InputError(
            f"{name}: cannot import {module_name} ({type(error).__name__}: {error}); check that "
            f"`import {module_name}` works in the current directory"
        ) from error
    strategy_class: Any = getattr(module, class_name, None)
    if not callable(strategy_class):
        source = getattr(module, "__file__", None) or module_name
        raise InputError(f"{name}: {source} has no class {class_name}; check the class name")
    try:
        inspect.signature(strategy_class).bind("settings", "seed")
        inspect.signature(strategy_class.step).bind("self", "scene", "game_state")
    except (AttributeError, TypeError, ValueError) as error:
        raise InputError(
            f"{name}: is not a strategy ({error}); define __init__(self, settings, seed) and "
            "step(self, scene, game_state)"
        ) from error
    return cast(type[Strategy], strategy_class)
