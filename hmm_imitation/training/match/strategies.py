"""Runs a team's strategy, and turns its failures into input errors."""

import math
import traceback
from collections.abc import Callable, Collection, Mapping

from hmm_imitation.settings import Settings
from hmm_imitation.sim.scripted.strategy import Strategy
from hmm_imitation.sim.scripted.teams import create_strategy
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.records import GameState, Motion, Scene, Velocity
from hmm_imitation.world.stamps import to_seconds

type StrategySource = str | Callable[[Settings, int], Strategy]
"""The name of a scripted team, `module:Class`, or a strategy's class."""

_STOP = Motion()


def get_strategy_name(source: StrategySource) -> str:
    """Return the name of `source` for messages and reports."""
    return source if isinstance(source, str) else getattr(source, "__name__", "strategy")


class StrategyRunner:
    """A strategy that controls the robots `names`. One that it gives no motion stands still."""

    def __init__(
        self, source: StrategySource, settings: Settings, seed: int, names: Collection[str]
    ) -> None:
        self._name, self._robot_names = get_strategy_name(source), names
        try:
            self._strategy = (
                create_strategy(source, settings, seed)
                if isinstance(source, str)
                else source(settings, seed)
            )
        except InputError:
            raise
        except Exception as error:
            raise InputError(f"{self._name}: its constructor {_describe_error(error)}") from error

    def step(self, scene: Scene, game_state: GameState) -> dict[str, Motion]:
        """Return the motions for `scene` and `game_state`, both relative to the strategy's team.

        Raises:
            InputError: The strategy raised an exception or returned anything but its motions.
        """
        try:
            motions = self._strategy.step(scene, game_state)
        except Exception as error:
            raise self._create_error(scene, _describe_error(error)) from error
        if not isinstance(motions, Mapping):
            raise self._create_error(
                scene, f"returned {motions!r:.60}; return a dict of Motion by robot name"
            )
        teammates = [player.body.name for player in scene.players if player.team == "teammate"]
        for name, motion in motions.items():
            if name not in teammates and name not in self._robot_names:
                problem = f"returned a motion for {name!r:.40}; use {', '.join(teammates)}"
                raise self._create_error(scene, problem)
            if not _is_valid_motion(motion):
                raise self._create_error(
                    scene,
                    f"returned {motion!r:.120} for {name}; return"
                    " Motion(Velocity(vx, vy, omega), dribbler, kick) with finite numbers",
                )
        return {name: motions.get(name, _STOP) for name in self._robot_names}

    def _create_error(self, scene: Scene, problem: str) -> InputError:
        return InputError(f"{self._name}: step at t = {to_seconds(scene.stamp):.1f} s {problem}")


def _is_valid_motion(motion: object) -> bool:
    try:
        return (
            isinstance(motion, Motion)
            and isinstance(motion.velocity, Velocity)
            and motion.dribbler in (True, False)
            and all(map(math.isfinite, (*motion.velocity, motion.kick)))
        )
    except (TypeError, ValueError, OverflowError):
        return False


def _describe_error(error: Exception) -> str:
    frame = traceback.extract_tb(error.__traceback__)[-1]
    location = "" if frame.filename == __file__ else f" in {frame.filename}, line {frame.lineno}"
    return f"raised {type(error).__name__}: {error}{location}; correct the strategy"
