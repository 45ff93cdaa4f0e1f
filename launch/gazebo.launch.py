"""Launches robots r1, r2, ... in Gazebo, on localhost only."""

import secrets

from ament_index_python import get_package_share_path, has_resource
from launch_ros.actions import Node

from hmm_imitation.nodes.gazebo.installation import (
    CAMERA_FILE,
    find_gazebo,
    get_partition_environment,
)
from hmm_imitation.nodes.launch import builders
from hmm_imitation.nodes.launch.builders import declare_argument, declare_flag

BRIDGE_PACKAGE = "ros_gz_bridge"


def generate_launch_description():
    arguments = [
        *builders.declare_attack_arguments(),
        declare_flag("window", False, "Open Gazebo's window."),
        declare_argument(
            "mentors", "", "A play that two mentors demonstrate to r1, such as pass_and_shoot."
        ),
        declare_argument(
            "bridge",
            "auto",
            f"Send frames through {BRIDGE_PACKAGE}; `auto` does so if the system's Gazebo includes"
            " it.",
            "auto",
            "true",
            "false",
        ),
    ]
    return builders.create_launch_description(arguments, create_gazebo_actions)


def create_gazebo_actions(launch_values):
    if launch_values["mentors"]:
        launch_values = {**launch_values, "robots": "1"}
    has_system_bridge = not find_gazebo().environment and has_resource("packages", BRIDGE_PACKAGE)
    use_bridge = launch_values["bridge"] == "true" or (
        launch_values["bridge"] == "auto"
        and has_system_bridge
        and launch_values["lockstep"] == "true"
    )
    partition = secrets.token_hex(6) if use_bridge else ""
    driver_parameters = {
        "window": launch_values["window"] == "true",
        "mentors": launch_values["mentors"],
        "bridge": partition,
    }
    actions = builders.create_simulation_actions(
        launch_values, "gazebo_driver", driver_parameters, camera=str(CAMERA_FILE)
    )
    names = builders.get_robot_names(launch_values) if use_bridge else []
    return actions + [create_bridge_node(name, partition) for name in names]


def create_bridge_node(namespace, partition):
    share_directory = get_package_share_path(builders.PACKAGE)
    parameters = {
        "config_file": str(share_directory / "config" / "gazebo_bridge.yaml"),
        "expand_gz_topic_names": True,
        # In lockstep, `perception` subscribes to frames with transient-local durability.
        f"qos_overrides./{namespace}/image_raw.publisher.durability": "transient_local",
    }
    return Node(
        package=BRIDGE_PACKAGE,
        executable="parameter_bridge",
        namespace=namespace,
        parameters=[parameters],
        additional_env=get_partition_environment(partition),
    )
