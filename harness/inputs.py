"""Generators of recordings of any length, and a timer of commands, for the benchmarks.

Soccer recordings repeat a few simulated demonstrations with continuous stamps.
"""

import json
import math
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from functools import cache
from itertools import count, cycle, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hmm_imitation.messages.image_codecs import encode_jpeg
from hmm_imitation.recordings.bag.writer import BagWriter
from hmm_imitation.recordings.cameras import save_camera
from hmm_imitation.recordings.skills import save_skills
from hmm_imitation.recordings.table.csv_io import write_table
from hmm_imitation.settings import Settings
from hmm_imitation.sim.mentors import OBSERVER, demonstrate
from hmm_imitation.training.model_cache import get_default_skills
from hmm_imitation.world.camera import Camera
from hmm_imitation.world.records import Odometry, Percepts, Scene
from hmm_imitation.world.stamps import to_seconds, to_stamp

FRAME_RATE_HZ = 30
SEEDS = (10000, 10001)


class Cost(NamedTuple):
    """Wall-clock time and CPU time summed over all cores, in seconds."""

    wall: float
    cpu: float


class _SimulatedFrame(NamedTuple):
    scene: Scene
    percepts: Percepts
    odometry: Odometry
    jpeg: bytes
    camera: Camera


def measure_command(*arguments: object, program: tuple[str, ...] = ("-m", "hmm_imitation")) -> Cost:
    """Run `hmm-imitation`, or another Python `program`, as a subprocess and return its cost."""
    before, start = os.times(), time.perf_counter()
    command = [sys.executable, *program, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    wall, after = time.perf_counter() - start, os.times()
    if result.returncode:
        raise RuntimeError(f"{' '.join(command)}: {result.stderr.strip()}")
    return Cost(wall, sum(after[2:4]) - sum(before[2:4]))


def write_camera_file(directory: Path) -> Path:
    """Write the simulated camera's calibration to `directory` and return its path."""
    save_camera(directory / "camera.yaml", _simulate_demonstrations()[0].camera)
    return directory / "camera.yaml"


def write_skills_file(directory: Path) -> Path:
    """Write the default behaviours to `directory` and return the file's path."""
    save_skills(directory / "skills.npz", get_default_skills(Settings()))
    return directory / "skills.npz"


def write_frames_bag(directory: Path, frame_count: int) -> Path:
    """Write a bag of 640x480 JPEG frames and odometry, and return its path."""
    with BagWriter(directory / "frames", replace=True) as bag:
        for stamp, simulated_frame in _iter_frames(frame_count):
            bag.write("/odom", simulated_frame.odometry._replace(stamp=stamp))
            bag.write_jpeg("/image_raw/compressed", stamp, simulated_frame.jpeg)
    return directory / "frames"


def write_percepts_bag(directory: Path, frame_count: int) -> Path:
    """Write a bag of the observer's percepts and return its path."""
    with BagWriter(directory / "percepts", replace=True) as bag:
        for stamp, simulated_frame in _iter_frames(frame_count):
            bag.write("/percepts", simulated_frame.percepts._replace(stamp=stamp))
    return directory / "percepts"


def write_tracks_table(directory: Path, frame_count: int) -> Path:
    """Write the tracks of the ball and both mentors, with 2 s between demonstrations."""

    def iter_rows() -> Iterator[tuple[object, ...]]:
        yield 0.0, "goal", Settings().field.length / 2, 0.0
        pause_count = 0
        for stamp, (scene, *_) in _iter_frames(frame_count):
            pause_count += scene.stamp == _simulate_demonstrations()[0].scene.stamp
            t = round(to_seconds(stamp) + 2 * pause_count, 3)
            for body in (scene.ball, *(player.body for player in scene.players)):
                if body is not None and body.name != OBSERVER:
                    yield t, body.name, round(body.x, 3), round(body.y, 3)

    write_table(directory / "tracks.csv", ("t", "object", "x", "y"), iter_rows())
    return directory / "tracks.csv"


def write_match_log(directory: Path, frame_count: int) -> Path:
    """Write a 10 Hz log of five robots per team moving on circles, in 30 s intervals of play."""
    log, start = directory / "log", 10**12
    log.mkdir(parents=True, exist_ok=True)
    referee_commands = (
        f"{start + 100 * step + offset_ms},00:00(00:00),1st Half,{referee_command}\n"
        for step in range(0, frame_count, 320)
        for offset_ms, referee_command in ((0, "s,START"), (30_000, "S,STOP"))
    )
    (log / "m.msl").write_text("".join(referee_commands))

    def build_world_state(step: int) -> dict[str, object]:
        poses = [[n * math.cos(step / 20 + n), n * math.sin(step / 20 + n), 0] for n in range(6)]
        robots = [{"id": n, "pose": pose} for n, pose in enumerate(poses) if n]
        return {"robots": robots, "balls": [{"position": poses[0]}]}

    states = [
        {"timestamp": start + 100 * n, "worldstate": build_world_state(n)}
        for n in range(frame_count)
    ]
    for team in "AB":
        (log / f"m.{team}.msl").write_text(json.dumps(states))
    return log


def write_observations_table(directory: Path, step_count: int) -> Path:
    """Write two agents that alternately advance through four plays; the first cycle is labelled."""
    noise = np.random.default_rng(SEEDS[0]).normal(0, 0.5, (step_count, 2, 2)).round(3).tolist()
    rows = (
        (step / 10, "XY"[agent], play // 2 + u, play % 2 + v, "ABCD"[play] if step < 320 else "")
        for step in range(step_count)
        for agent, (u, v) in enumerate(noise[step])
        for play in [(step + 40 * agent) // 80 % 4]
    )
    write_table(directory / "observations.csv", ("t", "agent", "u", "v", "play"), rows)
    return directory / "observations.csv"


def _iter_frames(frame_count: int) -> Iterator[tuple[int, _SimulatedFrame]]:
    stamps = (to_stamp(frame_number / FRAME_RATE_HZ) for frame_number in count(1))
    return zip(stamps, islice(cycle(_simulate_demonstrations()), frame_count), strict=False)


@cache
def _simulate_demonstrations() -> list[_SimulatedFrame]:
    return [
        _SimulatedFrame(
            simulator.get_scene(),
            simulator.sample_percepts(OBSERVER),
            simulator.get_odometry(OBSERVER),
            encode_jpeg(simulator.render_frame(OBSERVER).image),
            simulator.camera,
        )
        for seed in SEEDS
        for simulator, _ in demonstrate(Settings(), seed=seed)
    ]
