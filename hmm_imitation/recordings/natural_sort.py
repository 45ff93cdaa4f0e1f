"""Natural ordering of names that contain numbers."""

import re


def make_natural_sort_key(name: str) -> list[str | int]:
    """Return a case-insensitive key under which `frame2` precedes `frame10`."""
    parts = re.split(r"([0-9]+)", name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]
