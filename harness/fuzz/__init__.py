"""Fuzzing of this project's parsers, under limits on CPU time and memory.

A case is one sample file, mutated according to a seed. It passes if reading it returns a result, or
raises an `InputError` that names the file, without a `RuntimeWarning`.

`python -m harness.fuzz FIRST COUNT [SAMPLE...]` runs other seeds, and saves failing files in
`out/fuzz`.
"""
