"""Builders of the arguments and actions that the launch files share.

`ros2 launch` runs on the system Python, outside the virtual environment, so this module may depend
only on ROS and the standard library.
"""

import os
import shutil
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ament_index_python import get_package_share_path
from launch.actions import (
    DeclareLaunchArgument,
    GroupAction,
    IncludeLaunchDescription,
    LogInfo,
    OpaqueFunction,
    SetEnvironmentVariable,
    Shutdown,
)
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from hmm_imitation.nodes.launch.processes import LOCALHOST_ENVIRONMENT
from hmm_imitation.nodes.names import STARTUP_ERROR_EXIT_CODE, list_robot_names
from launch import LaunchDescription

PACKAGE = "hmm_imitation"
LaunchValues = Mapping[str, str]


def declare_argument(name: str, default: str | None, description: str, *choices: str) -> Any:
    """Declare a launch argument, which is required if `default` is None."""
    return DeclareLaunchArgument(
        name, default_value=default, description=description, choices=list(choices) or None
    )


def declare_flag(name: str, default: bool, description: str) -> Any:
    """Declare a launch argument that accepts `true` or `false`."""
    return declare_argument(name, str(default).lower(), description, "true", "false")


def declare_common_arguments() -> list[Any]:
    """Declare the arguments common to all launch files."""
    return [
        declare_argument("config", "", "The robot's YAML file."),
        declare_argument(
            "behaviors", "", "A file from `hmm-imitation train`. Default: trained, cached."
        ),
        declare_argument(
            "team", "", "A file from `hmm-imitation teamplay learn`. Default: no team play."
        ),
        declare_argument("record", "", "A new directory to record an MCAP bag into."),
        declare_flag("rviz", False, "Also start RViz. Closing it does not stop the other nodes."),
    ]


def declare_domain_argument() -> Any:
    """Declare `domain`, whose default differs from the ROS_DOMAIN_ID that real robots
    may be using.
    """
    default = "78" if os.environ.get("ROS_DOMAIN_ID") == "77" else "77"
    return declare_argument(
        "domain", default, "ROS_DOMAIN_ID of this run; must differ from that of your robots."
    )


def declare_attack_arguments() -> list[Any]:
    """Declare the arguments of an attack in the built-in simulator or Gazebo."""
    return [
        *declare_simulation_arguments(),
        declare_argument("robots", "2", "Number of robots.", *"12345"),
        declare_argument(
            "duration", "0", "End at a goal or after this many seconds; 0 runs indefinitely."
        ),
    ]


def declare_simulation_arguments() -> list[Any]:
    """Declare the arguments shared by attacks and matches."""
    return [
        *declare_common_arguments(),
        declare_domain_argument(),
        declare_argument("seed", "0", "Seed of the start and the noise."),
        declare_argument("rate", "1.0", "Simulated seconds per second; 0 is as fast as possible."),
        declare_flag(
            "lockstep", True, "Wait for the nodes, so that load does not change the result."
        ),
        declare_flag("composed", True, "One process per robot."),
        declare_flag(
            "remember", False, "Resume from what each robot learned, and save as it learns."
        ),
    ]


def create_launch_description(
    arguments: Sequence[Any], build_actions: Callable[[LaunchValues], list[Any]]
) -> Any:
    """Create a launch description that calls `build_actions` with the values of `arguments`."""

    def create_actions(context: Any) -> list[Any]:
        launch_values = {
            declaration.name: context.launch_configurations[declaration.name]
            for declaration in arguments
        }
        # The group scopes arguments and environment, so they do not leak into an including launch
        # file.
        return [GroupAction(build_actions(launch_values))]

    return LaunchDescription([*arguments, OpaqueFunction(function=create_actions)])


def create_isolation_actions(launch_values: LaunchValues) -> list[Any]:
    """Create actions that restrict subsequent nodes to localhost and to the `domain` argument."""
    variables = {**LOCALHOST_ENVIRONMENT, "ROS_DOMAIN_ID": launch_values["domain"]}
    return [
        LogInfo(msg=f"To see the topics: export ROS_DOMAIN_ID={launch_values['domain']}"),
        *(SetEnvironmentVariable(name, value) for name, value in variables.items()),
    ]


def create_core_include(launch_values: LaunchValues, **arguments: str) -> Any:
    """Include core.launch.py with the common arguments from `launch_values`, plus `arguments`."""
    common_values = {
        declaration.name: launch_values[declaration.name]
        for declaration in declare_common_arguments()
    }
    path = get_package_share_path(PACKAGE) / "launch" / "core.launch.py"
    include = IncludeLaunchDescription(
        str(path), launch_arguments=(common_values | arguments).items()
    )
    return GroupAction([include])


def create_node_action(
    executable: str,
    namespace: str,
    parameters: Mapping[str, str | bool],
    arguments: Sequence[str] = (),
    ends_launch: bool = False,
    respawn: bool = False,
) -> Any:
    """Create the action that starts one executable of this package.

    Exit code `STARTUP_ERROR_EXIT_CODE` aborts the launch. A later crash does not, so that `drive`
    keeps running and stops the robot.

    Args:
        executable: Name of the executable.
        namespace: ROS namespace; empty for the root.
        parameters: ROS parameters. Strings are passed as strings and converted by the settings
            schema; empty strings are omitted.
        arguments: Command-line arguments.
        ends_launch: Whether the launch shuts down when the process exits.
        respawn: Whether the process is restarted when it exits.
    """

    def on_exit(event: Any, context: Any) -> list[Any]:
        if context.is_shutdown:
            return []
        if event.returncode == STARTUP_ERROR_EXIT_CODE:
            raise RuntimeError(f"{executable} could not start; its reason is above")
        if ends_launch and event.returncode:
            raise RuntimeError(f"{executable} has failed; its reason is above")
        return [Shutdown(reason=f"{executable} has ended")] if ends_launch else []

    values = {
        name: ParameterValue(value, value_type=type(value))
        for name, value in parameters.items()
        if value != ""
    }
    return Node(
        package=PACKAGE,
        executable=executable,
        namespace=namespace or None,
        parameters=[values],
        arguments=list(arguments),
        remappings=[("announcements", "/announcements")],
        output="screen",
        on_exit=on_exit,
        respawn=respawn,
        respawn_delay=1.0,
        # Saving a model or closing a bag can exceed the default timeout of 5 s.
        sigterm_timeout="20",
    )


def create_recorder_actions(
    launch_values: LaunchValues, namespaces: Sequence[str], source: str
) -> list[Any]:
    """Create the recorder for `namespaces`, or no action if the `record` argument is empty."""
    parameters: dict[str, str | bool] = {
        "config": launch_values["config"],
        "record": launch_values["record"],
        "namespaces": ",".join(namespaces),
        "source": source,
        "use_sim_time": source != "hardware",
    }
    return (
        [create_node_action("recorder", namespaces[0], parameters)]
        if launch_values["record"]
        else []
    )


def get_robot_names(launch_values: LaunchValues) -> list[str]:
    """Return the namespaces of the simulated robots: r1, r2, ..."""
    return list_robot_names(int(launch_values["robots"]))


def create_simulation_actions(
    launch_values: LaunchValues,
    executable: str,
    simulator_parameters: Mapping[str, str | bool],
    home_names: Sequence[str] = (),
    **robot_arguments: str,
) -> list[Any]:
    """Create the actions of a simulation: isolation, recorder, each robot's nodes and the
    simulator.

    Args:
        launch_values: Values of the arguments from `declare_simulation_arguments`.
        executable: Node that replaces the hardware, such as `simulator`.
        simulator_parameters: Additional ROS parameters of that node.
        home_names: In a match, the robots' namespaces in the order of their numbers.
        **robot_arguments: Additional arguments of core.launch.py.
    """
    names = home_names or get_robot_names(launch_values)
    source = "lockstep" if launch_values["lockstep"] == "true" else "simulator"
    episode = {
        name: launch_values.get(name, "")
        for name in ("config", "robots", "seed", "rate", "duration")
    }
    hardware_parameters = {
        **episode,
        **simulator_parameters,
        "source": source,
        "recorded": bool(launch_values["record"]),
    }
    robot_arguments |= {name: launch_values[name] for name in ("seed", "composed", "remember")}
    return [
        *create_isolation_actions(launch_values),
        *create_recorder_actions(launch_values, names, source),
        *(
            create_core_include(
                launch_values,
                **robot_arguments,
                namespace=name,
                number=str(number) if home_names else "",
                source=source,
                record="",
                rviz=launch_values["rviz"] if name == names[0] else "false",
            )
            for number, name in enumerate(names, 1)
        ),
        create_node_action(executable, "", hardware_parameters, ends_launch=True),
    ]


def create_rviz_actions(namespace: str, use_sim_time: bool) -> list[Any]:
    """Create the action that starts RViz with robot.rviz, or logs that RViz is not installed."""
    config_path = get_package_share_path(PACKAGE) / "config" / "robot.rviz"
    if not (rviz_path := shutil.which("rviz2")):
        return [LogInfo(msg="rviz2 is not installed; continuing without it")]
    return [
        Node(
            executable=rviz_path,
            namespace=namespace or None,
            arguments=["--display-config", str(config_path)],
            parameters=[{"use_sim_time": use_sim_time}],
            remappings=[("/tf", "tf")] if use_sim_time else [],
        )
    ]
