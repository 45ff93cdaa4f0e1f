"""Inference of the ball contacts that the camera missed, from the ball's path."""

import numpy as np

from hmm_imitation.hmm.arrays import Integers
from hmm_imitation.teamplay.soccer.features import TICK_PERIOD_S
from hmm_imitation.teamplay.soccer.field_episodes import FieldEpisode
from hmm_imitation.teamplay.soccer.geometry import Points, compute_segment_distances

_MIN_DEVIATION_M = 1.0
"""Minimum distance of a corner from the straight line between the ends of the flight."""
_CORNER_FRACTION = 0.7
"""A hidden ball's track overshoots, so the corner spans this fraction of the largest deviation."""
_MAX_CONTACT_DISTANCE_M = 0.8
_MIN_HIDDEN_TICKS, _VELOCITY_TICKS = 15, 6
_MIN_FLIGHT_SPEED_M_S = 1.0
_MIN_ROLLING_SPEED_M_S, _ROLLING_TICKS = 0.5, 3
_MAX_ROLLING_TURN_RAD = 0.5
_MIN_PASS_LENGTH_M = 1.5


def find_deflections(
    episode: FieldEpisode, kicker: str, receiver: str, ticks: range
) -> list[tuple[int, str]]:
    """Find the teammates at which a kicked ball changed its direction.

    Args:
        episode: The episode. A hidden teammate is at its interpolated or last seen position.
        kicker: Name of the kicker.
        receiver: Name of the next detected player at the ball, or empty.
        ticks: Ticks from the kick to its outcome. Those in which either holds the ball are ignored.

    Returns:
        The tick and the teammate's name for each contact, in order of time.
    """
    start = max((tick for tick in ticks if episode.holders[tick] == kicker), default=ticks.start)
    catches = (tick for tick in range(start, ticks.stop) if episode.holders[tick] == receiver)
    stop = min(catches, default=ticks.stop) if receiver else ticks.stop
    path = episode.ball[start:stop]
    deviations = compute_segment_distances(path, path[:1], path[-1:])
    threshold_m = max(_MIN_DEVIATION_M, _CORNER_FRACTION * deviations.max(initial=0.0))
    corner_ticks = start + np.flatnonzero(deviations > threshold_m)
    contact = _find_contact(episode, corner_ticks, episode.ball[corner_ticks], {kicker, receiver})
    if contact is None:
        return []
    tick, agent = contact
    return [
        *find_deflections(episode, kicker, agent, range(start, tick)),
        contact,
        *find_deflections(episode, agent, receiver, range(tick, stop)),
    ]


def find_hidden_passer(
    episode: FieldEpisode, holder: str, receiver: str, ticks: range
) -> tuple[int, str] | None:
    """Find the third teammate from which the ball comes when it reappears in flight.

    Args:
        episode: The episode.
        holder: Name of the teammate that had the ball before `ticks`.
        receiver: Name of the teammate that has it after `ticks`.
        ticks: Ticks without a detected contact.

    Returns:
        The tick of the kick and the passer's name. None if the ball was not hidden, or if its
        flight, extrapolated backwards, meets `holder` first or meets nobody.
    """
    hidden_ticks = ticks.start + np.flatnonzero(~episode.is_ball_seen[ticks.start : ticks.stop])
    if len(hidden_ticks) < _MIN_HIDDEN_TICKS:
        return None
    seen_tick = int(hidden_ticks[-1]) + 1
    if seen_tick + _VELOCITY_TICKS >= ticks.stop:
        return None
    displacement = episode.ball[seen_tick + _VELOCITY_TICKS] - episode.ball[seen_tick]
    if abs(displacement) < _MIN_FLIGHT_SPEED_M_S * _VELOCITY_TICKS * TICK_PERIOD_S:
        return None
    flight_ticks = hidden_ticks[-_MIN_HIDDEN_TICKS:]
    path = _extrapolate_flight(episode, seen_tick, flight_ticks)
    if _find_contact(episode, flight_ticks, path, set(episode.tracks) - {holder}):
        return None
    return _find_contact(episode, flight_ticks, path, {receiver})


def find_flight_start(episode: FieldEpisode, ticks: range) -> int | None:
    """Return the first of `ticks` from which the ball is seen to roll straight until their end.

    The last ticks are ignored, since the ball may already be caught in them. The result is None if
    the ball rolls less far than a pass does.
    """
    ball, last_tick = episode.ball, ticks.stop - _ROLLING_TICKS
    tick = last_tick
    while tick - _ROLLING_TICKS >= ticks.start and episode.is_ball_seen[tick - 1]:
        displacement = ball[tick] - ball[tick - _ROLLING_TICKS]
        turn = abs(np.angle((ball[last_tick] - ball[tick - 1]) * displacement.conjugate()))
        speed = abs(displacement) / (_ROLLING_TICKS * TICK_PERIOD_S)
        if speed < _MIN_ROLLING_SPEED_M_S or turn > _MAX_ROLLING_TURN_RAD:
            break
        tick -= 1
    is_pass = tick < last_tick and abs(ball[ticks.stop] - ball[tick]) > _MIN_PASS_LENGTH_M
    return tick if is_pass else None


def find_kicker(episode: FieldEpisode, flight_tick: int, first_tick: int) -> tuple[int, str] | None:
    """Find the teammate from which the ball comes that is first seen rolling at `flight_tick`.

    Returns:
        The tick of the kick, which is not before `first_tick`, and the kicker's name. None if the
        flight, extrapolated backwards while the ball is hidden, meets nobody.
    """
    start_tick = flight_tick
    while start_tick > max(first_tick, flight_tick - _MIN_HIDDEN_TICKS):
        if episode.is_ball_seen[start_tick - 1]:
            break
        start_tick -= 1
    ticks = np.arange(start_tick, flight_tick + 1)
    return _find_contact(episode, ticks, _extrapolate_flight(episode, flight_tick, ticks), set())


def _extrapolate_flight(episode: FieldEpisode, seen_tick: int, ticks: Integers) -> Points:
    """Return the ball's positions at `ticks`, at the velocity that it has after `seen_tick`."""
    position, following = episode.ball[seen_tick : seen_tick + _VELOCITY_TICKS + 1][[0, -1]]
    return np.asarray(position + (ticks - seen_tick) * (following - position) / _VELOCITY_TICKS)


def _find_contact(
    episode: FieldEpisode, ticks: Integers, path: Points, excluded_agents: set[str]
) -> tuple[int, str] | None:
    """Return the tick and the teammate of the closest approach to `path`, if within reach."""
    contacts = []
    for agent, track in episode.tracks.items():
        if len(ticks) and agent not in excluded_agents:
            positions = np.interp(ticks, list(track), [s.position for s in track.values()])
            distances = abs(positions - path)
            contacts.append((distances.min(), int(ticks[distances.argmin()]), agent))
    distance_m, tick, agent = min(contacts, default=(np.inf, 0, ""))
    return (tick, agent) if distance_m < _MAX_CONTACT_DISTANCE_M else None
