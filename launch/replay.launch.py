"""Replays a bag through the nodes in the namespace `replay`, on localhost and without `drive`."""

from hmm_imitation.nodes.launch import builders
from hmm_imitation.nodes.launch.builders import declare_argument, declare_flag
from hmm_imitation.nodes.names import STAGES

NAMESPACE = "replay"


def generate_launch_description():
    arguments = [
        declare_argument("bag", None, "The bag to play."),
        *builders.declare_common_arguments(),
        builders.declare_domain_argument(),
        declare_argument("robot", "", "The namespace or topic to replay, like `--source`."),
        declare_argument(
            "start_from", "auto", "What to feed the nodes.", "auto", "frames", "percepts"
        ),
        declare_argument("camera", "", "A file from `calibrate`, for frames."),
        declare_argument("rate", "1.0", "Recorded seconds per second."),
        declare_flag("loop", False, "Start again at the end."),
        declare_flag("paused", False, "Wait for `ros2 param set /replay/player paused false`."),
    ]
    return builders.create_launch_description(arguments, create_replay_actions)


def create_replay_actions(launch_values):
    names = ("config", "bag", "robot", "start_from", "rate")
    awaited_nodes = ",".join(stage for stage in STAGES if stage != "drive")
    player_parameters = {
        **{name: launch_values[name] for name in names},
        "loop": launch_values["loop"] == "true",
        "paused": launch_values["paused"] == "true",
        "ros.camera": launch_values["camera"],
        "source": "replay",
        "wait_for": f"{awaited_nodes},recorder" if launch_values["record"] else awaited_nodes,
    }
    core_arguments = {
        "namespace": NAMESPACE,
        "source": "replay",
        "composed": "false",
        "remember": "false",
    }
    return [
        *builders.create_isolation_actions(launch_values),
        builders.create_core_include(
            launch_values, **core_arguments, camera=launch_values["camera"]
        ),
        builders.create_node_action("player", NAMESPACE, player_parameters, ends_launch=True),
    ]
