"""Maps the RefBox's commands to `GameState`."""

import math
from typing import Literal

from pydantic import BaseModel

from hmm_imitation.world.records import GamePhase, GameState, RestartKind, RestartTeam
from hmm_imitation.world.referee import RESTART_KINDS_BY_COMMAND

_STOP_COMMANDS = ("STOP", "HALF_TIME", "END_PART", "END_GAME", "GAMEOVER", "GAME_OVER", "RESET")
_RESET_DISCONNECT_WINDOW_S = 5.0


class Ends(BaseModel):
    """Which goal the team attacks, and the progress of the match that decides when it changes."""

    is_swapped: bool = False
    """Whether the team attacks the other goal than at the start."""
    period: Literal["", "first_half", "interval", "second_half"] = ""
    """Of the regular time or the overtime; empty if it is not known."""


class RefereeStateMachine:
    """The state of the game for one team. Every `now` is in seconds on a monotonic clock.

    The team is stopped until `WELCOME` has given its ID, and again from a disconnection.

    Attributes:
        ends: Persists across disconnections.
        team_id: The `targetTeam` of this connection's `WELCOME`, or None before it.
        last_command: Text for the operator, which includes commands that change no state.
    """

    def __init__(self, restart_timeout_s: float, goal_attacked: str = "+x") -> None:
        self._restart_timeout_s, self._initial_goal = restart_timeout_s, goal_attacked
        self.ends = Ends()
        self.team_id: str | None = None
        self.last_command = ""
        self._started_at = self._reset_at = -math.inf
        self._phase: GamePhase = "stopped"
        self._restart: RestartKind = ""
        self._team: RestartTeam = ""

    def handle_command(
        self, command: str, target_team: str, now: float, robot_id: int | None = None
    ) -> None:
        """Apply one command. Cards, repairs, goals and unknown commands change no state."""
        if command == "WELCOME" and self.team_id is None and target_team:
            self.team_id = target_team
        is_ours = target_team == self.team_id
        target = f" ({'us' if is_ours else 'opponents'})" if target_team else ""
        self.last_command = command + target + ("" if robot_id is None else f", robot {robot_id}")
        self._update_ends(command)
        if self.team_id is None:
            return
        self._reset_at = now if command == "RESET" else -math.inf
        if command in _STOP_COMMANDS:
            self._set_phase("stopped")
        elif command == "PARK":
            self._set_phase("park")
        elif command == "DROP_BALL":
            self._set_phase("setup", RESTART_KINDS_BY_COMMAND[command])
        elif command in RESTART_KINDS_BY_COMMAND:
            self._set_phase(
                "setup", RESTART_KINDS_BY_COMMAND[command], "teammate" if is_ours else "opponent"
            )
        elif command == "START" and self._phase == "setup":
            self._phase, self._started_at = "restart", now
        elif command == "START" and self._phase != "restart":
            self._set_phase("play")

    def handle_disconnection(self, now: float) -> None:
        """Stop the team, because the RefBox does not resend its state to a new connection."""
        # The RefBox also sends RESET in the middle of a match, whenever it refuses a client. Only
        # the reset for a new match closes the connections.
        if now - self._reset_at < _RESET_DISCONNECT_WINDOW_S:
            self.ends = Ends()
        self.team_id, self._reset_at = None, -math.inf
        self._set_phase("stopped")

    def swap_ends(self) -> None:
        """Attack the other goal, on the operator's request."""
        self.ends = Ends(is_swapped=not self.ends.is_swapped)

    def get_game_state(self, now: float, stamp: int = 0) -> GameState:
        """Return the state at `now`, with an empty `team_color`."""
        if self._phase == "restart" and now - self._started_at >= self._restart_timeout_s:
            self._set_phase("play")
        goal = "+x" if (self._initial_goal == "+x") != self.ends.is_swapped else "-x"
        is_playing = self._phase != "stopped"
        return GameState(stamp, is_playing, goal, "", self._phase, self._restart, self._team)

    def _set_phase(
        self, phase: GamePhase, restart: RestartKind = "", team: RestartTeam = ""
    ) -> None:
        self._phase, self._restart, self._team = phase, restart, team

    def _update_ends(self, command: str) -> None:
        is_swapped, period = self.ends.is_swapped, self.ends.period
        if command == "HALF_TIME" and period != "interval":
            self.ends = Ends(is_swapped=not is_swapped, period="interval")
        elif command in ("SECOND_HALF", "SECOND_HALF_OVERTIME"):
            has_missed_half_time = period == "first_half"
            self.ends = Ends(is_swapped=is_swapped != has_missed_half_time, period="second_half")
        elif command in ("FIRST_HALF", "FIRST_HALF_OVERTIME") or (command, period) == ("START", ""):
            self.ends = Ends(is_swapped=is_swapped, period="first_half")
        elif (command, period) == ("START", "interval"):
            self.ends = Ends(is_swapped=is_swapped, period="second_half")
