"""The `teamplay` stage: selects the play, and with it the behaviour module."""

import math

from hmm_imitation.settings import Settings
from hmm_imitation.teamplay.match.executor import MatchExecutor
from hmm_imitation.teamplay.match.learning.model import MatchModel
from hmm_imitation.teamplay.match.warm_up import compile_match_kernels
from hmm_imitation.teamplay.model import TeamModel
from hmm_imitation.teamplay.soccer.play_executor import PlayExecutor
from hmm_imitation.world.records import (
    SELF_NAME,
    Announcement,
    DriveState,
    GameState,
    Play,
    PlayBelief,
    View,
    Views,
)
from hmm_imitation.world.stamps import is_time_jump, to_stamp


class Teamplay:
    """Estimates each partner's play and selects this robot's.

    It plays a match if the game state has a phase, or if the model was learned from a match.
    Otherwise it executes the model's single attack, and without a model it selects no play.
    """

    def __init__(self, settings: Settings, model: TeamModel | None) -> None:
        self.settings = settings
        self._executor = None if model is None else PlayExecutor(settings, model)
        self._model, self._game_state = model, GameState(0, True)
        self._is_game_stopped = self._is_drive_stopped = False
        self._has_match_model = model is not None and model.match is not None
        self._stamp = 0
        self.reset()

    def reset(self) -> None:
        """Restart from the initial phase and reassign the roles."""
        self.announcement: Announcement | None = None
        self._last_announcement_stamp = -math.inf
        self._play_name = self._role_name = ""
        if self._executor:
            self._executor.reset()
        self.match_policy = self._model.create_match_policy(self.settings) if self._model else None
        self.match_executor = MatchExecutor(self.settings, self.match_policy, self._game_state)

    def warm_up(self) -> None:
        """Compile all kernels now, so that compilation does not delay a frame, and reset."""
        compile_match_kernels(self.settings, self.match_policy)
        self.reset()

    def apply_settings(self, settings: Settings) -> None:
        """Apply changed live settings, such as the selection of tactics, from the next tick on."""
        self.settings = settings
        if self.match_policy:
            self.match_policy.apply_settings(settings.teamplay)

    def handle_announcement(self, announcement: Announcement) -> None:
        """Process an announcement, which may be this robot's own."""
        if self._executor:
            self._executor.handle_announcement(announcement.belief)

    def handle_game_state(self, state: GameState) -> None:
        """Pause the play while `state.playing` is false."""
        self._game_state, self._is_game_stopped = state, not state.playing
        self.match_executor.handle_game_state(state)

    def handle_drive_state(self, state: DriveState) -> None:
        """Pause the play while `drive` is stopped."""
        self._is_drive_stopped = bool(state.stopped)

    def step(self, views: Views) -> Play:
        """Select the play for one frame, and set `announcement` if one is due.

        A paused play keeps its phase and runs no module. A pause of over a second is a time jump,
        after which the play restarts.

        Returns:
            The play, with an empty `module` if the robot is to stand still.
        """
        self.announcement = None
        if views.own is not None and (self._game_state.phase or self._has_match_model):
            return self._step_match(views, views.own)
        if self._executor is None or views.own is None:
            return Play(views.stamp, "", "", views)
        if self._is_game_stopped or self._is_drive_stopped:
            self._executor.ticker.skip_ticks(views.stamp)
            return Play(views.stamp, self._play_name, "", views, role=self._role_name)
        if self._executor.ticker.is_time_jump(views.stamp):
            self.reset()
        play = self._executor.step(views, self.settings)
        self._play_name, self._role_name = play.play, play.role
        teamplay_settings = self.settings.teamplay
        is_ambiguous = (
            teamplay_settings.announce
            and play.play
            and play.ambiguity > teamplay_settings.ambiguity_threshold
        )
        if is_ambiguous and views.stamp - self._last_announcement_stamp >= to_stamp(
            teamplay_settings.announcement_interval
        ):
            self._last_announcement_stamp = views.stamp
            self.announcement = Announcement(
                views.stamp, PlayBelief(SELF_NAME, play.role, play.play, 1)
            )
        return play

    def _step_match(self, views: Views, view: View) -> Play:
        if is_time_jump(self._stamp, views.stamp):
            self.reset()
        self._stamp = views.stamp
        play = self.match_executor.step(views, view)
        is_paused = self._is_game_stopped or self._is_drive_stopped
        return play._replace(module="") if is_paused else play


def validate_tactic_names(model: TeamModel | None, settings: Settings) -> None:
    """Raise `InputError` if `settings` select or disable a tactic that `model` lacks."""
    match_model = model.get_match_model() if model else MatchModel(field_size=(1, 1))
    match_model.select_tactic_names(settings.teamplay)
