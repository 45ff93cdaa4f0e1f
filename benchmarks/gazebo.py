"""Accuracy of perception on Gazebo's frames, against Gazebo's ground truth."""

import math
from collections import defaultdict

import numpy as np

from harness.detection_errors import compute_90th_percentile, measure_detection_errors
from hmm_imitation.nodes.gazebo.server import Gazebo
from hmm_imitation.perception.stage import Perception
from hmm_imitation.settings import Settings
from hmm_imitation.settings.overrides import override_settings
from hmm_imitation.sim.simulator import SimulatorFactory
from hmm_imitation.sim.starts import sample_start
from hmm_imitation.world.geometry import limit_length
from hmm_imitation.world.records import Motion, Pose, Velocity

NAMES = ("gazebo_range_error", "gazebo_bearing_error", "gazebo_localization_error")

FIRST_SEED = 10_000
WHITE_GOAL_SETTINGS = override_settings(
    Settings(), field={"goal_color": "white", "own_goal_color": "white"}
)


def measure_pose_errors(
    create_simulator: SimulatorFactory, seeds: range, duration_s: float = 15.0
) -> dict[str, list[float]]:
    """Return position errors (m) of `pose` and of `odometry` alone, while turning at up
    to 1.5 m/s.
    """
    settings, errors = WHITE_GOAL_SETTINGS, defaultdict[str, list[float]](list)
    for seed in seeds:
        rng = np.random.default_rng(seed)
        simulator = create_simulator(settings, sample_start(settings, ["me"], rng), seed)
        perception, initial_pose = Perception(settings, simulator.camera), simulator.get_pose("me")
        # Perturb the initial pose, as manual placement is inexact.
        perception.set_pose(
            initial_pose.apply_displacement(Pose(*rng.uniform(-1, 1, 3) * (0.3, 0.3, 0.15)))
        )
        target, turn_rate = initial_pose[:2], 0.0
        while simulator.time < duration_s:
            true_pose, odometry = simulator.get_pose("me"), simulator.get_odometry("me")
            pose = perception.step(simulator.render_frame("me"), odometry).status.pose
            errors["pose"].append(math.dist(pose[:2], true_pose[:2]) if pose else math.inf)
            errors["odometry"].append(
                math.dist(initial_pose.apply_displacement(odometry.pose)[:2], true_pose[:2])
            )
            if math.dist(target, true_pose[:2]) < 0.5:
                target, turn_rate = sample_start(settings, [], rng).ball, rng.uniform(-1, 1)
            vx, vy = limit_length(*(2 * offset for offset in true_pose.to_local(*target)), 1.5)
            simulator.step({"me": Motion(Velocity(vx, vy, turn_rate))})
    return errors


def measure() -> dict[str, float]:
    with Gazebo() as gazebo:
        errors = measure_detection_errors(gazebo.episode, range(FIRST_SEED, FIRST_SEED + 40))
        errors |= measure_pose_errors(gazebo.episode, range(FIRST_SEED, FIRST_SEED + 3))
    percentiles = {name: compute_90th_percentile(samples) for name, samples in errors.items()}
    for name, samples in errors.items():
        print(
            f"  {name}: {percentiles[name]:.3f}, {samples.count(math.inf)} misses in {len(samples)}"
        )
    return {
        "gazebo_range_error": percentiles["range"],
        "gazebo_bearing_error": max(percentiles[kind] for kind in ("ball", "goal", "teammate")),
        "gazebo_localization_error": percentiles["pose"],
    }
