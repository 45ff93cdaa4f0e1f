"""Inference of the field from tracks: its dimensions, location and ends."""
