"""The `viewpoint` node."""

from hmm_imitation.nodes.runtime import markers, topics
from hmm_imitation.nodes.runtime.base import BaseNode, NodeStatus
from hmm_imitation.nodes.runtime.options import Options
from hmm_imitation.nodes.runtime.transforms import TransformPublisher
from hmm_imitation.nodes.runtime.transport import IntraProcessBus
from hmm_imitation.viewpoint.stage import Viewpoint
from hmm_imitation.world.records import Percepts


class ViewpointNode(BaseNode[Options]):
    """Converts `percepts` to `views`."""

    NAME = "viewpoint"
    SECTIONS = ("field", "robot", "ros")

    def __init__(self, bus: IntraProcessBus) -> None:
        super().__init__(bus)
        self._stage = Viewpoint(self.settings)
        self._views_publisher = self.create_record_publisher(topics.VIEWS)
        self._marker_publisher = markers.MarkerPublisher(self)
        self._transform_publisher = TransformPublisher(self)

    def connect_topics(self) -> None:
        self.subscribe_records(topics.PERCEPTS, Percepts, self._on_percepts)
        self.subscribe_resets()

    def reset(self) -> None:
        self._stage.reset()

    def get_diagnostic_status(self) -> NodeStatus:
        return self.get_input_status(topics.PERCEPTS)

    def _on_percepts(self, percepts: Percepts) -> None:
        views = self._stage.step(percepts)
        self._views_publisher.publish_record(views)
        self._transform_publisher.publish_status(percepts.status)
        self._marker_publisher.publish_markers(markers.draw_views, views)


NODE = ViewpointNode
