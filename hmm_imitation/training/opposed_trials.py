"""Training of the option values by two-robot attacks against the scripted opponents."""

import cmath
import math

import numpy as np

from hmm_imitation.behavior.option_policy import DISCOUNT_PER_S, OptionPolicy
from hmm_imitation.behavior.option_selection import (
    Option,
    OptionTables,
    list_carries,
    list_passes,
    list_shots,
)
from hmm_imitation.behavior.stage import Behavior
from hmm_imitation.drive.stage import Drive
from hmm_imitation.settings import Settings
from hmm_imitation.settings.overrides import override_settings
from hmm_imitation.sim.scripted.opponents import DEFENDER, Opponents, create_opponents
from hmm_imitation.sim.simulator import Simulator
from hmm_imitation.sim.starts import Placement, Start
from hmm_imitation.values.module import BehaviorModules, get_option_tables
from hmm_imitation.viewpoint.stage import Viewpoint
from hmm_imitation.world.geometry import clamp_magnitude
from hmm_imitation.world.progress import ProgressCallback, discard_progress
from hmm_imitation.world.records import Body, Play, Pose
from hmm_imitation.world.stamps import to_seconds

_SHOT_TRIAL_FACTOR, _ATTACK_TRIAL_FACTOR = 25, 25
"""Single shots, and then attacks, per unit of `behavior.trials`."""
_SHOT_DISTANCES, _ATTACK_DISTANCES = (0.16, 0.44), (0.22, 0.6)
"""Range of the initial distance to the goal, in field lengths."""
_LINE_MARGIN_M = 0.8
_NAMES = ("first", "second")
_ATTACK_FRAME_RATE_HZ = 12.0
_TRIAL_TIMEOUT_S = 8.0
_SOLVE_INTERVAL_TRIALS = 15
_DEFENDER_PROBABILITY = 0.85
_AIM_NOISE, _KIND_NOISE, _OPTION_NOISE = 0.4, 0.2, 0.04
"""Standard deviations of the noise that exploration adds to the logarithm of values."""
_MIN_SHOT_VALUE = 0.4
"""An attack does not end with a worse shot, which would teach nothing about carrying on."""
_PASS_BONUS, _PASS_BONUS_SAMPLE_COUNT = 0.5, 20
_MAX_RUN_UP_DECISIONS = 4
_VALUE_FLOOR = 0.02
_TRACE_DECAY = 0.7
"""Weight of the later return against the next decision's value, per decision (lambda)."""
_RETENTION = 0.92
"""Factor on the samples of `carry` and `reception` at each solve, as the policy changes."""


class _ShootingPolicy(OptionPolicy):
    """Carries the ball in a random direction for a random time, and then tries a shot."""

    revisable_kinds = ("carry",)

    def __init__(self, settings: Settings, tables: OptionTables, rng: np.random.Generator) -> None:
        self._rng = rng
        super().__init__(settings, tables)

    def reset(self) -> None:
        super().reset()
        self._carry_count = int(self._rng.integers(_MAX_RUN_UP_DECISIONS + 1))
        self._direction_fraction = self._rng.random()

    def is_trained(self) -> bool:
        return True

    def select_option(self, options: list[Option]) -> Option:
        shots, carries = ([o for o in options if o.kind == kind] for kind in ("shot", "carry"))
        if carries and (len(self.decisions) < self._carry_count or not shots):
            return carries[int(self._direction_fraction * len(carries))]
        return _select_noisily(shots or options, _AIM_NOISE, self._rng)


class _AttackingPolicy(OptionPolicy):
    """Selects by values with noise, part of which is drawn once per possession for each kind."""

    def __init__(self, settings: Settings, tables: OptionTables, rng: np.random.Generator) -> None:
        self._rng = rng
        super().__init__(settings, tables)

    def reset(self) -> None:
        super().reset()
        self._factors = {kind: self._rng.lognormal(0.0, _KIND_NOISE) for kind in self.tables}

    def is_trained(self) -> bool:
        return True

    def select_option(self, options: list[Option]) -> Option:
        options = [o for o in options if o.kind != "shot" or o.value > _MIN_SHOT_VALUE] or options
        scaled = [
            o._replace(value=(o.value + self._compute_bonus(o)) * self._factors[o.kind])
            for o in options
        ]
        selected = _select_noisily(scaled, _OPTION_NOISE, self._rng)
        return next(o for o, other in zip(options, scaled, strict=True) if other is selected)

    def _compute_bonus(self, option: Option) -> float:
        """Return a bonus for a pass whose lane has a clearance that has rarely been tried."""
        if option.kind != "pass":
            return 0.0
        sample_count = self.tables["pass"].count_samples(0, option.variables["pass"][0])
        return _PASS_BONUS * max(1 - sample_count / _PASS_BONUS_SAMPLE_COUNT, 0.0)


def _select_noisily(options: list[Option], sigma: float, rng: np.random.Generator) -> Option:
    """Return the best option after noise of `sigma` is added to the logarithm of each value."""
    values = np.log([option.value + _VALUE_FLOOR for option in options])
    return options[int(np.argmax(rng.normal(values, sigma)))]


def train_options(
    settings: Settings,
    modules: BehaviorModules,
    seed: int,
    progress: ProgressCallback = discard_progress,
) -> None:
    """Add the experience of trials against opponents to the option tables of `modules`.

    Single shots come first. An attack then ends at the decision to shoot, with the shot's value.
    """
    tables, rng = get_option_tables(modules), np.random.default_rng([seed, 5])
    settings = override_settings(settings, behavior={"learn": False, "explore": False})
    frame_rate = min(settings.sim.frame_rate, _ATTACK_FRAME_RATE_HZ)
    attack_settings = override_settings(settings, sim={"frame_rate": frame_rate})
    for name, phase_settings, policy_type, trial_factor in (
        ("shots", settings, _ShootingPolicy, _SHOT_TRIAL_FACTOR),
        ("attacks", attack_settings, _AttackingPolicy, _ATTACK_TRIAL_FACTOR),
    ):
        behaviors = {robot: Behavior(phase_settings, modules, rng) for robot in _NAMES}
        for behavior in behaviors.values():
            behavior.option_policy = policy_type(phase_settings, tables, rng)
        trial_count = trial_factor * settings.behavior.trials
        for count in range(1, trial_count + 1):
            _run_trial(phase_settings, behaviors, name == "shots", rng)
            if count % _SOLVE_INTERVAL_TRIALS == 0 or count == trial_count:
                for kind, table in tables.items():
                    is_aging = name == "attacks" and kind in ("carry", "reception")
                    table.totals *= _RETENTION if is_aging else 1.0
                    table.solve()
                progress(f"Training {name} against opponents", count, trial_count)


def _run_trial(
    settings: Settings, behaviors: dict[str, Behavior], is_shot: bool, rng: np.random.Generator
) -> None:
    """Simulate a single shot, or an attack until the ball is lost or shot, and learn from it."""
    start, opponents = _sample_start(settings, is_shot, rng)
    simulator = Simulator(settings, start, int(rng.integers(2**31)))
    stages = {
        name: (Viewpoint(settings), behavior, Drive(settings))
        for name, behavior in behaviors.items()
        if name in simulator.robots
    }
    for behavior in behaviors.values():
        behavior.reset()
    carrier = start.holder
    if not is_shot:
        # An attack starts anywhere within a dribble.
        dribble_rule = behaviors[carrier].dribble_rule
        dribble_rule.origin = (-rng.uniform(0.0, 0.8) * dribble_rule.radius, 0.0)
    while simulator.time < _TRIAL_TIMEOUT_S:
        motions = opponents.step(simulator.get_scene())
        for name, (viewpoint, behavior, drive) in stages.items():
            views = viewpoint.step(simulator.sample_percepts(name))
            module = "shoot" if name == carrier else "keep_station"
            play = Play(views.stamp, "", module, views, station=Body("station", 0, 0), role=name)
            motions[name] = drive.step(behavior.step(play), views.stamp)
        simulator.step(motions)
        policy = behaviors[carrier].option_policy
        option = policy.decisions[-1].option if policy.decisions else None
        if option is None:
            continue
        if option.kind == "shot" and not is_shot:
            break
        if policy.outcome is not None:
            if is_shot and option.kind == "shot":
                policy.tables["shot"].add_sample(option.variables["shot"], policy.outcome)
            elif not is_shot:
                _record_returns(policy, settings)
            if not (policy.outcome and option.kind == "pass"):
                return
            carrier = next(name for name in _NAMES if name != carrier)
    if not is_shot:
        _record_returns(behaviors[carrier].option_policy, settings)


def _sample_start(
    settings: Settings, is_shot: bool, rng: np.random.Generator
) -> tuple[Start, Opponents]:
    """Sample a holder that roughly faces the goal, a goalkeeper, and usually a defender.

    A single shot starts near the goal, with the defender anywhere. An attack starts farther out,
    with a teammate, and with the defender goal-side.
    """
    field, goal = settings.field, settings.field.length / 2

    def create_placement(name: str, point: complex, heading: float) -> Placement:
        x = clamp_magnitude(point.real, goal - _LINE_MARGIN_M)
        y = clamp_magnitude(point.imag, field.width / 2 - _LINE_MARGIN_M)
        return Placement(name, Pose(x, y, heading))

    bearing = rng.uniform(-1.0, 1.0)
    distance = rng.uniform(*(_SHOT_DISTANCES if is_shot else _ATTACK_DISTANCES)) * field.length
    holder = goal - cmath.rect(distance, bearing)
    robots = [create_placement(_NAMES[0], holder, bearing + rng.normal(0.0, 0.6))]
    has_defender = rng.random() < (0.6 if is_shot else _DEFENDER_PROBABILITY)
    if has_defender and not is_shot:
        direction = bearing + math.copysign(rng.uniform(0.0, 1.6), bearing + rng.normal(0.0, 0.3))
        teammate = holder + cmath.rect(rng.uniform(3.0, 7.0), direction)
        robots.append(create_placement(_NAMES[1], teammate, direction + math.pi))
    start = Start(tuple(robots), robots[0].pose[:2], holder=_NAMES[0])
    team = "goalkeeper_and_defender" if has_defender else "goalkeeper"
    opponents = create_opponents(team, settings, start, int(rng.integers(2**31)))
    placements = list(opponents.placements)
    if has_defender and is_shot:
        point = goal - cmath.rect(rng.uniform(0.5, 1.0) * distance, bearing + rng.normal(0.0, 0.8))
        placements[-1] = create_placement(DEFENDER, point, cmath.phase(holder - point))._replace(
            team="opponent"
        )
    return start._replace(robots=(*robots, *placements)), opponents


def _record_returns(policy: OptionPolicy, settings: Settings) -> None:
    """Add each decision's return to its table, by Peng's Q(lambda), from the holder's own view."""
    tables, decisions, layout = policy.tables, policy.decisions, policy.layout
    if not decisions or layout is None:
        return
    last = decisions[-1]
    value = last.best_value if policy.outcome is None else float(policy.outcome)
    if policy.outcome is not None:
        tables[last.option.kind].add_sample(last.option.variables[last.option.kind], value)
    if policy.outcome and last.option.kind == "pass":
        # The passer judges the receiver's prospects by its own values, from the receiver's view.
        receiver = layout.switch_agent(next(r for r in layout.teammates if r.holds_ball))
        radius = settings.rules.dribble_radius
        options = list_shots(receiver, tables, settings) + list_passes(receiver, tables, settings)
        options += list_carries(receiver, receiver.ball, radius, tables, settings)
        value = max((option.value for option in options), default=0.0)
        value *= DISCOUNT_PER_S ** to_seconds(policy.stamp - last.stamp)
        tables["reception"].add_sample(last.option.variables["reception"], value)
    for decision, successor in zip(decisions[-2::-1], decisions[::-1], strict=False):
        value = _TRACE_DECAY * value + (1 - _TRACE_DECAY) * successor.best_value
        value *= DISCOUNT_PER_S ** to_seconds(successor.stamp - decision.stamp)
        # A kick that was abandoned before its outcome is no sample of any table.
        if decision.option.kind == "carry":
            tables["carry"].add_sample(decision.option.variables["carry"], value)
