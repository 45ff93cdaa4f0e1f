"""Five-a-side matches of learned teams against their mentors, through `api` with its defaults.

Each scripted team plays itself for ten minutes, and `learn_team` reads that match's `tracks.csv`.
The learner then plays ten five-minute matches against that mentor on noisy tracks at 10 Hz, and so
does `unwatched`, the same stack without a team file. `train` then gives the learner 60 minutes of
practice against the mentor, on seeds of its own, and it plays ten more. A win is 1 point and a draw
0.5. Intervals are Wilson's, at 95%. Two ablations, without the learned positioning and without the
learned tactics, play a smaller sample.

The style classifier is a logistic regression on one side's histograms of positions, pass lengths
and pass directions. It is trained on matches of every mentor against every mentor, so the opponent
does not tell the style. It is tried on the learners' matches before practice, and on those of
`unwatched` as a control. `match_fouls` counts the learners' matches before and after practice.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

import joblib
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from harness.match_series import compute_rate, format_share, play_match, summarize_series
from hmm_imitation import api

NAMES = (
    "match_points_vs_mentor",
    "match_points_unwatched",
    "match_points_after_practice",
    "match_style_identified",
    "match_fouls",
)

MENTORS = ("direct", "possession", "wings")
WATCH_SEED, MENTOR_SEED, TEST_SEED, PRACTICE_SEED, PRACTISED_TEST_SEED = range(10_000, 15_000, 1000)
ABLATIONS = {"positioning": {"attack": None, "defence": None}, "tactics": {"tactics": ()}}


def play_series(label, teams, first_seed, count, minutes, has_styles=False):
    """Play each of `teams` against the mentor that is its key; return the points and results."""
    results = {}
    for index, (mentor, team) in enumerate(teams.items()):
        results[mentor] = joblib.Parallel()(
            joblib.delayed(play_match)(
                team, mentor, minutes, first_seed + 100 * index + i, has_styles
            )
            for i in range(count)
        )
        summarize_series(f"{label} against {mentor}", results[mentor])
    return summarize_series(label, [r for rows in results.values() for r in rows]), results


def train_classifier(mentors, count, minutes):
    """Return the style classifier, and print each mentor's rates against itself."""
    _, results = play_series("itself", {m: m for m in mentors}, MENTOR_SEED, count, minutes, True)
    matches = [result for rows in results.values() for result in rows] + joblib.Parallel()(
        joblib.delayed(play_match)(home, away, minutes, MENTOR_SEED + 900 + i, True)
        for home, away in combinations(mentors, 2)
        for i in range(count)
    )
    rows = [(r[f"{side}_style"], r[f"{side}_team"]) for r in matches for side in ("home", "away")]
    return make_pipeline(StandardScaler(), LogisticRegression()).fit(*zip(*rows, strict=True))


def identify_styles(label, classifier, results) -> float:
    """Return the share of `results` whose home side is taken for the mentor that it played."""
    pairs = [
        (mentor, str(predicted))
        for mentor, rows in results.items()
        for predicted in classifier.predict([result["home_style"] for result in rows])
    ]
    hits = [mentor == predicted for mentor, predicted in pairs]
    print(f"  style of {label}: {format_share(hits)}; {dict(Counter(pairs))}", flush=True)
    return sum(hits) / len(hits)


def measure(
    mentors: Sequence[str] = MENTORS,
    match_count: int = 10,
    small_count: int = 3,
    minutes: float = 5,
    watch_minutes: float = 10,
    practice_minutes: float = 60,
) -> dict[str, float]:
    """Return the figures. `small_count` matches per mentor train the classifier, and ablate."""
    with TemporaryDirectory() as name, joblib.parallel_config(n_jobs=-1):
        directory, learners, practised = Path(name), {}, {}
        for mentor in mentors:
            api.play_match(
                mentor, mentor, directory / mentor, minutes=watch_minutes, seed=WATCH_SEED
            )
            learners[mentor] = api.learn_team(directory / mentor / "tracks.csv")
        classifier = train_classifier(mentors, small_count, minutes)
        points, results = play_series("learner", learners, TEST_SEED, match_count, minutes, True)
        style_share = identify_styles("the learners", classifier, results)
        unwatched_points, controls = play_series(
            "unwatched", dict.fromkeys(mentors, "unwatched"), TEST_SEED, match_count, minutes, True
        )
        identify_styles("unwatched", classifier, controls)
        for mentor, team in learners.items():
            practised[mentor] = directory / f"{mentor}.npz"
            options = {"opponents": mentor, "minutes": practice_minutes, "seed": PRACTICE_SEED}
            api.train(practised[mentor], team=team, **options)
        practised_points, later = play_series(
            "after practice", practised, PRACTISED_TEST_SEED, match_count, minutes
        )
        for part, update in ABLATIONS.items():
            teams = {
                mentor: replace(team, match=team.match.model_copy(update=update))
                for mentor, team in learners.items()
            }
            play_series(f"without {part}", teams, TEST_SEED, small_count, minutes)
    played = [result for rows in (*results.values(), *later.values()) for result in rows]
    print(f"  fouls: {dict(sum((Counter(r['home_fouls']) for r in played), Counter()))}")
    fouls = compute_rate(played, "home_foul_count", 30)
    return dict(
        zip(NAMES, (points, unwatched_points, practised_points, style_share, fouls), strict=True)
    )
