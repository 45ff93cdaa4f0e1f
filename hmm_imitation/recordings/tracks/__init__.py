"""Object trajectories in a fixed frame, shared by tracks tables and match logs."""
