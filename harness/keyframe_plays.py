"""Tracks tables from keyframes. Each object has a list of (t, x, y), in seconds and metres."""

import numpy as np

from hmm_imitation.settings import Settings
from hmm_imitation.sim.starts import Placement, Start
from hmm_imitation.workflows.teamplay.learn import ReadOptions, learn_from_recordings
from hmm_imitation.world.records import Pose

CROSS = {
    "a": [(0, 4.4, 4.2), (1.2, 5.64, 4.4), (3.2, 7.6, 4.8)],
    "b": [(0, 1, -1), (1.5, 1, -1), (5, 5.8, -0.3)],
    "ball": [
        (1.2, 6, 4.4),
        (3.2, 7.96, 4.8),
        (3.7, 7.85, 4.54),
        (4.2, 7.48, 4.46),
        (5.5, 7.48, 4.46),
        (7, 5.92, 0.04),
        (7.8, 9.4, 0.3),
    ],
}
"""`a` dribbles to the corner and crosses to `b`, who shoots first time."""


def transform_keyframes(keyframes, *, time_scale=1.0, side=1, shift=0.0, names=None):
    """Return `keyframes` slowed down, mirrored, moved along y and renamed."""
    return {
        (names or {}).get(name, name): [(t * time_scale, x, side * y + shift) for t, x, y in frames]
        for name, frames in keyframes.items()
    }


def write_table(path, *plays, get_label=lambda name, time: ""):
    """Write `plays` one after the other at 20 Hz, and return `path`."""
    rows, offset = ["t,object,x,y,play", "0,goal,9,0,", "0,own_goal,-9,0,"], 0.0
    for keyframes in plays:
        times = np.arange(0, keyframes["ball"][-1][0] + 0.01, 0.05)
        for time in times:
            for name, frames in keyframes.items():
                key_times, xs, ys = np.array(frames).T
                x, y = np.interp(time, key_times, xs), np.interp(time, key_times, ys)
                rows.append(f"{offset + time:.2f},{name},{x:.3f},{y:.3f},{get_label(name, time)}")
        offset += times[-1] + 0.05
    path.write_text("\n".join(rows))
    return path


def learn_tables(*paths, settings=None, **options):
    """Return the model of the tables at `paths`, and the notes that name no file."""
    notes = []
    read_options = ReadOptions(settings or Settings(), on_note=notes.append)
    model = learn_from_recordings(paths, read_options, **options)
    return model, [note for note in notes if ".csv" not in note]


def build_start(keyframes):
    """Return the first instant of `keyframes`."""
    robots = [Placement(n, Pose(*frames[0][1:])) for n, frames in keyframes.items() if n != "ball"]
    return Start(tuple(robots), keyframes["ball"][0][1:])
