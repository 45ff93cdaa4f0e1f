"""Declares a node's ROS parameters from the settings schema and validates changes against it."""

import array
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter
from pydantic.fields import FieldInfo
from rcl_interfaces.msg import (
    FloatingPointRange,
    IntegerRange,
    ParameterDescriptor,
    SetParametersResult,
)
from rclpy.node import Node
from rclpy.parameter import Parameter

from hmm_imitation.nodes.runtime import schema
from hmm_imitation.nodes.runtime.options import OPTIONS_BY_NODE, Options, parse_optional_path
from hmm_imitation.nodes.runtime.state_file import StateFile
from hmm_imitation.settings import Settings
from hmm_imitation.world.errors import InputError

_BUILTIN_PARAMETER_PREFIXES = ("use_sim_time", "start_type_description_service", "qos_overrides.")
_LiveChanges = dict[str, tuple[bool | int | float | str, bool | int | float | str]]
"""By parameter name: the configured value, and the value that was set live."""
_LIVE_CHANGES: TypeAdapter[_LiveChanges] = TypeAdapter(_LiveChanges)

SettingsValidator = Callable[[Settings], None]
"""Raises `InputError` if the settings do not fit the node's models."""


class NodeParameters:
    """Current `options` and `settings` of a node. `on_change` is called after each live change."""

    def __init__(
        self, node: Node, node_name: str, sections: Sequence[str], on_change: Callable[[], None]
    ) -> None:
        self._node_name, self._on_change = node_name, on_change
        self._validate_settings: SettingsValidator = lambda _: None
        # rclpy has no public API for undeclared overrides, which are needed to report misspelled
        # names.
        overrides = _to_value_mapping(list(node._parameter_overrides.values()))
        if unrelated_names := schema.list_unrelated_names(overrides):
            node.get_logger().warning(f"ignoring unknown parameters: {', '.join(unrelated_names)}")
            overrides = {name: overrides[name] for name in overrides.keys() - unrelated_names}
        self.options = schema.parse_options(OPTIONS_BY_NODE.get(node_name, Options), overrides)
        self.settings = schema.load_robot_settings(
            parse_optional_path(self.options.config), overrides
        )
        fields = list(schema.iter_fields(self.options))
        for section in sections:
            fields += schema.iter_fields(getattr(self.settings, section), f"{section}.")
        self._initial_values = {name: value for name, _, value in fields}
        declarations = [
            (
                name,
                list(value) if isinstance(value, tuple) else value,
                self._create_descriptor(name, field),
            )
            for name, field, value in fields
        ]
        node.declare_parameters("", declarations, ignore_override=True)
        node.add_on_set_parameters_callback(self._validate_changes)
        self._live_changes: _LiveChanges = {}
        self._change_file = StateFile(None, _LIVE_CHANGES)

    def restore_changes(
        self, node: Node, path: Path | None, validate_settings: SettingsValidator
    ) -> None:
        """Reapply the live changes saved in `path`, and save further ones there.

        A change lasts until the parameter is set back, its configured value is edited, or
        `validate_settings` refuses it because the node's model was replaced. Further changes must
        pass `validate_settings` too.
        """
        self._change_file = StateFile(path, _LIVE_CHANGES)
        saved = self._change_file.read_or_raise(if_missing={})
        for name, (configured_value, value) in saved.items():
            if self._initial_values.get(name) != configured_value:
                continue
            (result,) = node.set_parameters([Parameter(name, value=value)])
            if not result.successful:
                raise InputError(f"{path}: {result.reason}; delete the file to discard the change")
            options, settings = self._merge_changes({name: value})
            try:
                validate_settings(settings)
            except InputError as error:
                node.get_logger().warning(f"the saved change of {name} is discarded: {error}")
                node.set_parameters([Parameter(name, value=configured_value)])
                continue
            self.options, self.settings = options, settings
            self._live_changes[name] = (configured_value, value)
            node.get_logger().warning(
                f"{name} stays at {value} from before the restart; configured: {configured_value}"
            )
        if self._live_changes != saved:
            self._change_file.write(self._live_changes)
        self._validate_settings = validate_settings
        node.add_post_set_parameters_callback(self._apply_changes)

    def _create_descriptor(self, name: str, field: FieldInfo) -> ParameterDescriptor:
        is_live = name in schema.LIVE_PARAMETERS.get(self._node_name, ())
        # Typing is dynamic because the schema checks types and accepts 1 for 1.0. `read_only` is
        # not used because it rejects a change without giving a reason.
        descriptor = ParameterDescriptor(
            description=field.description or "",
            additional_constraints="Can be changed live." if is_live else "Read at start.",
            dynamic_typing=True,
        )
        bounds = schema.get_bounds(field)
        low, high = bounds.get("ge", bounds.get("gt")), bounds.get("le", bounds.get("lt"))
        if low is not None and high is not None:
            if field.annotation is int:
                descriptor.integer_range = [IntegerRange(from_value=low, to_value=high)]
            elif field.annotation is float:
                value_range = FloatingPointRange(from_value=float(low), to_value=float(high))
                descriptor.floating_point_range = [value_range]
        return descriptor

    def _merge_changes(self, changes: dict[str, Any]) -> tuple[Options, Settings]:
        options = schema.parse_options(type(self.options), self.options.model_dump() | changes)
        return options, schema.apply_overrides(self.settings, changes)

    def _validate_changes(self, parameters: list[Parameter]) -> SetParametersResult:
        changes = _to_value_mapping(parameters)
        try:
            for name, value in changes.items():
                # The schema would convert a string such as "9" to a number, bypassing the limit
                # check.
                schema.validate_live_change(
                    self._node_name, name, value, self._initial_values.get(name)
                )
                if isinstance(value, str) and not isinstance(self._initial_values[name], str):
                    raise InputError(
                        f"{name}: expected a number or boolean, got the string {value!r}"
                    )
            self._validate_settings(self._merge_changes(changes)[1])
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _apply_changes(self, parameters: list[Parameter]) -> None:
        changes = _to_value_mapping(parameters)
        self.options, self.settings = self._merge_changes(changes)
        self._on_change()
        for name, value in changes.items():
            value = ",".join(value) if isinstance(value, list) else value
            self._live_changes[name] = (self._initial_values[name], value)
            if value == self._initial_values[name]:
                del self._live_changes[name]
        if changes:
            self._change_file.write(self._live_changes)


def _to_value_mapping(parameters: list[Parameter]) -> dict[str, Any]:
    return {
        parameter.name: parameter.value.tolist()
        if isinstance(parameter.value, array.array)
        else parameter.value
        for parameter in parameters
        if not parameter.name.startswith(_BUILTIN_PARAMETER_PREFIXES)
    }
