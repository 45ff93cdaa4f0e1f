"""Initialises rclpy with the Fast DDS profile from `dds_profile`."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile

import rclpy
from rclpy.signals import SignalHandlerOptions

from hmm_imitation.nodes.runtime.allocator import configure_allocator
from hmm_imitation.nodes.runtime.dds_profile import (
    PACKAGED_PROFILE,
    PROFILE_VARIABLES,
    build_profile,
    find_user_profile,
    is_localhost_range,
)

MIDDLEWARE_KEY = "middleware"
"""Key of `describe_middleware` in a node's diagnostic status."""


def is_fast_dds() -> bool:
    """Return whether the middleware in use is Fast DDS."""
    return "fastrtps" in rclpy.get_rmw_implementation_identifier()


def describe_middleware() -> str:
    """Return this process's middleware and profile. Call it outside `initialize_ros`."""
    if not is_fast_dds():
        return f"{rclpy.get_rmw_implementation_identifier()}, to which no profile is applied"
    path = find_user_profile(os.environ)
    profile = path.resolve() if path else f"the packaged {PACKAGED_PROFILE.name}"
    return f"Fast DDS with {profile}, without shared memory"


@contextmanager
def initialize_ros(arguments: Sequence[str] | None = None) -> Iterator[None]:
    """Call `rclpy.init`. Create the first node of the process inside the block.

    Fast DDS reads its profile once per process, when that node is created. The caller shuts rclpy
    down, and handles signals: rclpy's handlers would end the context before a last zero is sent.

    Args:
        arguments: The command line for ROS; `sys.argv` by default.
    """
    configure_allocator()
    discovery_variables: dict[str, str] = {}
    with ExitStack() as cleanup:
        if is_fast_dds():
            file = cleanup.enter_context(NamedTemporaryFile("w", suffix=".xml", encoding="utf-8"))
            major_version = _get_fast_dds_major_version()
            file.write(build_profile(os.environ, major_version))
            file.flush()
            # On Kilted, the variable of version 2 would load a second profile, with a warning.
            variables = dict.fromkeys(PROFILE_VARIABLES.values(), "")
            variables |= {PROFILE_VARIABLES[major_version]: file.name, "SKIP_DEFAULT_XML_FILE": "1"}
            cleanup.enter_context(_override_environment(variables))
            if is_localhost_range(os.environ):
                # For LOCALHOST rmw_fastrtps adds shared memory to any profile, so the profile
                # implements that range itself.
                discovery_variables = {
                    "ROS_AUTOMATIC_DISCOVERY_RANGE": "SYSTEM_DEFAULT",
                    "ROS_LOCALHOST_ONLY": "",
                    "ROS_STATIC_PEERS": "",
                }
        with _override_environment(discovery_variables):
            rclpy.init(args=arguments, signal_handler_options=SignalHandlerOptions.NO)
        yield


def _get_fast_dds_major_version() -> int:
    """Return 2 or 3, by the name of the library that `is_fast_dds` has loaded."""
    return 2 if b"/libfastrtps" in Path("/proc/self/maps").read_bytes() else 3


@contextmanager
def _override_environment(variables: Mapping[str, str]) -> Iterator[None]:
    previous = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            del os.environ[name]
        os.environ.update(previous)
