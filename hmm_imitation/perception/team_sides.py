"""Applies the operator's choice of the attacked goal and the team colour to the settings."""

from hmm_imitation.settings import Settings
from hmm_imitation.world.colors import NOMINAL_HUES_DEG
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.records import GameState


def apply_game_state(settings: Settings, game: GameState) -> tuple[Settings, bool]:
    """Apply the goal and team colour of `game` to `settings`.

    `game.goal_attacked` is a goal colour, or `+x` or `-x` in the field frame of `settings`.

    Returns:
        The updated settings, and whether the ends are swapped relative to `settings`.

    Raises:
        InputError: `goal_attacked` or `team_color` is not valid.
    """
    field, robot = settings.field, settings.robot
    is_swapped, team = parse_sides(settings, game)
    if is_swapped:
        swapped_colors = {"goal_color": field.own_goal_color, "own_goal_color": field.goal_color}
        field = field.model_copy(update=swapped_colors)
    if team:
        opponent = robot.team_color if team == robot.opponent_color else robot.opponent_color
        robot = robot.model_copy(update={"team_color": team, "opponent_color": opponent})
    return settings.model_copy(update={"field": field, "robot": robot}), is_swapped


def parse_sides(settings: Settings, game: GameState) -> tuple[bool, str]:
    """Return whether `game` swaps the ends of `settings`, and its team colour, which may be empty.

    Raises:
        InputError: `goal_attacked` or `team_color` is not valid.
    """
    field = settings.field
    goal, team = game.goal_attacked.strip().lower(), game.team_color.strip().lower()
    is_swapped_by_goal = {"": False, "+x": False, "-x": True}
    if not field.is_symmetric:
        is_swapped_by_goal |= {field.own_goal_color: True, field.goal_color: False}
    if goal not in is_swapped_by_goal:
        raise InputError(
            f"goal_attacked is {goal!r:.40}; use {', '.join(filter(None, is_swapped_by_goal))}"
        )
    if team and team not in NOMINAL_HUES_DEG:
        raise InputError(f"team_color is {team!r:.40}; use one of {', '.join(NOMINAL_HUES_DEG)}")
    return is_swapped_by_goal[goal], team
