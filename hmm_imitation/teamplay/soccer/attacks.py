"""Attacks: the team's runs of possession in a recording, cut at its ball events."""

import cmath
import math
from bisect import bisect
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmm_imitation.hmm.arrays import Flags, Floats
from hmm_imitation.settings import Settings
from hmm_imitation.teamplay.segmentation import find_runs
from hmm_imitation.teamplay.soccer.episodes import (
    MIN_VISIBLE_FRACTION,
    AgentTrack,
    ViewStream,
    compute_track_features,
    is_participant_track,
)
from hmm_imitation.teamplay.soccer.features import TICK_PERIOD_S
from hmm_imitation.teamplay.soccer.field_episodes import FieldEpisode, extract_field_episodes
from hmm_imitation.teamplay.soccer.geometry import Points, fill_gaps, scale_points
from hmm_imitation.teamplay.soccer.missed_contacts import (
    find_deflections,
    find_flight_start,
    find_hidden_passer,
    find_kicker,
)
from hmm_imitation.teamplay.soccer.playbook import Ending
from hmm_imitation.world.ball.events import BallEvent
from hmm_imitation.world.stamps import to_seconds

FOLLOW_THROUGH_TICKS = 5
"""An attack includes this many ticks after its last ball contact."""
_MIN_HOLD_TICKS = 4
"""A shorter possession needs a ball event; without one, the ball only rolled past."""
_MAX_LOOSE_TICKS = 100
"""An attack ends once the ball has been seen loose for this long. A hidden ball may be held."""
_MAX_KICK_LAG_TICKS = 4
"""A possession can appear to last this long after its kick."""
_MAX_FLIGHT_TICKS = 30
_MAX_OCCLUSION_S = 2.0
_MIN_LEAD_IN_TICKS = 10
_REST_RADIUS_M, _START_RADIUS_M = 1.0, 0.25
_MAX_AIM_ERROR_RAD = math.radians(30)
_OPPONENT = ""


class Possession(NamedTuple):
    """The first and last tick of one agent's ball contact. `agent` indexes `Attack.agents`."""

    agent: int
    catch_tick: int
    kick_tick: int


class Attack(NamedTuple):
    """One run of possession. Each possession but the last ends with a pass to the next.

    Attributes:
        agents: Names of the A teammates, including those that take no part.
        positions: Their positions in the field frame, [T, A].
        ball: The ball's positions, [T].
        features: Observations of the basic plays, [T, A, D]; NaN where unobserved.
        labels: Given play names, [T, A]; empty where there is none.
        possessions: Possessions in order of time.
        ending: How the last possession ended.
        start_s: Time of the first tick in the recording.
        field_size: Length and width of the field to which the positions refer, in m.
        notes: What could not be learned, or was assumed.
        has_given_labels: Whether any of the labels came with the recording.
    """

    agents: tuple[str, ...]
    positions: Points
    ball: Points
    features: Floats
    labels: NDArray[np.object_]
    possessions: tuple[Possession, ...]
    ending: Ending
    start_s: float
    field_size: tuple[float, float]
    notes: tuple[str, ...] = ()
    has_given_labels: bool = False

    def select_agents(self, indices: Sequence[int]) -> "Attack":
        """Return the attack with the agents at `indices`, which must include every holder."""
        order = list(indices)
        return self._replace(
            agents=tuple(self.agents[index] for index in order),
            positions=self.positions[:, order],
            features=self.features[:, order],
            labels=self.labels[:, order],
            possessions=tuple(p._replace(agent=order.index(p.agent)) for p in self.possessions),
        )

    def scale_to_field(self, field_size: tuple[float, float]) -> "Attack":
        """Return the attack stretched to a field of `field_size`."""
        return self._replace(
            positions=scale_points(self.positions, self.field_size, field_size),
            ball=scale_points(self.ball, self.field_size, field_size),
            field_size=field_size,
        )

    @property
    def holders(self) -> tuple[int, ...]:
        """The agent of each possession."""
        return tuple(possession.agent for possession in self.possessions)


class _Contact(NamedTuple):
    """An agent's ticks at the ball, and the event with which they end, if any."""

    first_tick: int
    last_tick: int
    agent: str
    kick: BallEvent | None = None


def extract_attacks(recording: ViewStream, settings: Settings) -> Iterator[Attack]:
    """Yield the attacks of the observer's team in `recording`, whose field `settings` describes."""
    for episode in extract_field_episodes(recording, settings):
        runs = list(_split_contacts(_find_contacts(episode), episode.is_ball_seen))
        starts = [0, *(run[-1].last_tick + 1 for run in runs)]
        stops = [*(run[0].first_tick for run in runs[1:]), episode.tick_count]
        for contacts, start, stop in zip(runs, starts, stops, strict=False):
            if contacts[0].agent != _OPPONENT:
                passes, notes = _find_opening_pass(episode, contacts[0], start)
                attack = _build_attack(episode, [*passes, *contacts], range(start, stop))
                yield attack._replace(notes=(*notes, *attack.notes))


def _find_opening_pass(
    episode: FieldEpisode, first: _Contact, earliest_tick: int
) -> tuple[list[_Contact], list[str]]:
    """Return the contact that sent the ball to the `first` detected one, or else a note on it.

    Both lists are empty if the ball rests before `first`, or has been rolling since the contact
    before `earliest_tick`.
    """
    tick = find_flight_start(episode, range(earliest_tick, first.first_tick))
    if tick is None or (earliest_tick > 0 and tick < earliest_tick + _MIN_LEAD_IN_TICKS):
        return [], []
    if kick := find_kicker(episode, tick, earliest_tick):
        tick, agent = kick
        return [_Contact(tick, tick, agent)] if agent != first.agent else [], []
    time_s = to_seconds(int(episode.stamps[tick]))
    return [], [
        f"the ball rolls to {first.agent} from {time_s:.1f} s, and no teammate is seen where it"
        " starts; if that is a pass, it is not learned"
    ]


def _find_contacts(episode: FieldEpisode) -> list[_Contact]:
    """Return the ball contacts in order of time, from possession and from the ball events."""
    names, indices = np.unique(episode.holders, return_inverse=True)
    contacts = [
        _Contact(ticks.start, ticks.stop - 1, name if name in episode.tracks else _OPPONENT)
        for index, ticks in find_runs(indices)
        if (name := str(names[index])) and ticks.stop - ticks.start >= _MIN_HOLD_TICKS
    ]
    holds = [contact for contact in contacts if contact.agent != _OPPONENT]
    hold_ticks = [hold.first_tick for hold in holds]
    for event in episode.events:
        tick, end_tick = episode.find_tick(event.stamp), episode.find_tick(event.end_stamp)
        if event.agent not in episode.tracks:
            contacts.append(_Contact(tick, tick, _OPPONENT))
            continue
        kicker = event.agent
        if event.outcome == "completed" and event.receiver in episode.tracks:
            end_tick = max(end_tick, tick + 1)
            contacts.append(_Contact(end_tick, end_tick, event.receiver))
        elif missed := holds[bisect(hold_ticks, tick) : bisect(hold_ticks, end_tick - 1)]:
            # The detector misses the touches of a robot that hides the ball from the camera.
            contacts.append(_Contact(tick, tick, kicker))
            _, tick, kicker, _ = missed[-1]
        for deflection in find_deflections(episode, kicker, event.receiver, range(tick, end_tick)):
            contacts.append(_Contact(tick, tick, kicker))
            tick, kicker = deflection
        contacts.append(_Contact(tick, tick, kicker, event))
    contacts.sort(key=lambda contact: (contact.first_tick, contact.kick is not None))
    return list(_insert_hidden_passers(episode, contacts))


def _insert_hidden_passers(episode: FieldEpisode, contacts: list[_Contact]) -> Iterator[_Contact]:
    """Yield `contacts`, with those of teammates that passed while the ball was hidden."""
    yield from contacts[:1]
    for previous, following in pairwise(contacts):
        agents = previous.agent, following.agent
        ticks = range(previous.last_tick + 1, following.first_tick)
        if _OPPONENT not in agents and (passer := find_hidden_passer(episode, *agents, ticks)):
            tick, agent = passer
            yield _Contact(tick, tick, agent)
        yield following


def _split_contacts(contacts: list[_Contact], is_ball_seen: Flags) -> Iterator[list[_Contact]]:
    """Join each agent's consecutive contacts, and yield the runs in which one team has the ball."""
    run: list[_Contact] = []
    for contact in contacts:
        if run and _is_run_over(run[-1], contact, is_ball_seen):
            yield run
            run = []
        if run and run[-1].agent == contact.agent:
            last_tick = max(run[-1].last_tick, contact.last_tick)
            if contact.kick and last_tick - contact.last_tick <= _MAX_KICK_LAG_TICKS:
                last_tick = contact.last_tick
            run[-1] = run[-1]._replace(last_tick=last_tick, kick=contact.kick)
        else:
            if run:
                run[-1] = run[-1]._replace(last_tick=min(run[-1].last_tick, contact.first_tick))
            run.append(contact)
    if run:
        yield run


def _is_run_over(previous: _Contact, following: _Contact, is_ball_seen: Flags) -> bool:
    kick = previous.kick
    return (
        (previous.agent == _OPPONENT) != (following.agent == _OPPONENT)
        or int(is_ball_seen[previous.last_tick : following.first_tick].sum()) > _MAX_LOOSE_TICKS
        or (kick is not None and (kick.kind == "shot" or kick.outcome not in ("completed", "lost")))
    )


def _build_attack(episode: FieldEpisode, contacts: list[_Contact], available: range) -> Attack:
    """Build the attack of `contacts`. No other contact lies in the `available` ticks."""
    first_tick = _find_first_tick(episode, contacts[0].first_tick, available.start)
    ticks = range(
        first_tick, min(contacts[-1].last_tick + FOLLOW_THROUGH_TICKS, episode.tick_count)
    )
    holders = {contact.agent for contact in contacts}
    tracks: dict[str, AgentTrack] = {}
    for agent, track in episode.tracks.items():
        visible = {tick - first_tick: track[tick] for tick in ticks if tick in track}
        if agent in holders and not visible:
            visible = {0: track[min(track, key=lambda tick: abs(tick - first_tick))]}
        if agent in holders or len(visible) >= MIN_VISIBLE_FRACTION * len(ticks):
            tracks[agent] = visible
    agents = tuple(tracks)
    positions = np.full((len(ticks), len(agents)), np.nan, complex)
    labels = np.full(positions.shape, "", object)
    for index, track in enumerate(tracks.values()):
        for tick, sample in track.items():
            positions[tick, index], labels[tick, index] = sample.position, sample.label
        positions[:, index] = fill_gaps(positions[:, index])
    participants = [agent for agent in agents if is_participant_track(tracks[agent])]
    features = compute_track_features(tracks, participants, len(ticks), TICK_PERIOD_S)
    attack = Attack(
        agents,
        positions,
        episode.ball[ticks.start : ticks.stop],
        np.stack(list(features.values()), axis=1),
        labels,
        tuple(
            Possession(agents.index(agent), first - first_tick, last - first_tick)
            for first, last, agent, _ in contacts
        ),
        "none",
        to_seconds(int(episode.stamps[first_tick])),
        episode.field_size,
    )
    attack = attack._replace(notes=tuple(_describe_occlusions(attack, tracks)))
    last = contacts[-1]
    flight = slice(
        last.last_tick + _MAX_KICK_LAG_TICKS,
        min(available.stop, last.last_tick + _MAX_FLIGHT_TICKS),
    )
    course = _find_course(episode, last, flight)
    return _trim_idle_start(_resolve_ending(attack, last.kick, course))


def _describe_occlusions(attack: Attack, tracks: dict[str, AgentTrack]) -> Iterator[str]:
    for agent, track in tracks.items():
        ticks = np.array([-1, *track, len(attack.ball)])
        index = int(np.diff(ticks).argmax())
        gap_s = (ticks[index + 1] - ticks[index] - 1) * TICK_PERIOD_S
        if gap_s > _MAX_OCCLUSION_S:
            yield (
                f"{agent} is out of sight for {gap_s:.1f} s from"
                f" {attack.start_s + (ticks[index] + 1) * TICK_PERIOD_S:.1f} s; a run or a kick of"
                " it may be missing"
            )


def _find_first_tick(episode: FieldEpisode, catch_tick: int, earliest_tick: int) -> int:
    """Return the tick since which the ball lay where it was first caught, or a short lead-in."""
    ball = episode.ball[earliest_tick:catch_tick]
    elsewhere = np.flatnonzero(abs(ball - episode.ball[catch_tick]) > _REST_RADIUS_M)
    rest_tick = earliest_tick + (int(elsewhere[-1]) + 1 if len(elsewhere) else 0)
    return min(max(min(rest_tick, catch_tick - _MIN_LEAD_IN_TICKS), earliest_tick), catch_tick)


def _trim_idle_start(attack: Attack) -> Attack:
    """Remove the ticks before anybody moves, so that this wait is not learned."""
    has_moved = (abs(attack.positions - attack.positions[0]) > _START_RADIUS_M).any(axis=1)
    start_tick = min(int(np.r_[has_moved, True].argmax()), attack.possessions[0].catch_tick)
    count = max(start_tick - _MIN_LEAD_IN_TICKS, 0)
    return attack._replace(
        positions=attack.positions[count:],
        ball=attack.ball[count:],
        features=attack.features[count:],
        labels=attack.labels[count:],
        possessions=tuple(Possession(a, c - count, k - count) for a, c, k in attack.possessions),
        start_s=attack.start_s + count * TICK_PERIOD_S,
    )


def _find_course(episode: FieldEpisode, last: _Contact, flight: slice) -> complex | None:
    """Return the ball's displacement after the `last` contact: 0 without a kick, and None if the
    ball is not seen again.
    """
    seen = episode.ball[flight][episode.is_ball_seen[flight]]
    if episode.is_ball_seen[min(flight.start, flight.stop - 1)]:
        return complex(*last.kick.end) - complex(*last.kick.start) if last.kick else 0j
    if not len(seen):
        return None
    course = complex(seen[-1] - episode.ball[last.last_tick])
    return course if abs(course) > _REST_RADIUS_M else 0j


def _resolve_ending(attack: Attack, kick: BallEvent | None, course: complex | None) -> Attack:
    """Classify the last contact as a shot, a pass that did not arrive, or neither."""
    agent, _, kick_tick = attack.possessions[-1]
    subject = f"{attack.agents[agent]} at {attack.start_s + kick_tick * TICK_PERIOD_S:.1f} s"
    if kick is not None and kick.kind == "shot":
        return attack._replace(ending="goal" if kick.outcome == "goal" else "shot")
    if course is None and attack.positions[kick_tick, agent].real > 0:
        note = f"the ball is last seen with {subject}; a shot is assumed"
        return attack._replace(ending="shot", notes=(*attack.notes, note))
    if not course:
        return attack
    targets = np.r_[attack.positions[-1], attack.field_size[0] / 2] - attack.ball[kick_tick]
    errors = [abs(cmath.phase(target * course.conjugate())) for target in targets]
    errors[agent] = math.inf
    target_index = int(np.argmin(errors))
    if errors[target_index] > _MAX_AIM_ERROR_RAD:
        note = f"the kick by {subject} aims at neither a teammate nor the goal, and is not learned"
        return attack._replace(notes=(*attack.notes, note))
    if target_index == len(attack.agents):
        return attack._replace(ending="shot")
    last_tick = len(attack.ball) - 1
    note = f"the pass by {subject} does not arrive; it is learned as one to "
    return attack._replace(
        possessions=(*attack.possessions, Possession(target_index, last_tick, last_tick)),
        notes=(
            *attack.notes,
            note + attack.agents[target_index],
        ),
    )
