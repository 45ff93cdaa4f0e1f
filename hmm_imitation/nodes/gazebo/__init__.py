"""Gazebo as an alternative to the built-in simulator. This package imports no ROS."""
