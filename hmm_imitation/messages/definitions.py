"""Message definitions without ROS: the standard types of Jazzy, and those in `msg/`."""

from functools import cache
from pathlib import Path

from rosbags.interfaces.typing import Typesdict
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore


@cache
def get_message_typestore() -> Typestore:
    """Return the cached `rosbags` store of message classes, serializers and schemas."""
    store = get_typestore(Stores.ROS2_JAZZY)
    installed_directory = Path(__file__).with_name("msg")
    definition_directory = (
        installed_directory
        if installed_directory.is_dir()
        else Path(__file__).resolve().parents[2] / "msg"
    )
    package_types: Typesdict = {}
    for file in definition_directory.glob("*.msg"):
        package_types |= get_types_from_msg(
            file.read_text("utf-8"), f"hmm_imitation/msg/{file.stem}"
        )
    store.register(package_types)
    return store
