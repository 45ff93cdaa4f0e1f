"""Print docs/reference.md, generated from the topic definitions and the settings schema."""

import json
from collections.abc import Iterable, Iterator
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from hmm_imitation.nodes.runtime.options import OPTIONS_BY_NODE, Options
from hmm_imitation.nodes.runtime.schema import LIVE_PARAMETERS, get_bounds
from hmm_imitation.nodes.runtime.topics import SERVICES, TOPICS
from hmm_imitation.settings import Settings

_BOUND_SYMBOLS = {"gt": ">", "ge": "≥", "lt": "<", "le": "≤"}
_INTRODUCTION = """\
# Topics, services and parameters

`make reference` writes this page from the code. Names are relative to a robot's namespace, units
and axes follow REP 103, and the stamp of a frame is carried through every stage. The messages are
described in [`msg/`](../msg).

Inputs may be reliable or best effort: the nodes follow what the publisher offers. Outputs are
reliable, and `values` is latched. A node keeps only the newest frame or record that waits for it.
"""
_SETTINGS_INTRODUCTION = """\
## Settings

Each is a key of the robot's YAML (`config`) and, unless it is a table, a ROS parameter that
overrides it. The node under "Live" takes a change while it runs; `robot.max_*` never above its
value at start. Any other change is refused with the reason.
"""


def render_page() -> str:
    """Return the Markdown text of docs/reference.md."""
    return "\n".join(_iter_page_lines())


def _iter_page_lines() -> Iterator[str]:
    yield _INTRODUCTION
    yield "## Inputs\n"
    inputs = ((f"`{t.name}`", f"`{t.type}`", t.description) for t in TOPICS if not t.provider)
    yield from _render_table(("Topic", "Type", "Meaning"), inputs)
    yield "## Outputs\n"
    outputs = (
        (f"`{t.name}`", f"`{t.type}`", t.provider, t.description) for t in TOPICS if t.provider
    )
    yield from _render_table(("Topic", "Type", "From", "Meaning"), outputs)
    yield "## Services\n"
    services = ((f"`{s.name}`", f"`{s.type}`", s.provider, s.description) for s in SERVICES)
    yield from _render_table(("Service", "Type", "Node", "Meaning"), services)
    yield _SETTINGS_INTRODUCTION
    for name, section in Settings():
        yield f"### `{name}`\n"
        yield from _render_parameter_table(type(section), f"{name}.", LIVE_PARAMETERS)
    yield "## Parameters of a run\n\nThe launch files set these. They are not in the YAML.\n"
    yield "### Every node\n"
    yield from _render_parameter_table(Options, "", {})
    for node, schema in OPTIONS_BY_NODE.items():
        if schema is not Options:
            yield f"### The `{node}` node\n"
            yield from _render_parameter_table(
                schema, "", {node: LIVE_PARAMETERS.get(node, ())}, Options.model_fields
            )


def _render_parameter_table(
    schema: type[BaseModel],
    prefix: str,
    live_parameters: dict[str, tuple[str, ...]],
    excluded_names: Iterable[str] = (),
) -> Iterator[str]:
    rows = (
        (
            f"`{prefix}{name}`",
            "required" if field.is_required() else f"`{json.dumps(field.default)}`",
            _format_allowed_values(field),
            ", ".join(node for node, names in live_parameters.items() if prefix + name in names),
            field.description or "",
        )
        for name, field in schema.model_fields.items()
        if name not in excluded_names
    )
    yield from _render_table(("Name", "Default", "Allowed", "Live", "Meaning"), rows)


def _format_allowed_values(field: FieldInfo) -> str:
    bounds = [
        f"{_BOUND_SYMBOLS[bound_name]} {limit:g}" for bound_name, limit in get_bounds(field).items()
    ]
    return ", ".join([*bounds, *_get_literal_choices(field.annotation)])


def _get_literal_choices(annotation: Any) -> list[str]:
    if get_origin(annotation) is Literal:
        return list(map(str, get_args(annotation)))
    return [choice for part in get_args(annotation) for choice in _get_literal_choices(part)]


def _render_table(header: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> Iterator[str]:
    for cells in (header, ("---",) * len(header), *rows):
        yield f"| {' | '.join(cells)} |"
    yield ""


if __name__ == "__main__":
    print(render_page(), end="")
