"""Soak test: a refereed five-a-side match with learning on and injected faults.

The robots play a team that watched `MENTOR` for ten minutes, against `MENTOR`. The minutes are
simulated time, stoppages included. r1, a field robot, starts as six processes, which are killed in
turn. r2 to r5 are composed, run throughout, and provide the memory metric; r5 keeps goal. The
disk-full fault uses a 32 MB tmpfs in a private mount namespace.
"""

import json
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from harness.malformed_messages import create_malformed_sender
from harness.ros_rig import Rig, open_rig
from harness.soak_match import SoakMatch
from hmm_imitation import api
from hmm_imitation.nodes.names import STAGES
from hmm_imitation.nodes.runtime import topics
from hmm_imitation.nodes.runtime.conversion import get_interface_class
from hmm_imitation.recordings.cameras import save_camera
from hmm_imitation.recordings.skills import load_skills, save_skills
from hmm_imitation.settings import Settings
from hmm_imitation.sim.match.teams import HOME, get_robot_team
from hmm_imitation.training.model_cache import get_default_skills
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.stamps import to_stamp

NAMES = ("growth_memory_live",)
ROBOTS = ["r1", "r2", "r3", "r4", "r5"]
SEED, MENTOR = 10_000, "possession"
MATCH_MINUTES = 30.0
"""Least running play of the match, so that a short run's faults end before full time."""
CAMERA_SETTINGS = {"frame_rate": 10.0, "image_width": 320, "image_height": 240}
TIMEOUTS_S = {
    "drive.command_timeout": 3.0,
    "drive.heartbeat_timeout": 10.0,
    "behavior.solve_period": 10.0,
}
"""Long, because they count wall time and the match may run slower than real time."""


def measure(minutes: float = 30.0, watched_minutes: float = 10.0) -> dict[str, float]:
    """Run the match; raise on unexpected motion, a lost model, or a fault without recovery."""
    with TemporaryDirectory() as directory:
        watched = Path(directory, "watched")
        api.play_match(MENTOR, MENTOR, watched, minutes=watched_minutes, seed=SEED + 1)
        api.learn_team(watched / "tracks.csv", output=Path(directory, "team.npz"))
        unshare_command = ["unshare", "--map-root-user", "--mount"]
        command = [sys.executable, "-m", "benchmarks.soak", directory, str(minutes)]
        subprocess.run([*unshare_command, *command], check=True)
        metrics: dict[str, float] = json.loads((Path(directory) / "figures.json").read_text())
    if metrics["soak_unwanted_motions"] or metrics["soak_failures"]:
        raise RuntimeError(f"the soak test failed: {metrics}")
    return metrics


class SoakTest:
    """Runs the match and injects the faults."""

    def __init__(self, rig: Rig, directory: Path, minutes: float) -> None:
        self._minutes = minutes
        self.rig, self.disk_directory, self.failure_count = rig, directory / "disk", 0
        self.disk_directory.mkdir()
        subprocess.run(
            ["mount", "-t", "tmpfs", "-o", "size=32m", "disk", self.disk_directory], check=True
        )
        rig.process_group.environment["ROS_HOME"] = str(self.disk_directory)
        settings = Settings.model_validate({"sim": CAMERA_SETTINGS})
        self.match = SoakMatch(rig, settings, ROBOTS, MENTOR, SEED, max(minutes, MATCH_MINUTES))
        self.first_robot = self.match.robots["r1"]
        save_camera(directory / "camera.yaml", self.match.world.camera)
        save_skills(directory / "behaviors.npz", get_default_skills(Settings()))
        self.parameters = {
            "behaviors": directory / "behaviors.npz",
            "team": directory / "team.npz",
            **TIMEOUTS_S,
            "ros.camera": directory / "camera.yaml",
            "use_sim_time": True,
        }

    def run(self) -> dict[str, float]:
        """Kill each node, then inject the other faults twice. Memory is sampled every tenth of the
        match.
        """
        match, world, minutes = self.match, self.match.world, self._minutes
        self._start_robots()
        start_time, memory_samples = world.time, []

        def sample_memory() -> None:
            if world.time >= start_time + 6 * minutes * (len(memory_samples) + 1):
                memory_samples.append(self._measure_memory_mb())
                print(
                    f"  {world.time - start_time:.0f} s {memory_samples[-1]} MB",
                    dict(match.counts),
                    flush=True,
                )

        match.step_callbacks.append(sample_memory)
        self._inject_faults(
            *(partial(self._kill_and_restart_node, node) for node in STAGES), self._kill_during_save
        )
        self._inject_faults(self._restart_composed)
        for tenths in (1, 7):
            match.run_for(start_time + 6 * minutes * tenths - world.time)
            self._inject_faults(
                self._fill_disk, self._inject_time_jump, self._send_malformed_messages
            )
        match.run_for(start_time + 60 * minutes - world.time + world.period)
        early, late = memory_samples[0], memory_samples[9]
        initial_experience = _read_experience(self.parameters["behaviors"])
        self._check_condition(
            "every robot has learned",
            all(self._save_model(n)[1] > initial_experience for n in ROBOTS),
        )
        running = self.rig.process_group.processes_by_label.values()
        self._check_condition(
            "no node has died", all(process.poll() is None for process in running)
        )
        counts, result = match.counts, match.match.build_result()
        kick_count = sum(e.kind == "kick" and get_robot_team(e.robot) == HOME for e in world.events)
        self._check_condition("the team has played", kick_count)
        return {
            "growth_memory_live": max(b / a for a, b in zip(early, late, strict=True)),
            "soak_memory_mb": max(late),
            "soak_unwanted_motions": sum(robot.violation_count for robot in match.robots.values()),
            "soak_failures": self.failure_count,
            "soak_share_driving": counts["frames_driven"] / counts["frames"],
            "soak_furthest_off_field": match.max_off_field_distance_m,
            "soak_goals": result.home_goal_count,
            "soak_goals_conceded": result.away_goal_count,
            "soak_fouls": result.home_foul_count,
            "soak_restarts": len(result.restarts),
            "soak_kicks": kick_count,
        }

    def _start_robots(self) -> None:
        match, process_group = self.match, self.rig.process_group
        for node in STAGES:
            self._start_node(node)
        for name in ROBOTS[1:]:
            self._start_node("stack", name)
        with match.require_stationary(*ROBOTS):
            started = match.wait_for_robots(900)
            process_group.check_exit_codes()
            self._check_condition("every robot starts", started)
            match.run_for(1.0)
        for name in ROBOTS:
            self.rig.call_service(topics.ENABLE._replace(name=f"/{name}/enable"), data=True)
        match.counts.clear()

    def _start_node(self, node: str, robot: str = "r1") -> None:
        number = self.match.robots[robot].number
        self.rig.process_group.start_node(node, robot, self.parameters | {"robot.number": number})

    def _inject_faults(self, *faults: Callable[[], None]) -> None:
        for fault in faults:
            try:
                fault()
            except (InputError, TimeoutError) as error:
                self._check_condition(str(error), False)
            self._check_condition(
                "every robot drives again", self.match.run_until(self._is_team_driving)
            )

    def _restart_composed(self) -> None:
        """Kill all nodes of r1, and restart them as one process."""
        process_group = self.rig.process_group
        for node in reversed(STAGES):
            process_group.processes_by_label.pop(f"r1/{node}").kill()
        self.match.run_until(lambda: self.first_robot.missed_frame_count)
        self._start_node("stack")
        with self.match.require_stationary("r1"):
            self.match.run_until(lambda: not self.first_robot.missed_frame_count)
            self.match.run_for(1.0)
        self.rig.call_service(topics.ENABLE, data=True)

    def _check_condition(self, description: str, passed: object) -> None:
        stop_reasons = {
            name: robot.stop_reason
            for name, robot in self.match.robots.items()
            if robot.stop_reason
        }
        print(
            f"  {'ok' if passed else 'FAILED'}: {description}",
            "" if passed else stop_reasons,
            flush=True,
        )
        self.failure_count += not passed

    def _is_team_driving(self) -> bool:
        return all(robot.is_driving for robot in self.match.robots.values())

    def _measure_memory_mb(self) -> list[float]:
        stacks = (self.rig.process_group.processes_by_label[f"{name}/stack"] for name in ROBOTS[1:])
        return [round(psutil.Process(process.pid).memory_info().rss / 1e6, 1) for process in stacks]

    def _kill_and_restart_node(self, node: str) -> None:
        match, process = self.match, self.rig.process_group.processes_by_label[f"r1/{node}"]
        process.kill()
        process.wait()
        if node != "recognition":
            timeout_deadline = time.monotonic() + TIMEOUTS_S["drive.command_timeout"] + 1
            match.run_until(lambda: time.monotonic() > timeout_deadline)
            with match.require_stationary("r1"):
                match.run_for(2.0)
        self._start_node(node)
        if node == "drive":
            with match.require_stationary("r1"):
                match.run_until(lambda: not self.first_robot.missed_frame_count)
                match.run_for(3.0)
            self._check_condition(
                "a restarted drive waits", self.first_robot.stop_reason == "motion is disabled"
            )
            self.rig.call_service(topics.ENABLE, data=True)
        intentions: list[object] = []
        subscription = self.rig.subscribe_topic(topics.INTENTIONS, intentions.append)
        self._check_condition(
            f"{node} is back", match.run_until(lambda: intentions and self.first_robot.is_driving)
        )
        self.rig.node.destroy_subscription(subscription)

    def _save_model(self, robot: str = "r1") -> tuple[Path, float]:
        path = Path(self.rig.call_service(topics.SAVE._replace(name=f"/{robot}/save")).message)
        return path, _read_experience(path)

    def _kill_during_save(self) -> None:
        path, initial_experience = self._save_model()
        self.match.run_for(5.0)
        service_class = get_interface_class(topics.SAVE.type)
        client = self.rig.node.create_client(service_class, topics.SAVE.name)
        self.rig.wait_until(client.service_is_ready)
        client.call_async(service_class.Request())
        deadline, temporary_files = time.monotonic() + 60, []
        while not temporary_files and time.monotonic() < deadline:
            temporary_files = list(path.parent.glob(".*.npz"))
        self._kill_and_restart_node("behavior")
        self._check_condition("the kill came during a save", temporary_files)
        self._check_condition("nothing saved is lost", self._save_model()[1] >= initial_experience)
        self._check_condition("no scratch file is left", not list(path.parent.glob(".*.npz")))

    def _fill_disk(self) -> None:
        path, initial_experience = self._save_model()
        filler = self.disk_directory / "filler"
        with suppress(OSError), filler.open("wb", buffering=0) as file:
            while file.write(bytes(shutil.disk_usage(self.disk_directory).free + 1)):
                pass
        self.match.run_for(20.0)
        self._check_condition(
            "a save on a full disk says so", not self.rig.call_service(topics.SAVE).success
        )
        self._check_condition("the robots play on", self.match.run_until(self._is_team_driving))
        self._check_condition(
            "the saved model is whole", _read_experience(path) >= initial_experience
        )
        filler.unlink()
        self._check_condition("saving works again", self._save_model()[1] >= initial_experience)

    def _inject_time_jump(self) -> None:
        # The referee's stop would take precedence as the stop reason.
        self.match.run_until(lambda: self.match.referee.phase != "stopped")
        self.match.stamp_offset_ns -= to_stamp(100.0)
        jumped = self.match.run_until(lambda: "time jumped" in self.first_robot.stop_reason, 20)
        self._check_condition("a step back in time stops the robot", jumped)

    def _send_malformed_messages(self) -> None:
        earlier_publishers = set(self.rig.node.publishers)
        senders = [create_malformed_sender(self.rig, name) for name in ROBOTS[:2]]
        self.match.step_callbacks += senders
        self.match.run_for(10.0)
        del self.match.step_callbacks[-len(senders) :]
        # An invalid `game_state` stops a robot for as long as its publisher exists.
        for publisher in set(self.rig.node.publishers) - earlier_publishers:
            self.rig.node.destroy_publisher(publisher)


def _read_experience(path: Path) -> float:
    return sum(module.tick_count for module in load_skills(path).modules.values())


if __name__ == "__main__":
    with open_rig() as own_rig:
        results = SoakTest(own_rig, Path(sys.argv[1]), float(sys.argv[2])).run()
    (Path(sys.argv[1]) / "figures.json").write_text(json.dumps(results))
