"""Inference and learning for hierarchical hidden Markov models.

Array axes: T time steps, M plays, S states per play, D features, K symbols and R roles. Equation,
section and step numbers (L-1 to L-6) refer to Noda's paper.
"""
