"""Launches a refereed match with the robots home1, home2, ... as nodes, on localhost only."""

from hmm_imitation.nodes.gazebo.installation import CAMERA_FILE
from hmm_imitation.nodes.launch import builders
from hmm_imitation.nodes.launch.builders import declare_argument, declare_flag
from hmm_imitation.nodes.names import list_home_robot_names


def generate_launch_description():
    arguments = [
        *builders.declare_simulation_arguments(),
        declare_argument("robots", "5", "Number of home robots.", *"2345"),
        declare_argument("opponents", "direct", "The away team, as for `match --opponents`."),
        declare_argument("opponent_robots", "0", "Number of away robots; 0 is the team's default."),
        declare_argument("minutes", "10", "Total running play of both halves."),
        declare_argument("output", "match", "Directory of the result; replaces an earlier match."),
        declare_flag("gazebo", False, "Simulate in Gazebo."),
        declare_flag("window", False, "Open Gazebo's window."),
    ]
    return builders.create_launch_description(arguments, create_match_actions)


def create_match_actions(launch_values):
    names = ("team", "behaviors", "opponents", "opponent_robots", "minutes", "output")
    return builders.create_simulation_actions(
        launch_values,
        "match_simulator",
        {name: launch_values[name] for name in (*names, "gazebo", "window")},
        list_home_robot_names(int(launch_values["robots"])),
        camera=str(CAMERA_FILE) if launch_values["gazebo"] == "true" else "",
    )
