"""The robot's side of the rule that a goal is kicked from the opponents' half."""

import math

from hmm_imitation.settings import Settings
from hmm_imitation.world.records import Pose, View


def is_shot_legal(view: View, pose: Pose | None, settings: Settings) -> bool:
    """Return whether a goal kicked now would count.

    Without a `pose` in the field frame, the distance to the goal bounds the robot's x from below.
    """
    if pose is not None:
        x = pose.x
    else:
        x = settings.field.length / 2 - (math.inf if view.goal is None else view.goal.distance)
    # A robot that faces the goal holds the ball nearer to the goal line than its own centre.
    return x >= settings.rules.min_goal_kick_x + settings.behavior.dribble_margin
