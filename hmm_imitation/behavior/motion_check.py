"""Withholding own experience until the robot is seen to have moved as commanded.

A robot that is blocked, or whose wheels are off the ground, would otherwise learn that its best
actions have no effect.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

from hmm_imitation.values.counts import TransitionCounts
from hmm_imitation.values.module import BehaviorModule
from hmm_imitation.world.geometry import wrap_angle
from hmm_imitation.world.records import Body, Odometry, Pose, Velocity, View, Views
from hmm_imitation.world.stamps import to_seconds

_MIN_WINDOW_S, _MAX_WINDOW_S = 1.0, 5.0
_MIN_DISTANCE_M, _MIN_ANGLE_RAD = 0.3, 0.25
"""Smaller changes of a distance or an angle cannot be told from noise."""
_MIN_BALL_DISTANCE_M = 1.0
"""A nearer ball is no landmark: between two dribbles it rolls along with the robot."""
_MIN_MOTION_RATIO = 0.5
"""Share of the expected motion that must be measured; delay and acceleration take the rest."""


class _Integral(NamedTuple):
    """The integral of a velocity in the robot's axes: x + iy in metres, and radians."""

    translation: complex = 0j
    rotation: float = 0.0

    def advance(self, velocity: Velocity, duration_s: float) -> "_Integral":
        return _Integral(
            self.translation + complex(velocity.vx, velocity.vy) * duration_s,
            self.rotation + velocity.omega * duration_s,
        )


class _WindowStart(NamedTuple):
    stamp: int
    odometry_pose: Pose
    landmarks: dict[str, Body]


class MotionCheck:
    """Buffers counts over windows of 1 to 5 s, and commits those of the windows that pass.

    A window passes if the odometry follows the commands and the scene follows the odometry.
    `is_mobile` is the result of the latest window since `reset`.
    """

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        """Discard the buffered counts."""
        self._pending: dict[int, tuple[BehaviorModule, TransitionCounts]] = {}
        self._start: _WindowStart | None = None
        self._commanded = self._measured = _Integral()
        self._stamp, self._command = 0, Velocity()
        self.is_mobile = False

    def get_pending_counts(self, module: BehaviorModule) -> TransitionCounts:
        """Return the buffer for `module.own`."""
        if id(module) not in self._pending:
            self._pending[id(module)] = (module, TransitionCounts())
        return self._pending[id(module)][1]

    def commit_if_mobile(self) -> None:
        """Add the buffered counts to their modules if `is_mobile`, as when an attempt ends."""
        if self.is_mobile:
            for module, counts in self._pending.values():
                module.own.merge(counts)
            self._pending.clear()

    def update_window(self, stamp: int, views: Views, command: Velocity) -> None:
        """Take one frame and its commanded velocity, and close the window if it is decided."""
        odometry, view = views.status.odometry, views.own
        if odometry is None or view is None:
            self.reset()
            return
        if self._start is not None:
            duration_s = to_seconds(stamp - self._stamp)
            self._commanded = self._commanded.advance(self._command, duration_s)
            self._measured = self._measured.advance(odometry.velocity, duration_s)
        self._stamp, self._command = stamp, command
        if self._start is not None:
            result = self._evaluate_window(self._start, odometry, view)
            if result is None:
                return
            self.is_mobile = result
            self.commit_if_mobile()
            self._pending.clear()
        self._start = _WindowStart(stamp, odometry.pose, _get_landmarks(view))
        self._commanded = self._measured = _Integral()

    def _evaluate_window(self, start: _WindowStart, odometry: Odometry, view: View) -> bool | None:
        """Return whether the window passes, or None while it is undecided."""
        age_s = to_seconds(self._stamp - start.stamp)
        if age_s < _MIN_WINDOW_S:
            return None
        wheel_ratios = list(_compute_wheel_ratios(self._commanded, self._measured))
        step = start.odometry_pose.compute_displacement_to(odometry.pose)
        scene_ratios = list(_compute_scene_ratios(start.landmarks, _get_landmarks(view), step))
        if not all(ratio >= _MIN_MOTION_RATIO for ratio in (*wheel_ratios, *scene_ratios)):
            return False
        if scene_ratios:
            return True
        if age_s < _MAX_WINDOW_S:
            return None
        # An action that commands no net motion is rightly counted as making no progress.
        return self.is_mobile and not wheel_ratios


def _get_landmarks(view: View) -> dict[str, Body]:
    is_dribbled = view.holds_ball or (view.ball and view.ball.distance < _MIN_BALL_DISTANCE_M)
    bodies = (view.goal, view.own_goal, None if is_dribbled else view.ball, *view.teammates)
    return {body.name: body for body in bodies if body is not None}


def _compute_wheel_ratios(commanded: _Integral, measured: _Integral) -> Iterator[float]:
    """Yield odometry over command, for each of translation and rotation that is significant."""
    if abs(commanded.translation) >= _MIN_DISTANCE_M:
        yield (measured.translation / commanded.translation).real
    if abs(commanded.rotation) >= _MIN_ANGLE_RAD:
        yield measured.rotation / commanded.rotation


def _compute_scene_ratios(
    before: dict[str, Body], after: dict[str, Body], step: Pose
) -> Iterator[float]:
    """Yield seen over expected change of each distance and bearing that `step` should change.

    The ratios have no sign, so that a landmark that moves by itself seldom fails a window.
    """
    for name in before.keys() & after.keys():
        old, new = before[name], after[name]
        expected = Body(name, *step.to_local(old.x, old.y))
        distance_change = abs(expected.distance - old.distance)
        if distance_change >= max(_MIN_DISTANCE_M, 3 * math.hypot(old.sigma, new.sigma)):
            yield abs(new.distance - old.distance) / distance_change
        bearing_change = abs(wrap_angle(expected.bearing - old.bearing))
        if bearing_change >= _MIN_ANGLE_RAD:
            yield abs(wrap_angle(new.bearing - old.bearing)) / bearing_change
