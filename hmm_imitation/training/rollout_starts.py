"""Random initial states for the rollouts of a play."""

import math

import numpy as np

from hmm_imitation.settings.teamplay import PlayDefinition
from hmm_imitation.sim.starts import Placement, Start
from hmm_imitation.world.field import FieldSettings
from hmm_imitation.world.records import Pose

ACTOR, PARTNER = "actor", "partner"


def sample_rollout_start(
    definition: PlayDefinition, field: FieldSettings, rng: np.random.Generator
) -> Start:
    """Sample a start for the actor, its partner and the ball that satisfies `definition.ball`."""
    goal_x = field.length / 2
    x, y = goal_x - rng.uniform(0.3, 0.6) * field.length, rng.uniform(-0.12, 0.12) * field.width
    attack_frame = Pose(x, y, math.atan2(-y, goal_x - x))
    side = rng.choice([-1.0, 1.0])

    def build_placement(name: str, ahead: float, lateral: float) -> Placement:
        robot_x, robot_y = attack_frame.to_parent(ahead, side * lateral)
        robot_y = max(-field.width / 2, min(field.width / 2, robot_y))
        return Placement(name, Pose(robot_x, robot_y, math.atan2(y - robot_y, x - robot_x)))

    def build_holder_placement(name: str, heading_offset: float = 0.0) -> Placement:
        heading = attack_frame.heading + heading_offset + rng.uniform(-0.3, 0.3)
        return Placement(name, attack_frame._replace(heading=heading))

    if definition.ball == "own":
        # A robot that has just received a pass faces a partner behind it.
        has_received_pass = rng.random() < 0.4
        ahead, lateral = (
            rng.uniform(-4, 0) if has_received_pass else rng.uniform(-1, 4),
            rng.uniform(2, 4),
        )
        heading_offset = math.atan2(side * lateral, ahead) if has_received_pass else 0.0
        return Start(
            (
                build_holder_placement(ACTOR, heading_offset),
                build_placement(PARTNER, ahead, lateral),
            ),
            (x, y),
            holder=ACTOR,
        )
    if definition.ball == "partner":
        lateral = (definition.station or (0, 3))[1] * rng.uniform(0.8, 1.2)
        # After its own pass a robot is behind the ball, by up to the length of the pass.
        ahead = rng.uniform(-0.7, 0.7) - rng.uniform(0, 4) * (rng.random() < 0.6)
        actor = build_placement(ACTOR, ahead, max(lateral, 1.0))
        if rng.random() < 0.3:
            return Start((actor, build_placement(PARTNER, -rng.uniform(1, 2), 0)), (x, y))
        return Start((actor, build_holder_placement(PARTNER)), (x, y), holder=PARTNER)
    if rng.random() < 0.5:
        direction, distance = rng.uniform(-math.pi, math.pi), rng.uniform(1, 3.5)
        actor = build_placement(
            ACTOR, -distance * math.cos(direction), distance * math.sin(direction)
        )
        return Start((actor, build_placement(PARTNER, -distance, -distance - 1.5)), (x, y))
    actor = build_placement(ACTOR, rng.uniform(0, 4), rng.uniform(2.5, 4))
    course, speed = actor.pose.heading + math.pi + rng.uniform(-0.25, 0.25), rng.uniform(2, 3.5)
    velocity = speed * math.cos(course), speed * math.sin(course)
    return Start((actor, build_placement(PARTNER, -0.6, -0.4)), (x, y), velocity)
