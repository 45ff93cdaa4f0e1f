"""The `hmm-imitation` command line: one module per command, and shared options."""
