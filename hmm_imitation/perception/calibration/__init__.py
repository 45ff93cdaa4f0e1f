"""Calibration of an omnidirectional camera's geometry and colours from its own frames."""
