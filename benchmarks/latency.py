"""Latency from frame publication to `cmd_vel` reception, compared with empty rclpy relays.

The robot stands among ten others, five of each team, and plays a match by a playbook learned from
ten minutes, with learning on. The relays publish messages of the real nodes, so hops and sizes are
the same. The `cpu_*` figures are each process's CPU time per frame, which depends less on the load.
"""

import cmath
import math
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import psutil
from rclpy.serialization import serialize_message

from benchmarks.empty_relays import TOPICS_BY_STAGE
from benchmarks.match_speed import WATCHED_MINUTES, learn_playbook
from harness.ros_rig import (
    NAMESPACE,
    STAMPED_CMD_VEL,
    ModelPaths,
    Rig,
    StationaryRobot,
    open_rig,
)
from hmm_imitation.messages import get_header_stamp
from hmm_imitation.nodes.runtime import topics
from hmm_imitation.recordings.skills import save_skills
from hmm_imitation.recordings.teams import save_team
from hmm_imitation.settings import Settings
from hmm_imitation.sim.starts import Placement, Start
from hmm_imitation.training.model_cache import get_default_skills
from hmm_imitation.world.records import Pose

NAMES = ("latency_vs_empty_chain", "frames_lost")
FRAME_RATE_HZ = 60.0
_WARMUP_S = 3.0
_VISIBLE_ROBOT_COUNT = 10
_OBSERVER_POSITION_M, _RING_RADIUS_M = complex(-3.0, 0.5), 3.0


def _create_ring_placement(index: int) -> Placement:
    """Return a robot on a ring round the observer, which leaves the ball and both goals in view."""
    bearing = math.tau * (index + 0.5) / _VISIBLE_ROBOT_COUNT
    position = _OBSERVER_POSITION_M + cmath.rect(_RING_RADIUS_M, bearing)
    team = "teammate" if index % 2 else "opponent"
    return Placement(f"{team}{index}", Pose(position.real, position.imag), team)


class MatchRobot(StationaryRobot):
    """A stationary robot with the ball and `_VISIBLE_ROBOT_COUNT` robots in view."""

    START = Start(
        (
            Placement(NAMESPACE, Pose(_OBSERVER_POSITION_M.real, _OBSERVER_POSITION_M.imag, 0.2)),
            *map(_create_ring_placement, range(_VISIBLE_ROBOT_COUNT)),
        ),
        ball=(-1.0, 0.7),
    )


class LatencyResult(NamedTuple):
    """Latency of each frame that resulted in motion, and the fraction of frames that did not.

    A frame that the camera did not publish on schedule also counts as lost.
    """

    latencies_ms: np.ndarray
    lost_fraction: float
    achieved_rate_hz: float
    cpu_ms_by_process: dict[str, float]


def measure(
    duration_s: float = 20.0,
    long_duration_s: float = 300.0,
    watched_minutes: float = WATCHED_MINUTES,
) -> dict[str, float]:
    """Measure latency for the worse of the two process layouts, and frame loss for the
    default one.
    """
    metrics = {}
    with TemporaryDirectory() as temporary_directory:
        directory = Path(temporary_directory)
        models = _save_models(directory, watched_minutes)
        for layout in ("separate", "composed"):
            stack_result = run_stack(models, directory, layout == "composed", duration_s)
            relay_result = run_relays(directory, layout == "composed", duration_s)
            metrics[f"latency_{layout}_vs_empty"] = np.median(
                stack_result.latencies_ms
            ) / np.median(relay_result.latencies_ms)
            for name, run in ((layout, stack_result), (f"{layout}_empty", relay_result)):
                metrics[f"latency_{name}_ms"] = np.median(run.latencies_ms)
                metrics[f"latency_{name}_p99_ms"] = np.percentile(run.latencies_ms, 99)
                metrics |= {
                    f"cpu_{name}_{process}_ms": cpu_ms
                    for process, cpu_ms in run.cpu_ms_by_process.items()
                }
        large_image_result = run_stack(models, directory, False, long_duration_s, 1280, 1024)
    ratios = (metrics["latency_separate_vs_empty"], metrics["latency_composed_vs_empty"])
    return {
        "latency_vs_empty_chain": max(ratios),
        **metrics,
        "frames_lost": large_image_result.lost_fraction,
        "frames_sent_per_second": large_image_result.achieved_rate_hz,
        "latency_1280_ms": np.median(large_image_result.latencies_ms),
        "latency_1280_p99_ms": np.percentile(large_image_result.latencies_ms, 99),
    }


def run_stack(
    models: ModelPaths, sample_directory: Path, composed: bool, duration_s: float, *size: int
) -> LatencyResult:
    """Measure the stack with motion and learning on. Writes one message per topic to
    `sample_directory`.
    """
    with open_rig() as rig:
        robot = MatchRobot(rig, _create_settings(*size), FRAME_RATE_HZ)
        rig.start_heartbeat("play")
        robot.start_nodes(models, composed, **{"ros.cmd_vel_type": "TwistStamped"})
        robot.enable_motion()
        for _, topic in TOPICS_BY_STAGE.values():
            (sample_directory / topic.name).write_bytes(
                serialize_message(rig.wait_for_message(topic))
            )
        views = rig.wait_for_message(topics.VIEWS)
        if len(views.others) < _VISIBLE_ROBOT_COUNT or not views.own[0].ball:
            raise RuntimeError(
                f"{_VISIBLE_ROBOT_COUNT} robots and 1 ball should be in view, not"
                f" {len(views.others)} and {len(views.own[0].ball)}"
            )
        return _measure_latency(rig, robot, duration_s)


def run_relays(
    sample_directory: Path, composed: bool, duration_s: float, *size: int
) -> LatencyResult:
    """Measure relay nodes that publish the messages in `sample_directory`."""
    with open_rig() as rig:
        robot = MatchRobot(rig, _create_settings(*size), FRAME_RATE_HZ)
        for names in [list(TOPICS_BY_STAGE)] if composed else [[name] for name in TOPICS_BY_STAGE]:
            command = [
                sys.executable,
                "-m",
                "benchmarks.empty_relays",
                str(sample_directory),
                *names,
            ]
            rig.process_group.start_command("stack" if composed else names[0], command)
        rig.wait_for_message(STAMPED_CMD_VEL)
        return _measure_latency(rig, robot, duration_s)


def _save_models(directory: Path, watched_minutes: float) -> ModelPaths:
    settings, models = Settings(), ModelPaths(directory / "behaviors.npz", directory / "team.npz")
    save_skills(models.behaviors, get_default_skills(settings))
    save_team(models.team, learn_playbook(watched_minutes), settings)
    return models


def _read_cpu_times(rig: Rig) -> dict[str, float]:
    """Return the CPU time in s of each process of `rig`, by executable."""
    return {
        label.rpartition("/")[2]: sum(psutil.Process(process.pid).cpu_times()[:2])
        for label, process in rig.process_group.processes_by_label.items()
    }


def _create_settings(width: int = 640, height: int = 480) -> Settings:
    return Settings.model_validate({"sim": {"image_width": width, "image_height": height}})


def _measure_latency(rig: Rig, robot: StationaryRobot, duration_s: float) -> LatencyResult:
    arrivals: dict[int, int] = {}
    rig.subscribe_topic(
        STAMPED_CMD_VEL, lambda m: arrivals.setdefault(get_header_stamp(m), time.time_ns())
    )
    stopped_stamps: set[int] = set()
    rig.subscribe_topic(
        topics.DRIVE_STATE, lambda m: m.stopped and stopped_stamps.add(get_header_stamp(m))
    )
    rig.spin_for(_WARMUP_S)
    first_index, start_cpu_times = len(robot.sent_stamps), _read_cpu_times(rig)
    rig.spin_for(duration_s)
    sent_stamps = robot.sent_stamps[first_index:]
    cpu_ms_by_process = {
        label: 1000 * (cpu_time - start_cpu_times[label]) / len(sent_stamps)
        for label, cpu_time in _read_cpu_times(rig).items()
    }
    rig.spin_for(1.0)
    driven_stamps = [
        stamp for stamp in sent_stamps if stamp in arrivals and stamp not in stopped_stamps
    ]
    if not driven_stamps:
        raise RuntimeError("no frame resulted in motion; the machine may be overloaded")
    delays = np.array([arrivals[stamp] - stamp for stamp in driven_stamps]) / 1e6
    scheduled_count = max(len(sent_stamps), FRAME_RATE_HZ * duration_s - 1)
    return LatencyResult(
        delays,
        1 - len(driven_stamps) / scheduled_count,
        len(sent_stamps) / duration_s,
        cpu_ms_by_process,
    )
