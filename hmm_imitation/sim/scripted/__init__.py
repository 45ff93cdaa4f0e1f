"""Scripted robots. They read the true state and share no decision code with the learners."""
