"""The environment of Noda's Exp. 2: two players that turn, dash and kick, one basic action per
step.

Positions and velocities are complex numbers, in metres and metres per step. The team attacks +x.
"""

import cmath
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hmm_imitation.hmm.arrays import Floats, Integers

PLAYS = ("dribble", "look_up", "pass", "free_run", "chase", "support")
DRIBBLE, LOOK_UP, PASS, FREE_RUN, CHASE, SUPPORT = range(len(PLAYS))
TURN, DASH, SMALL_KICK, LONG_KICK, TRAP, LOOK = range(6)

MENTOR_PLAYS = ((DRIBBLE, LOOK_UP, PASS, SUPPORT), (SUPPORT, FREE_RUN, CHASE, DRIBBLE))
"""Figure 7: the sequences of plays of X and Y."""

TICK_PERIOD_S = 0.1
SYMBOL_COUNT = 8
_BIN_EDGES = (
    (1.0, 2.0, 4.0, 6.0, 8.0, 11.0, 15.0),
    (-2.2, -1.2, -0.4, 0.4, 1.2, 2.2),
    (-0.7, -0.4, -0.15, 0.15, 0.4, 0.9),
    (-0.6, -0.15, 0.15, 0.6),
)
"""Bin edges of the ball's distance and bearing, and of its relative velocity ahead and to the left.
"""

_KICK_RANGE_M = 1.0
_BALL_DECAY, _PLAYER_DECAY = 0.94, 0.4
_RELATIVE_NOISE_SIGMA = 0.05
_LANE_OFFSET_M = 8.0


@dataclass
class _Player:
    position: complex
    heading: float
    velocity: complex = 0j


class SoccerEnvironment:
    """Player X starts at the ball, and Y on a random side of X."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng
        partner_position = complex(
            rng.uniform(-1, 1), rng.choice([-1, 1]) * _LANE_OFFSET_M * rng.uniform(0.9, 1.1)
        )
        self.players = [
            _Player(position, rng.normal(0, 0.1)) for position in (0j, partner_position)
        ]
        self.ball, self.ball_velocity = 0.6 + 0j, 0j

    def step(self, plays: Sequence[int]) -> Floats:
        """Execute one action of each player's play. Returns codes [2, 5]: four ball features and
        the action.
        """
        pairs = zip(self.players, self.players[::-1], plays, strict=True)
        actions = [self._execute_play(player, partner, play) for player, partner, play in pairs]
        self.ball += self.ball_velocity
        self.ball_velocity *= _BALL_DECAY
        observations = []
        for player, action in zip(self.players, actions, strict=True):
            player.position += player.velocity
            rotation = cmath.rect(1, -player.heading)
            ball = self._add_noise(self.ball - player.position) * rotation
            velocity = self._add_noise(self.ball_velocity - player.velocity) * rotation
            values = (*cmath.polar(ball), velocity.real, velocity.imag)
            observations.append([*map(np.searchsorted, _BIN_EDGES, values), action])
            player.velocity *= _PLAYER_DECAY
        return np.array(observations, dtype=float)

    def can_kick(self, player: int) -> bool:
        """Return whether the ball is within `_KICK_RANGE_M` of the player with index `player`."""
        return abs(self.ball - self.players[player].position) < _KICK_RANGE_M

    def _execute_play(self, player: _Player, partner: _Player, play: int) -> int:
        at_ball = abs(self.ball - player.position) < _KICK_RANGE_M
        if play == SUPPORT:
            side = math.copysign(_LANE_OFFSET_M, player.position.imag - partner.position.imag)
            if self._rng.random() < 0.25:
                return LOOK
            lag = self.ball.real - player.position.real
            station = complex(player.position.real + 8, partner.position.imag + side)
            return self._run_towards(player, station, min(max(0.3 + 0.05 * lag, 0.15), 0.45))
        if play == FREE_RUN:
            return self._run_towards(player, player.position + 1, 0.6)
        if play == PASS and not at_ball and abs(self.ball_velocity) > 0.6:
            return LOOK
        if not at_ball:
            steps = min(abs(self.ball - player.position) / 0.9, 12)
            predicted_displacement = (
                self.ball_velocity * (1 - _BALL_DECAY**steps) / (1 - _BALL_DECAY)
            )
            return self._run_towards(
                player, self.ball + predicted_displacement, 0.6 if play == CHASE else 0.45
            )
        if play == DRIBBLE:
            self.ball_velocity = self._add_noise(0.75 + 0j)
            return SMALL_KICK
        if play == CHASE or abs(self.ball_velocity) > 0.05:
            self.ball_velocity = 0j
            return TRAP
        if play == LOOK_UP:
            return LOOK
        pass_vector = partner.position + 8 - self.ball
        if self._rotate_towards(player, cmath.phase(pass_vector), 0.3):
            return TURN
        self.ball_velocity = self._add_noise(pass_vector * (1 - _BALL_DECAY) * 1.4)
        return LONG_KICK

    def _run_towards(self, player: _Player, target: complex, power: float) -> int:
        if self._rotate_towards(player, cmath.phase(target - player.position), 1.0):
            return TURN
        player.velocity += self._add_noise(cmath.rect(power, player.heading))
        return DASH

    def _rotate_towards(self, player: _Player, direction: float, max_turn: float) -> bool:
        error = math.remainder(direction - player.heading, math.tau)
        if abs(error) < 0.2:
            return False
        player.heading += min(max(error, -max_turn), max_turn) * self._rng.normal(
            1, _RELATIVE_NOISE_SIGMA
        )
        return True

    def _add_noise(self, vector: complex) -> complex:
        return vector * complex(
            self._rng.normal(1, _RELATIVE_NOISE_SIGMA), self._rng.normal(0, _RELATIVE_NOISE_SIGMA)
        )


def generate_demonstration(rng: np.random.Generator) -> tuple[Integers, Floats]:
    """Return the mentors' plays [T, 2] and observations [T, 2, 5] for a dribble, a pass and a role
    swap.
    """
    environment = SoccerEnvironment(rng)
    plays: list[tuple[int, int]] = []
    observations: list[Floats] = []

    def run_plays(x_play: int, y_play: int, steps: int = 1) -> None:
        plays.extend([(x_play, y_play)] * steps)
        observations.extend(environment.step((x_play, y_play)) for _ in range(steps))

    run_plays(DRIBBLE, SUPPORT, int(rng.integers(25, 35)))
    while not environment.can_kick(0):
        run_plays(DRIBBLE, SUPPORT)
    run_plays(LOOK_UP, SUPPORT, int(rng.integers(6, 10)))
    run_plays(LOOK_UP, FREE_RUN, int(rng.integers(5, 8)))
    while observations[-1][0, -1] != LONG_KICK:
        run_plays(PASS, FREE_RUN)
    run_plays(PASS, CHASE, 4)
    while observations[-1][1, -1] != TRAP:
        run_plays(SUPPORT, CHASE)
    run_plays(SUPPORT, DRIBBLE, int(rng.integers(25, 35)))
    return np.array(plays), np.array(observations)
