"""A refereed match whose home robots run as ROS processes."""

import csv
import json
import math
import sys

import pytest

pytest.importorskip("hmm_imitation.msg", reason="needs ROS 2 and the built messages")

from hmm_imitation.nodes.launch import processes
from hmm_imitation.nodes.runtime import topics


def start_match_simulator(rig, **parameters):
    command = processes.build_node_command(
        "", "", {"source": "lockstep", "rate": 0.0, **parameters}
    )
    module = "hmm_imitation.workflows.match.ros_match"
    arguments = command[command.index("--ros-args") :]
    return rig.process_group.start_command("match", [sys.executable, "-m", module, *arguments])


def test_robots_follow_the_referee_and_the_match_leaves_its_files(rig, models, tmp_path):
    states = rig.collect_messages(topics.resolve_topic("home1", topics.GAME_STATE))
    reports = rig.collect_messages(topics.resolve_topic("home1", topics.TELEMETRY))
    for number in (1, 2):
        parameters = {"source": "lockstep", "behaviors": models.behaviors, "robot.number": number}
        rig.process_group.start_node("stack", f"home{number}", parameters | {"remember": False})
    simulator = start_match_simulator(
        rig, robots=2, opponent_robots=2, minutes=0.02, output=tmp_path
    )
    rig.wait_until(lambda: simulator.poll() is not None, 500)
    assert simulator.returncode == 0, rig.process_group.read_log("match")

    phases = {(one.message.phase, one.message.restart_team) for one in states}
    assert {("setup", "teammate"), ("restart", "teammate"), ("restart", "opponent")} <= phases
    assert (reports[-1].message.number, reports[-1].message.role) == (1, "goalkeeper")
    result = json.loads((tmp_path / "result.json").read_text())
    assert (result["away_team"], result["running_time_s"]) == ("direct", 1.2)
    assert {"events.csv", "report.html"} < {path.name for path in tmp_path.iterdir()}
    with (tmp_path / "tracks.csv").open() as file:
        kicker = next(row for row in csv.DictReader(file) if row["object"] == "home2")
    assert math.hypot(float(kicker["x"]), float(kicker["y"])) < 1.5
