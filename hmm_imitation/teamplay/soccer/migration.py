"""Conversion of a soccer model in file format 1 to a playbook.

Format 1 has no field positions. It stores phases, and each role's speed and station relative to
the ball in each play. An attack is simulated from those, and a tactic is learned from it.
"""

from collections.abc import Mapping
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hmm_imitation.hmm.arrays import Floats, Integers
from hmm_imitation.hmm.emissions import GaussianEmission
from hmm_imitation.teamplay.model import TeamModel
from hmm_imitation.teamplay.soccer.attacks import FOLLOW_THROUGH_TICKS, Attack, Possession
from hmm_imitation.teamplay.soccer.features import CLAIM_INDEX, FEATURES, HOLDS_BALL_INDEX
from hmm_imitation.teamplay.soccer.geometry import Points
from hmm_imitation.teamplay.soccer.playbook import Playbook
from hmm_imitation.teamplay.soccer.tactic_learning import learn_tactic
from hmm_imitation.world.errors import InputError

_SHOT_DISTANCE_M = 4.0
_FIELD_MARGIN_M = 1.0
_MIN_SPEED_M_S = 0.5
_MAX_PHASE_TICKS = 100


def migrate_playbook(
    model: TeamModel, arrays: Mapping[str, NDArray[Any]], field_size: tuple[float, float]
) -> Playbook:
    """Build the playbook of a format 1 `model` from its most shown sequence of phases.

    Args:
        model: The model without a playbook.
        arrays: Its `speeds` [role, play] in m/s and `stations` [role, play, 2] in m.
        field_size: Length and width of the field that it was learned on, in m.
    """
    speeds, stations = (np.asarray(arrays[name], np.float64) for name in ("speeds", "stations"))
    shape, emission = (len(model.roles), len(model.basic_plays.names)), model.basic_plays.emission
    if (speeds.shape, stations.shape) != (shape, (*shape, 2)) or not (
        np.isfinite(speeds).all() and np.isfinite(stations).all()
    ):
        raise InputError("its speeds and stations do not match its roles and plays")
    if not isinstance(emission, GaussianEmission) or emission.shape[2] != len(FEATURES):
        raise InputError(f"its basic plays do not use the {len(FEATURES)} soccer features")
    initial_means = np.einsum("ms,msd->md", model.basic_plays.initial, emission.means)
    needs_ball = initial_means[:, HOLDS_BALL_INDEX] > 0.5
    is_kick = needs_ball & (emission.means[..., HOLDS_BALL_INDEX].min(axis=1) <= 0.5)
    claims = np.where(needs_ball, -np.inf, initial_means[:, CLAIM_INDEX])
    plays = _expand_phases(model)
    possessions = _find_possessions(needs_ball[plays])
    is_stationary = is_kick | ~needs_ball & (claims > 0) | needs_ball & (speeds < _MIN_SPEED_M_S)
    steps = np.where(is_stationary, 0.0, np.maximum(speeds, _MIN_SPEED_M_S)) * model.step
    positions, ball = _simulate_paths(plays, possessions, steps, stations @ [1, 1j])
    shift = field_size[0] / 2 - _SHOT_DISTANCE_M - ball[-1].real - 1j * ball.imag.mean()
    limits = np.array(field_size) / 2 - _FIELD_MARGIN_M
    positions, ball = (
        (p + shift).real.clip(-limits[0], limits[0])
        + 1j * (p + shift).imag.clip(-limits[1], limits[1])
        for p in (positions, ball)
    )
    labels = np.array(model.basic_plays.names, object)[plays]
    courses = np.where(is_kick, emission.means[..., FEATURES.index("ball_course")].mean(axis=1), 0)
    # Format 1 could lose a kick, so each possession gets the one that its successor implies.
    for index, (role, _, tick) in enumerate(possessions):
        kick = courses.argmax() if index + 1 == len(possessions) else courses.argmin()
        if not is_kick[plays[tick, role]]:
            labels[tick, role] = model.basic_plays.names[kick]
    attack = Attack(
        model.roles,
        positions,
        ball,
        np.empty((*plays.shape, 0)),
        labels,
        possessions,
        "shot",
        0.0,
        field_size,
    )
    order = list(dict.fromkeys([*attack.holders, *range(len(model.roles))]))
    tactic = learn_tactic([[attack.select_agents(order)]], model.basic_plays.names[claims.argmax()])
    return Playbook(field_size=field_size, tactics=(tactic,))


def _expand_phases(model: TeamModel) -> Integers:
    """Return the plays [T, roles] along the most shown switches."""
    phases = model.phases
    path = phases.trace_most_shown_path(int(phases.initial.argmax()))
    dwells = np.bincount(phases.source, phases.weight * phases.dwell, len(phases.plays))[path]
    tick_counts = np.where(
        dwells > 0, dwells.round().clip(1, _MAX_PHASE_TICKS), FOLLOW_THROUGH_TICKS
    )
    return phases.plays[path].repeat(tick_counts.astype(np.int64), axis=0)


def _find_possessions(has_ball: NDArray[np.bool_]) -> tuple[Possession, ...]:
    """Return the runs of one holder in `has_ball` [T, roles]; by default, one of role 0."""
    contacts = [(tick, int(row.argmax())) for tick, row in enumerate(has_ball) if row.any()]
    runs = [(role, list(run)) for role, run in groupby(contacts, lambda contact: contact[1])]
    possessions = tuple(Possession(role, max(run[0][0] - 1, 0), run[-1][0]) for role, run in runs)
    return possessions or (Possession(0, 0, len(has_ball) - 1),)


def _simulate_paths(
    plays: Integers, possessions: tuple[Possession, ...], steps: Floats, stations: Points
) -> tuple[Points, Points]:
    """Return the robots' positions [T, roles] and the ball's [T], which starts at 0.

    The holder moves towards +x by `steps[role, play]` per tick, and the others to their stations.
    """
    roles = np.arange(plays.shape[1])
    sides = np.where(roles % 2, 1.0, -1.0)
    current = stations[roles, plays[0]]
    current = current.real + 1j * sides * current.imag
    current[possessions[0].agent] = 0.0
    positions, ball = np.empty(plays.shape, complex), np.empty(len(plays), complex)
    for tick, row in enumerate(plays):
        holder = next((p for p in possessions if tick <= p.kick_tick), possessions[-1]).agent
        offsets = stations[roles, row]
        sides = np.where((current - current[holder]).imag > 0, 1.0, -1.0)
        errors = current[holder] + offsets.real + 1j * sides * offsets.imag - current
        errors[holder] = np.inf
        lengths = np.minimum(abs(errors), steps[roles, row])
        current = current + lengths * np.exp(1j * np.angle(errors))
        positions[tick], ball[tick] = current, current[holder]
    return positions, ball
