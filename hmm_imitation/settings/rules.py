"""The `rules` section of the settings."""

from pydantic import Field

from hmm_imitation.world.section import Section


class RulesSettings(Section):
    """Thresholds of the league's rules, shared by the robots and the simulator's referee.

    The defaults follow the Middle Size League's rulebook of 2016.
    """

    dribble_radius: float = Field(
        3.0, ge=1, le=50, description="Largest distance of a dribbled ball from its catch, m."
    )
    max_backward_distance: float = Field(
        2.0, ge=0, le=50, description="Total distance that a robot may reverse in one dribble, m."
    )
    release_distance: float = Field(
        0.5, gt=0, le=2, description="A released ball is farther from the robot's centre, m."
    )
    release_duration: float = Field(
        0.3, ge=0, le=5, description="Time beyond release_distance that ends a dribble, s."
    )
    min_goal_kick_x: float = Field(
        0.0, ge=-20, le=20, description="A valid goal is kicked from this x or beyond, m."
    )
    min_robots_after_restart: int = Field(
        2, ge=1, le=5, description="Teammates that touch the ball between a restart and a goal."
    )
    penalty_area_timeout: float = Field(
        10.0, gt=0, le=600, description="Longest stay of a field robot in a penalty area, s."
    )
    deadlock_timeout: float = Field(
        10.0, gt=0, le=600, description="Time without progress before a dropped ball, s."
    )
    restart_timeout: float = Field(
        7.0, gt=0, le=60, description="Time after START at which the ball is in play unkicked, s."
    )
    restart_teammate_distance: float = Field(
        2.0, ge=0, le=10, description="Distance of the kicker's teammates from a restart, m."
    )
    restart_opponent_distance: float = Field(
        3.0, ge=0, le=10, description="Distance of the other team from a restart, m."
    )
    dropped_ball_distance: float = Field(
        1.0, ge=0, le=10, description="Distance of every robot from a dropped ball, m."
    )
    penalty_distance: float = Field(
        3.0, ge=0, le=10, description="Distance of the other robots from a penalty, m."
    )
    penalty_mark_distance: float = Field(
        3.6, gt=0, le=20, description="Distance of the penalty mark from the goal line, m."
    )
    min_restart_roll: float = Field(
        0.5, ge=0, le=5, description="A restart rolls this far before its team touches it, m."
    )
    max_restart_carry: float = Field(
        0.5, ge=0, le=5, description="A kicker that carries a restart farther has dribbled, m."
    )
    max_contact_speed: float = Field(
        1.0, gt=0, le=12, description="Highest speed at which a robot may hit an opponent, m/s."
    )
    max_push_distance: float = Field(
        0.5, gt=0, le=50, description="Farthest that a robot may displace an opponent, m."
    )
    deadlock_radius: float = Field(
        0.75, gt=0, le=5, description="A ball that stays within this radius makes no progress, m."
    )
    setup_timeout: float = Field(
        15.0, ge=2, le=120, description="Longest time from a restart command to START, s."
    )
