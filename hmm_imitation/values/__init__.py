"""Tabular reinforcement learning for behaviour modules: state grids, counts, models and solver.

Equation and table numbers refer to Tamura's paper. A tick is one time step of `behavior.tick`
seconds.
"""
