"""The `recognition` node."""

from hmm_imitation.nodes.runtime import markers, topics
from hmm_imitation.nodes.runtime.base import BaseNode, NodeStatus
from hmm_imitation.nodes.runtime.health import WARN
from hmm_imitation.nodes.runtime.options import RecognitionOptions, parse_optional_path
from hmm_imitation.nodes.runtime.transport import IntraProcessBus
from hmm_imitation.recognition.stage import Recognition
from hmm_imitation.recordings.skills import load_skills
from hmm_imitation.values.snapshot import create_values_snapshot
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.records import Values, Views


class RecognitionNode(BaseNode[RecognitionOptions]):
    """Converts `views` and `values` to `intentions`."""

    NAME = "recognition"
    SECTIONS = ("field", "robot", "recognition")

    def __init__(self, bus: IntraProcessBus) -> None:
        super().__init__(bus)
        self._stage = Recognition(self.settings, None)
        self._values_version: int | None = None
        if path := parse_optional_path(self.options.values_from):
            self._on_values(create_values_snapshot(load_skills(path).modules))
        self._intentions_publisher = self.create_record_publisher(topics.INTENTIONS)
        self._marker_publisher = markers.MarkerPublisher(self)

    def connect_topics(self) -> None:
        self.subscribe_records(topics.VALUES, Values, self._on_values)
        self.subscribe_records(topics.VIEWS, Views, self._on_views)
        self.subscribe_resets()

    def reset(self) -> None:
        self._stage.reset()

    def get_diagnostic_status(self) -> NodeStatus:
        if self._values_version is None:
            return WARN, "no values yet; start the behavior node, or set values_from", {}
        return self.get_input_status(topics.VIEWS, {"values version": self._values_version})

    def _on_values(self, values: Values) -> None:
        if not values.tables:
            raise InputError("the values have no tables")
        self._stage.set_values(values)
        self._values_version = values.version

    def _on_views(self, views: Views) -> None:
        if self._values_version is not None:
            intentions = self._stage.step(views)
            self._intentions_publisher.publish_record(intentions)
            self._marker_publisher.publish_markers(markers.draw_intentions, intentions)


NODE = RecognitionNode
