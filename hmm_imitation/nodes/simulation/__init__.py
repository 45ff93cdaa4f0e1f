"""Nodes that replace the robot hardware with the built-in simulator or Gazebo."""
