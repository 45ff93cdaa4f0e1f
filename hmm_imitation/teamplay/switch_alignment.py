"""Detection and alignment of switches that several roles made at the same step.

Each role is segmented separately, so simultaneous switches are estimated a few steps apart and the
team model would learn a spurious order. Two switches are merged according to the overlap of their
posterior times and to the estimated frequency with which this team switches simultaneously or
responds to a partner's switch within a few steps.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from hmm_imitation.hmm.arrays import Floats, Integers, normalize_rows
from hmm_imitation.teamplay.segmentation import Segmentation, find_runs

MAX_SHIFT_STEPS = 12
"""Maximum number of steps by which a switch is moved."""

_MAX_RESPONSE_STEPS = 3
"""A switch at most this many steps after a partner's counts as a response to it."""

_UNRELATED_DELAY_PROBABILITY = 1 / 40
"""Prior probability of any single delay between two unrelated switches."""

_TEMPERING_EXPONENT = 0.7
_SMOOTHING_KERNEL = (0.01, 0.02, 0.05, 0.84, 0.05, 0.02, 0.01)
"""With `_TEMPERING_EXPONENT`, widens the posterior of a switch time, which is overconfident for
plays fitted to few examples. Not applied to labelled switches.
"""

_RELATION_PSEUDO_COUNTS = np.array([1.0, 0.1, 1.0])
"""Pseudo-counts of switches that are simultaneous with, respond to, or are unrelated to the
previous one.
"""

_EM_ITERATIONS = 20


class _Switch(NamedTuple):
    """A switch of one role. `time_posterior` [2 MAX_SHIFT_STEPS + 1] is centred on `step`."""

    step: int
    role: int
    time_posterior: Floats

    def shift_posterior(self, step: int) -> Floats:
        """Return `time_posterior` centred on the earlier `step`."""
        size = len(self.time_posterior)
        return np.concatenate([np.zeros(min(self.step - step, size)), self.time_posterior])[:size]


def align_switches(demonstrations: Sequence[Sequence[Segmentation]]) -> list[Integers]:
    """Move simultaneous switches of different roles onto a common step.

    Args:
        demonstrations: For each demonstration, the segmentation of each role.

    Returns:
        For each demonstration, the aligned play indices [T, roles].
    """
    switches = [_find_switches(segmentations) for segmentations in demonstrations]
    pairs = [
        _compute_relation_likelihoods([a], b)
        for team_switches in switches
        for a, b in pairwise(team_switches)
    ]
    likelihoods, relation_prior = (
        np.reshape(pairs, (-1, len(_RELATION_PSEUDO_COUNTS))),
        _RELATION_PSEUDO_COUNTS,
    )
    for _ in range(_EM_ITERATIONS):
        relation_prior = normalize_rows(
            normalize_rows(likelihoods * relation_prior).sum(axis=0) + _RELATION_PSEUDO_COUNTS
        )

    results = []
    for segmentations, team_switches in zip(demonstrations, switches, strict=True):
        groups: list[list[_Switch]] = []
        for switch in team_switches:
            if (
                groups
                and normalize_rows(
                    relation_prior * _compute_relation_likelihoods(groups[-1], switch)
                )[0]
                > 0.5
            ):
                groups[-1].append(switch)
            else:
                groups.append([switch])
        plays = np.column_stack([segmentation.plays for segmentation in segmentations])
        for group in (group for group in groups if len(group) > 1):
            aligned_step = (
                group[0].step + int(_compute_joint_posterior(group).argmax()) - MAX_SHIFT_STEPS
            )
            for step, role, _ in group:
                plays[aligned_step:step, role] = plays[step, role]
                plays[step:aligned_step, role] = plays[step - 1, role]
        results.append(plays)
    return results


def _find_switches(segmentations: Sequence[Segmentation]) -> list[_Switch]:
    """Return the switches in time order. A posterior ends at the middle of the adjacent
    segments.
    """
    switches = []
    for role, (plays, probability) in enumerate(segmentations):
        for (_, old), (_, new) in pairwise(find_runs(plays)):
            step = new.start
            steps_before, steps_after = (
                min(MAX_SHIFT_STEPS, (span.stop - span.start - 1) // 2) for span in (old, new)
            )
            before_switch = np.minimum.accumulate(
                1 - probability[step - steps_before : step][::-1]
            )[::-1]
            cumulative = np.maximum.accumulate(
                np.r_[0.0, before_switch, probability[step : step + steps_after], 1.0]
            )
            window, time_posterior = (
                np.diff(cumulative) ** _TEMPERING_EXPONENT,
                np.zeros(2 * MAX_SHIFT_STEPS + 1),
            )
            if probability[step - 1 : step + 1].min() < 1:
                window = np.convolve(window, _SMOOTHING_KERNEL)[len(_SMOOTHING_KERNEL) // 2 :][
                    : len(window)
                ]
            time_posterior[MAX_SHIFT_STEPS - steps_before : MAX_SHIFT_STEPS + steps_after + 1] = (
                window
            )
            switches.append(_Switch(step, role, time_posterior / time_posterior.sum()))
    return sorted(switches, key=lambda switch: switch.step)


def _compute_joint_posterior(group: list[_Switch]) -> Floats:
    """Return the posterior time of simultaneous switches, centred on the step of the first."""
    product = np.prod([switch.shift_posterior(group[0].step) for switch in group], axis=0)
    return np.asarray(product / product.sum())


def _compute_relation_likelihoods(group: list[_Switch], switch: _Switch) -> Floats:
    """Return the likelihoods that `switch` is simultaneous with, responds to, or is unrelated to
    `group`.
    """
    if switch.step - group[0].step > 2 * MAX_SHIFT_STEPS or any(
        member.role == switch.role for member in group
    ):
        return np.array([0.0, 0.0, _UNRELATED_DELAY_PROBABILITY])
    delays = np.correlate(
        switch.shift_posterior(group[0].step), _compute_joint_posterior(group), "full"
    )[2 * MAX_SHIFT_STEPS :]
    return np.array(
        [delays[0], delays[1 : _MAX_RESPONSE_STEPS + 1].mean(), _UNRELATED_DELAY_PROBABILITY]
    )
