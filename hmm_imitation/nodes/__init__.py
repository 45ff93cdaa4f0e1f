"""ROS 2 nodes. Each converts messages, calls its stage and publishes."""
