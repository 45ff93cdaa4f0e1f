"""Runs the six stages in sequence without ROS, for commands and the simulator."""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from hmm_imitation.behavior.learning_gate import LearningGate
from hmm_imitation.behavior.stage import Behavior
from hmm_imitation.drive.stage import STOP, Drive
from hmm_imitation.perception.stage import Perception
from hmm_imitation.perception.team_sides import parse_sides
from hmm_imitation.recognition.stage import Recognition
from hmm_imitation.settings import Settings
from hmm_imitation.teamplay.model import TeamModel
from hmm_imitation.teamplay.stage import Teamplay
from hmm_imitation.values.module import BehaviorModules
from hmm_imitation.viewpoint.stage import Viewpoint
from hmm_imitation.world.camera import Camera
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.records import (
    Announcement,
    Command,
    DriveState,
    Frame,
    GameState,
    Intentions,
    Motion,
    Odometry,
    Percepts,
    Play,
    Values,
    Views,
)


class PipelineOutput(NamedTuple):
    """Output record of every stage for one frame.

    `command` and `drive_state` are None in an observe-only pipeline. `values` is the snapshot that
    recognition received in this frame, or None if the snapshot is unchanged. `announcement` is the
    broadcast to the teammates, if one is due.
    """

    percepts: Percepts
    views: Views
    intentions: Intentions
    play: Play
    command: Command | None
    drive_state: DriveState | None
    values: Values | None
    announcement: Announcement | None

    @property
    def motion(self) -> Motion | None:
        """The motion to send to the base, or None in an observe-only pipeline."""
        return None if self.drive_state is None else self.drive_state.motion


class Pipeline:
    """The six stages of one robot, each as an attribute. Time is taken from the frame stamps.

    It makes the same calls to the stages as the nodes do in lockstep.
    """

    def __init__(
        self,
        settings: Settings,
        modules: BehaviorModules,
        team: TeamModel | None = None,
        camera: Camera | None = None,
        seed: int = 0,
        observe_only: bool = False,
    ) -> None:
        """Create the stages.

        Args:
            settings: Settings of the robot.
            modules: Behaviour modules to execute and to update by learning.
            team: Team model for the teamplay stage, if any.
            camera: Camera calibration. If None, perception is omitted and only `step_percepts`
                works.
            seed: Seed of the behaviour stage's random generator.
            observe_only: Recognize and learn from other agents but issue no commands, so that
                nothing is learned from commands that no base executed.
        """
        self.perception = None if camera is None else Perception(settings, camera)
        self.viewpoint = Viewpoint(settings)
        self.recognition = Recognition(settings, None)
        self.teamplay = Teamplay(settings, team)
        self._settings = settings
        self.behavior = Behavior(
            settings,
            modules,
            np.random.default_rng(seed),
            learning_gate=LearningGate(needs_drive_state=True),
        )
        self.drive = None if observe_only else Drive(settings)
        self._values_version: int | None = None

    def reset(self) -> None:
        """Reset every stage for a new episode; learned values are preserved."""
        for stage in (
            self.perception,
            self.viewpoint,
            self.recognition,
            self.teamplay,
            self.behavior,
            self.drive,
        ):
            if stage is not None:
                stage.reset()

    def handle_game_state(self, state: GameState) -> None:
        """Pass the operator's game `state` to the stages. It holds until the next one.

        Raises:
            InputError: The goal or the colour of `state` is invalid. The robot is then stopped,
                since it might attack its own goal.
        """
        try:
            parse_sides(self._settings, state)
        except InputError:
            self._set_playing(state._replace(playing=False))
            raise
        if self.perception is not None:
            self.perception.set_game_state(state)
        self._set_playing(state)

    def handle_announcement(self, announcement: Announcement) -> None:
        """Pass an `announcement` of any robot of the team, including this one, to teamplay."""
        self.teamplay.handle_announcement(announcement)

    def step(
        self, frame: Frame, odometry: Odometry | None = None, ball_held: bool | None = None
    ) -> PipelineOutput:
        """Run all stages on one frame.

        Args:
            frame: Image from the omnidirectional camera.
            odometry: Latest wheel odometry, or None if there is none.
            ball_held: Reading of the ball sensor, or None if the robot has none.

        Raises:
            ValueError: The pipeline was created without a camera.
        """
        if self.perception is None:
            raise ValueError(
                "Pipeline.step needs a camera, but camera is None; pass one to Pipeline or call"
                " step_percepts"
            )
        return self.step_percepts(self.perception.step(frame, odometry, ball_held))

    def step_percepts(self, percepts: Percepts) -> PipelineOutput:
        """Run all stages after perception on the `percepts` of one frame."""
        (output,) = self.step_all([self], [percepts])
        return output

    @staticmethod
    def step_all(
        pipelines: Sequence["Pipeline"], percepts: Sequence[Percepts]
    ) -> list[PipelineOutput]:
        """Return the result of `step_percepts` for each of `pipelines` and its item of `percepts`.

        Each stage runs for all robots before the next starts, so that its code stays in the
        processor's caches. For five robots that saves a sixth of the time.
        """

        def run_stage[Result](
            stage: Callable[..., Result], *inputs: Sequence[object]
        ) -> list[Result]:
            return [stage(*arguments) for arguments in zip(pipelines, *inputs, strict=True)]

        views = run_stage(Pipeline._step_viewpoint, percepts)
        plays = run_stage(Pipeline._step_teamplay, views)
        commands = run_stage(Pipeline._step_behavior, plays)
        drive_states = run_stage(Pipeline._step_drive, commands)
        # Recognition follows control, as in the composed nodes, where it must not delay motion.
        values = run_stage(Pipeline._sync_values)
        intentions = run_stage(Pipeline._step_recognition, views)
        run_stage(Pipeline._observe_intentions, intentions)
        announcements = [pipeline.teamplay.announcement for pipeline in pipelines]
        columns = percepts, views, intentions, plays, commands, drive_states, values, announcements
        return [PipelineOutput._make(row) for row in zip(*columns, strict=True)]

    def _step_viewpoint(self, percepts: Percepts) -> Views:
        if self.drive is not None and self.drive.has_unreported_change:
            self._send_feedback(self.drive.report_state(percepts.stamp, STOP))
        return self.viewpoint.step(percepts)

    def _step_teamplay(self, views: Views) -> Play:
        return self.teamplay.step(views)

    def _step_behavior(self, play: Play) -> Command | None:
        return None if self.drive is None else self.behavior.step(play)

    def _step_drive(self, command: Command | None) -> DriveState | None:
        if self.drive is None or command is None:
            return None
        motion = self.drive.step(command, command.stamp)
        drive_state = self.drive.report_state(command.stamp, motion)
        self._send_feedback(drive_state)
        self.behavior.solve_if_due(command.stamp)
        return drive_state

    def _step_recognition(self, views: Views) -> Intentions:
        return self.recognition.step(views)

    def _observe_intentions(self, intentions: Intentions) -> None:
        self.behavior.observe_intentions(intentions)
        if self.drive is None:
            self.behavior.solve_if_due(intentions.stamp)

    def _set_playing(self, state: GameState) -> None:
        self.teamplay.handle_game_state(state)
        self.behavior.handle_game_state(state, state.stamp)
        if self.drive is not None:
            self.drive.set_game_state(state, state.stamp)

    def _send_feedback(self, drive_state: DriveState) -> None:
        self.teamplay.handle_drive_state(drive_state)
        self.behavior.handle_drive_state(drive_state)

    def _sync_values(self) -> Values | None:
        """Pass a new value snapshot from behaviour to recognition (Tamura's learning spiral).

        Returns:
            The snapshot, or None if its version is unchanged.
        """
        values = self.behavior.get_values()
        if values.version == self._values_version:
            return None
        self._values_version = values.version
        self.recognition.set_values(values)
        return values


def broadcast_announcements(
    outputs: Iterable[PipelineOutput], pipelines: Collection[Pipeline]
) -> None:
    """Deliver the announcements in a team's `outputs` for one frame to all its `pipelines`."""
    for output in outputs:
        if output.announcement is not None:
            for pipeline in pipelines:
                pipeline.handle_announcement(output.announcement)
