"""Ball events in a generated match with the physics of the 2D simulation league."""

import cmath

import numpy as np
import pytest

from hmm_imitation.recordings.tracks.ball_samples import fit_ball_trajectory
from hmm_imitation.recordings.tracks.trajectories import fit_trajectory
from hmm_imitation.world.ball.events import BallEventDetector
from hmm_imitation.world.field import FieldSettings
from hmm_imitation.world.records import Player, Scene

BALL_DECAY, KICKABLE_M, PLAYER_STEP_M = 0.94, 1.085, 0.8


def generate_match(seed, cycle_count):
    """Return ball and player positions per 0.1 s cycle, and the completed passes."""
    rng = np.random.default_rng(seed)
    homes = rng.uniform(-35, 35, 22) + 1j * rng.uniform(-24, 24, 22)
    players, velocities, ball, velocity = homes.copy(), np.zeros(22, complex), homes[0], 0j
    balls, positions, passes, last_kick = [], [], [], None
    for cycle in range(cycle_count):
        balls.append(ball)
        positions.append(players.copy())
        distances = abs(players - ball)
        nearest = int(distances.argmin())
        is_new = last_kick is None or last_kick[1] != nearest or cycle - last_kick[0] > 1
        if distances[nearest] < KICKABLE_M and is_new and rng.random() < 0.85:
            if last_kick and last_kick[1] != nearest and last_kick[1] // 11 == nearest // 11:
                passes.append(
                    (last_kick[0], str(last_kick[1]), str(nearest), abs(ball - balls[last_kick[0]]))
                )
            last_kick, choice = (cycle, nearest), rng.random()
            if choice < 0.35:
                mates = [i for i in range(22) if i // 11 == nearest // 11 and i != nearest]
                mates.sort(key=lambda i: abs(players[i] - ball))
                offset = players[mates[rng.integers(4)]] - ball
                velocity = offset / abs(offset) * min(2.9, 0.9 + 0.06 * abs(offset))
            else:
                angle = cmath.phase(-ball) + rng.normal(0, 1)
                velocity = cmath.rect(0.1 if choice < 0.65 else 0.7, angle)
        velocity += cmath.rect(rng.uniform(0, 0.05) * abs(velocity), rng.uniform(0, 6.3))
        ball, velocity = ball + velocity, velocity * BALL_DECAY
        targets, intercept = homes + 0.2 * ball, ball + 6 * velocity
        for team in (0, 11):
            targets[team + abs(players - intercept)[team : team + 11].argmin()] = (
                ball + 2 * velocity
            )
        offsets = targets - players
        steps = offsets / np.maximum(abs(offsets), 2.0) * PLAYER_STEP_M
        # Defenders are slower and mark from a distance, so that one player is nearest to a kick.
        is_defender = np.arange(22) // 11 != (last_kick[1] // 11 if last_kick else 0)
        steps[is_defender] *= 0.6 * (abs(players - ball)[is_defender] > 1.5)
        velocities = 0.4 * velocities + 0.6 * steps
        players = players + velocities
    return np.array(balls), np.array(positions), passes


@pytest.mark.parametrize("length", [105.0, 18.0])
@pytest.mark.parametrize("seed", [1, 2])
def test_completed_passes_are_found_at_any_scale(seed, length):
    balls, positions, expected = generate_match(seed, 3000)
    scale, stamps = length / 105, np.arange(len(balls)) * 100_000_000
    field = FieldSettings().model_copy(update={"length": length, "width": 90 * scale})

    def to_points(track):
        return scale * np.column_stack([track.real, track.imag])

    ball = fit_ball_trajectory(stamps, to_points(balls), max(20, 50 * scale)).interpolate_bodies(
        stamps
    )
    tracks = [fit_trajectory(str(i), stamps, to_points(positions[:, i])) for i in range(22)]
    detector, events = BallEventDetector(field, 0.36), []
    rows = zip(
        stamps.tolist(), ball, *(track.interpolate_bodies(stamps) for track in tracks), strict=True
    )
    for stamp, body, *bodies in rows:
        players = [Player(b, "teammate" if i < 11 else "opponent") for i, b in enumerate(bodies)]
        events += detector.step(Scene(stamp, tuple(players), body))
    found = [event for event in events + detector.flush() if event.outcome == "completed"]
    matches = np.array(
        [
            [(e.agent, e.receiver) == (a, b) and abs(e.stamp / 1e8 - cycle) <= 5 for e in found]
            for cycle, a, b, _ in expected
        ]
    )
    is_long = np.array([length > 3 for *_, length in expected])
    assert is_long.sum() > 100
    assert matches[is_long].any(axis=1).mean() > 0.85
    assert matches.any(axis=0).mean() > 0.9
