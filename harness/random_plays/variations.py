"""Further demonstrations of one random play, which differ as a coach's would."""

import cmath
import math

import numpy as np

from harness.random_plays.generator import RandomPlay, build_play

_MAX_ATTEMPTS = 5000
_LINE_MARGIN_M = 0.7
_MAX_POSITION_OFFSET_M = 0.4
_MAX_SPEED_FACTOR = 1.25


def sample_variation(play: RandomPlay, index: int) -> RandomPlay:
    """Return demonstration `index` of `play`; 0 is `play` itself.

    The others start with the ball and the robots anywhere in the own half, and the nearest robot
    fetches the ball. Each possession is displaced by up to 0.4 m, and the speed differs by a factor
    of up to 1.25. Delays, the roles' names, and the table's rate and noise are sampled again.
    """
    if index == 0:
        return play
    rng, layout = np.random.default_rng([play.seed, 3, index]), play.layout
    speed = play.speed * _MAX_SPEED_FACTOR ** rng.uniform(-1, 1)
    names = tuple(play.names[role] for role in rng.permutation(len(play.names)))
    max_x, max_y = play.field.length / 2 - _LINE_MARGIN_M, play.field.width / 2 - _LINE_MARGIN_M
    for _ in range(_MAX_ATTEMPTS):
        ball, first, *others = (
            complex(rng.uniform(-max_x, 0), rng.uniform(-max_y, max_y))
            for _ in range(len(names) + 1)
        )
        starts = [first, *others]
        starts.insert(0, starts.pop(int(np.abs(np.array(starts) - ball).argmin())))
        offsets = [
            cmath.rect(_MAX_POSITION_OFFSET_M * math.sqrt(rng.random()), rng.uniform(0, math.tau))
            for _ in layout.kicks
        ]
        catches = np.add(layout.catches, offsets).tolist()
        kicks = np.add(layout.kicks, offsets).tolist()
        last_offsets = dict(zip(play.outline.holders, offsets, strict=True))
        varied = layout._replace(
            starts=tuple(starts),
            catches=(ball, *catches[1:]),
            kicks=tuple(kicks),
            ends=tuple(end + last_offsets.get(role, 0) for role, end in enumerate(layout.ends)),
        )
        seed = int(rng.integers(2**31))
        if variation := build_play(seed, play.field, names, play.outline, varied, speed, rng):
            return variation
    raise ValueError(f"play {play.seed}: no collision-free variation in {_MAX_ATTEMPTS} attempts")
