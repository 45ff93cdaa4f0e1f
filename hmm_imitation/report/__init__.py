"""Generation of the self-contained HTML report."""
