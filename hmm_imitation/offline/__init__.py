"""Runs stages on recorded data: perception on camera frames, and a team model on observations.

`sources.open_recording` opens any format as a `Recording`. The readers are in `recordings`.
"""
