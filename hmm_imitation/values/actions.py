"""Discrete actions of a behaviour module. Like the states, they are independent of the heading."""

from enum import IntEnum

from hmm_imitation.settings.definitions import BehaviorDefinition


class Action(IntEnum):
    """Motion relative to the ball or the target. Left and right are as seen facing that object."""

    STAY = 0
    TO_BALL = 1
    FROM_BALL = 2
    LEFT_OF_BALL = 3
    RIGHT_OF_BALL = 4
    TO_TARGET = 5
    FROM_TARGET = 6
    LEFT_OF_TARGET = 7
    RIGHT_OF_TARGET = 8
    KICK = 9


ACTION_COUNT = len(Action)

MAX_KICK_TRIM_RAD = 0.35
"""Largest bearing of the target that `KICK` corrects; beyond it, the action does not fire."""

MIRRORED_ACTIONS = (0, 1, 2, 4, 3, 5, 6, 8, 7, 9)
"""Index of each action's mirror image, with left and right swapped."""


def list_actions(definition: BehaviorDefinition) -> tuple[Action, ...]:
    """Return the actions available to the behaviour `definition`.

    `STAY` is not included; it is the fallback for states without a known action.
    """
    actions: list[Action] = []
    if "ball" in definition.required_entities:
        actions += [Action.TO_BALL, Action.FROM_BALL, Action.LEFT_OF_BALL, Action.RIGHT_OF_BALL]
    if definition.target != "ball":
        actions += [Action.TO_TARGET, Action.FROM_TARGET]
        actions += (
            [Action.KICK]
            if definition.ends_with_kick
            else [Action.LEFT_OF_TARGET, Action.RIGHT_OF_TARGET]
        )
    return tuple(actions)
