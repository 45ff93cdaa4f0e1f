"""Tunes glibc's allocator for camera frames."""

import ctypes

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def configure_allocator() -> None:
    """Make `malloc` reuse heap memory for buffers of up to 32 MiB."""
    # By default glibc maps new pages for each copy of a frame, which costs more than the copy.
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        mallopt(_M_TRIM_THRESHOLD, 64 << 20)
