"""Infrastructure shared by all nodes: base class, topics, QoS, parameters and state files."""
