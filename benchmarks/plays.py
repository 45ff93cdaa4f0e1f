"""Random plays, each learned from one tracks table and performed from its demonstrated start.

The 40 plays come from `harness.random_plays`, ten for each number of roles. Each is learned by
`api.learn_team`, saved, and performed twice as `simulate --start TABLE --rendered` does, with the
ball and every robot moved by up to 0.3 m.

An attack counts if it scores without a foul, and the robots had the ball in the generator's order,
by name, each ending its possession with a kick. `plays_as_shown` is the share for the worst number
of roles. A play that cannot be learned fails both attacks.

`plays_kick_position_error` is the mean distance between the ball at each kick and at the
generator's, over every kick made in the shown order, also in attacks that fail later.

An attack ends at its first foul or departure from the order, or when the ball has stayed within
0.5 m for 20 s.
"""

import cmath
import math
from collections.abc import Iterable, Sequence
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import joblib
import numpy as np

from harness.random_plays.generator import RandomPlay, generate_play, write_play_table
from harness.random_plays.observation import record_observed_play
from hmm_imitation import api
from hmm_imitation.settings import Settings
from hmm_imitation.sim.possessions import BallPossession, compute_ball_order, format_possessions
from hmm_imitation.training.attack import Attack, AttackResult
from hmm_imitation.workflows.simulate import SimulateOptions, load_attack_inputs

NAMES = ("plays_as_shown", "plays_kick_position_error")
PLAY_SEEDS = range(100_000, 100_040)
MAX_START_OFFSET_M = 0.3
MIN_START_DISTANCE_M = 0.55
STALL_TIMEOUT_S, STALL_RADIUS_M = 20.0, 0.5


class Conditions(NamedTuple):
    """How a play is demonstrated and performed."""

    any_start: bool = False
    observed: bool = False
    rendered: bool = True
    start_count: int = 2
    method: str = "default"


class Outcome(NamedTuple):
    """One attack. `failure` is empty if it was a legal goal in the shown order."""

    role_count: int
    failure: str
    kick_errors_m: tuple[float, ...] = ()


def write_moved_start(play: RandomPlay, path: Path, rng: np.random.Generator) -> None:
    """Write the play's first instant, with each object moved uniformly within a disc."""
    shown = [play.trajectories.ball[0], *play.trajectories.robots[:, 0]]
    while True:
        positions = [
            position
            + cmath.rect(MAX_START_OFFSET_M * math.sqrt(rng.random()), rng.uniform(0, math.tau))
            for position in shown
        ]
        if all(abs(a - b) >= MIN_START_DISTANCE_M for a, b in combinations(positions, 2)):
            break
    goal_x = play.field.length / 2
    rows = zip(
        ("goal", "own_goal", "ball", *play.names), (goal_x, -goal_x, *positions), strict=True
    )
    lines = [f"0,{name},{position.real:.3f},{position.imag:.3f}\n" for name, position in rows]
    path.write_text("t,object,x,y\n" + "".join(lines))


def count_matching_possessions(
    possessions: Sequence[BallPossession], play: RandomPlay, by_name: bool
) -> int:
    """Return the length of the common prefix of the played and the shown order."""
    shown = [BallPossession(kick.robot, True) for kick in play.kicks]
    played_order, shown_order = (
        [possession.robot for possession in one] if by_name else compute_ball_order(one)
        for one in (possessions, shown)
    )
    matches = [a == b for a, b in zip(played_order, shown_order, strict=False)]
    return [*matches, False].index(False)


def find_failure(result: AttackResult, play: RandomPlay, by_name: bool, is_over: bool) -> str:
    """Return why the attack cannot count any more, or an empty string."""
    if result.fouls:
        return result.fouls[0].kind
    if count_matching_possessions(result.possessions, play, by_name) < len(result.possessions):
        return "wrong order"
    if not all(possession.ends_with_kick for possession in result.possessions[:-1]):
        return "lost the ball"
    if is_over and not result.scored:
        return "no goal"
    return "too few passes" if is_over and len(result.possessions) < len(play.kicks) else ""


def run_until_decided(
    attack: Attack, play: RandomPlay, by_name: bool, stall_timeout_s: float = STALL_TIMEOUT_S
) -> str:
    """Step `attack` until it has failed or scored, and return the failure."""
    simulator, ball = attack.simulator, attack.simulator.ball
    last_position, last_motion_time = (ball.x, ball.y), 0.0
    while True:
        attack.step()
        failure = find_failure(attack.build_result(), play, by_name, attack.is_over)
        if failure or attack.is_over:
            return "timeout" if failure == "no goal" and ball.in_play else failure
        if math.dist(last_position, (ball.x, ball.y)) > STALL_RADIUS_M:
            last_position, last_motion_time = (ball.x, ball.y), simulator.time
        elif simulator.time - last_motion_time > stall_timeout_s:
            return "stalled"


def evaluate_play(seed: int, conditions: Conditions) -> list[Outcome]:
    """Learn the play of `seed`, perform it, and print each attack."""
    play, rng = generate_play(seed), np.random.default_rng([seed, 2])
    role_count, by_name = len(play.names), not conditions.any_start
    outcomes, lines = [], [play.format_summary()]
    with TemporaryDirectory() as name:
        directory = Path(name)
        team_path, start_path = directory / "team.npz", directory / "start.csv"
        if conditions.observed:
            record_observed_play(play, Settings(), recording := directory / "bag")
        else:
            write_play_table(play, recording := directory / "play.csv")
        try:
            api.learn_team(recording, output=team_path, method=conditions.method)
        except api.InputError as error:
            print(f"{lines[0]}\n  NOT LEARNED: {error}", flush=True)
            return [Outcome(role_count, "not learned")] * conditions.start_count
        for index in range(conditions.start_count):
            if by_name:
                write_moved_start(play, start_path, rng)
            options = SimulateOptions(
                team_path,
                start=start_path if by_name else None,
                rendered=conditions.rendered,
                seed=10 * seed + index,
            )
            attack = load_attack_inputs(options).create_attack()
            failure = run_until_decided(attack, play, by_name)
            result = attack.build_result()
            matching = result.possessions[
                : count_matching_possessions(result.possessions, play, by_name)
            ]
            kick_count = [*(possession.ends_with_kick for possession in matching), False].index(
                False
            )
            errors = tuple(
                math.hypot(played.x - shown.x, played.y - shown.y)
                for played, shown in zip(result.kicks[:kick_count], play.kicks, strict=False)
            )
            outcomes.append(Outcome(role_count, failure, errors))
            lines.append(
                f"  seed {options.seed}: {failure.upper() or 'ok'} at {result.seconds:.1f} s; "
                f"{format_possessions(result.possessions)}; "
                f"kick errors {' '.join(f'{error:.2f}' for error in errors) or 'none'}"
            )
    print("\n".join(lines), flush=True)
    return outcomes


def evaluate_plays(seeds: Iterable[int], conditions: Conditions, job_count: int) -> list[Outcome]:
    """Return the outcome of every attack."""
    jobs = (joblib.delayed(evaluate_play)(seed, conditions) for seed in seeds)
    return [outcome for outcomes in joblib.Parallel(job_count)(jobs) for outcome in outcomes]


def compute_worst_share(outcomes: Sequence[Outcome]) -> float:
    """Print the successes for each number of roles, and return the lowest share."""
    shares = []
    for role_count in sorted({outcome.role_count for outcome in outcomes}):
        successes = [not one.failure for one in outcomes if one.role_count == role_count]
        print(f"  {role_count} roles: {sum(successes)} of {len(successes)}")
        shares.append(sum(successes) / len(successes))
    return min(shares)


def measure(
    seeds: Iterable[int] = PLAY_SEEDS, job_count: int = -1, **conditions: int
) -> dict[str, float]:
    """Measure both figures. `conditions` overrides fields of `Conditions`, for development."""
    outcomes = evaluate_plays(seeds, Conditions()._replace(**conditions), job_count)
    errors = [error for outcome in outcomes for error in outcome.kick_errors_m]
    return {
        "plays_as_shown": compute_worst_share(outcomes),
        "plays_kick_position_error": float(np.mean(errors)) if errors else math.inf,
    }
