"""Reading rosbag2 and ROS 1 bags, and writing rosbag2 bags, without ROS."""
