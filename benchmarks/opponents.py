"""Two-robot attacks against the scripted opponents, with learned values and with a fixed rule.

The team has watched one `pass_and_shoot` demonstration without opponents, and has the default
behaviours. Each attack starts anywhere in the own half, runs the whole pipeline on noisy tracks,
and counts if it scores without a foul. It ends, as a failure, when an opponent has caught the ball.

The fixed rule replaces only the choice among the options; primitives, candidates, dribble rule and
team model are the same. It shoots when the goal is within a distance and an angle of the field's
axis, at a fixed aim or at the side with the wider clearance. Otherwise it passes to a teammate that
is nearer the goal by a margin, or carries the ball at the goal. Its receiver keeps the play's
station. Successive halving selects the rule for each opponent team, on other seeds than the test's,
at 15 Hz and without online learning.

`values_gain` is the ratio of the goals against both opponent teams together.
"""

import math
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import joblib

from harness.frozen_attack import create_frozen_attack
from harness.mentor_demonstrations import learn_from_demonstration
from hmm_imitation.behavior.option_policy import OptionPolicy
from hmm_imitation.settings import Settings
from hmm_imitation.training.attack import Attack, AttackSetup
from hmm_imitation.training.model_cache import get_default_skills

NAMES = ("goals_vs_keeper", "goals_vs_keeper_and_defender", "values_gain")

OPPONENTS = ("goalkeeper", "goalkeeper_and_defender")
TEST_SEEDS, FIRST_SEARCH_SEED = range(10_000, 10_100), 12_000
SEARCH_FRAME_RATE_HZ = 15.0


class FixedRule(NamedTuple):
    """Distances in m and the angle in rad. `aim` is `center`, `near`, `far` or `open`."""

    distance: float
    angle: float
    aim: str
    pass_margin: float


RULES = [
    FixedRule(*values)
    for values in product(
        (3.5, 4.5, 5.5, 7.0), (0.6, 1.2), ("center", "near", "far", "open"), (-1.0, math.inf)
    )
]


class FixedRulePolicy(OptionPolicy):
    """Selects among the same options by a `FixedRule`, without reading their values."""

    def __init__(self, policy: OptionPolicy, rule: FixedRule) -> None:
        super().__init__(policy.settings, policy.tables)
        self._rule = rule

    def find_free_station(self, play):
        """Keep the play's station."""

    def select_aim(self, shots):
        """Return the shot at the rule's aim."""
        side = math.copysign(1.0, self.layout.agent.position.imag)
        scores = {
            "center": lambda shot: -abs(shot.target.imag),
            "near": lambda shot: side * shot.target.imag,
            "far": lambda shot: -side * shot.target.imag,
            "open": lambda shot: shot.variables["shot"][0],
        }
        return max(shots, key=scores[self._rule.aim])

    def select_option(self, options):
        """Shoot, else pass, else carry."""
        rule, goal = self._rule, self.settings.field.length / 2
        offset = goal - self.layout.agent.position
        shots, passes, carries = (
            [option for option in options if option.kind == kind]
            for kind in ("shot", "pass", "carry")
        )
        is_in_range = abs(offset) < rule.distance
        if shots and is_in_range and abs(math.atan2(offset.imag, offset.real)) < rule.angle:
            return self.select_aim(shots)
        for option in passes:
            if abs(goal - option.target) < abs(offset) - rule.pass_margin:
                return option
        # From too wide an angle the ball is carried to the front of the goal.
        point = goal - 0.8 * rule.distance * is_in_range
        return min(carries or options, key=lambda option: abs(option.target - point))


def is_goal_scored(settings, modules, team, opponents, seed, rule=None) -> bool:
    """Return whether one attack scores legally, with the learned values or with `rule`."""
    setup = AttackSetup(opponents=opponents, rendered=False)
    if seed >= FIRST_SEARCH_SEED:
        attack = create_frozen_attack(modules, team, seed, setup, SEARCH_FRAME_RATE_HZ)
    else:
        attack = Attack(settings, modules, team, seed, setup)
    for pipeline in attack.pipelines.values() if rule else ():
        pipeline.behavior.option_policy = FixedRulePolicy(pipeline.behavior.option_policy, rule)
    ball = attack.simulator.ball
    while not (attack.is_over or (ball.holder and ball.holder.team == "opponent")):
        attack.step()
    return attack.build_result().is_legal_goal


def search_rule(count_goals, rules: Sequence[FixedRule], start_count: int) -> FixedRule:
    """Keep the better half of `rules` after each round; every round has new starts."""
    goals, seed = dict.fromkeys(rules, 0), FIRST_SEARCH_SEED
    while len(goals) > 1:
        for rule in goals:
            goals[rule] += count_goals(range(seed, seed + start_count), rule)
        ranking = sorted(goals, key=goals.__getitem__, reverse=True)
        goals = {rule: goals[rule] for rule in ranking[: len(ranking) // 2]}
        seed, start_count = seed + start_count, math.ceil(1.5 * start_count)
    return next(iter(goals))


def measure(
    seeds: Sequence[int] = TEST_SEEDS, rules: Sequence[FixedRule] = RULES, start_count: int = 2
) -> dict[str, float]:
    """Return the figures, and print the best rule and its share for each opponent team."""
    settings = Settings()
    skills = get_default_skills(settings)
    team = learn_from_demonstration(settings, skills, "pass_and_shoot", seeds[0])
    learned, fixed = [], []
    with joblib.Parallel(-1) as parallel:
        for opponents in OPPONENTS:

            def count_goals(seeds, rule=None, opponents=opponents):
                arguments = (settings, skills.modules, team, opponents)
                return sum(
                    parallel(joblib.delayed(is_goal_scored)(*arguments, s, rule) for s in seeds)
                )

            # Without a defender the holder is never pressed, so `pass_margin` has no effect.
            distinct = [r for r in rules if opponents != "goalkeeper" or r.pass_margin == math.inf]
            rule = search_rule(count_goals, distinct or rules, start_count)
            learned.append(count_goals(seeds) / len(seeds))
            fixed.append(count_goals(seeds, rule) / len(seeds))
            print(f"  {opponents}: values {learned[-1]}, {rule} {fixed[-1]}", flush=True)
    return dict(zip(NAMES, (*learned, sum(learned) / max(sum(fixed), 1e-9)), strict=True))
