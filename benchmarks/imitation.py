"""Our team model beside replay, nearest neighbour and behaviour cloning, by demonstration count.

Each random play of `harness.random_plays` is demonstrated 50 times as noisy tracks at up to 10 Hz.
The first demonstration is the generator's; the others start anywhere in the own half, as the
attacks do (`sample_variation`). Every method learns from the first 1, 5, 20 and 50, and attacks
from the same random starts. An attack counts as in `benchmarks.plays_any_start`: a legal goal with
the shown order at the ball. Where the kicks happen is not scored.

The baselines (`harness.baselines`) replace only the `teamplay` stage, and are tuned on other plays
by `benchmarks.imitation_tuning`. They are also given what ours has to infer: the true roles, catch
times and kick times of each demonstration, and one role assignment for the whole team. With these,
tuning gave them two elements of our method: the last two ball holders as features, and the position
of the next catch or kick as the target. Ours is `api.learn_team` with its defaults. To save CPU
time, all methods sense noisy tracks at 10 Hz with frozen behaviour modules, so `recognition`, which
only serves learning, is idle.

`imitation_vs_baselines` is our share of successes over the best baseline's, from one demonstration.
`imitation_vs_cloning_50` has the best baseline from 50 as its denominator. Both are NaN unless each
baseline succeeds in half of its attacks from the demonstrated start or with 50 demonstrations.

Intervals are 95% and treat the play as the sampling unit. A share has a Wilson interval at the
effective sample size of its clusters, and a ratio has a paired bootstrap over plays.

`measure` runs only the attacks that the two figures need. `python -m benchmarks.imitation` runs
every method with every count, and also writes `docs/imitation.png`.
"""

import math
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import joblib
import numpy as np
from matplotlib.figure import Figure
from scipy.stats import norm

from benchmarks.plays import STALL_TIMEOUT_S, run_until_decided
from harness.baselines.demonstrations import build_shown_start, write_demonstrations
from harness.baselines.policies import BASELINES, Policy, Replay
from harness.baselines.stage import install_policy
from harness.frozen_attack import create_frozen_attack
from harness.random_plays.generator import RandomPlay, generate_play
from hmm_imitation import api
from hmm_imitation.settings import Settings
from hmm_imitation.sim.starts import Start
from hmm_imitation.teamplay.model import TeamModel
from hmm_imitation.training.attack import AttackSetup
from hmm_imitation.training.model_cache import get_default_skills
from hmm_imitation.world.arrays import Floats

NAMES = ("imitation_vs_baselines", "imitation_vs_cloning_50")
PLAY_SEEDS = range(60_000, 60_012)
START_COUNT = 2
DEMONSTRATION_COUNTS = (1, 5, 20, 50)
OURS, SHOWN_START = "ours", 0
"""`SHOWN_START` substitutes for a demonstration count, for one demonstration and its start."""
ATTACK_TIMEOUT_S, FRAME_RATE_HZ = 100.0, 10.0
MIN_BASELINE_SHARE = 0.5
_BOOTSTRAP_SAMPLE_COUNT = 10_000

type Cell = tuple[str, int]
"""A method and a demonstration count."""
type Shares = dict[Cell, Floats]
"""Share of successes in each play."""

RATIO_COUNTS = (1, max(DEMONSTRATION_COUNTS))
FIGURE_CELLS = ((OURS, 1), *product(BASELINES, RATIO_COUNTS))
PLOT_CELLS = tuple(product((OURS, *BASELINES), DEMONSTRATION_COUNTS))


def run_attack(
    play: RandomPlay, team: TeamModel, policy: Policy | None, seed: int, start: Start | None = None
) -> str:
    """Return why an attack by `policy`, or by `team` if that is None, fails; '' for a success."""
    setup = AttackSetup(start, len(play.names), rendered=False)
    modules = get_default_skills(Settings()).modules
    attack = create_frozen_attack(modules, team, seed, setup, FRAME_RATE_HZ)
    attack.timeout_s = ATTACK_TIMEOUT_S
    if policy is not None:
        install_policy(attack, policy)
    # A replay may wait for its clock, so a resting ball does not show that it has failed.
    stall_timeout_s = STALL_TIMEOUT_S * (2 if isinstance(policy, Replay) else 1)
    return run_until_decided(attack, play, False, stall_timeout_s)


def evaluate_play(
    seed: int, start_count: int, cells: Sequence[Cell] = PLOT_CELLS
) -> dict[Cell, float]:
    """Return and print the share of successes in each of `cells`."""
    play, failures = generate_play(seed), {}
    with TemporaryDirectory() as name:
        max_count = max(1, *(count for _, count in cells))
        demonstrations = write_demonstrations(play, max_count, Path(name))
        learn_team = cache(lambda count: api.learn_team(list(demonstrations)[:count]))
        for method, count in cells:
            # A baseline's attack needs a team model only for the stages that it does not replace.
            team = learn_team(count if method == OURS else 1)
            shown = list(demonstrations.values())[: max(count, 1)]
            policy = None if method == OURS else BASELINES[method](shown)
            starts = [build_shown_start(play)] if count == SHOWN_START else [None] * start_count
            failures[method, count] = [
                run_attack(play, team, policy, 10 * seed + index, start)
                for index, start in enumerate(starts)
            ]
    lines = [
        f"  {method}, {count or 'shown start'}: {', '.join(one or 'ok' for one in outcomes)}"
        for (method, count), outcomes in failures.items()
        if any(outcomes)
    ]
    print("\n".join([play.format_summary(), *lines]), flush=True)
    return {key: outcomes.count("") / len(outcomes) for key, outcomes in failures.items()}


def evaluate_plays(
    seeds: Iterable[int], start_count: int, cells: Sequence[Cell], job_count: int
) -> Shares:
    """Evaluate the play of each seed."""
    jobs = (joblib.delayed(evaluate_play)(seed, start_count, cells) for seed in seeds)
    results = joblib.Parallel(job_count)(jobs)
    return {key: np.array([result[key] for result in results]) for key in results[0]}


def compute_share_interval(shares: Floats, start_count: int) -> tuple[float, float]:
    """Return the Wilson interval of the mean of `shares`, [play], each of `start_count` attacks.

    The effective sample size lies between the numbers of plays and of attacks. It is the former if
    the shares do not vary, since the correlation within a play is then unknown.
    """
    mean, play_count, z = float(shares.mean()), len(shares), float(norm.ppf(0.975))
    inflation = mean * (1 - mean) / shares.var(ddof=1) if np.ptp(shares) else 1.0
    size = play_count * float(np.clip(inflation, 1, start_count))
    half_width = z * math.sqrt(mean * (1 - mean) / size + z**2 / (4 * size**2))
    centre, scale = mean + z**2 / (2 * size), 1 + z**2 / size
    return (centre - half_width) / scale, (centre + half_width) / scale


def compute_ratio(shares: Shares, count: int) -> float:
    """Return ours from one demonstration over the best baseline from `count`, and print it."""
    table = np.array([shares[OURS, 1], *(shares[method, count] for method in BASELINES)])
    play_count = table.shape[1]
    plays = np.random.default_rng(0).integers(
        play_count, size=(_BOOTSTRAP_SAMPLE_COUNT, play_count)
    )
    means = table[:, np.vstack([np.arange(play_count), plays])].mean(axis=2)
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio, *resampled = means[0] / means[1:].max(axis=0)
    low, high = np.nanquantile(resampled, (0.025, 0.975), method="nearest")
    print(f"  ours from 1 over the best from {count}: {ratio:.2f} ({low:.2f} to {high:.2f})")
    return float(ratio)


def list_unproven_baselines(shares: Shares) -> list[str]:
    """Return the baselines that succeed neither from the shown start nor with 50 demonstrations."""
    proven = {
        method
        for (method, count), values in shares.items()
        if count in (SHOWN_START, max(DEMONSTRATION_COUNTS)) and values.mean() >= MIN_BASELINE_SHARE
    }
    return [method for method in BASELINES if method not in proven]


def summarize_shares(shares: Shares, start_count: int) -> dict[str, float]:
    """Print the table, and return the figures."""
    for (method, count), values in sorted(shares.items()):
        attack_count = start_count if count else 1
        low, high = compute_share_interval(values, attack_count)
        print(
            f"  {method}, {count or 'shown start'}: {round(values.sum() * attack_count)} of "
            f"{len(values) * attack_count}, {values.mean():.2f} ({low:.2f} to {high:.2f})"
        )
    is_valid = not list_unproven_baselines(shares)
    ratios = [compute_ratio(shares, count) if is_valid else math.nan for count in RATIO_COUNTS]
    return dict(zip(NAMES, ratios, strict=True))


def plot_shares(shares: Shares, start_count: int, path: Path) -> None:
    """Plot each method's success against the number of demonstrations."""
    figure = Figure((6.4, 3.6), layout="constrained")
    axes = figure.subplots()
    for index, (method, marker) in enumerate(zip((OURS, *BASELINES), "osD^", strict=True)):
        columns = [shares[method, count] for count in DEMONSTRATION_COUNTS]
        means = np.mean(columns, axis=1)
        limits = np.transpose([compute_share_interval(one, start_count) for one in columns])
        positions = np.arange(len(columns)) + 0.07 * (index - 1.5)
        axes.errorbar(
            positions, means, np.abs(limits - means), marker=marker, elinewidth=0.8, label=method
        )
    axes.set_xticks(range(len(DEMONSTRATION_COUNTS)), map(str, DEMONSTRATION_COUNTS))
    axes.set(xlabel="Demonstrations", ylabel="Plays as shown from any start", ylim=(0, 1.04))
    play_count = len(shares[OURS, 1])
    axes.set_title(f"{play_count} plays, {start_count} starts each; 95% intervals", fontsize=10)
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside lower center", ncols=4, frameon=False)
    figure.savefig(path, dpi=100)


def measure(
    seeds: Sequence[int] = PLAY_SEEDS,
    start_count: int = START_COUNT,
    job_count: int = -1,
    plot_path: Path | None = None,
) -> dict[str, float]:
    """Measure both figures, and write the plot if `plot_path` is given."""
    shares = evaluate_plays(
        seeds, start_count, PLOT_CELLS if plot_path else FIGURE_CELLS, job_count
    )
    if cells := [(method, SHOWN_START) for method in list_unproven_baselines(shares)]:
        shares |= evaluate_plays(seeds, start_count, cells, job_count)
    if plot_path is not None:
        plot_shares(shares, start_count, plot_path)
    return summarize_shares(shares, start_count)


if __name__ == "__main__":
    # Workers unpickle functions by module name, and their `__main__` is not this file.
    from benchmarks import imitation

    print(imitation.measure(plot_path=Path(__file__).parents[1] / "docs" / "imitation.png"))
