"""Fault-tolerant readers of bag storage files: MCAP, SQLite and ROS 1."""
