"""Reproduction of the experiments in section 3.1 of Tamura's paper."""
