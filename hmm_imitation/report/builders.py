"""Builders that are fed while a command processes a recording, and then write its report."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from hmm_imitation.recordings.events import find_ball_events
from hmm_imitation.recordings.recording import Labels, Recording
from hmm_imitation.recordings.tracks.recording import TrackRecording
from hmm_imitation.report.page import write_report
from hmm_imitation.report.replay import Replay
from hmm_imitation.settings import Settings
from hmm_imitation.teamplay.model import TeamModel
from hmm_imitation.world.records import Intentions, Views

if TYPE_CHECKING:
    from hmm_imitation.offline.team_rows import SegmentedRow


def create_replay(title: str, recording: Recording) -> Replay:
    """Return an empty replay that will list the same events as the `events` command.

    The scenes of tables and logs have ball sensors and a frame that their views lack, and are
    cheap to read again. Other recordings' scenes are their views, so one pass suffices.
    """
    events = find_ball_events(recording) if isinstance(recording, TrackRecording) else None
    replay = Replay(title, recording.settings, recording.events, recording.team_names, events)
    replay.periods = recording.periods
    return replay


def add_segmentation(replay: Replay, recording: Recording, team: TeamModel) -> None:
    """Read `recording` again and add the plays that `team` finds in it to `replay`."""
    # These imports load numba, which a report without a team model does not need.
    from hmm_imitation.offline.team_rows import (
        AgentSegmentation,
        iter_segmented_blocks,
        iter_segmented_rows,
    )
    from hmm_imitation.teamplay.soccer.learning import segment_views

    for stamps, agents in segment_views(team, recording.iter_views()):
        segmentations = {agent: AgentSegmentation(stamps, plays) for agent, plays in agents.items()}
        for row in iter_segmented_rows(iter_segmented_blocks(team, segmentations)):
            replay.add_play(*row)


class RecognitionReportBuilder:
    """The report of `recognize`.

    It shows the plays that `team` finds or, without one, the recording's own plays or labels.
    """

    def __init__(self, recording: Recording, team: TeamModel | None = None) -> None:
        self._recording, self._team = recording, team
        self._replay = create_replay("Who did what when", recording)

    def collect_stream(
        self, stream: Iterable[tuple[Intentions, Labels]]
    ) -> Iterator[tuple[Intentions, Labels]]:
        """Yield the items of `stream` unchanged, adding each to the report."""
        for intentions, labels in stream:
            self._replay.add_intentions(intentions)
            if self._team is None:
                self._replay.add_labels(intentions.stamp, labels)
            yield intentions, labels

    def write_report(self, path: Path) -> None:
        """Write what was collected to `path`."""
        if self._team is not None:
            add_segmentation(self._replay, self._recording, self._team)
        else:
            for stamp, belief in self._recording.iter_plays():
                self._replay.add_play(stamp, belief.agent, belief.play, belief.probability)
        title = self._recording.path.resolve().name
        _write_recording_report(path, title, self._replay, self._recording, self._team)


class SegmentationReportBuilder:
    """The report of `teamplay segment` on the recording or observations table called `name`."""

    def __init__(self, name: str, settings: Settings, team: TeamModel) -> None:
        self._name, self._team = name, team
        self._replay = Replay(name, settings)
        self._recording: Recording | None = None

    def attach_recording(self, recording: Recording) -> Callable[[Views], None]:
        """Show `recording` on a field, and return the function that must receive its views."""
        self._recording, self._replay = recording, create_replay(self._name, recording)
        return self._replay.add_views

    def add_rows(self, rows: Iterable["SegmentedRow"]) -> None:
        """Add the plays of the segmentation."""
        for row in rows:
            self._replay.add_play(*row)

    def write_report(self, path: Path) -> None:
        """Write what was collected to `path`."""
        title = f"Plays in {self._name}"
        _write_recording_report(path, title, self._replay, self._recording, self._team)


def _write_recording_report(
    path: Path, title: str, replay: Replay, recording: Recording | None, team: TeamModel | None
) -> None:
    facts, notes = {}, []
    if recording is not None:
        # Reports are shared, so the notes omit the recording's local path.
        notes = [note.replace(f"{recording.path}: ", "") for note in recording.notes]
        facts = recording.facts
    write_report(path, title, replays=[replay], facts=facts, team=team, notes=notes)
