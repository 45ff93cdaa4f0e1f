"""Messages that were serialized with the definitions of release 0.1.0.

Later definitions only append fields. Bags do not always store a definition, so the layout is
detected from the data.
"""

from typing import Any

from rosbags.serde import SerdeError

from hmm_imitation.messages.definitions import get_message_typestore

_APPENDED_FIELDS: dict[str, dict[str, Any]] = {
    "hmm_imitation/msg/GameState": {"phase": "", "restart": "", "restart_team": ""},
    "hmm_imitation/msg/Play": {"tactic": "", "aim": [], "pass_speed": 0.0},
}
"""By type, the fields that follow those of 0.1.0, with their defaults."""


def deserialize_cdr(data: bytes, type_name: str) -> Any:
    """Deserialize `data` in the current layout of `type_name`, or else in that of 0.1.0."""
    store = get_message_typestore()
    try:
        return store.deserialize_cdr(data, type_name)
    except SerdeError:
        if type_name not in _APPENDED_FIELDS:
            raise
    defaults, released_name = _APPENDED_FIELDS[type_name], f"{type_name}Released"
    constants, fields = store.fielddefs[type_name]
    released_fields = fields[: -len(defaults)]
    if released_name not in store.types:
        store.register({released_name: (constants, released_fields)})
    released = store.deserialize_cdr(data, released_name)
    values = {name: getattr(released, name) for name, _ in released_fields}
    return store.types[type_name](**values, **defaults)


def upgrade_cdr(data: bytes, type_name: str) -> bytes:
    """Return the serialized message `data` in the current layout of `type_name`."""
    if type_name not in _APPENDED_FIELDS:
        return data
    return bytes(get_message_typestore().serialize_cdr(deserialize_cdr(data, type_name), type_name))
