"""The `match` workflow: a refereed match, with its tracks, events, result and report."""
