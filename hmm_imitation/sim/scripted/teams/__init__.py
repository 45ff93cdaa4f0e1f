"""Scripted teams for refereed matches.

Points and velocities are complex numbers, x + iy, in the frame in which the team attacks +x.
"""

from hmm_imitation.sim.scripted.teams.registry import (
    SCRIPTED_TEAM_NAMES,
    create_strategy,
    get_robot_count,
)

__all__ = ["SCRIPTED_TEAM_NAMES", "create_strategy", "get_robot_count"]
