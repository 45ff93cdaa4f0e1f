"""Launches the nodes of a physical robot, with motion disabled."""

from hmm_imitation.nodes.launch import builders
from hmm_imitation.nodes.launch.builders import declare_argument, declare_flag


def generate_launch_description():
    arguments = [
        *builders.declare_common_arguments(),
        declare_argument("namespace", "", "The robot's namespace, such as r1."),
        declare_argument("number", "", "Overrides `robot.number`; 1 is the goalkeeper."),
        declare_argument(
            "mode", "play", "`watch` recognises and learns but never drives.", "play", "watch"
        ),
        declare_flag("perception", True, "False if your own vision publishes `percepts`."),
        declare_flag(
            "composed", False, "One process: lower latency, but any crash also terminates `drive`."
        ),
    ]
    return builders.create_launch_description(
        arguments,
        lambda launch_values: [
            builders.create_core_include(launch_values, **launch_values, source="hardware")
        ],
    )
