"""Tracking of the ball, robots, people and goals across frames."""
