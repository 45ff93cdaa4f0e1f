"""Match logs written by the RefBox of the RoboCup Middle Size League."""
