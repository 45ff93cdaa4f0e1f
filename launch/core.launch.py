"""Launches one robot's nodes. The other launch files include this one."""

from hmm_imitation.nodes.launch import builders
from hmm_imitation.nodes.launch.builders import create_node_action, declare_argument, declare_flag
from hmm_imitation.nodes.names import STAGES

SOURCES = ("hardware", "simulator", "lockstep", "replay")


def generate_launch_description():
    arguments = [
        *builders.declare_common_arguments(),
        declare_argument("namespace", "", "The robot's namespace."),
        declare_argument("number", "", "Overrides `robot.number`; 1 is the goalkeeper."),
        declare_argument("source", "hardware", "Where frames come from.", *SOURCES),
        declare_argument("mode", "play", "`watch` starts no drive.", "play", "watch"),
        declare_argument("camera", "", "A file from `calibrate`; overrides `ros.camera`."),
        declare_argument("seed", "0", "Seed of the exploration."),
        declare_flag("perception", True, "False if your own vision publishes `percepts`."),
        declare_flag("composed", False, "Run the nodes in one process."),
        declare_flag(
            "remember", True, "Resume from what the robot learned, and save as it learns."
        ),
    ]
    return builders.create_launch_description(arguments, create_robot_actions)


def create_robot_actions(launch_values):
    namespace, source = launch_values["namespace"], launch_values["source"]
    observe_only = launch_values["mode"] == "watch" or source == "replay"
    excluded_stages = ["drive"] * observe_only + ["perception"] * (
        launch_values["perception"] == "false"
    )
    parameters = {
        **{name: launch_values[name] for name in ("config", "behaviors", "team", "seed", "source")},
        "mode": "watch" if observe_only else "play",
        "remember": launch_values["remember"] == "true",
        "ros.camera": launch_values["camera"],
        "robot.number": launch_values["number"],
        "use_sim_time": source != "hardware",
    }
    if launch_values["composed"] == "true":
        arguments_by_executable = {"stack": ["--without", *excluded_stages]}
    else:
        arguments_by_executable = {stage: [] for stage in STAGES if stage not in excluded_stages}
    actions = [
        create_node_action(name, namespace, parameters, arguments, respawn=source == "hardware")
        for name, arguments in arguments_by_executable.items()
    ]
    if launch_values["rviz"] == "true":
        actions += builders.create_rviz_actions(namespace, parameters["use_sim_time"])
    return builders.create_recorder_actions(launch_values, [namespace], source) + actions
