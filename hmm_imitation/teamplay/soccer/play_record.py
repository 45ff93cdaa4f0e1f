"""Construction of the `Play` record for the `behavior` stage from a play and its learned
parameters.
"""

from hmm_imitation.settings.teamplay import PlayDefinition
from hmm_imitation.teamplay.soccer.stations import compute_station
from hmm_imitation.world.field import FieldSettings
from hmm_imitation.world.records import Play, Views

MIN_PLAY_SPEED_M_S = 0.5
"""Lower bound on the speed limit, so that a play demonstrated at rest can still correct its
position.
"""
SPEED_GAIN_PER_S = 0.4
"""Speed in m/s added per metre of distance to the station, or to the ball beyond
`BALL_DISTANCE_DEADBAND_M`.
"""
BALL_DISTANCE_DEADBAND_M = 2.0


def build_play(
    name: str,
    definition: PlayDefinition,
    speed: float,
    station_offset: tuple[float, float],
    views: Views,
    field: FieldSettings,
) -> Play:
    """Build the `Play` record of one frame.

    Args:
        name: Name of the play.
        definition: Its definition in the settings.
        speed: Demonstrated speed in m/s.
        station_offset: Metres ahead of the ball and to its side; used if `definition` has a
            station.
        views: Views of the frame.
        field: Field geometry, which bounds the station.
    """
    speed, target = max(speed, MIN_PLAY_SPEED_M_S), None
    if definition.station is not None and views.own is not None:
        target = compute_station(views.own, *station_offset, views.status.pose, field)
        speed += SPEED_GAIN_PER_S * target.distance if target else 0.0
    elif views.own is not None and views.own.ball is not None:
        speed += SPEED_GAIN_PER_S * max(views.own.ball.distance - BALL_DISTANCE_DEADBAND_M, 0.0)
    return Play(views.stamp, name, definition.module, views, definition.kick, speed, target)
