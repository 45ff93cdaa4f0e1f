"""A base in its own process, with the default DDS profile. Prints each `cmd_vel`'s arrival."""

import time
from typing import Any

import rclpy
from geometry_msgs.msg import Twist


def print_arrival(twist: Any) -> None:
    """Print the steady clock in seconds, then 1 for motion or 0 for a zero."""
    print(time.monotonic(), int(twist != Twist()), flush=True)


if __name__ == "__main__":
    rclpy.init(args=[])
    node = rclpy.create_node("base", namespace="r1")
    node.create_subscription(Twist, "cmd_vel", print_arrival, 100)
    rclpy.spin(node)
