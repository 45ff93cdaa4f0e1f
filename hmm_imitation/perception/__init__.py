"""The `perception` stage: camera frames and odometry to tracked objects and the field pose.

`detection` processes single images, `tracking` filters objects over time, `localization` estimates
the robot's pose, and `calibration` produces the camera file.
"""
