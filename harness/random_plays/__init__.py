"""Random team plays with known ground truth, for tests and benchmarks.

They are purely kinematic, and share no code with the learner, its rollouts or the mentors.
Positions are complex numbers x + iy in the field frame, in metres.
"""
