"""Errors of perception against the ground truth of a simulator."""

import math
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from hmm_imitation.perception.stage import Perception
from hmm_imitation.settings import Settings
from hmm_imitation.sim.simulator import Simulator, SimulatorFactory
from hmm_imitation.sim.starts import Placement, Start, sample_start
from hmm_imitation.world.geometry import rotate_vector, wrap_angle
from hmm_imitation.world.records import Motion, Percepts, Pose, Velocity

_MIN_BALL_DISTANCE_M, _MAX_BALL_DISTANCE_M = 0.5, 6.0
_FRAMES_PER_SCENE = 7
"""All frames are scored, including the first and those in which the ball is occluded."""


def sample_scene(settings: Settings, rng: np.random.Generator) -> Start:
    """Sample a start with the ball 0.5 to 6 m and a teammate 1 to 8 m from a random observer."""
    while True:
        (observer,) = sample_start(settings, ["me"], rng).robots
        ball, teammate = (
            observer.pose.to_parent(
                *rotate_vector(rng.uniform(*distance_range), 0.0, rng.uniform(-math.pi, math.pi))
            )
            for distance_range in ((_MIN_BALL_DISTANCE_M, _MAX_BALL_DISTANCE_M), (1.0, 8.0))
        )
        is_on_field = all(settings.field.contains_point(*position) for position in (ball, teammate))
        if is_on_field and math.dist(ball, teammate) > 0.5:
            return Start((observer, Placement("mate", Pose(*teammate))), ball)


def measure_detection_errors(
    create_simulator: SimulatorFactory, seeds: range
) -> dict[str, list[float]]:
    """Return the ball's relative `range` errors, and bearing errors in degrees by kind,
    in motion.
    """
    settings, errors = Settings(), defaultdict[str, list[float]](list)
    for seed in seeds:
        rng = np.random.default_rng(seed)
        simulator = create_simulator(settings, sample_scene(settings, rng), seed)
        perception = Perception(settings, simulator.camera)
        motions = {name: Motion(Velocity(*rng.uniform(-0.7, 0.7, 3))) for name in simulator.robots}
        for _ in range(_FRAMES_PER_SCENE):
            percepts = perception.step(simulator.render_frame("me"), simulator.get_odometry("me"))
            for name, error in _iter_frame_errors(percepts, simulator):
                errors[name].append(error)
            simulator.step(motions)
    return errors


def _iter_frame_errors(percepts: Percepts, simulator: Simulator) -> Iterator[tuple[str, float]]:
    truth = simulator.get_scene()
    for kind, body in (
        ("ball", truth.ball),
        ("goal", truth.goal),
        ("teammate", truth.players[1].body),
    ):
        x, y = simulator.get_pose("me").to_local(body.x, body.y)
        distance, bearing = math.hypot(x, y), math.atan2(y, x)
        # Behaviors use the nearest track of a kind, so score that one.
        tracks = (track for track in percepts.tracks if track.kind == kind)
        track = min(tracks, key=lambda track: track.distance, default=None)
        yield kind, abs(math.degrees(wrap_angle(track.bearing - bearing))) if track else math.inf
        if kind == "ball" and _MIN_BALL_DISTANCE_M <= distance <= _MAX_BALL_DISTANCE_M:
            yield "range", abs(track.distance / distance - 1) if track else math.inf


def compute_90th_percentile(errors: list[float]) -> float:
    """Return the 90th percentile without interpolation, so that infinite errors are handled."""
    return float(np.percentile(errors, 90, method="higher"))
