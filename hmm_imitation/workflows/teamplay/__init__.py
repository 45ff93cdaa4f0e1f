"""The `teamplay learn`, `teamplay segment` and `teamplay generate` workflows."""
