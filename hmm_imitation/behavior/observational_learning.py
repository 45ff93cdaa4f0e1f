"""Observational learning: counts the transitions that `observation_rules` credits."""

import math

import numpy as np

from hmm_imitation.behavior.agent_history import HistoryStore
from hmm_imitation.behavior.kick_observation import KickObserver
from hmm_imitation.behavior.observation_rules import NO_COLUMN, BehaviorState, Update, apply_rules
from hmm_imitation.kernels import create_records, get_kernel
from hmm_imitation.settings import Settings
from hmm_imitation.values.grid import pack_grids
from hmm_imitation.values.module import BehaviorModules, get_option_tables
from hmm_imitation.world.agent_records import AgentRecords
from hmm_imitation.world.arrays import Floats
from hmm_imitation.world.ball.contact import ContactDetector
from hmm_imitation.world.records import Intentions, Views
from hmm_imitation.world.stamps import to_stamp
from hmm_imitation.world.view_table import ViewTable

_MAX_ROBOT_SCALE = 1.5
"""Larger players, such as humans, tell nothing about the lanes that robots can close."""


class ObservationalLearner:
    """Tracks every observed agent and adds its transitions to the modules' `observed` counts."""

    def __init__(self, settings: Settings, modules: BehaviorModules) -> None:
        self._settings, self._tick_ns = settings, to_stamp(settings.behavior.tick)
        self._names = [n for n, m in modules.items() if "station" not in m.grid.required_entities]
        self._modules = [modules[name] for name in self._names]
        grids = [module.grid for module in self._modules]
        self._grids = pack_grids(grids)
        self._goal_masks = np.zeros((len(grids), max((g.size for g in grids), default=0)), bool)
        for mask, grid in zip(self._goal_masks, grids, strict=True):
            mask[: grid.size] = grid.goal_mask
        self._updates = create_records(Update, (0,))
        self._drifts = np.zeros((0, max((len(grid.shape) for grid in grids), default=0)))
        self._behaviors: tuple[str, ...] = ()
        self._columns = np.full(len(grids), NO_COLUMN)
        self._store = HistoryStore(settings.behavior.tick, len(grids))
        self._states = AgentRecords(BehaviorState, behavior_count=len(grids))
        self._kick_observer = KickObserver(settings, get_option_tables(modules))
        self._contact_detector = ContactDetector(
            settings.recognition, settings.field.length, settings.robot.hold_distance
        )

    def warm_up(self) -> None:
        """Load the kernels, so that no frame is delayed. Call this before the first frame."""
        self.observe_intentions(Intentions(0, (), (), 0, Views(0, None)))

    def observe_intentions(self, intentions: Intentions) -> None:
        """Process the views and reliabilities of one frame."""
        stamp, store, recognition = intentions.stamp, self._store, self._settings.recognition
        table, contacts = self._contact_detector.step(intentions.views)
        if self._contact_detector.scale < _MAX_ROBOT_SCALE:
            self._kick_observer.observe_views(intentions.views, table, contacts)
        histories = store.align(table, stamp)
        self._reserve_updates(max(len(table.names), table.bodies.shape[1]))
        reliabilities = self._arrange_reliabilities(intentions, table)
        count = get_kernel(apply_rules)(
            stamp,
            self._tick_ns,
            math.nan if recognition.method == "paper" else float(recognition.threshold),
            *self._grids,
            self._goal_masks,
            *table[1:],
            store.ids,
            contacts,
            reliabilities,
            self._columns,
            histories,
            store.buffers,
            self._states.align(table.names, stamp),
            self._updates,
            self._drifts,
        )
        if count:
            self._count_updates(count)

    def _reserve_updates(self, agent_count: int) -> None:
        """Make room for every sample of each agent and behaviour, and a reward per teammate."""
        sample_count = self._store.buffers.stamps.shape[1]
        capacity = agent_count * len(self._modules) * (sample_count + agent_count + 1)
        if capacity > len(self._updates):
            self._updates = np.empty(capacity, self._updates.dtype)
            self._drifts = np.empty((capacity, self._drifts.shape[1]))

    def _arrange_reliabilities(self, intentions: Intentions, table: ViewTable) -> Floats:
        """Return the reliabilities [observed agent, column], and set each module's column."""
        behaviors = intentions.behaviors
        if behaviors != self._behaviors:
            self._behaviors = behaviors
            self._columns[:] = [
                behaviors.index(n) if n in behaviors else NO_COLUMN for n in self._names
            ]
        by_agent = {intention.agent: intention.reliabilities for intention in intentions.agents}
        names = table.names[table.first_other_row : len(table.agents)]
        column_count, numbers = len(behaviors), list[float]()
        for name in names:
            row = by_agent.get(name, ())
            numbers += row if len(row) == column_count else (math.nan,) * column_count
        return np.fromiter(numbers, float, len(numbers)).reshape(len(names), column_count)

    def _count_updates(self, count: int) -> None:
        # A structured array converts to lists several times slower than a plain one.
        updates = self._updates[:count].view(np.int64).reshape(count, -1)
        rows = zip(updates.tolist(), self._drifts[:count].tolist(), strict=True)
        for (index, state, action, successor, stay_count, drift_count), drifts in rows:
            counts = self._modules[index].observed
            if drift_count:
                counts.add_drift(state, action, drifts[:drift_count])
            counts.add_transition(state, action, successor)
            if stay_count:
                counts.add_transition(state, action, state, stay_count)
