"""A stale or jumping ball is missing, not moving."""

import numpy as np
import pytest

from hmm_imitation.recordings.tracks.ball_samples import fit_ball_trajectory

STAMPS = np.arange(60) * 50_000_000


def read_ball(points):
    return list(fit_ball_trajectory(STAMPS, points, 20.0).interpolate_bodies(STAMPS))


@pytest.mark.parametrize("position", [(4.0, 2.0), (0.4, 0.3)])
def test_ball_lost_as_the_origin_is_missing(position):
    points = np.tile(position, (60, 1))
    points[20:40] = 0
    bodies = read_ball(points)
    assert [body is None for body in bodies] == [20 <= index < 40 for index in range(60)]
    assert {body[1:5] for body in bodies if body} == {(*position, 0, 0)}


def test_repeated_position_of_a_rolling_ball_is_bridged():
    points = np.column_stack([np.arange(60) * 0.1, np.ones(60)])
    points[20:26] = points[20]
    assert [body.vx for body in read_ball(points)] == pytest.approx([2.0] * 60)


def test_ball_placed_on_the_centre_mark_is_kept_and_gets_no_speed_from_the_jump():
    points = np.zeros((60, 2))
    points[:20, 0], points[40:, 1] = 9.4, np.arange(20) * 0.1
    bodies = read_ball(points)
    assert bodies[30][1:3] == (0, 0)
    assert max(abs(body.vx) for body in bodies) == 0
