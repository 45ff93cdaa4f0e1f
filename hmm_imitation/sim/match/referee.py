"""The referee of a match: its clock, its score, and the sequence STOP, restart, START."""

import math
from collections.abc import Sequence

from hmm_imitation.settings import Settings
from hmm_imitation.sim.ball_handling import Event
from hmm_imitation.sim.match.areas import AreaJudge
from hmm_imitation.sim.match.contact import compute_distance
from hmm_imitation.sim.match.restarts import (
    Restart,
    create_restart,
    find_kicker,
    find_misplaced_robots,
    move_spot_clear,
)
from hmm_imitation.sim.match.running_play import RunningPlay, Stoppage
from hmm_imitation.sim.match.teams import AWAY, HOME, SIDE_NAMES, get_robot_team
from hmm_imitation.sim.referee import Foul, Goal
from hmm_imitation.world.records import Body, GamePhase, GameState, RestartTeam, Scene
from hmm_imitation.world.referee import RESTART_KINDS_BY_COMMAND, RefereeCall
from hmm_imitation.world.stamps import to_seconds, to_stamp

_COMMANDS_BY_RESTART_KIND = {kind: command for command, kind in RESTART_KINDS_BY_COMMAND.items()}
_IRREGULAR_LOG_TEXTS = {"THROWIN": "Throw In", "DROP_BALL": "Drop Ball"}
"""The RefBox's log text, by command, where it is not the capitalized command."""

_STOP_DURATION_S = 0.5
_MIN_SETUP_DURATION_S = 1.0
_MAX_STILL_SPEED_M_S = 0.3
_READY_DEBOUNCE_S = 0.3
"""START follows once all robots have been still for this long in their positions."""
_IDLE_TIMEOUT_S = 2.0
"""START follows once all robots have been still for this long, wherever they are."""
_MAX_KICKER_DISTANCE_M = 1.5


class MatchReferee:
    """Referees two halves. Home kicks off the first, and the teams do not change ends.

    Attributes:
        phase: The current phase.
        calls: Every call so far, with teams relative to home. Fouls have no `command`.
        fouls: Every foul so far.
        goals: Every ball that entered a goal, valid or not.
        restarts: Every restart that was commanded.
        is_over: Whether the second half has ended.
    """

    def __init__(self, settings: Settings, duration_s: float, stamp: int = 0) -> None:
        """Command the kick-off at `stamp`. `duration_s` is the total of running play."""
        self._settings, self._duration = settings, to_stamp(duration_s)
        self._areas = AreaJudge(settings)
        self._play: RunningPlay | None = None
        self._play_foul_count = self._running_duration = 0
        self._is_second_half = self.is_over = False
        self._stamp = self._phase_stamp = self._motion_stamp = stamp
        self.phase: GamePhase = "stopped"
        self.calls: list[RefereeCall] = []
        self.fouls: list[Foul] = []
        self.goals: list[Goal] = []
        self.restarts: list[Restart] = []
        self._stoppage = self._create_kickoff("1st half", HOME)
        self._add_call("FIRST_HALF", "1st half")
        self._command_restart()

    @property
    def is_running(self) -> bool:
        """Whether play is running, that is, between `START` and `STOP`."""
        return self._play is not None

    @property
    def running_time(self) -> float:
        """Running play so far, in s."""
        return to_seconds(self._running_duration)

    @property
    def restart(self) -> Restart:
        """The pending restart, or in running play the last one."""
        return self._stoppage.restart

    def count_goals(self, team: str) -> int:
        """Return the score of `team`."""
        return sum(goal.is_valid and goal.team == team for goal in self.goals)

    def get_game_state(self, team: str) -> GameState:
        """Return the game state relative to `team`."""
        if self.phase not in ("setup", "restart"):
            return GameState(self._stamp, self.phase == "play", phase=self.phase)
        kind, restart_team, _ = self.restart
        relative_team: RestartTeam = "teammate" if restart_team == team else "opponent"
        return GameState(
            self._stamp, True, "", "", self.phase, kind, relative_team if restart_team else ""
        )

    def command_restart(self, restart: Restart, reason: str) -> None:
        """Stop play and order `restart`, as an operator can at any time."""
        self._stop_play(Stoppage(reason, restart))

    def update(self, scene: Scene, events: Sequence[Event], touched_by: str) -> None:
        """Judge one step.

        Args:
            scene: The true state after the step.
            events: The simulator's whole list of events.
            touched_by: The robot that touched the ball last; empty if none has since it was placed.
        """
        elapsed, self._stamp = scene.stamp - self._stamp, scene.stamp
        phase_duration_s = to_seconds(scene.stamp - self._phase_stamp)
        if self._play is not None:
            self._running_duration += elapsed
            stoppage = self._play.update(scene, events, touched_by)
            self._collect_fouls(self._play)
            if stoppage is not None:
                self._stop_play(stoppage)
            elif phase_duration_s >= self._settings.rules.restart_timeout:
                self.phase = "play"
            self._check_clock()
        elif self.phase == "setup":
            if self._is_setup_complete(scene, phase_duration_s):
                self._start_play(scene, len(events))
        elif phase_duration_s >= _STOP_DURATION_S and not self.is_over:
            self._command_restart()

    def _is_setup_complete(self, scene: Scene, duration_s: float) -> bool:
        if any(math.hypot(*one.body[3:5]) > _MAX_STILL_SPEED_M_S for one in scene.players):
            self._motion_stamp = scene.stamp
        still_duration_s = to_seconds(scene.stamp - self._motion_stamp)
        if duration_s >= self._settings.rules.setup_timeout or still_duration_s >= _IDLE_TIMEOUT_S:
            return True
        if duration_s < _MIN_SETUP_DURATION_S or still_duration_s < _READY_DEBOUNCE_S:
            return False
        kicker = find_kicker(self.restart, scene)
        if kicker and compute_distance(kicker.body, self.restart.spot) > _MAX_KICKER_DISTANCE_M:
            return False
        return not find_misplaced_robots(self._settings, self.restart, scene)

    def _command_restart(self) -> None:
        self.phase, self._phase_stamp, self._motion_stamp = "setup", self._stamp, self._stamp
        self.restarts.append(self.restart)
        command = _COMMANDS_BY_RESTART_KIND[self.restart.kind]
        log_text = _IRREGULAR_LOG_TEXTS.get(command, command.capitalize())
        self._add_call(command, log_text, self.restart.team)

    def _start_play(self, scene: Scene, event_count: int) -> None:
        restart = move_spot_clear(self._settings, self.restart, scene)
        self._stoppage = self._stoppage._replace(restart=restart)
        self._play = RunningPlay(self._settings, self._stoppage, self._areas, scene, event_count)
        self.phase, self._phase_stamp, self._play_foul_count = "restart", self._stamp, 0
        self._add_call("START", "START")
        self._collect_fouls(self._play)

    def _stop_play(self, stoppage: Stoppage) -> None:
        if self.phase != "stopped":
            self._add_call("STOP", f"STOP: {stoppage.reason}")
        self._play, self._stoppage = None, stoppage
        self.phase, self._phase_stamp = "stopped", self._stamp
        if stoppage.goal is not None:
            self.goals.append(stoppage.goal)
            if stoppage.goal.is_valid:
                self._add_call("GOAL", "Goal+", stoppage.goal.team)

    def _check_clock(self) -> None:
        if self._running_duration >= self._duration:
            self._stop_play(Stoppage("full time", self.restart))
            self._add_call("END_GAME", "End Game")
            self.is_over = True
        elif 2 * self._running_duration >= self._duration and not self._is_second_half:
            self._stop_play(self._create_kickoff("half-time", AWAY))
            self._add_call("HALF_TIME", "Halftime")
            self._is_second_half = True
            self._add_call("SECOND_HALF", "2nd half")

    def _create_kickoff(self, reason: str, team: str) -> Stoppage:
        return Stoppage(reason, create_restart(self._settings, "kickoff", team, Body("ball", 0, 0)))

    def _collect_fouls(self, play: RunningPlay) -> None:
        for foul in play.fouls[self._play_foul_count :]:
            self.fouls.append(foul)
            text = f"Foul by {foul.robot}: {foul.kind.replace('_', ' ')}"
            team = get_robot_team(foul.robot)
            self.calls.append(RefereeCall(foul.stamp, text, self._get_period(), "", team))
        self._play_foul_count = len(play.fouls)

    def _add_call(self, command: str, text: str, team: str = "") -> None:
        text = f"{text} {SIDE_NAMES[team]}" if team else text
        self.calls.append(RefereeCall(self._stamp, text, self._get_period(), command, team))

    def _get_period(self) -> str:
        return "2nd Half" if self._is_second_half else "1st Half"
