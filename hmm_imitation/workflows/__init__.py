"""Application logic: one module per command, whose `run_` function the command and `api` call.

A workflow validates its options and output paths, reads its inputs and writes its outputs. It
prints nothing. `options`, `table_output` and `simulators` hold what the workflows share.
"""
