"""Scoring of recognition against the ground truth of a demonstration."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmm_imitation.recognition.stage import Recognition
from hmm_imitation.training.demonstrations import Demonstration

_SAME_UNTIL_BALL_CONTACT = ("approach_ball", "shoot", "pass")


class RecognitionTrace(NamedTuple):
    """Recognition output for the demonstrator: the behaviour in each view, and `reliabilities`
    [views, behaviors].
    """

    behaviors: tuple[str, ...]
    recognized: list[str]
    reliabilities: NDArray[np.float64]


class RecognitionScore(NamedTuple):
    """Recognition quality on one demonstration.

    Attributes:
        is_correct: Whether the last recognised behaviour is the demonstrated one.
        is_correct_at_kick: Whether it is recognised in the last view before the kick.
        reliable_fraction: Fraction of the time in which it is reliable: the recognition period of
            section 3.1.1.
        exclusive_fraction: Fraction in which it is reliable and no contradicting behaviour is.
    """

    is_correct: bool
    is_correct_at_kick: bool
    reliable_fraction: float
    exclusive_fraction: float


def record_recognition(recognition: Recognition, demonstration: Demonstration) -> RecognitionTrace:
    """Reset `recognition` and run it on every view of `demonstration`."""
    recognition.reset()
    recognized, rows = [], np.zeros((len(demonstration.views), len(recognition.behaviors)))
    for row, views in zip(rows, demonstration.views, strict=True):
        intentions = recognition.step(views).agents
        intention = next(
            (candidate for candidate in intentions if candidate.agent == demonstration.agent), None
        )
        recognized.append(intention.behavior if intention else "")
        row[:] = intention.reliabilities if intention else 0.0
    return RecognitionTrace(recognition.behaviors, recognized, rows)


def score_recognition(recognition: Recognition, demonstration: Demonstration) -> RecognitionScore:
    """Run `recognition` on `demonstration` and compare the output with the ground truth."""
    behaviors, recognized, reliabilities = record_recognition(recognition, demonstration)
    reliable = (
        reliabilities[: demonstration.end_index] >= recognition.settings.recognition.threshold
    )
    is_true_reliable = reliable[:, behaviors.index(demonstration.behavior)].copy()
    reliable[:, behaviors.index(demonstration.behavior)] = False
    if demonstration.behavior in _SAME_UNTIL_BALL_CONTACT:
        reliable[: demonstration.contact_index, np.isin(behaviors, _SAME_UNTIL_BALL_CONTACT)] = (
            False
        )
    return RecognitionScore(
        next(filter(None, reversed(recognized)), "") == demonstration.behavior,
        recognized[demonstration.kick_index - 1] == demonstration.behavior,
        float(is_true_reliable.mean()),
        float((is_true_reliable & ~reliable.any(axis=1)).mean()),
    )
