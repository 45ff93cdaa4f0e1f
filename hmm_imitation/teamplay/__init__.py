"""The team model (which role runs which play, and when) and the stage that executes it."""
