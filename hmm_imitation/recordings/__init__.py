"""Readers and writers of recordings, model files and camera files.

Each format has a subpackage: `bag`, `table`, `refbox` and `video`. `tracks` holds what tables and
match logs share. Nothing here runs perception or a learned model; that is the job of `offline`,
whose `sources.open_recording` opens any format as a `Recording`.
"""
