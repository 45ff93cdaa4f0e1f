"""The last field pose, from which localization restarts after a reset, time jump or crash.

During play `robot.start_pose` is a wrong prior, and with white goals localization can then converge
on the mirrored pose.
"""

import math
from typing import NamedTuple

from hmm_imitation.world.records import Pose

_HALF_TURN = Pose(heading=math.pi)


class PoseFix(NamedTuple):
    """A pose in the field frame of the settings, and the odometry pose at that time, if known."""

    pose: Pose | None = None
    odometry_pose: Pose | None = None


class PoseMemory:
    """Holds the latest `fix`.

    The methods take and return poses with +x towards the attacked goal. `ends_swapped` means that
    this frame is rotated by 180 degrees from that of the settings.
    """

    def __init__(self, fix: PoseFix) -> None:
        self.fix = fix

    def record_pose(self, pose: Pose, odometry_pose: Pose | None, ends_swapped: bool) -> None:
        """Replace `fix` by the field `pose` and the simultaneous `odometry_pose`."""
        self.fix = PoseFix(_convert_frame(pose, ends_swapped), odometry_pose)

    def predict_pose(
        self, odometry_pose: Pose, ends_swapped: bool, max_distance_m: float
    ) -> Pose | None:
        """Return the stored pose advanced by the displacement to `odometry_pose`.

        Returns:
            None if no pose is stored, or if the displacement exceeds `max_distance_m`, which
            indicates that the odometry was reset.
        """
        pose, stored_odometry_pose = self.fix
        displacement = (stored_odometry_pose or odometry_pose).compute_displacement_to(
            odometry_pose
        )
        if pose is None or not math.hypot(displacement.x, displacement.y) < max_distance_m:
            return None
        return _convert_frame(pose.apply_displacement(displacement), ends_swapped)


def _convert_frame(pose: Pose, ends_swapped: bool) -> Pose:
    return _HALF_TURN.apply_displacement(pose) if ends_swapped else pose
