"""The `viewpoint` stage: transforms the observed scene into each agent's frame."""
