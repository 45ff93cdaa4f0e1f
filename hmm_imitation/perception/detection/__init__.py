"""Detection of the ball, robots, people, goals and field lines in a single image."""
