"""The reader interface that every recording format implements."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from hmm_imitation.settings import Settings
from hmm_imitation.world.field_transform import FieldTransformer
from hmm_imitation.world.records import Announcement, Pose, Scene, Values, Views
from hmm_imitation.world.referee import RefereeCall

Labels = Mapping[str, str]
"""Play label by agent name at one instant. Unlabelled agents are absent."""


class Period(NamedTuple):
    """A period of a match. Its stamps are the source's times plus `offset_ns`."""

    name: str
    start_stamp: int
    offset_ns: int


class Recording(ABC):
    """A replayable source of views. Every `iter_` method restarts and yields the same items.

    Stoppages and gaps appear as jumps in the stamps.

    Attributes:
        path: File or directory that was opened.
        base_settings: Settings passed by the caller.
        settings: `base_settings` with what the recording determines, such as the field size.
        notes: Warnings about assumptions and skipped data; complete only after reading.
        facts: Key-value pairs for the header of a report.
        events: Referee events; empty except for match logs.
        is_short: Whether interpreting the kernels takes less time than loading compiled ones.
    """

    def __init__(self, path: Path, settings: Settings) -> None:
        self.path = path
        self.settings = self.base_settings = settings
        self.notes: list[str] = []
        self.facts: dict[str, str] = {}
        self.events: list[RefereeCall] = []
        self.periods: list[Period] = []
        self.is_short = False
        self.team_names = {"teammate": "teammate", "opponent": "opponent"}

    @abstractmethod
    def iter_views(self) -> Iterator[Views]:
        """Yield the views of all agents at each instant."""

    def iter_value_snapshots(self) -> Iterator[tuple[int, Values]]:
        """Yield each recorded value snapshot as (first stamp that it applies to, values)."""
        return iter(())

    def iter_plays(self) -> Iterator[Announcement]:
        """Yield the plays that the recording robot's `teamplay` stage published."""
        return iter(())

    def iter_labeled_views(self) -> Iterator[tuple[Views, Labels]]:
        """Yield the views at each instant with the recording's play labels."""
        return ((views, {}) for views in self.iter_views())

    def get_field_pose(self, scene: Scene) -> Pose:
        """Return the pose in the field frame of the frame that `scenes` gave this scene in."""
        return Pose()

    def iter_scenes(self) -> Iterator[tuple[Scene, Labels]]:
        """Yield the scene at each instant, in one fixed frame, with the recording's play labels."""
        transformer = FieldTransformer(self.settings.field)
        return ((transformer.build_scene(views), {}) for views in self.iter_views())
