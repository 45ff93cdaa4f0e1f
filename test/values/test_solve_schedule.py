"""Periodic solves wait for experience that matters."""

import pytest

from hmm_imitation.settings import Settings
from hmm_imitation.values.module import create_untrained_modules
from hmm_imitation.values.solve_schedule import SolveSchedule


@pytest.mark.parametrize(
    ("name", "source", "tick_count", "is_exploring", "expected_period"),
    [
        ("approach_ball", "observed", 0, False, None),
        ("approach_ball", "observed", 1, False, 60),
        ("approach_ball", "observed", 300, False, 1),
        ("approach_ball", "own", 1, False, 60),
        ("approach_ball", "own", 1, True, 1),
        ("shoot", "own", 1, False, 1),
    ],
)
def test_first_period_in_which_module_is_due(
    name, source, tick_count, is_exploring, expected_period
):
    modules = create_untrained_modules(Settings())
    modules[name].own.add_transition(1, 1, 1, 1000)
    schedule = SolveSchedule(modules)
    getattr(modules[name], source).add_transition(1, 1, 1, tick_count)
    due_periods = (n for n in range(1, 100) if schedule.select_due_modules(is_exploring) == [name])
    assert next(due_periods, None) == expected_period
