"""Names and exit codes that nodes and launch files share.

`ros2 launch` imports this module on the system Python, so it has no dependencies.
"""

STAGES = ("perception", "viewpoint", "teamplay", "recognition", "behavior", "drive")
"""Order in which the nodes of `stack` receive a record, so that recognition never delays motion."""
STARTUP_ERROR_EXIT_CODE = 2
"""Exit code of a node whose files or parameters are invalid."""


def get_robot_name(robot_index: int) -> str:
    """Return the ROS namespace and Gazebo model name of a simulated robot; index 0 is `r1`."""
    return f"r{robot_index + 1}"


def list_robot_names(robot_count: int) -> list[str]:
    """Return the names of the first `robot_count` simulated robots."""
    return [get_robot_name(index) for index in range(robot_count)]


def list_home_robot_names(robot_count: int) -> list[str]:
    """Return the namespaces of a match's home robots, which are their names in its files."""
    return [f"home{number}" for number in range(1, robot_count + 1)]
