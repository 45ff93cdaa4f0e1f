"""YAML parsing and schema validation, with one-line error messages."""

import difflib
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, ValidationError

from hmm_imitation.settings import Settings
from hmm_imitation.world.errors import InputError

MAX_YAML_SIZE = 2**20
"""Limit on both the size in bytes and the node count after alias expansion."""


def validate_content[Schema: BaseModel](
    schema: type[Schema], content: Any, source: object
) -> Schema:
    """Validate `content` against a pydantic schema.

    Args:
        schema: Model class to instantiate.
        content: Parsed YAML or JSON.
        source: File or option to name in the error message.

    Raises:
        InputError: Names `source` and the first invalid setting.
    """
    try:
        return schema.model_validate(content)
    except ValidationError as error:
        # A misspelt name is reported as both unknown and missing; the unknown name is the cause.
        first_error = min(error.errors(), key=lambda details: details["type"] != "extra_forbidden")
        setting_path = ".".join(str(part) for part in first_error["loc"])
        if first_error["type"] == "extra_forbidden":
            problem = f"unknown setting; {_format_spelling_hint(schema, first_error['loc'])}"
        elif first_error["type"] in ("missing", "value_error"):
            problem = first_error["msg"].removeprefix("Value error, ")
        elif first_error["type"] == "model_type":
            problem = f"needs lines of the form `name: value`, not {first_error['input']!r:.60}"
        else:
            problem = f"{first_error['msg']}, not {first_error['input']!r:.60}"
        raise InputError(": ".join(filter(None, [str(source), setting_path, problem]))) from None


def read_yaml(path: Path) -> Any:
    """Read and parse the YAML file `path`; an empty file yields an empty mapping."""
    try:
        with path.open("rb") as file:
            return parse_yaml(file.read(MAX_YAML_SIZE + 1), path)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def parse_yaml(text: bytes | str, source: object) -> Any:
    """Parse YAML `text`; an empty document yields an empty mapping.

    Raises:
        InputError: Names `source`. The text is invalid, exceeds `MAX_YAML_SIZE`, or has a duplicate
            key, which would silently discard a value.
    """
    if len(text) > MAX_YAML_SIZE:
        raise InputError(f"{source}: a YAML file may have at most {MAX_YAML_SIZE >> 20} MiB")
    try:
        loader = yaml.SafeLoader(text)
        root = loader.get_single_node()
        if root is not None and _count_expanded_nodes(root, {}) > MAX_YAML_SIZE:
            raise RecursionError
        content = None if root is None else loader.construct_document(root)
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        remedy = "; indent with spaces" if "'\\t'" in str(error.problem) else ""
        raise InputError(f"{source}: {line}not valid YAML: {error.problem}{remedy}") from None
    except yaml.YAMLError:
        raise InputError(f"{source}: not a YAML file in UTF-8") from None
    except RecursionError:
        raise InputError(f"{source}: its values or aliases nest too deeply; simplify it") from None
    except (ValueError, LookupError, AttributeError) as error:
        raise InputError(f"{source}: has an impossible value ({error}); put it in quotes") from None
    return {} if content is None else content


def load_settings(path: Path | None) -> Settings:
    """Return the default settings, overridden by the YAML file `path` unless it is None."""
    if path is None:
        return Settings()
    content = read_yaml(path)
    if isinstance(content, dict):
        # A section whose lines are all commented out keeps its defaults.
        content = {name: {} if section is None else section for name, section in content.items()}
    return validate_content(Settings, content, path)


def _count_expanded_nodes(node: yaml.Node, node_counts: dict[int, int]) -> int:
    """Return the node count of `node` after alias expansion, and reject duplicate keys in it.

    `node_counts` memoizes the counts by node id, so that an aliased node is visited once.
    """
    if isinstance(node, yaml.ScalarNode):
        return 1
    if id(node) not in node_counts:
        children = node.value
        if isinstance(node, yaml.MappingNode):
            _reject_duplicate_keys(
                [key for key, _ in node.value if isinstance(key, yaml.ScalarNode)]
            )
            children = [child for pair in node.value for child in pair]
        node_counts[id(node)] = 1 + sum(
            _count_expanded_nodes(child, node_counts) for child in children
        )
    return node_counts[id(node)]


def _reject_duplicate_keys(keys: list[yaml.ScalarNode]) -> None:
    first_occurrences: dict[str, yaml.ScalarNode] = {}
    for key in keys:
        if (first := first_occurrences.setdefault(key.value, key)) is not key:
            problem = f"{key.value!r:.40} is also on line {first.start_mark.line + 1}; join the two"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)


def _format_spelling_hint(schema: Any, location: tuple[int | str, ...]) -> str:
    """Return a remedy for the unknown setting at `location`, with the closest valid name if any."""
    for part in location[:-1]:
        field = getattr(schema, "model_fields", {}).get(part)
        schema = field and field.annotation
    known_names = getattr(schema, "model_fields", ())
    close_matches = difflib.get_close_matches(str(location[-1]).lower(), known_names, n=1)
    return f"did you mean {close_matches[0]}?" if close_matches else "correct or remove it"
