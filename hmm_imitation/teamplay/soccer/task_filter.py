"""Forward filter over each role's tasks in one phase: the estimate of its current play."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

from hmm_imitation.hmm.arrays import Flags, Floats
from hmm_imitation.teamplay.soccer.geometry import compute_segment_distances
from hmm_imitation.teamplay.soccer.phase_layout import PhaseLayout
from hmm_imitation.teamplay.soccer.team_state import Mover

_REST_SPEED_M_S, _RUN_SPEED_M_S = 0.15, 0.35
_TARGET_SCALE_M, _PATH_SCALE_M = 0.8, 1.5
"""Distances from a task's target and from its path at which its likelihood is halved."""
_PASSING_SCALE_M, _STOPPING_SCALE_M = 0.6, 1.2
"""Distances from its target within which a moving and a stopped robot end a task."""
_HEADING_CONCENTRATION = 2.0
_MAX_HAZARD = 0.4
_JUMP_PROBABILITY = 1e-3
"""Probability per tick of a jump to a later task or to another branch."""
_LIKELIHOOD_FLOOR = 1e-3
_MISMATCH_LIKELIHOOD = 0.2
"""Likelihood of a task whose ball possession differs from the observed one."""
_MAX_CONTINUITY_M = 2.0
"""A role whose robot is displaced further within one tick has a new robot."""
_MEMORY_S = 3.0
"""After this long out of sight, nothing is known about a role."""


class TeamEstimate(NamedTuple):
    """What the filter knows of the team.

    Attributes:
        belief: Probability of each task, [task]; it sums to 1 for each role.
        is_known: Whether the role's robot has been seen recently, [role].
        is_running: Whether it is running, [role].
    """

    belief: Floats
    is_known: Flags
    is_running: Flags


class TaskFilter:
    """Each role is an HMM whose states are its tasks in the given `branches`.

    A task predicts motion towards its target, and rest there. It ends near the target or, while
    the robot is out of sight, after the demonstrated duration.
    """

    def __init__(self, layout: PhaseLayout, branches: Collection[int], period_s: float) -> None:
        self._layout, self._period_s = layout, period_s
        self._sequences = {key: s for key, s in layout.sequences.items() if key[0] in branches}
        tasks, indices = layout.tasks, np.arange(len(layout.tasks))
        self._successors = indices.copy()
        self._belief = np.zeros(len(tasks))
        for sequence in self._sequences.values():
            self._successors[sequence[:-1]] = sequence[1:]
            self._belief[sequence[0]] = 1 / len(branches)
        self._is_moving = np.array([task.is_moving for task in tasks])
        self._is_reception = np.array([task.kind == "receive" for task in tasks])
        self._needs_ball = np.array([task.kind in ("carry", "kick") for task in tasks])
        durations = np.array([task.duration_s for task in tasks])
        self._clock_hazards = np.minimum(period_s / (durations + period_s), _MAX_HAZARD)
        self._jumps = (
            _JUMP_PROBABILITY
            * (layout.roles[:, None] == layout.roles)
            * ((layout.branches[:, None] != layout.branches) | (indices[:, None] < indices))
            * np.isin(layout.branches, list(branches))
        )
        self._positions = np.full(layout.role_count, np.nan, complex)
        self._is_running = np.zeros(layout.role_count, bool)
        self._unseen_s = np.full(layout.role_count, np.inf)

    def get_estimate(self) -> TeamEstimate:
        """Return the current estimate."""
        return TeamEstimate(self._belief, self._unseen_s < _MEMORY_S, self._is_running)

    def update_belief(self, robots: Mapping[int, Mover], holder_role: int | None) -> None:
        """Advance by one tick, given the visible robots by role and the ball holder's role."""
        layout = self._layout
        velocities = np.zeros(layout.role_count, complex)
        self._unseen_s += self._period_s
        for role, robot in robots.items():
            if not abs(robot.position - self._positions[role]) < _MAX_CONTINUITY_M:
                self._initialize_role(role, robot.position, role == holder_role)
            self._positions[role], velocities[role] = robot
            self._unseen_s[role] = 0.0
        self._is_running = abs(velocities) > _RUN_SPEED_M_S
        is_seen = (self._unseen_s == 0)[layout.roles]
        hazards, likelihoods = self._compute_terms(
            np.nan_to_num(self._positions)[layout.roles],
            velocities[layout.roles],
            layout.roles == holder_role,
        )
        leaving = self._belief * np.where(is_seen, hazards, self._clock_hazards)
        belief = self._belief - leaving + np.bincount(self._successors, leaving, len(leaving))
        belief += self._belief @ self._jumps
        self._set_belief(belief * np.where(is_seen, likelihoods + _LIKELIHOOD_FLOOR, 1.0))

    def apply_announcement(self, role: int, play: str) -> None:
        """Condition the belief on `role` being in the basic play `play`."""
        is_excluded = [task.role == role and task.play != play for task in self._layout.tasks]
        belief = self._belief + self._belief @ self._jumps
        self._set_belief(belief * np.where(is_excluded, _JUMP_PROBABILITY**2, 1.0))

    def get_play_probabilities(self, role: int) -> dict[str, float]:
        """Return the probability of each basic play of `role`."""
        probabilities: dict[str, float] = {}
        for task, probability in zip(self._layout.tasks, self._belief.tolist(), strict=True):
            if task.role == role:
                probabilities[task.play] = probabilities.get(task.play, 0.0) + probability
        return probabilities

    def _set_belief(self, weights: Floats) -> None:
        roles = self._layout.roles
        self._belief = weights / np.bincount(roles, weights)[roles]

    def _initialize_role(self, role: int, position: complex, holds_ball: bool) -> None:
        weights = np.where(self._layout.roles == role, 0.0, self._belief)
        for (_, sequence_role), sequence in self._sequences.items():
            if sequence_role == role:
                is_fetching = self._is_reception[sequence[0]] and not holds_ball
                candidates = sequence[:1] if is_fetching else sequence
                weights[self._layout.find_entry_task(position, candidates)] = 1.0
        self._set_belief(weights)

    def _compute_terms(
        self, positions: np.ndarray, velocities: np.ndarray, holds_ball: Flags
    ) -> tuple[Floats, Floats]:
        """Return each task's probability of ending, and the likelihood of its robot's motion."""
        layout, offsets = self._layout, self._layout.targets - positions
        distances = abs(offsets)
        moving = ((abs(velocities) - _REST_SPEED_M_S) / (_RUN_SPEED_M_S - _REST_SPEED_M_S)).clip(
            0, 1
        )
        deviations = compute_segment_distances(positions, layout.origins, layout.targets)
        at_target = 1 / (1 + (distances / _TARGET_SCALE_M) ** 2)
        on_path = 1 / (1 + (deviations / _PATH_SCALE_M) ** 2)
        approach = np.exp(
            _HEADING_CONCENTRATION * (np.cos(np.angle(velocities * offsets.conj())) - 1)
        )
        # Near its target a robot corrects its position in any direction.
        approach = np.maximum(approach, 0.3 * at_target) * np.sqrt(on_path)
        likelihoods = np.where(
            self._is_moving,
            moving * approach + (1 - moving) * (0.8 * at_target + 0.1 * on_path),
            moving * 0.7 * approach + (1 - moving) * at_target,
        )
        likelihoods *= np.where(self._needs_ball & ~holds_ball, _MISMATCH_LIKELIHOOD, 1.0)
        scales = _STOPPING_SCALE_M + moving * (_PASSING_SCALE_M - _STOPPING_SCALE_M)
        rates = np.where(self._is_moving, _MAX_HAZARD, self._clock_hazards)
        hazards = rates * np.exp(-((distances / scales) ** 2))
        return (
            np.where(self._is_reception, _MAX_HAZARD * holds_ball, hazards),
            np.where(
                self._is_reception, np.where(holds_ball, 0.0, _MISMATCH_LIKELIHOOD), likelihoods
            ),
        )
