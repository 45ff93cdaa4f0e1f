"""Execution of the behaviour modules, and learning from own and observed transitions."""
