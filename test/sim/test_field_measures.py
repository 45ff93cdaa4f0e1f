"""Field measures run to the lines' outer edges, for the lines and for the referee."""

import numpy as np
import pytest

from hmm_imitation.nodes.gazebo import meshes
from hmm_imitation.sim.ball_handling import Ball, update_ball_in_play
from hmm_imitation.world.field import FieldSettings

FIELD = FieldSettings()


@pytest.mark.parametrize(
    ("edge", "inward"),
    [
        ((9, 5), (-1, 0)),
        ((-3, -6), (0, 1)),
        ((2, 0), (-1, 0)),
        ((8.25, 0), (1, 0)),
        ((8.6, 1.95), (0, -1)),
        ((-6.75, 0), (-1, 0)),
        ((-7.5, -3.45), (0, 1)),
    ],
)
def test_each_line_lies_inside_its_measure(edge, inward):
    x, y = (np.array(edge) + np.outer([0, 0.0625, 0.125], inward)).T
    assert FIELD.compute_line_distances(x, y) == pytest.approx([0.0625, 0, 0.0625])


def test_the_gazebo_lines_end_at_the_measures():
    vertices = np.array(meshes.create_line_faces(FIELD)).reshape(-1, 3)[:, :2]
    assert np.abs(vertices).max(axis=0) == pytest.approx((9, 6))
    radii = np.hypot(*vertices.T)
    assert (radii.min(), radii[radii < 3].max()) == pytest.approx((1.875, 2))


@pytest.mark.parametrize(
    ("position", "expected"),
    [
        ((0, 6.10), None),
        ((0, 6.12), "out"),
        ((9.10, 1), None),
        ((9.12, 1), "goal"),
        ((-9.12, -1), "own_goal"),
        ((9.12, 1.5), "out"),
    ],
)
def test_the_whole_ball_must_cross_the_outer_edge(position, expected):
    assert update_ball_in_play(Ball(position, (0, 0)), FIELD) == expected
