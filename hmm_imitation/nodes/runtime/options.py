"""ROS parameters that configure one run, and therefore are not part of the robot's YAML."""

import re
from pathlib import Path
from typing import Literal

from pydantic import Field, field_validator

from hmm_imitation.world.section import Section

NO_CAMERA_MESSAGE = "ros.camera: name the file from `hmm-imitation calibrate` in the robot's YAML"
_NAMESPACE_PATTERN = re.compile(r"[A-Za-z_]\w*(/[A-Za-z_]\w*)*", re.ASCII)


class Options(Section):
    """Options of every node."""

    config: str = Field("", description="The robot's YAML file.")
    source: Literal["hardware", "simulator", "lockstep", "replay"] = Field(
        "hardware",
        description="Where frames come from. Only in `simulator` and `lockstep` does motion start"
        " enabled and need no heartbeat.",
    )

    @property
    def simulated(self) -> bool:
        """Whether `source` is `simulator` or `lockstep`."""
        return self.source in ("simulator", "lockstep")


class RecognitionOptions(Options):
    """Options of the `recognition` node."""

    values_from: str = Field(
        "", description="A file from `train` with the values to use if no `behavior` node runs."
    )


class TeamplayOptions(Options):
    """Options of the `teamplay` node."""

    team: str = Field("", description="A file from `teamplay learn`. Default: no team play.")


class BehaviorOptions(Options):
    """Options of the `behavior` node."""

    behaviors: str = Field("", description="A file from `train`. Default: the built-in behaviours.")
    mode: Literal["play", "watch"] = Field(
        "play", description="`watch` learns only from observed robots and needs no heartbeat."
    )
    remember: bool = Field(
        True, description="Resume from what this robot learned before, and save as it learns."
    )
    seed: int = Field(0, ge=0, description="Seed of the start, the noise and the exploration.")


class SteppingOptions(Options):
    """Options of every node that steps a simulator."""

    seed: int = Field(0, ge=0, description="Seed of the start, the noise and the exploration.")
    rate: float = Field(
        1.0, ge=0, le=100, description="Simulated seconds per second; 0 is as fast as possible."
    )
    compressed: bool = Field(False, description="Publish frames as JPEG.")
    recorded: bool = Field(False, description="In lockstep, start when the recorder is ready.")


class SimulatorOptions(SteppingOptions):
    """Options of the `simulator` node."""

    robots: int = Field(2, ge=1, le=5, description="Number of robots, named r1, r2 and so on.")
    duration: float = Field(
        0.0,
        ge=0,
        description="End at a goal or after this many seconds; 0 restarts after each goal.",
    )
    outcome: str = Field(
        "", description="A JSON file that is updated with the score and the elapsed time."
    )


class GazeboOptions(SimulatorOptions):
    """Options of the `gazebo_driver` node."""

    window: bool = Field(False, description="Open Gazebo's window.")
    mentors: str = Field(
        "", description="A team play that the mentors demonstrate to r1, instead of an attack."
    )
    bridge: str = Field(
        "", description="The GZ_PARTITION of a `ros_gz_bridge` that carries the frames, if any."
    )


class MatchSimulatorOptions(SteppingOptions):
    """Options of the `match_simulator` node."""

    robots: int = Field(5, ge=2, le=5, description="Number of robots, named home1 and so on.")
    team: str = Field("", description="The robots' team file, which names them in the result.")
    opponents: str = Field("direct", description="The away team, as for `match --opponents`.")
    opponent_robots: int = Field(
        0, ge=0, le=5, description="Number of away robots; 0 is the away team's default."
    )
    behaviors: str = Field("", description="A file from `train`, if `opponents` is a team file.")
    minutes: float = Field(10.0, description="Total running play of both halves, min.")
    output: str = Field("match", min_length=1, description="The directory of the result files.")
    gazebo: bool = Field(False, description="Simulate in Gazebo.")
    window: bool = Field(False, description="Open Gazebo's window.")


class RecorderOptions(Options):
    """Options of the `recorder` node."""

    record: str = Field(description="The directory of the new bag.")
    namespaces: str = Field(
        "", description="Comma-separated namespaces to record. Default: the node's."
    )
    replace: bool = Field(False, description="Replace an existing bag in that directory.")


class PlayerOptions(Options):
    """Options of the `player` node."""

    bag: str = Field(description="The bag to play.")
    robot: str = Field("", description="The namespace to replay, if the bag has several.")
    start_from: Literal["auto", "frames", "percepts"] = Field(
        "auto", description="What to feed to the nodes; `auto` is percepts if the bag has them."
    )
    wait_for: str = Field(
        "", description="Comma-separated nodes that must be running before playback starts."
    )
    rate: float = Field(1.0, gt=0, le=100, description="Recorded seconds per second.")
    loop: bool = Field(False, description="Start again at the end.")
    paused: bool = Field(False, description="Pause playback.")


class BaseStationOptions(Options):
    """Options of the `base_station` node."""

    robots: str = Field("r1,r2,r3,r4,r5", description="Comma-separated namespaces of the robots.")
    team_name: str = Field("hmm_imitation", description="The team's name in the RefBox's log.")
    goal_attacked: Literal["+x", "-x"] = Field(
        "+x", description="The goal attacked now, in the field frame of the robots' YAML."
    )
    team_color: str = Field("", description="Our markers. Default: as in the robots' YAML.")
    refbox: bool = Field(True, description="False plays without a RefBox, for practice.")
    refbox_host: str = Field("127.0.0.1", min_length=1, description="The RefBox's address.")
    refbox_port: int = Field(28097, ge=1, le=65535, description="The RefBox's TCP port.")
    link_timeout: float = Field(
        2.0, ge=0.5, le=60, description="The link is lost when data stays unacknowledged, s."
    )
    reconnect_delay: float = Field(
        10.0, ge=0.1, le=600, description="Wait before a reconnection; doubled after a refusal, s."
    )
    response_timeout: float = Field(
        1.0, gt=0, le=30, description="Time that a robot has to answer `enable_team`, s."
    )
    page_host: str = Field(
        "127.0.0.1", min_length=1, description="The address on which the status page listens."
    )
    page_port: int = Field(8097, ge=0, le=65535, description="Its port; 0 selects a free one.")

    @property
    def robot_names(self) -> list[str]:
        """The namespaces in `robots`, without outer slashes."""
        return _split_namespaces(self.robots)

    @field_validator("robots")
    @classmethod
    def _validate_robots(cls, robots: str) -> str:
        names = _split_namespaces(robots)
        if not names or not all(map(_NAMESPACE_PATTERN.fullmatch, names)):
            raise ValueError("expected ROS namespaces such as r1,r2,r3")
        return robots


def _split_namespaces(text: str) -> list[str]:
    return list(dict.fromkeys(name.strip("/") for name in text.replace(",", " ").split()))


OPTIONS_BY_NODE: dict[str, type[Options]] = {
    "perception": Options,
    "viewpoint": Options,
    "recognition": RecognitionOptions,
    "teamplay": TeamplayOptions,
    "behavior": BehaviorOptions,
    "drive": Options,
    "simulator": SimulatorOptions,
    "gazebo_driver": GazeboOptions,
    "match_simulator": MatchSimulatorOptions,
    "recorder": RecorderOptions,
    "player": PlayerOptions,
    "base_station": BaseStationOptions,
}
"""Options class by node name. Unlisted nodes use `Options`."""


def parse_optional_path(option: str) -> Path | None:
    """Convert a path parameter. An empty string means None, which ROS parameters cannot
    represent.
    """
    return Path(option).expanduser() if option else None
