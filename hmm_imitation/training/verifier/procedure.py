"""From annotated match frames and rendered frames to a weights file."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from hmm_imitation.perception.verification.network import Networks
from hmm_imitation.recordings.output import write_atomically
from hmm_imitation.training.verifier.composites import add_composites
from hmm_imitation.training.verifier.fitting import fit_network
from hmm_imitation.training.verifier.match_frames import iter_match_frames
from hmm_imitation.training.verifier.rendered_frames import iter_rendered_frames
from hmm_imitation.training.verifier.samples import Samples, collect_samples, concatenate_samples

BODY_STEP_COUNT, BALL_STEP_COUNT = 6_000, 2_000
RENDERED_HALL_COUNT = 24

SamplePair = tuple[Samples, Samples]
"""Samples for the body network and for the ball network."""


def collect_match_samples(directory: Path) -> SamplePair:
    """Return the samples of one directory of annotated match frames, with composites."""
    body, ball = collect_samples(iter_match_frames(directory), np.random.default_rng(0))
    return add_composites(body, np.random.default_rng(len(body.labels))), ball


def collect_rendered_samples(hall_count: int = RENDERED_HALL_COUNT) -> SamplePair:
    """Return the samples of `hall_count` rendered halls."""
    rng = np.random.default_rng(0)
    return collect_samples(iter_rendered_frames(hall_count, rng), rng)


def train_networks(
    sample_pairs: Sequence[SamplePair],
    step_counts: tuple[int, int] = (BODY_STEP_COUNT, BALL_STEP_COUNT),
) -> Networks:
    """Train the body and the ball network for `step_counts` batches each."""
    body, ball = map(concatenate_samples, zip(*sample_pairs, strict=True))
    return Networks(
        fit_network(body, step_counts[0], True, np.random.default_rng(0)),
        fit_network(ball, step_counts[1], False, np.random.default_rng(0)),
    )


def save_networks(networks: Networks, path: Path) -> None:
    """Write `networks` to `path` in the format that `load_networks` reads."""
    with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
        np.savez(file, body=networks.body, ball=networks.ball)
