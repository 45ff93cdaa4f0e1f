"""Page data that replays and the team model share."""

from typing import Any

from hmm_imitation.report.time_axis import TimeAxis
from hmm_imitation.teamplay.soccer.patterns import GRID_SHAPE, TeamPatterns
from hmm_imitation.world.field import FieldSettings


def serialize_field(field: FieldSettings) -> dict[str, Any]:
    """Return the field's dimensions, colours and line centres, in m."""
    return {
        **field.model_dump(mode="json"),
        "circle_radius": field.circle_centerline_radius,
        "lines": field.compute_line_segments().tolist(),
    }


def serialize_patterns(patterns: TeamPatterns, time_axis: TimeAxis | None = None) -> dict[str, Any]:
    """Return `patterns` as page data. With `time_axis`, each chain gets `clips` to replay."""
    chains = [
        {
            **chain.model_dump(exclude={"examples"}),
            "clips": [time_axis.find_clip(*span) for span in chain.examples] if time_axis else [],
        }
        for chain in patterns.chains
    ]
    content = patterns.model_dump(include={"players", "links"})
    return {**content, "chains": chains, "grid_shape": GRID_SHAPE}
