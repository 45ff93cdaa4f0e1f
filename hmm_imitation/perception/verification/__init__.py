"""Verification of ball and body candidates by small convolutional networks."""
