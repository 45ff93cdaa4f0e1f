"""Measurements of the product, each beside its peer where it has one."""
