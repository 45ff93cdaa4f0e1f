"""Standard imitation methods, as replacements for the `teamplay` stage alone."""
