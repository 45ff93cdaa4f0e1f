"""Training of the networks in `perception.verification`."""
