"""Records, geometry, field and camera models shared by all layers."""
