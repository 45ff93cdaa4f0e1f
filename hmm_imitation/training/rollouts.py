"""Noda's step L-1: fitting each basic play's HMM to the robot's own rollouts of that play.

A demonstration therefore needs no labels. The robot and a partner run the behaviour modules in the
simulator, and the features come from the robot's own sensing.
"""

import numpy as np
from numpy.typing import NDArray

from hmm_imitation.behavior.stage import Behavior
from hmm_imitation.drive.stage import Drive
from hmm_imitation.hmm.fitting import fit_basic_plays
from hmm_imitation.hmm.plays import BasicPlays
from hmm_imitation.settings import Settings
from hmm_imitation.settings.overrides import override_settings
from hmm_imitation.settings.teamplay import PlayDefinition
from hmm_imitation.sim.simulator import Simulator
from hmm_imitation.teamplay.soccer.features import (
    CLAIM_INDEX,
    HOLDS_BALL_INDEX,
    MIN_FEATURE_SIGMAS,
    TICK_PERIOD_S,
    compute_features,
)
from hmm_imitation.teamplay.soccer.play_record import build_play
from hmm_imitation.teamplay.soccer.ticks import Ticker
from hmm_imitation.training.rollout_starts import ACTOR, PARTNER, sample_rollout_start
from hmm_imitation.values.module import BehaviorModules
from hmm_imitation.viewpoint.stage import Viewpoint
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.geometry import rotate_vector
from hmm_imitation.world.progress import ProgressCallback, discard_progress
from hmm_imitation.world.records import Motion, Play, Pose, Velocity, Views

ROLLOUTS_PER_PLAY = 24
STATES_PER_PLAY = 7
ROLLOUT_TIMEOUT_S = 8.0
"""A rollout that has not ended is truncated after this time."""
OPEN_ENDED_PLAY_STEPS = 25
"""Example length of a play that has no terminal event."""
STEPS_BEFORE_KICK, STEPS_AFTER_KICK = 1, 6
"""In steps: the length of a play that has no end of its own, and of one that is a kick.

With more steps before the kick, a kick's HMM gets a self-transition that also explains a dribble.
"""
STATION_TOLERANCE_M = 0.7
MAX_SPEED_BIAS_M_S = 0.3
"""Maximum forward speed added to a robot with the ball, since demonstrators rarely stop completely.
"""


def learn_basic_plays(
    settings: Settings,
    modules: BehaviorModules,
    seed: int,
    progress: ProgressCallback = discard_progress,
) -> BasicPlays:
    """Fit one HMM for each play in `settings` to `ROLLOUTS_PER_PLAY` rollouts of `modules`."""
    rng = np.random.default_rng(seed)
    examples = collect_play_examples(settings, modules, ROLLOUTS_PER_PLAY, rng, progress)
    return fit_play_examples(examples, rng)


def collect_play_examples(
    settings: Settings,
    modules: BehaviorModules,
    rollout_count: int,
    rng: np.random.Generator,
    progress: ProgressCallback = discard_progress,
) -> dict[str, list[NDArray[np.float64]]]:
    """Return the features [T, D] of up to `rollout_count` rollouts of each play, by name."""
    plays = settings.teamplay.all_plays
    examples: dict[str, list[NDArray[np.float64]]] = {}
    for name, definition in plays.items():
        if definition.module not in modules:
            raise InputError(
                f"teamplay.plays.{name}.module: there is no behaviour {definition.module!r};"
                f" choose one of {', '.join(modules)}"
            )
        rollouts = [_run_rollout(settings, modules, name, rng) for _ in range(rollout_count)]
        # A poorly trained module may never kick; its incomplete rollouts are then used instead.
        completed = [example for example, is_complete in rollouts if is_complete]
        examples[name] = completed or [example for example, _ in rollouts]
        progress("Learning the basic plays", len(examples), len(plays))
    return examples


def fit_play_examples(
    examples: dict[str, list[NDArray[np.float64]]], rng: np.random.Generator
) -> BasicPlays:
    """Fit one HMM for each play to its `examples` of soccer features, each [T, D]."""
    variance_floor = np.array(list(MIN_FEATURE_SIGMAS.values())) ** 2
    return fit_basic_plays(examples, STATES_PER_PLAY, rng, variance_floor=variance_floor)


class _RolloutRobot:
    """The stages that convert a play to motion, with learning and exploration disabled."""

    def __init__(
        self, settings: Settings, modules: BehaviorModules, rng: np.random.Generator
    ) -> None:
        self.viewpoint = Viewpoint(settings)
        frozen = override_settings(settings, behavior={"learn": False, "explore": False})
        self._behavior = Behavior(frozen, modules, rng)
        self._drive = Drive(settings)

    def compute_motion(self, play: Play) -> Motion:
        return self._drive.step(self._behavior.step(play), play.stamp)


def _run_rollout(
    settings: Settings, modules: BehaviorModules, name: str, rng: np.random.Generator
) -> tuple[NDArray[np.float64], bool]:
    """Return the features [T, D] of one rollout of the play `name`, and whether the
    play completed.
    """
    definition = settings.teamplay.all_plays[name]
    start = sample_rollout_start(definition, settings.field, rng)
    simulator = Simulator(settings, start, int(rng.integers(2**31)))
    actor, partner = _RolloutRobot(settings, modules, rng), _RolloutRobot(settings, modules, rng)
    speed, partner_speed = definition.speed * rng.uniform(0.55, 1.5), rng.uniform(0.2, 1.5)
    station = definition.station or (0.0, 0.0)
    speed_bias = rng.uniform(0, MAX_SPEED_BIAS_M_S) * (definition.ball == "own")
    ticker, features, station_distances = Ticker(TICK_PERIOD_S), [], []
    while simulator.time < ROLLOUT_TIMEOUT_S:
        views = actor.viewpoint.step(simulator.sample_percepts(ACTOR))
        play = build_play(name, definition, speed, station, views, settings.field)
        motions = {ACTOR: _add_speed_bias(actor.compute_motion(play), speed_bias)}
        if definition.ball == "partner":
            partner_views = partner.viewpoint.step(simulator.sample_percepts(PARTNER))
            motions[PARTNER] = partner.compute_motion(
                _build_carry_play(partner_views, partner_speed)
            )
        elif definition.ball == "own" and not definition.kick:
            motions[PARTNER] = _build_upfield_motion(simulator.get_pose(PARTNER), partner_speed)
        simulator.step(motions)
        if views.own and ticker.count_ticks(views.stamp):
            features.append(compute_features(views.own, views.others))
            station_distances.append(play.station.distance if play.station else 0.0)
            if span := _find_example_span(np.array(features), station_distances, definition):
                return np.array(features)[span], True
    return np.array(features)[:OPEN_ENDED_PLAY_STEPS], False


def _add_speed_bias(motion: Motion, speed_bias: float) -> Motion:
    return motion._replace(velocity=motion.velocity._replace(vx=motion.velocity.vx + speed_bias))


def _build_carry_play(views: Views, speed: float) -> Play:
    """Return the partner's play: fetch the ball and carry it towards the goal."""
    module = "approach_goal" if views.status.ball_held else "approach_ball"
    return Play(views.stamp, "", module, views, kick=False, speed=speed)


def _build_upfield_motion(pose: Pose, speed: float) -> Motion:
    """Return the partner's motion while the actor has the ball: along +x of the field, at any
    heading.
    """
    return Motion(Velocity(*rotate_vector(speed, 0.0, -pose.heading), 0.0))


def _find_example_span(
    features: NDArray[np.float64], station_distances: list[float], definition: PlayDefinition
) -> slice | None:
    """Return the steps of `features` [T, D] that form the example, or None while the play is
    incomplete.
    """
    holds = features[:, HOLDS_BALL_INDEX] == 1
    if definition.ball == "loose":
        return slice(int(np.argmax(features[:, CLAIM_INDEX] > 0)), -1) if holds[-1] else None
    if definition.ball == "partner":
        if station_distances[0] > 3 * STATION_TOLERANCE_M:
            # For a run, omit the initial acceleration and end on arrival.
            return (
                slice(4, None)
                if station_distances[-1] < STATION_TOLERANCE_M
                or len(features) > OPEN_ENDED_PLAY_STEPS
                else None
            )
        return slice(None) if len(features) > OPEN_ENDED_PLAY_STEPS else None
    if not definition.kick:
        return slice(None) if len(features) > OPEN_ENDED_PLAY_STEPS and holds.all() else None
    release_index = len(holds) - STEPS_AFTER_KICK
    if release_index > 0 and holds[release_index - 1] and not holds[release_index:].any():
        return slice(max(release_index - STEPS_BEFORE_KICK, 0), None)
    return None
