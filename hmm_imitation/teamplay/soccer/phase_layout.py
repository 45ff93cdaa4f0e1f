"""The tasks of one phase as arrays, on one wing of the field in use."""

import numpy as np

from hmm_imitation.hmm.arrays import Floats, Integers
from hmm_imitation.teamplay.soccer.geometry import compute_segment_distances, scale_points
from hmm_imitation.teamplay.soccer.playbook import Playbook, Tactic, Task
from hmm_imitation.world.field import FieldSettings

_LATER_TASK_COST_M = 0.3
"""A robot enters a role at a later task only if that is nearer by this much for each task."""


class PhaseLayout:
    """Arrays over the N tasks of a phase.

    Attributes:
        sequences: The task indices of each (branch, role), in order of execution.
        gates: H, [N, N]: the row is the task that a role switches into, the column a partner's.
        total_delays: Each role's summed delays in s, in the branch where they are longest, [role].
    """

    def __init__(self, tasks: tuple[Task, ...], origins: np.ndarray, targets: np.ndarray) -> None:
        self.tasks, self.origins, self.targets = tasks, origins, targets
        self.roles: Integers = np.array([task.role for task in tasks])
        self.branches: Integers = np.array([task.branch for task in tasks])
        self.role_count = int(self.roles.max()) + 1
        self.sequences: dict[tuple[int, int], list[int]] = {}
        self.gates = np.zeros((len(tasks), len(tasks)))
        self._ranks = np.zeros(len(tasks))
        for index, task in enumerate(tasks):
            sequence = self.sequences.setdefault((task.branch, task.role), [])
            self._ranks[index] = len(sequence)
            sequence.append(index)
            self.gates[index, list(task.gate)] = list(task.gate.values())
        self.total_delays = np.zeros(self.role_count)
        for (_, role), sequence in self.sequences.items():
            delay_s = sum(tasks[index].delay_s for index in sequence)
            self.total_delays[role] = max(self.total_delays[role], delay_s)

    def compute_path_distances(self, position: complex) -> Floats:
        """Return the distance in m from `position` to each role's nearest task, [role]."""
        distances = np.full(self.role_count, np.inf)
        np.minimum.at(
            distances, self.roles, compute_segment_distances(position, self.origins, self.targets)
        )
        return distances

    def find_entry_task(self, position: complex, candidates: list[int]) -> int:
        """Return the task of `candidates` that a robot at `position` starts with."""
        origins, targets = self.origins[candidates], self.targets[candidates]
        distances = compute_segment_distances(position, origins, targets)
        return candidates[int((distances + _LATER_TASK_COST_M * self._ranks[candidates]).argmin())]


class TacticLayout:
    """A tactic on one wing, stretched to `field`. `phases` holds the layout of each phase."""

    def __init__(
        self, playbook: Playbook, tactic: Tactic, field: FieldSettings, is_mirrored: bool
    ) -> None:
        def transform_points(points: list[tuple[float, float]]) -> np.ndarray:
            positions = np.array(points) @ [1, -1j if is_mirrored else 1j]
            return scale_points(positions, playbook.field_size, (field.length, field.width))

        self.tactic, self.is_mirrored = tactic, is_mirrored
        self.phases = [
            PhaseLayout(
                tasks,
                transform_points([task.origin for task in tasks]),
                transform_points([task.target for task in tasks]),
            )
            for tasks in tactic.phases
        ]

    def get_holder_role(self, branch: int, phase: int) -> int | None:
        """Return the role that has the ball in `phase`, or None after the branch's last phase."""
        holders = self.tactic.branches[branch].holders
        return holders[phase] if phase < len(holders) else None
