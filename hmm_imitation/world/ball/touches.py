"""Streaming detector of touches: changes in the ball's motion near a player.

A free ball keeps its direction and only loses speed. The detector compares the ball's mean
velocities over a window before and a window after each sample, and takes a local maximum of the
change that friction cannot explain as a touch by the nearest player. The window and the threshold
follow the position noise, which is measured while no player is near the ball. Lengths and speeds
are multiples of the control radius, so the same thresholds serve robots and humans.

Points and velocities are complex numbers, x + iy, in the fixed frame of the scenes.
"""

import cmath
import math
import statistics
from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

from hmm_imitation.world.ball.scale import ControlRadius
from hmm_imitation.world.records import Body, Player, Scene
from hmm_imitation.world.stamps import to_seconds

_MIN_WINDOW_S, _MAX_WINDOW_S = 0.07, 0.28
_MAX_BALL_AGE_S = 0.25
"""A ball whose track has not been updated for longer is missing."""
_MAX_SAMPLE_GAP_S = 0.55
_MAX_SPEED_M_S, _MAX_SPEED_RADII_S = 20.0, 48.0
"""A ball that is displaced faster than both limits has jumped."""
_FRICTION_PER_S = 0.9
"""Largest fraction of its speed that a free ball loses per second; the 2D league has 0.62."""
_MIN_CHANGE_RADII_S = 0.6
_RELATIVE_CHANGE = 0.2
"""Velocity change of a touch, as a fraction of the ball's speed, on top of the other terms."""
_NOISE_FACTOR, _WINDOW_NOISE_FACTOR = 5.0, 4.0
_NOISE_SAMPLE_COUNT, _NOISE_BATCH_SIZE = 128, 8
_NEAR_REACH_RADII, _FAR_REACH_RADII = 1.4, 2.2
"""Reach of a player for a change just at the threshold, and for one of three times that size."""
_MAX_POSITION_ERROR_RADII = 1.2
_CARRY_TIME_S = 0.3
_MIN_LEAVING_SPEED_RADII_S = 4.0
_SAME_COURSE_RAD = 0.35


class Touch(NamedTuple):
    """One contact between a player and the ball.

    Attributes:
        scene: Scene at the contact.
        player: Player that touched the ball.
        position: Ball position, in m.
        incoming: Ball velocity before the contact, in m/s; 0 if the ball was missing.
        outgoing: Ball velocity after the contact, in m/s; `incoming` if it went missing.
        is_carried: Whether the player keeps the ball at its body.
    """

    scene: Scene
    player: Player
    position: complex
    incoming: complex
    outgoing: complex
    is_carried: bool


@dataclass(slots=True)
class _Sample:
    """A scene with a usable ball, and the motion change at it once that is known."""

    scene: Scene
    time: float
    position: complex
    sigma: float
    nearest: Player | None
    distance: float
    holder: Player | None
    incoming: complex = 0j
    outgoing: complex = 0j
    change: float = 0.0
    threshold: float = math.inf


def get_position(body: Body) -> complex:
    """Return the position of `body` as x + iy."""
    return complex(body.x, body.y)


def get_max_ball_speed(control_radius: float) -> float:
    """Return the speed in m/s above which the ball has jumped, for a control radius in m."""
    return max(_MAX_SPEED_M_S, _MAX_SPEED_RADII_S * control_radius)


class TouchDetector:
    """Finds touches in a stream of scenes, one window and one sample after they happen."""

    def __init__(self, radius: ControlRadius) -> None:
        self._radius = radius
        self._max_speed = get_max_ball_speed(radius.value)
        self._samples: deque[_Sample] = deque()
        self._next_index = 0
        self._is_first_sample_pending = True
        self._carrier, self._carry_start = "", 0.0
        self._noise, self._noise_count = 0.0, 0
        self._noise_samples: deque[float] = deque(maxlen=_NOISE_SAMPLE_COUNT)
        self._last_touch: Touch | None = None
        self._origin: int | None = None

    def step(self, scene: Scene, holder: Player | None) -> list[Touch]:
        """Add a scene and return the touches that it confirms, in order of time.

        Args:
            scene: Scene in a fixed frame, later than the previous one.
            holder: Player that holds the ball in this scene, if any.
        """
        if self._origin is None:
            self._origin = scene.stamp
        time = to_seconds(scene.stamp - self._origin)
        sample = _create_sample(scene, time, holder)
        touches = []
        if self._samples and self._is_discontinuous(time, sample):
            touches = self.flush()
        if sample is not None:
            self._samples.append(sample)
            touches += self._evaluate_samples(time - self._get_window(sample))
        return touches

    def flush(self) -> list[Touch]:
        """End the ball's track and return its remaining touches. The noise estimate is kept."""
        touches = self._evaluate_samples(math.inf)
        if self._samples:
            touches += self._find_touch(len(self._samples) - 1)
        self._samples.clear()
        self._next_index, self._is_first_sample_pending, self._carrier = 0, True, ""
        return touches

    def _is_discontinuous(self, time: float, sample: _Sample | None) -> bool:
        previous = self._samples[-1]
        interval = time - previous.time
        if not 0 < interval <= _MAX_SAMPLE_GAP_S:
            return True
        if sample is None:
            return False
        tolerance = _NOISE_FACTOR * max(sample.sigma, previous.sigma, self._noise)
        return abs(sample.position - previous.position) > self._max_speed * interval + tolerance

    def _get_window(self, sample: _Sample) -> float:
        """Return the window in s at which the noise weighs about as much as the minimum change."""
        noise = max(sample.sigma, self._noise)
        window = _WINDOW_NOISE_FACTOR * noise / (_MIN_CHANGE_RADII_S * self._radius.value)
        return min(max(window, _MIN_WINDOW_S), _MAX_WINDOW_S)

    def _evaluate_samples(self, until_time: float) -> list[Touch]:
        samples, touches = self._samples, []
        while self._next_index < len(samples) and samples[self._next_index].time <= until_time:
            self._measure_change(self._next_index)
            if self._next_index:
                touches += self._find_touch(self._next_index - 1)
            self._next_index += 1
        while self._next_index > 2 and (
            samples[self._next_index - 2].time - samples[1].time > _MAX_WINDOW_S
        ):
            samples.popleft()
            self._next_index -= 1
        return touches

    def _measure_change(self, index: int) -> None:
        samples = self._samples
        sample = samples[index]
        window = self._get_window(sample)
        first = last = index
        while first and sample.time - samples[first].time < window:
            first -= 1
        while last + 1 < len(samples) and samples[last].time - sample.time < window:
            last += 1
        before, after = sample.time - samples[first].time, samples[last].time - sample.time
        if before:
            sample.incoming = (sample.position - samples[first].position) / before
        if after:
            sample.outgoing = (samples[last].position - sample.position) / after
        if not (before and after):
            sample.outgoing = sample.outgoing or sample.incoming
            return
        span = 2 * before * after / (before + after)
        sample.change = _get_unexplained_change(sample.incoming, sample.outgoing, span)
        speed = max(abs(sample.incoming), abs(sample.outgoing))
        sample.threshold = _RELATIVE_CHANGE * speed + math.hypot(
            _MIN_CHANGE_RADII_S * self._radius.value,
            _NOISE_FACTOR * max(sample.sigma, self._noise) / span,
        )
        if sample.distance > 2 * _FAR_REACH_RADII * self._radius.value:
            # A second difference of white noise in two axes has a median length of three sigma.
            self._noise_samples.append(sample.change * span / 3)
            self._noise_count += 1
            if self._noise_count % _NOISE_BATCH_SIZE == 0:
                self._noise = statistics.median(self._noise_samples)

    def _find_touch(self, index: int) -> list[Touch]:
        samples = self._samples
        sample = samples[index]
        is_first, self._is_first_sample_pending = self._is_first_sample_pending, False
        is_last = index + 1 == len(samples)
        is_carried = self._update_carrier(sample)
        player = sample.holder if is_carried else None
        if player is None:
            if is_first or is_last:
                # The ball appears or disappears at a player, as at a throw-in or a catch.
                # It also disappears just after a kick that is too fast to track.
                is_leaving = not is_first and samples[index - 1].distance < self._radius.value
                reach = (
                    self._get_reach(sample, 0.0) if is_first or is_leaving else self._radius.value
                )
                if is_first != is_last and sample.distance < reach:
                    player = sample.nearest
            elif sample.change > sample.threshold and self._is_peak(index):
                player = self._find_cause(index)
        if player is None:
            return []
        velocities = sample.incoming, sample.outgoing
        self._last_touch = Touch(sample.scene, player, sample.position, *velocities, is_carried)
        return [self._last_touch]

    def _is_peak(self, index: int) -> bool:
        """Return whether the change exceeds those of the adjacent samples that are near it."""
        sample = self._samples[index]
        previous, following = (
            0.0 if self._are_separate(sample, other) else other.change
            for other in (self._samples[index - 1], self._samples[index + 1])
        )
        return previous <= sample.change > following

    def _are_separate(self, sample: _Sample, other: _Sample) -> bool:
        """Return whether two adjacent samples can hold a touch each."""
        radius = self._radius.value
        if abs(other.position - sample.position) > 2 * _FAR_REACH_RADII * radius:
            return True
        return (
            abs(other.time - sample.time) >= self._get_window(sample)
            and max(sample.distance, other.distance) < radius
            and (sample.nearest and sample.nearest.body.name)
            != (other.nearest and other.nearest.body.name)
        )

    def _update_carrier(self, sample: _Sample) -> bool:
        """Return whether the sample's holder carries the ball rather than lets it roll past."""
        holder = sample.holder
        if holder is None:
            self._carrier = ""
            return False
        if holder.holds_ball:
            # A sensor's report can lag behind a kick.
            offset = sample.position - get_position(holder.body)
            is_leaving = (sample.incoming * offset.conjugate()).real > (
                _MIN_LEAVING_SPEED_RADII_S * self._radius.value * abs(offset)
            )
            return not (is_leaving and abs(offset) > self._get_reach(sample, 0.0))
        ball_velocity = (sample.incoming + sample.outgoing) / 2
        slip = abs(ball_velocity - complex(holder.body.vx, holder.body.vy))
        is_slipping = slip > max(0.5 * abs(ball_velocity), _MIN_CHANGE_RADII_S * self._radius.value)
        if is_slipping or holder.body.name != self._carrier:
            self._carrier, self._carry_start = holder.body.name, sample.time
        return sample.time - self._carry_start >= _CARRY_TIME_S

    def _find_cause(self, index: int) -> Player | None:
        """Return the nearest player around a motion change, if it is within reach."""
        samples = self._samples
        sample = samples[index]
        if self._is_continued_kick(sample):
            return None
        strength = min((sample.change / sample.threshold - 1) / 2, 1.0)
        reach = self._get_reach(sample, strength)
        if strength == 1.0 and sample.distance < reach:
            self._radius.add_touch(sample.distance)
        if sample.distance < self._radius.value:
            return sample.nearest
        closest = min(
            (samples[index - 1], sample, samples[index + 1]),
            key=lambda other: other.distance + 0.5 * abs(other.position - sample.position),
        )
        return closest.nearest if closest.distance < reach else None

    def _is_continued_kick(self, sample: _Sample) -> bool:
        """Return whether a filtered ball track is still gaining speed from the last touch."""
        touch = self._last_touch
        return (
            touch is not None
            and to_seconds(sample.scene.stamp - touch.scene.stamp) < 1.5 * self._get_window(sample)
            and abs(sample.outgoing) > abs(sample.incoming)
            and abs(cmath.phase(sample.outgoing * touch.outgoing.conjugate())) < _SAME_COURSE_RAD
            and abs(touch.outgoing) > sample.threshold
        )

    def _get_reach(self, sample: _Sample, strength: float) -> float:
        error = min(
            3 * max(sample.sigma, self._noise), _MAX_POSITION_ERROR_RADII * self._radius.value
        )
        radii = _NEAR_REACH_RADII + strength * (_FAR_REACH_RADII - _NEAR_REACH_RADII)
        return radii * self._radius.value + error


def _create_sample(scene: Scene, time: float, holder: Player | None) -> _Sample | None:
    ball = scene.ball
    if ball is None or not ball.age <= _MAX_BALL_AGE_S:
        return None
    nearest, distance = None, math.inf
    for player in scene.players:
        candidate = math.hypot(player.body.x - ball.x, player.body.y - ball.y)
        if candidate < distance and player.team != "obstacle":
            nearest, distance = player, candidate
    return _Sample(scene, time, get_position(ball), ball.sigma, nearest, distance, holder)


def _get_unexplained_change(incoming: complex, outgoing: complex, interval: float) -> float:
    """Return the distance in m/s from `outgoing` to the velocities that friction allows."""
    speed = abs(incoming)
    if not speed:
        return abs(outgoing)
    aligned = outgoing * incoming.conjugate() / speed
    slowest = speed * math.exp(-_FRICTION_PER_S * interval)
    return abs(aligned - min(max(aligned.real, slowest), speed))
