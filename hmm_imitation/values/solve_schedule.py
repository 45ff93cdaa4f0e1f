"""Which modules have enough new experience to be solved again."""

from collections import Counter

from hmm_imitation.values.module import BehaviorModules

_MIN_GROWTH_FACTOR = 1.25
_MAX_DEFERRED_PERIOD_COUNT = 60


class SolveSchedule:
    """Compares the experience of `modules` with that at their last solve."""

    def __init__(self, modules: BehaviorModules) -> None:
        self._modules = modules
        self._solved_counts: dict[str, tuple[float, float]] = {}
        self._deferred_counts = Counter[str]()
        for name in modules:
            self.record_solve(name)

    def record_solve(self, name: str) -> None:
        """Record that the module `name` is being solved with its present experience."""
        module = self._modules[name]
        self._solved_counts[name] = module.tick_count, module.own.total
        self._deferred_counts[name] = 0

    def list_stale_modules(self) -> list[str]:
        """Return the modules with any new experience."""
        return [n for n, m in self._modules.items() if m.tick_count != self._solved_counts[n][0]]

    def select_due_modules(self, is_exploring: bool) -> list[str]:
        """Return the modules to solve in this `solve_period`; call it once per period.

        A solve costs as much as ten frames, and a few more ticks hardly change a trained module.
        So it waits until the experience has grown by `_MIN_GROWTH_FACTOR`, but for at most
        `_MAX_DEFERRED_PERIOD_COUNT` periods. Own experience never waits if the robot is
        `is_exploring`, or if it is of a kicking behaviour, in whose many states it is sparse.
        """
        due_names = []
        for name in self.list_stale_modules():
            module, (tick_count, own_count) = self._modules[name], self._solved_counts[name]
            self._deferred_counts[name] += 1
            is_urgent = is_exploring or module.grid.definition.ends_with_kick
            if (
                module.tick_count >= _MIN_GROWTH_FACTOR * tick_count
                or self._deferred_counts[name] >= _MAX_DEFERRED_PERIOD_COUNT
                or (is_urgent and module.own.total != own_count)
            ):
                due_names.append(name)
        return due_names
