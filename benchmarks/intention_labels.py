"""Benchmark of the team model and of recognition against the intention labels of a real match.

The data is the RefBox log in `matches/refbox-2016`: team B's field players during the running play
of the two regular halves, at 10 Hz. Steps labelled `unknown` are part of the input, but are neither
training targets nor scored.

Both models get the same features: those of the soccer plays, and five measures of the robot's and
the ball's positions and the ball's speed. Robot id, target pose and time are excluded, and all
robots share one role. The team model has one basic HMM per label under an upper model. The baseline
is a supervised flat HMM with one Gaussian per label, decoded by hmmlearn with posteriors. Each
selects among 18 hyperparameter sets by three-fold cross-validation over the first half's intervals
of play, is trained on that half, and is scored on the second half. The team model's score is the
mean over three seeds.

`match_f1_untuned` is the score of `teamplay learn` and `teamplay segment` with default options on
the same features, written as observations tables.

Recognition and the unsupervised soccer team model use the default behaviours and no labels. Their
outputs per label are printed as two tables. The labels are roles and intentions, not behaviours, so
only passing and being stationary can be scored.
"""

import math
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby, product, repeat
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
from hmmlearn.hmm import GaussianHMM
from numpy.typing import NDArray

from hmm_imitation import api
from hmm_imitation.hmm.fitting import fit_basic_plays
from hmm_imitation.offline.sources import open_recording
from hmm_imitation.recordings.recording import Labels, Recording
from hmm_imitation.recordings.table.csv_io import write_table
from hmm_imitation.settings import Settings
from hmm_imitation.teamplay.learning import learn_team
from hmm_imitation.teamplay.segmentation import find_runs, segment_team
from hmm_imitation.teamplay.soccer.features import TICK_PERIOD_S, compute_features
from hmm_imitation.world.arrays import Floats
from hmm_imitation.world.records import Body, View, Views
from hmm_imitation.world.stamps import to_seconds

NAMES = (
    "match_f1_vs_flat_hmm",
    "match_f1",
    "match_f1_flat_hmm",
    "match_f1_untuned",
    "match_pass_spans_recognized",
    "match_idle_time_named",
)

LABELS = ("pass the ball", "catch the ball", "striker", "libero", "guard", "wait", "stop")
HALVES = ("1st Half", "2nd Half")
SEEDS = (10000, 10001, 10002)
RELATIVE_SIGMA_FLOORS = (0.1, 0.3, 0.6)
"""Candidate lower bounds on a state's standard deviation, relative to the feature's."""
PERSISTENCES = (30.0, 1000.0)
"""Candidate prior durations of a label, in steps."""

Integers = NDArray[np.int64]


class LabeledSequence(NamedTuple):
    """One robot in one interval of play: `features` [T, D] and `labels` [T].

    A label is an index into `LABELS`, or -1 if it is unknown.
    """

    interval_index: int
    features: Floats
    labels: Integers


Decoder = Callable[[Floats], Integers]


def measure() -> dict[str, float]:
    """Return the metrics in `NAMES`, or nothing if the match log is unavailable."""
    log = Path(os.environ.get("HMM_IMITATION_DATA", "")) / "matches/refbox-2016/test_log.zip"
    if not log.is_file():
        print("intention_labels: HMM_IMITATION_DATA does not name a directory with the match log")
        return {}
    recording = open_recording(log, Settings(), source_name="B")
    first_half, second_half = (list(iter_sequences(recording, half)) for half in HALVES)
    best_parameters = select_hyperparameters(
        fit_team_decoder, list(product((1, 2, 3), RELATIVE_SIGMA_FLOORS, PERSISTENCES)), first_half
    )
    team_f1 = float(
        np.mean(
            [
                compute_macro_f1(
                    [(fit_team_decoder(first_half, *best_parameters, seed), second_half)]
                )
                for seed in SEEDS
            ]
        )
    )
    best_parameters = select_hyperparameters(
        fit_flat_decoder,
        list(product(("diag", "full", "tied"), RELATIVE_SIGMA_FLOORS, PERSISTENCES)),
        first_half,
    )
    flat_f1 = compute_macro_f1([(fit_flat_decoder(first_half, *best_parameters), second_half)])
    return {
        "match_f1_vs_flat_hmm": team_f1 / flat_f1,
        "match_f1": team_f1,
        "match_f1_flat_hmm": flat_f1,
        "match_f1_untuned": measure_untuned_f1(first_half, second_half),
        **measure_unlabeled(log, recording),
    }


def measure_untuned_f1(
    first_half: list[LabeledSequence], second_half: list[LabeledSequence]
) -> float:
    """Return the macro F1 of the public API with default options, through observations tables."""
    with TemporaryDirectory() as directory:

        def write_observations(name: str, features: Floats, labels: Iterable[int]) -> Path:
            path, columns = Path(directory, name), [f"x{i}" for i in range(features.shape[1])]
            rows = (
                (step * TICK_PERIOD_S, "player", (*LABELS, "")[label], *values)
                for step, (values, label) in enumerate(zip(features, labels, strict=False))
            )
            write_table(path, ("t", "agent", "play", *columns), rows)
            return path

        def decode_labels(features: Floats) -> Integers:
            plays = api.segment(write_observations("tried.csv", features, repeat(-1)), model)[
                "play"
            ]
            return np.array([LABELS.index(play) if play in LABELS else -1 for play in plays])

        training_paths = [
            write_observations(f"{n}.csv", *sequence[1:])
            for n, sequence in enumerate(first_half)
            if len(sequence.labels) > 1
        ]
        model = api.learn_team(training_paths, seed=SEEDS[0])
        return compute_macro_f1(
            [(decode_labels, [sequence for sequence in second_half if len(sequence.labels) > 1])]
        )


def measure_unlabeled(log: Path, recording: Recording) -> dict[str, float]:
    """Compare the outputs of `recognize` and `teamplay segment` with the reported intentions."""
    label_by_instant = {
        (agent, to_seconds(views.stamp)): label
        for half in HALVES
        for _, views, labels in iter_period_views(recording, half)
        for agent, label in labels.items()
        if label in (*LABELS, "goalkeeper") and agent.startswith("B")
    }

    def pair_with_labels(table: api.Table, column: str) -> list[tuple[str, str]]:
        rows = sorted(zip(table["agent"], table["t"], table[column], strict=True))
        pairs = [
            (label_by_instant.get((agent, t), ""), predicted or "none")
            for agent, t, predicted in rows
        ]
        _print_confusion_table([pair for pair in pairs if pair[0]])
        return pairs

    pair_with_labels(api.segment(log, api.learn_team(log, source="B"), source="B"), "play")
    pairs = pair_with_labels(api.recognize(log, source="B"), "behavior")
    passes = [
        ("pass the ball", "pass") in span
        for label, span in groupby(pairs, lambda pair: pair[0])
        if label == "pass the ball"
    ]
    idle = [predicted != "none" for label, predicted in pairs if label in ("stop", "wait")]
    return {
        "match_pass_spans_recognized": float(np.mean(passes)),
        "match_idle_time_named": float(np.mean(idle)),
    }


def _print_confusion_table(pairs: list[tuple[str, str]]) -> None:
    counts, totals = Counter(pairs), Counter(label for label, _ in pairs)
    columns = sorted({predicted for _, predicted in pairs})
    print("| Label | Seconds |", " | ".join(columns), "|\n" + "|---" * (len(columns) + 2) + "|")
    for label, total in totals.most_common():
        fractions = (f"{counts[label, predicted] / total:.0%}" for predicted in columns)
        print(f"| {label} | {total * TICK_PERIOD_S:.0f} |", " | ".join(fractions), "|")


def iter_period_views(recording: Recording, period: str) -> Iterator[tuple[int, Views, Labels]]:
    """Yield (index of the preceding START, views, labels) for each instant of `period`."""
    starts = [event for event in recording.events if event.text == "START"]
    stamps = [event.stamp for event in starts]
    for views, labels in recording.iter_labeled_views():
        interval_index = int(np.searchsorted(stamps, views.stamp, "right")) - 1
        if starts[interval_index].period == period:
            yield interval_index, views, labels


def iter_sequences(recording: Recording, period: str) -> Iterator[LabeledSequence]:
    """Yield the features and labels of each field player in each interval of play of `period`."""
    for interval_index, interval_items in groupby(
        iter_period_views(recording, period), lambda item: item[0]
    ):
        rows: dict[str, list[tuple[Floats, int]]] = {}
        for _, views, labels in interval_items:
            team = [
                v
                for v in views.others
                if v.team == "teammate" and labels.get(v.agent) != "goalkeeper"
            ]
            for view in team:
                label = LABELS.index(labels[view.agent]) if view.agent in labels else -1
                features = _compute_features(view, [other for other in team if other is not view])
                history = rows.setdefault(view.agent, [])
                if view.ball is None and history:
                    # The flat HMM accepts no missing values, so both models get the last features.
                    features = history[-1][0]
                history.append((features, label))
        for robot_rows in rows.values():
            yield LabeledSequence(
                interval_index,
                np.array([row[0] for row in robot_rows]),
                np.array([row[1] for row in robot_rows]),
            )


def _compute_features(view: View, partners: list[View]) -> Floats:
    assert view.own_goal
    ball, own_goal = view.ball or Body("ball", *[math.nan] * 4), view.own_goal
    nearer_count = sum(
        other.ball is not None and other.ball.distance < ball.distance for other in partners
    )
    geometric_features = (
        math.log(ball.distance + 0.5),
        nearer_count,
        own_goal.distance,
        math.hypot(ball.x - own_goal.x, ball.y - own_goal.y),
        math.tanh(math.hypot(ball.vx, ball.vy)),
    )
    return np.nan_to_num(np.concatenate([compute_features(view, partners), geometric_features]))


def _group_examples(sequences: Sequence[LabeledSequence]) -> dict[int, list[Floats]]:
    examples: dict[int, list[Floats]] = {}
    for _, features, labels in sequences:
        for label, span in find_runs(labels):
            examples.setdefault(label, []).append(features[span])
    return {label: examples[label] for label in sorted(examples) if label >= 0}


def _compute_variance_floor(sequences: Sequence[LabeledSequence], sigma_floor: float) -> Floats:
    return np.asarray(
        sigma_floor**2 * np.vstack([sequence.features for sequence in sequences]).var(axis=0) + 1e-6
    )


def fit_team_decoder(
    sequences: Sequence[LabeledSequence],
    state_count: int,
    sigma_floor: float,
    persistence: float,
    seed: int = 0,
) -> Decoder:
    """Train the team model as `teamplay learn` does, and return its decoder."""
    rng, examples = np.random.default_rng(seed), _group_examples(sequences)
    label_indices = np.array(list(examples))
    examples_by_name = {LABELS[label]: segments for label, segments in examples.items()}
    plays = fit_basic_plays(
        examples_by_name,
        state_count,
        rng,
        variance_floor=_compute_variance_floor(sequences, sigma_floor),
    )
    model = learn_team(
        plays,
        [{"player": sequence.features} for sequence in sequences],
        step=TICK_PERIOD_S,
        rng=rng,
        prior_duration_steps=persistence,
        labels=[
            {
                "player": np.where(
                    sequence.labels < 0, -1, label_indices.searchsorted(sequence.labels)
                )
            }
            for sequence in sequences
        ],
    ).model
    # The last entry maps the unknown play, whose index is -1, to no label.
    play_labels = np.append(label_indices, -1)
    return lambda features: play_labels[segment_team(model, {"player": features})["player"].plays]


def fit_flat_decoder(
    sequences: Sequence[LabeledSequence], covariance: str, sigma_floor: float, persistence: float
) -> Decoder:
    """Return the decoder of an HMM with one Gaussian per label and counted transitions.

    The transition prior uses the same `persistence` as the team model.
    """
    examples = {
        label: np.vstack(segments) for label, segments in _group_examples(sequences).items()
    }
    label_indices, label_count = np.array(list(examples)), len(examples)
    transition_counts = np.zeros((len(LABELS) + 1,) * 2)
    initial_counts = np.ones(len(LABELS) + 1)
    for sequence in sequences:
        np.add.at(transition_counts, (sequence.labels[:-1], sequence.labels[1:]), 1)
        initial_counts[sequence.labels[0]] += 1
    prior = np.where(np.eye(label_count, dtype=bool), persistence, 1 / (label_count - 1))
    transition_counts = transition_counts[np.ix_(label_indices, label_indices)] + prior
    covariances = np.array([np.cov(x.T, bias=True) for x in examples.values()])
    if covariance == "tied":
        covariances[:] = np.average(
            covariances, axis=0, weights=[len(x) for x in examples.values()]
        )
    if covariance == "diag":
        covariances *= np.eye(covariances.shape[1])
    model = GaussianHMM(label_count, covariance_type="full", algorithm="map")
    model.startprob_ = initial_counts[label_indices] / initial_counts[label_indices].sum()
    model.transmat_ = transition_counts / transition_counts.sum(axis=1, keepdims=True)
    model.means_ = np.array([x.mean(axis=0) for x in examples.values()])
    model.covars_ = covariances + np.diag(_compute_variance_floor(sequences, sigma_floor))
    return lambda features: label_indices[model.predict(features)]


def select_hyperparameters(
    fit_decoder: Callable[..., Decoder],
    candidates: list[tuple[Any, ...]],
    sequences: list[LabeledSequence],
) -> tuple[Any, ...]:
    """Return the best of `candidates` by three-fold cross-validation over intervals of play."""

    def score_candidate(settings: tuple[Any, ...]) -> float:
        return compute_macro_f1(
            [
                (
                    fit_decoder(
                        [sequence for sequence in sequences if sequence.interval_index % 3 != fold],
                        *settings,
                    ),
                    [sequence for sequence in sequences if sequence.interval_index % 3 == fold],
                )
                for fold in range(3)
            ]
        )

    return max(candidates, key=score_candidate)


def compute_macro_f1(trials: list[tuple[Decoder, list[LabeledSequence]]]) -> float:
    """Return the mean F1 of the labels that occur, pooling the labelled steps of all `trials`."""
    pairs = Counter(
        (int(expected), int(predicted))
        for decode, sequences in trials
        for sequence in sequences
        for expected, predicted in zip(sequence.labels, decode(sequence.features), strict=True)
        if expected >= 0
    )
    scores = [
        2 * pairs[label, label] / sum(count * pair.count(label) for pair, count in pairs.items())
        for label in {expected for expected, _ in pairs}
    ]
    return float(np.mean(scores))


if __name__ == "__main__":
    for name, value in measure().items():
        print(f"{name}: {value:.3f}")
