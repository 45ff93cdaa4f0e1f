"""The interface through which a scripted team, or a user's own, plays in the simulator."""

from collections.abc import Mapping
from typing import Protocol

from hmm_imitation.settings import Settings
from hmm_imitation.world.records import GameState, Motion, Scene


class Strategy(Protocol):
    """Controls all robots of one team from the true state."""

    def __init__(self, settings: Settings, seed: int) -> None:
        """Create the team. `settings` holds the field, the robots' limits and the rules."""

    def step(self, scene: Scene, game_state: GameState) -> Mapping[str, Motion]:
        """Return the motion of each own robot, by name and in its own frame, for one frame.

        Args:
            scene: The true state, rotated so that this team attacks +x. Its robots are the
                `teammate`s, in order of their numbers; the first one is the goalkeeper.
            game_state: The referee's state, relative to this team.
        """
