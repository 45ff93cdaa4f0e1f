"""The serialized form of the latest `Views`, which each stage forwards unchanged."""

from hmm_imitation.world.records import Views


class ViewsCache:
    """Holds little-endian CDR without its header. Any thread may use it.

    The bytes fit into any message, because every `Views` field follows a number of eight bytes and
    so has the same alignment.
    """

    def __init__(self) -> None:
        self._entry: tuple[Views | None, bytes] = None, b""

    def set_data(self, views: Views, data: bytes) -> None:
        """Replace the entry by the serialized `data` of `views`."""
        self._entry = views, data

    def get_data(self, views: Views) -> bytes:
        """Return the data of the very object `views`, or no bytes if it is not the entry."""
        cached_views, data = self._entry
        return data if cached_views is views else b""


VIEWS_CACHE = ViewsCache()
