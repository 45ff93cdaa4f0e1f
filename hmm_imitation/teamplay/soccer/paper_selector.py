"""`--method paper` in soccer: this robot's switches are sampled from Noda's equation 1."""

from collections.abc import Sequence

import numpy as np

from hmm_imitation.settings.teamplay import TeamplaySettings
from hmm_imitation.teamplay.model import TeamModel
from hmm_imitation.teamplay.paper_gate import PaperGate
from hmm_imitation.teamplay.soccer.phase_layout import PhaseLayout
from hmm_imitation.teamplay.soccer.task_filter import TeamEstimate
from hmm_imitation.teamplay.soccer.task_selector import BranchCursor, TaskSelector


class PaperTaskSelector(TaskSelector):
    """Replaces the gate and the delay of a switch by equation 1, with F, G and H over basic plays.

    The expected observation is the situation: it allows the current play and, once the current
    target is reached, the plays of the following tasks. The current play is then complete, so it is
    in the state from which F leaves it.
    """

    def __init__(
        self,
        model: TeamModel,
        layout: PhaseLayout,
        role: int,
        branches: Sequence[int],
        position: complex,
    ) -> None:
        super().__init__(layout, role, branches, position)
        # The seed is fixed so that offline replay reproduces the live result.
        self._gate = PaperGate(model, role, np.random.default_rng(role))
        self._plays = np.array([model.basic_plays.names.index(task.play) for task in layout.tasks])
        self._exits = model.uppers[role].exits
        self._shape, self._role_count = model.basic_plays.initial.shape, len(model.roles)

    def _is_switch_due(
        self,
        cursor: BranchCursor,
        following: int,
        estimate: TeamEstimate,
        period_s: float,
        settings: TeamplaySettings,
    ) -> bool:
        play, next_play = int(self._plays[cursor.task]), int(self._plays[following])
        if play == next_play or self.layout.tasks[cursor.task].kind == "receive":
            return True
        probabilities = np.zeros((self._role_count, self._shape[0]))
        np.add.at(probabilities, (self.layout.roles, self._plays), estimate.belief)
        expected = np.full(self._shape, -np.inf)
        expected[[play, next_play]] = 0.0
        self._gate.play, self._gate.state = play, int(self._exits[play, :, next_play].argmax())
        if self._gate.step(probabilities.argmax(axis=1), expected) == next_play:
            if not self.is_overdue:
                self.branch = self.layout.tasks[following].branch
            return True
        if cursor is self.cursor:
            self._count_wait(period_s, settings)
        return cursor is self.cursor and self.is_overdue

    def _select_branch(self, estimate: TeamEstimate, settings: TeamplaySettings) -> None:
        """The branch is that of the last sampled switch."""
