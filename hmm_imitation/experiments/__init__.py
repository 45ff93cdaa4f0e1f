"""The demo and the reproductions of the papers' experiments."""
