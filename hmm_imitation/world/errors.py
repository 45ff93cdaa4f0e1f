"""The exception that reports invalid input to the user."""


class InputError(ValueError):
    """Invalid input; the one-line message names the file, the position and the remedy."""
