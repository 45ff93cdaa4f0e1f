"""Selection of this robot's task within one phase.

A switch into the next task needs three terms: the situation (the current target is reached, or the
ball is caught), Noda's gate over the partners' estimated plays, and the demonstrated delay. This
module receives nothing about a partner but the filter's estimate.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hmm_imitation.hmm.arrays import Floats
from hmm_imitation.settings.teamplay import TeamplaySettings
from hmm_imitation.teamplay.soccer.phase_layout import PhaseLayout
from hmm_imitation.teamplay.soccer.progress import ProgressTimer
from hmm_imitation.teamplay.soccer.task_filter import TeamEstimate

_WAYPOINT_TOLERANCE_FACTOR = 2.0
"""Factor on `arrival_tolerance` for a target other than the role's last."""
_MAX_OBSTRUCTION_M = 2.0
"""A robot that stalls within this distance of its target has reached it."""
_YIELD_FRACTION = 0.75
"""Fraction of `partner_timeout` after which a less preferred branch that is ready is taken."""
_RUNNING_PARTNER_CLOCK_RATE = 0.25
"""Rate of the timeout's clock while the gate waits for a partner that is running."""


@dataclass
class BranchCursor:
    """This robot's progress in one branch. `task` indexes the phase's tasks.

    `wait_s` is the total time at closed gates, `ready_s` the time since the situation and the gate
    allowed the next switch, and `lead_s` the time since the last switch.
    """

    task: int
    last_task: int
    has_arrived: bool = False
    wait_s: float = 0.0
    ready_s: float = 0.0
    lead_s: float | None = None


class TaskSelector:
    """Follows every branch, and executes the most preferred one whose gate is open.

    Attributes:
        branch: The branch that is executed.
        is_overdue: Whether gates stayed closed for `partner_timeout` more than the partners'
            demonstrated delays. They are then ignored.
    """

    def __init__(
        self, layout: PhaseLayout, role: int, branches: Sequence[int], position: complex
    ) -> None:
        self.layout, self.role, self.branch = layout, role, branches[0]
        self._cursors: dict[int, BranchCursor] = {}
        for branch in branches:
            sequence = layout.sequences[branch, role]
            is_holder = layout.tasks[sequence[0]].kind == "receive"
            first = sequence[0] if is_holder else layout.find_entry_task(position, sequence)
            self._cursors[branch] = BranchCursor(first, sequence[-1])
        peaks = np.zeros((len(layout.tasks), layout.role_count))
        np.maximum.at(peaks.T, layout.roles, layout.gates.T)
        self._gate_weights = layout.gates / np.maximum(peaks[:, layout.roles], 1e-12)
        self._preference, self._has_initiative = list(branches), False
        self._branch_weights = {
            branch: self._gate_weights[layout.branches == branch].max(axis=0) for branch in branches
        }
        self._partner_delay_s = float(np.delete(layout.total_delays, role).max(initial=0.0))
        self._progress, self.is_overdue = ProgressTimer(), False

    @property
    def cursor(self) -> BranchCursor:
        """The cursor of the executed branch."""
        return self._cursors[self.branch]

    def compute_gate(self, task: int, estimate: TeamEstimate) -> float:
        """Return the product over the known partners of sum_u belief(u) h(u) / max h."""
        factors = self._compute_factors(self._gate_weights[task], estimate)
        return float(np.delete(factors, self.role).prod())

    def update_task(
        self,
        position: complex,
        holds_ball: bool,
        estimate: TeamEstimate,
        period_s: float,
        settings: TeamplaySettings,
    ) -> None:
        """Advance by one tick.

        Args:
            position: This robot's position in the field frame.
            holds_ball: Whether it holds the ball.
            estimate: The filter's estimate of the team's plays.
            period_s: Length of a tick.
            settings: Thresholds and timeouts.
        """
        tasks, previous_task = self.layout.tasks, self.cursor.task
        for cursor in self._cursors.values():
            can_move = holds_ball or tasks[cursor.task].kind == "position"
            if can_move:
                self._update_arrival(cursor, position, period_s, settings)
            if cursor.lead_s is not None:
                cursor.lead_s += period_s
            if not (can_move and cursor.has_arrived) or cursor.task == cursor.last_task:
                continue
            following = self._find_next_task(cursor, position)
            if self._is_switch_due(cursor, following, estimate, period_s, settings):
                cursor.task, cursor.ready_s, cursor.lead_s = following, 0.0, 0.0
                cursor.has_arrived = False
                self._update_arrival(cursor, position, 0.0, settings)
        if tasks[self.cursor.task].kind != "kick":
            self._select_branch(estimate, settings)
        if self.cursor.task != previous_task:
            self._progress = ProgressTimer()

    def _compute_factors(self, weights: Floats, estimate: TeamEstimate) -> Floats:
        """Return each role's expected weight, or 1 if nothing is known about the role."""
        factors = np.bincount(self.layout.roles, estimate.belief * weights)
        return np.where(estimate.is_known, factors, 1.0)

    def _find_next_task(self, cursor: BranchCursor, position: complex) -> int:
        """Return the next task; after a catch, the nearest, since the ball may lie anywhere."""
        candidates = list(range(cursor.task + 1, cursor.last_task + 1))
        carries = [index for index in candidates if self.layout.tasks[index].kind == "carry"]
        if carries and self.layout.tasks[cursor.task].kind == "receive":
            return self.layout.find_entry_task(position, carries)
        return candidates[0]

    def _is_switch_due(
        self,
        cursor: BranchCursor,
        following: int,
        estimate: TeamEstimate,
        period_s: float,
        settings: TeamplaySettings,
    ) -> bool:
        is_executed = cursor is self.cursor
        if self.compute_gate(following, estimate) >= settings.gate_threshold:
            cursor.ready_s += period_s
            return cursor.ready_s > self.layout.tasks[following].delay_s
        if is_executed:
            is_blocking = (
                self._compute_factors(self._gate_weights[following], estimate)
                < settings.gate_threshold
            )
            is_blocking[self.role] = False
            is_running = (is_blocking & estimate.is_running).any()
            self._count_wait(
                period_s * (_RUNNING_PARTNER_CLOCK_RATE if is_running else 1), settings
            )
        return is_executed and self.is_overdue

    def _count_wait(self, seconds: float, settings: TeamplaySettings) -> None:
        self.cursor.wait_s += seconds
        self.is_overdue |= self.cursor.wait_s > self._partner_delay_s + settings.partner_timeout

    def _update_arrival(
        self, cursor: BranchCursor, position: complex, period_s: float, settings: TeamplaySettings
    ) -> None:
        target, tolerance = self.layout.targets[cursor.task], settings.arrival_tolerance
        if abs(target - self.layout.targets[cursor.last_task]) > tolerance:
            tolerance *= _WAYPOINT_TOLERANCE_FACTOR
        distance = float(abs(target - position))
        cursor.has_arrived |= (
            distance < tolerance or self.layout.tasks[cursor.task].kind == "receive"
        )
        if cursor is self.cursor and period_s:
            stall_s = self._progress.update_timer(distance, period_s)
            is_near = distance < _MAX_OBSTRUCTION_M
            cursor.has_arrived |= stall_s > (
                settings.idle_timeout if is_near else settings.partner_timeout
            )

    def _select_branch(self, estimate: TeamEstimate, settings: TeamplaySettings) -> None:
        """Execute the most preferred branch that H allows for every role's play, this one's too.

        If none is allowed, two robots have begun different branches. This one then follows its
        partners, unless it took the initiative: it does so if it stands while a less preferred
        branch has long had a task for it.
        """
        factors = {
            branch: self._compute_factors(self._branch_weights[branch], estimate)
            for branch in self._preference
        }
        threshold = settings.gate_threshold
        open_branches = [branch for branch in factors if factors[branch].prod() >= threshold]
        if not open_branches and not self._has_initiative:
            open_branches = [
                b for b in factors if np.delete(factors[b], self.role).prod() >= threshold
            ]
        selected = next(iter(open_branches), self.branch)
        for branch in open_branches[1:] if self._cursors[selected].has_arrived else ():
            cursor = self._cursors[branch]
            is_pending = not cursor.has_arrived or self.layout.tasks[cursor.task].kind == "kick"
            if is_pending and (cursor.lead_s or 0.0) > _YIELD_FRACTION * settings.partner_timeout:
                self._preference.remove(branch)
                self._preference.insert(0, branch)
                selected, self._has_initiative = branch, True
                break
        self.branch = selected
