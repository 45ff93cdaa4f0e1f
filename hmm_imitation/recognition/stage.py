"""The `recognition` stage: each observed agent's behaviour, from this robot's value functions."""

import numpy as np

from hmm_imitation.kernels import get_kernel
from hmm_imitation.recognition.gradient_rule import update_agents
from hmm_imitation.recognition.sign_rule import SignRule
from hmm_imitation.recognition.state import AgentState, Hypothesis
from hmm_imitation.recognition.value_gradient import fit_gradient_models
from hmm_imitation.settings import Settings
from hmm_imitation.values.grid import StateGrid, pack_grids
from hmm_imitation.values.snapshot import parse_table_grid, validate_table_values
from hmm_imitation.world.agent_records import AgentRecords
from hmm_imitation.world.ball.contact import ContactDetector
from hmm_imitation.world.records import Intention, Intentions, Values, View, Views
from hmm_imitation.world.stamps import is_time_jump


class Recognition:
    """Tracks any number of agents. Its output depends only on the views and values passed in.

    With `compiled` false the kernels are interpreted, which is faster for a short recording.
    """

    def __init__(self, settings: Settings, values: Values | None, compiled: bool = True) -> None:
        self.settings, self._compiled = settings, compiled
        self._update_agents = get_kernel(update_agents, compiled)
        self._definitions: list[tuple[str, str]] | None = None
        self._grids: list[StateGrid] = []
        self._sign_rules: dict[str, tuple[int, SignRule]] = {}
        self.reset()
        self.set_values(values or Values(0, 0, ()))
        # Empty views load the kernels, so that the first frame is not delayed.
        self.step(Views(0, None))
        self.reset()

    def reset(self) -> None:
        """Discard the state of every agent and of the ball."""
        settings = self.settings
        self._contact_detector = ContactDetector(
            settings.recognition,
            settings.field.length,
            settings.robot.hold_distance,
            self._compiled,
        )
        self._reset_agents()

    def set_values(self, values: Values) -> None:
        """Load a value snapshot. The agents' state is kept unless the behaviour
        definitions differ.
        """
        definitions = [(table.behavior, table.definition) for table in values.tables]
        is_redefined = definitions != self._definitions
        grids = list(map(parse_table_grid, values.tables)) if is_redefined else self._grids
        self._tables = [
            (grid, validate_table_values(table, grid))
            for grid, table in zip(grids, values.tables, strict=True)
        ]
        self._gradient_models = fit_gradient_models(self._tables, self._compiled)
        self._version = values.version
        if is_redefined:
            self._definitions, self._grids = definitions, grids
            self._packed_grids = pack_grids(grids, self._compiled)
            self.behaviors = tuple(table.behavior for table in values.tables)
            self._reset_agents()

    def step(self, views: Views) -> Intentions:
        """Return the recognised behaviour and the reliabilities of each observed agent in one
        frame.
        """
        if self.settings.recognition.method == "paper":
            self._sign_rules = {
                name: entry
                for name, entry in self._sign_rules.items()
                if not is_time_jump(entry[0], views.stamp)
            }
            intentions = [self._apply_sign_rule(view, views.stamp) for view in views.others]
        else:
            intentions = self._apply_gradient_rule(views)
        return Intentions(views.stamp, self.behaviors, tuple(intentions), self._version, views)

    def _reset_agents(self) -> None:
        self._sign_rules = {}
        self._states = AgentRecords(AgentState, self._compiled)
        self._hypotheses = AgentRecords(Hypothesis, self._compiled, len(self._grids))
        self._intentions: dict[str, Intention] = {}

    def _apply_sign_rule(self, view: View, stamp: int) -> Intention:
        settings, entry = self.settings.recognition, self._sign_rules.get(view.agent)
        rule = entry[1] if entry else SignRule(settings.step)
        self._sign_rules[view.agent] = stamp, rule
        results = rule.update(view, self._tables)
        # Equation 5 often ties. Prefer the behaviour with more state variables, then the higher
        # value.
        ranks = [
            (reliability, len(grid.variable_names), value)
            for (reliability, value), grid in zip(results, self._grids, strict=True)
        ]
        best = max(ranks, default=(0.0, 0, 0.0))
        behavior = self.behaviors[ranks.index(best)] if best[0] >= settings.threshold else ""
        return Intention(view.agent, behavior, tuple(rank[0] for rank in ranks))

    def _apply_gradient_rule(self, views: Views) -> list[Intention]:
        settings, detector, stamp = self.settings.recognition, self._contact_detector, views.stamp
        (names, first_row, agents, bodies), contacts = detector.step(views)
        reliabilities = np.zeros((len(agents), len(self.behaviors)))
        updated_rows = np.empty(len(agents), np.int64)
        updated_count = self._update_agents(
            (
                stamp,
                first_row,
                detector.heading,
                detector.scale,
                float(settings.idle_speed),
                float(settings.off_ball_period),
            ),
            agents,
            bodies,
            contacts,
            *self._packed_grids,
            *self._gradient_models,
            self._states.align(names, stamp),
            self._hypotheses.align(names, stamp),
            reliabilities,
            updated_rows,
            np.empty((bodies.shape[1] * len(self.behaviors), 2), np.int64),
        )
        intentions, rows = self._intentions, reliabilities.tolist()
        behaviors, threshold = self.behaviors, settings.threshold
        for row in updated_rows[:updated_count].tolist():
            name, values = names[row], rows[row]
            best = max(values) if values else 0.0
            behavior = behaviors[values.index(best)] if best >= threshold else ""
            # `tuple.__new__` takes half the time of a named tuple's constructor.
            intentions[name] = tuple.__new__(Intention, (name, behavior, tuple(values)))
        if len(intentions) > len(self._states.names):
            self._intentions = {n: intentions[n] for n in self._states.names if n in intentions}
        return [intentions[name] for name in names[first_row : len(agents)]]
