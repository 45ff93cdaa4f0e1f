"""The tracked objects of one period of a recording."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmm_imitation.recordings.tracks.trajectories import Stamps, Trajectory
from hmm_imitation.world.arrays import Floats
from hmm_imitation.world.records import Pose


class RobotTrack(NamedTuple):
    """A robot's trajectory and per-sample data.

    Attributes:
        trajectory: Fitted positions and velocities at N samples.
        team: `teammate`, `opponent` or `obstacle`.
        headings: Headings [N] in radians; NaN if unknown.
        plays: Play labels [N]; empty if unlabelled.
        holds_ball: Ball sensor readings [N], or None if possession must be inferred.
    """

    trajectory: Trajectory
    team: str
    headings: Floats
    plays: NDArray[np.object_]
    holds_ball: NDArray[np.bool_] | None = None


class GoalTrack(NamedTuple):
    """A goal's positions [N, 2] at `stamps` [N]. Each holds until the next stamp."""

    stamps: Stamps
    points: Floats

    def get_points(self, stamps: Stamps) -> Floats:
        """Return the position at each of `stamps`, shape (stamps, 2)."""
        return self.points[np.maximum(np.searchsorted(self.stamps, stamps, side="right") - 1, 0)]


class TrackSet(NamedTuple):
    """All tracked objects, and the `stamps` at which scenes are generated."""

    stamps: Stamps
    robots: Sequence[RobotTrack]
    ball: Trajectory | None
    goal: GoalTrack | None
    own_goal: GoalTrack | None
    field_pose: Pose = Pose()
    """Pose of the tracks' frame in the field frame; used only if there are no goals."""
