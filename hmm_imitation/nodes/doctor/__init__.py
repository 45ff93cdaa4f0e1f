"""The `doctor` command: diagnosis of a running robot's topics and calibration."""
