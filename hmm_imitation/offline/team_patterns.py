"""Extraction of the teammates' typical play from recordings."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from hmm_imitation.recordings.events import find_ball_events
from hmm_imitation.recordings.recording import Recording
from hmm_imitation.teamplay.match.learning.record import MatchRecord
from hmm_imitation.teamplay.soccer.patterns import TeamPatterns, compute_team_patterns
from hmm_imitation.world.ball.events import BallEvent
from hmm_imitation.world.field import FieldSettings


def read_team_patterns(recordings: Iterable[Recording]) -> TeamPatterns:
    """Read all `recordings` and summarise their teammates, who are identified by name.

    Positions are scaled to the field of the first recording.
    """
    coordinates: dict[str, array[float]] = defaultdict(lambda: array("f"))
    events: list[BallEvent] = []
    first_field: FieldSettings | None = None
    for recording in recordings:
        field = recording.settings.field
        first_field = first_field or field
        x_scale, y_scale = first_field.length / field.length, first_field.width / field.width
        events += find_ball_events(recording)
        for scene, _ in recording.iter_scenes():
            frame = recording.get_field_pose(scene)
            for player in scene.players:
                if player.team == "teammate":
                    x, y = frame.to_parent(player.body.x, player.body.y)
                    coordinates[player.body.name].extend((x * x_scale, y * y_scale))
    positions = {name: np.reshape(coordinates[name], (-1, 2)) for name in sorted(coordinates)}
    return compute_team_patterns(positions, events, first_field or FieldSettings())


def summarize_records(records: Sequence[MatchRecord], field: FieldSettings) -> TeamPatterns:
    """Summarise the teammates of matches that have been read onto `field`."""
    positions = {}
    for name in sorted({name for record in records for name in record.tracks}):
        points = np.concatenate([record.tracks.get(name, []) for record in records])
        positions[name] = np.c_[points.real, points.imag][np.isfinite(points)]
    return compute_team_patterns(positions, [e for x in records for e in x.events], field)
