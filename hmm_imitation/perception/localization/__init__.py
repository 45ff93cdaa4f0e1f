"""Ego-motion from odometry, and localization on the field from line points."""
