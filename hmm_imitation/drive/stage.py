"""The `drive` stage: applies all limits and stops to each command before it reaches the
hardware.
"""

from hmm_imitation.drive.ball_containment import (
    compute_fetch_bounds,
    compute_line_bounds,
    limit_turn,
)
from hmm_imitation.drive.clearance import (
    VelocityBound,
    compute_allowed_fraction,
    compute_field_bounds,
    compute_obstacle_bounds,
    list_unmarked_obstacles,
    project_onto_bounds,
)
from hmm_imitation.drive.crossing import choose_detour_side, compute_crossing_bounds
from hmm_imitation.drive.kick_interlock import find_kick_refusal
from hmm_imitation.drive.permission import SafetySwitches
from hmm_imitation.drive.person_memory import PersonMemory
from hmm_imitation.drive.pose_estimate import PoseEstimate
from hmm_imitation.drive.steering import Steering, is_retreating_with_teammate
from hmm_imitation.drive.watchdog import Watchdog
from hmm_imitation.settings import Settings
from hmm_imitation.world.geometry import clamp_magnitude, limit_length, rotate_vector
from hmm_imitation.world.heartbeat import HeartbeatMonitor
from hmm_imitation.world.records import (
    Command,
    DriveState,
    GameState,
    Motion,
    Pose,
    Velocity,
    Views,
)
from hmm_imitation.world.stamps import to_seconds
from hmm_imitation.world.stop_reasons import KickRefusal, KickRefusalReason, StopReason

STOP = Motion()
_MAX_CONTROL_INTERVAL_S = 0.1
_BOUND_PROJECTION_ITERATIONS = 3
_PERSON_DETOUR_DISTANCE_M = 3.5


class Drive:
    """Applies motion limits, obstacle and field bounds, the watchdog and the operator's stops.

    `now` is always in nanoseconds on a monotonic clock.

    Attributes:
        stop_reason: Why the robot is stopped; None while it may drive.
        kick_refusal: Why the last command's kick was refused; None otherwise.
    """

    def __init__(
        self, settings: Settings, enabled: bool = True, needs_heartbeat: bool = False
    ) -> None:
        self.settings = settings
        self.switches = SafetySwitches(enabled)
        self._heartbeat = HeartbeatMonitor(needs_heartbeat)
        self._stopped_at: int | None = None
        self._is_match = False
        self._reported_stop_reason: StopReason | None = None
        self.reset()

    def reset(self) -> None:
        """Clear the command history. The game state and the safety switches are preserved."""
        self._watchdog = Watchdog()
        self._pose_estimate = PoseEstimate()
        self._people = PersonMemory()
        self._steering = Steering()
        self._pose: Pose | None = None
        self._velocity = Velocity()
        self._kicked_at: int | None = None
        self.stop_reason: StopReason | None = None
        self.kick_refusal: KickRefusal | None = None

    def set_game_state(self, state: GameState, now: int) -> None:
        """Record the operator's game `state`, received at time `now`."""
        self._heartbeat.handle_game_state(state, now)
        self._is_match = bool(state.phase)
        self.stop_reason = self.stop_reason or self._heartbeat.get_stop_reason(
            now, self.settings.drive.heartbeat_timeout
        )

    def set_emergency_stop(self, pressed: bool) -> None:
        """Set the state of the emergency button.

        A new emergency stop restarts the `zeros_for` period, even if the robot is already stopped.
        """
        if pressed and not self.switches.latched:
            self._stopped_at = None
        self.switches.set_emergency_stop(pressed)
        self.stop_reason = self.switches.get_stop_reason() or self.stop_reason

    def step(self, command: Command, now: int, clock: int | None = None) -> Motion:
        """Convert one command into the motion to send to the hardware.

        Args:
            command: Requested motion, with the views from which it was derived.
            now: Monotonic time, nanoseconds.
            clock: Current time on the clock of `command.stamp`, or None to skip the frame age
                check.

        Returns:
            The limited motion, or `STOP` if `stop_reason` is set.
        """
        self._watchdog.record_command(command, now, clock, self.settings.drive)
        self.kick_refusal = None
        views, interval = command.views, self._watchdog.frame_interval_s
        if self._watchdog.get_stop_reason(now, self.settings.drive):
            self._pose_estimate = PoseEstimate()
        else:
            self._pose = self._pose_estimate.step(views, interval, self.settings)
            self._people.step(views, interval, self.settings.drive)
        if self._update_stop_state(now):
            return STOP
        if hidden := self._people.hidden:
            command = command._replace(views=views._replace(obstacles=(*views.obstacles, *hidden)))
        self._velocity = self._limit_velocity(command)
        return Motion(self._velocity, command.motion.dribbler, self._limit_kick(command, now))

    def poll_stop(self, now: int) -> Motion | None:
        """Check the stop conditions; call this periodically, whether or not commands arrive.

        Returns:
            `STOP` during the `zeros_for` period of a stop, otherwise None (nothing to publish).
        """
        return STOP if self._update_stop_state(now) and self.should_publish(now) else None

    @property
    def has_unreported_change(self) -> bool:
        """Whether `stop_reason` has changed since the last `report_state`."""
        return self.stop_reason != self._reported_stop_reason

    def report_state(self, stamp: int, motion: Motion) -> DriveState:
        """Return the feedback for the upstream stages on the `motion` sent at `stamp`."""
        self._reported_stop_reason = self.stop_reason
        return DriveState(stamp, motion, self.stop_reason or "")

    def should_publish(self, now: int) -> bool:
        """Return False after `zeros_for` in a stop, so that a joystick can take over."""
        zeros_duration_s = self.settings.drive.zeros_for
        return self._stopped_at is None or to_seconds(now - self._stopped_at) <= zeros_duration_s

    def _update_stop_state(self, now: int) -> bool:
        """Update `stop_reason` and the stop time; return whether the robot must stop."""
        drive = self.settings.drive
        is_pose_missing = drive.keep_on_field and self._pose is None
        self.stop_reason = (
            self.switches.get_stop_reason()
            or self._heartbeat.get_stop_reason(now, drive.heartbeat_timeout)
            or self._watchdog.get_stop_reason(now, drive)
            or (StopReason.POSE_UNKNOWN if is_pose_missing else None)
        )
        if not self.stop_reason:
            self._stopped_at = None
            return False
        self._velocity = Velocity()
        if self._stopped_at is None:
            self._stopped_at = now
        return True

    def _limit_velocity(self, command: Command) -> Velocity:
        settings, robot, views = self.settings, self.settings.robot, command.views
        vx, vy, omega = command.motion.velocity
        held = views.status.ball_held
        pose = self._pose if settings.drive.keep_on_field else None
        obstacle_limits = compute_obstacle_bounds(views, pose, settings)
        boundary_limits = [] if pose is None else compute_field_bounds(pose, settings)
        if held and pose is not None:
            boundary_limits += compute_line_bounds(pose, self._velocity.omega, settings)
        loose_ball = None if held or views.own is None else views.own.ball
        desired, people = limit_length(vx, vy, robot.max_speed), list_unmarked_obstacles(views)
        if self._is_match and not any(p.distance < _PERSON_DETOUR_DISTANCE_M for p in people):
            # The match executor plans the path. A detour would follow a moving robot indefinitely.
            vx, vy = self._steering.step(desired, [], obstacle_limits + boundary_limits, None)
        else:
            vx, vy = self._steering.step(
                desired, obstacle_limits, boundary_limits, loose_ball, choose_detour_side(views)
            )
            if held and is_retreating_with_teammate(desired, vx, vy, views):
                # The holder waits, so that the teammate has a stationary robot to go around.
                vx = vy = 0.0
        if held and pose is not None:
            vx, vy, omega = limit_turn(Velocity(vx, vy, omega), pose, settings)
            vx, vy = limit_length(vx, vy, robot.max_speed)
        if held and command.motion.dribbler:
            omega = clamp_magnitude(omega, robot.max_turn_rate_with_ball)
            if -vx > robot.max_reverse_with_ball:
                fraction = robot.max_reverse_with_ball / -vx
                vx, vy = fraction * vx, fraction * vy
        # These bounds slow the robot on its course; steering makes no detour for them.
        bounds = (
            compute_crossing_bounds(views, (vx, vy), self._velocity, settings) if people else []
        )
        bounds += self._compute_creep_bounds(views) + obstacle_limits + boundary_limits
        if loose_ball is not None and pose is not None and command.motion.dribbler:
            bounds += compute_fetch_bounds(pose, loose_ball, settings)
        fraction = compute_allowed_fraction(vx, vy, bounds)
        target_velocity = Velocity(
            fraction * vx, fraction * vy, clamp_magnitude(omega, robot.max_turn_rate)
        )
        return self._limit_acceleration(target_velocity, bounds)

    def _compute_creep_bounds(self, views: Views) -> list[VelocityBound]:
        """Bounds that brake to `drive.creep_speed` where a person was last seen long ago."""
        if not self._people.stale:
            return []
        views, speed = (
            views._replace(obstacles=tuple(self._people.stale)),
            self.settings.drive.creep_speed,
        )
        bounds = compute_obstacle_bounds(views, None, self.settings)
        return [bound._replace(speed=max(bound.speed, speed)) for bound in bounds]

    def _limit_acceleration(
        self, target_velocity: Velocity, bounds: list[VelocityBound]
    ) -> Velocity:
        """Approach `target_velocity` within the acceleration limits over the ground."""
        robot, last_velocity = self.settings.robot, self._velocity
        interval = min(self._watchdog.frame_interval_s, _MAX_CONTROL_INTERVAL_S)
        max_velocity_change = robot.max_acceleration * interval
        vx, vy = rotate_vector(last_velocity.vx, last_velocity.vy, -last_velocity.omega * interval)
        dx, dy = limit_length(target_velocity.vx - vx, target_velocity.vy - vy, max_velocity_change)
        # Braking to satisfy `bounds` has priority over reaching the target velocity.
        for _ in range(_BOUND_PROJECTION_ITERATIONS if bounds else 0):
            projected = project_onto_bounds(vx + dx, vy + dy, bounds)
            if projected == (vx + dx, vy + dy):
                break
            dx, dy = limit_length(projected[0] - vx, projected[1] - vy, max_velocity_change)
        omega_change = clamp_magnitude(
            target_velocity.omega - last_velocity.omega, robot.max_turn_acceleration * interval
        )
        return Velocity(vx + dx, vy + dy, last_velocity.omega + omega_change)

    def _limit_kick(self, command: Command, now: int) -> float:
        """Return the permitted kick speed, or 0 after setting `kick_refusal`."""
        speed = min(command.motion.kick, self.settings.robot.max_kick)
        if speed <= 0:
            return 0.0
        interval = self.settings.drive.kick_interval
        if self._kicked_at is not None and 0 <= to_seconds(now - self._kicked_at) < interval:
            self.kick_refusal = KickRefusal(KickRefusalReason.RECHARGING)
        else:
            self.kick_refusal = find_kick_refusal(command.views, self._pose, speed, self.settings)
        if self.kick_refusal:
            return 0.0
        self._kicked_at = now
        return speed
