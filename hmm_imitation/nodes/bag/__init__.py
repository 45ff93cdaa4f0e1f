"""Nodes that record and replay bags."""
