"""Learning where to aim and when a lane is open, from the shots and passes of other robots."""

import cmath
from typing import NamedTuple

import numpy as np

from hmm_imitation.behavior.kick_outcome import judge_kick
from hmm_imitation.behavior.option_selection import OptionTables
from hmm_imitation.kernels import Records
from hmm_imitation.settings import Settings
from hmm_imitation.values.layout import Layout, create_layout
from hmm_imitation.values.option_table import Floats, OptionKind
from hmm_imitation.values.option_variables import measure_passes, measure_shots
from hmm_imitation.world.ball.contact import KICK_WINDOW_S
from hmm_imitation.world.geometry import is_missing
from hmm_imitation.world.records import View, Views
from hmm_imitation.world.stamps import to_seconds
from hmm_imitation.world.view_table import OPPONENT_SLOT, ViewTable, get_position

_MAX_PASS_ERROR_RAD = 0.3
_HALF_WEIGHT_SAMPLE_COUNT = 100.0
"""An observed kick has half the weight of an own one in a table with this many samples."""


class _Flight(NamedTuple):
    agent: str
    stamp: int
    kind: OptionKind
    variables: Floats


class KickObserver:
    """Adds each observed kick among opponents, with its outcome, to the table of its kind."""

    def __init__(self, settings: Settings, tables: OptionTables) -> None:
        self._settings, self._tables = settings, tables
        self._last_contact: tuple[str, int, Views] | None = None
        self._flight: _Flight | None = None

    def observe_views(self, views: Views, table: ViewTable, contacts: Records) -> None:
        """Process one frame. `table` and `contacts` are the result of `ContactDetector.step`."""
        if not self._tables:
            return
        in_contact, has_kick = contacts["in_contact"].tolist(), contacts["has_kick"].tolist()
        for index, row in enumerate(range(table.first_other_row, len(table.agents))):
            agent = table.names[row]
            if self._flight and self._flight.agent == agent:
                self._follow_flight(self._flight, views.others[index], views)
            if (
                in_contact[row]
                and contacts["is_on_ball"][row]
                and not is_missing(get_position(table.bodies[row, OPPONENT_SLOT]))
            ):
                self._last_contact = (agent, index, views)
            elif has_kick[row] and self._last_contact and self._last_contact[0] == agent:
                _, index_before, views_before = self._last_contact
                before = views_before.others[index_before]
                self._start_flight(before, views_before, views.others[index], views)
                self._last_contact = None

    def _start_flight(self, before: View, views_before: Views, view: View, views: Views) -> None:
        field = self._settings.field
        start, now = create_layout(before, views_before, field), create_layout(view, views, field)
        if start and now and 0 <= to_seconds(views.stamp - views_before.stamp) <= KICK_WINDOW_S:
            kick = self._classify_kick(start, now.ball_velocity)
            self._flight = kick and _Flight(view.agent, views.stamp, *kick)

    def _classify_kick(self, layout: Layout, velocity: complex) -> tuple[OptionKind, Floats] | None:
        """Return the kind and variables of a kick at a teammate or between the posts, else None."""
        settings, field, speed = self._settings, self._settings.field, abs(velocity)
        direction = cmath.rect(1.0, cmath.phase(velocity))
        offsets = [(robot.position - layout.ball) / direction for robot in layout.teammates]
        distances = [z.real for z in offsets if abs(cmath.phase(z)) < _MAX_PASS_ERROR_RAD]
        if distances and speed <= settings.drive.hardest_pass:
            target = np.array([layout.ball + min(distances) * direction])
            return "pass", measure_passes(layout, target, speed, settings)[:, 0]
        if direction.real > 0:
            aim = layout.ball + direction * (field.length / 2 - layout.ball.real) / direction.real
            if abs(aim.imag) < field.goal_width / 2:
                kick_speed = abs(velocity - layout.agent.velocity)
                return "shot", measure_shots(layout, np.array([aim]), kick_speed, settings)[:, 0]
        return None

    def _follow_flight(self, flight: _Flight, view: View, views: Views) -> None:
        field, age_s = self._settings.field, to_seconds(views.stamp - flight.stamp)
        layout = create_layout(view, views, field, holders_only=True)
        if layout is None or age_s < 0:
            self._flight = None
        elif (outcome := judge_kick(flight.kind, layout, age_s, field)) is not None:
            table, self._flight = self._tables[flight.kind], None
            weight = 1 / (1 + table.sample_count / _HALF_WEIGHT_SAMPLE_COUNT)
            table.add_sample(flight.variables, outcome, weight)
