"""Recognition of observed robots' behaviours with this robot's own value functions."""
