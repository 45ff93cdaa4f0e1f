"""Process management and helpers for the launch files."""
