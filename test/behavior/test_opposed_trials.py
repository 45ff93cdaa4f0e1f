"""Returns that the trials against opponents add to the option tables."""

import numpy as np

from hmm_imitation.behavior.option_policy import Decision, OptionPolicy
from hmm_imitation.behavior.option_selection import Option
from hmm_imitation.settings import Settings
from hmm_imitation.training.opposed_trials import _record_returns


class SampleLog(list):
    def add_sample(self, variables, value):
        self.append(value)


def test_abandoned_kick_between_two_carries_is_no_sample():
    policy = OptionPolicy(Settings(), {"carry": SampleLog(), "shot": SampleLog()})
    policy.layout = object()
    policy.decisions = [
        Decision(0, Option(kind, 0j, 0.5, {kind: np.zeros(3)}), 0.5)
        for kind in ("carry", "shot", "carry")
    ]
    _record_returns(policy, Settings())
    assert policy.tables == {"carry": [0.5], "shot": []}
