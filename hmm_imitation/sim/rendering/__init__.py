"""Rendering of the simulated hall as a mirror camera's image."""
