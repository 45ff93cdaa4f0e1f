"""Sanitizes text from other programs."""


def replace_unprintable(text: str) -> str:
    """Return `text` with U+FFFD for each control character and unpaired surrogate.

    JSON can escape both. A surrogate raises when it is written to a file, a log or a ROS message.
    """
    if text.isprintable():
        return text
    return "".join(character if character.isprintable() else "\ufffd" for character in text)
