"""Locates Gazebo and its asset files."""

import os
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from hmm_imitation.world.errors import InputError

_PACKAGED_DIRECTORY = Path(__file__).with_name("files")
ASSET_DIRECTORY = (
    _PACKAGED_DIRECTORY if _PACKAGED_DIRECTORY.is_dir() else Path(__file__).parents[3] / "gazebo"
)
CAMERA_FILE = ASSET_DIRECTORY / "camera.yaml"
PREFIX_VARIABLE = "HMM_IMITATION_GAZEBO"


class Installation(NamedTuple):
    """The `gz` executable, a Python with Gazebo's bindings, and the environment that both need."""

    gz: str
    python: str
    environment: dict[str, str]


def get_conda_prefix() -> Path:
    """Return the conda prefix into which `make gazebo` installs."""
    data_home = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share")
    return Path(
        os.environ.get(PREFIX_VARIABLE) or data_home / "hmm_imitation" / "gazebo"
    ).absolute()


def find_gazebo() -> Installation:
    """Return the conda installation if it exists, otherwise `gz` on PATH with the
    current Python.
    """
    prefix = get_conda_prefix()
    if (prefix / "bin" / "gz").exists():
        environment = {
            "PATH": f"{prefix / 'bin'}{os.pathsep}{os.environ.get('PATH', '')}",
            "OGRE2_RESOURCE_PATH": str(prefix / "lib" / "OGRE-Next"),
            # A sourced ROS 2 points these variables at its own Gazebo and libraries.
            "GZ_CONFIG_PATH": str(prefix / "share" / "gz"),
            "LD_LIBRARY_PATH": "",
            "PYTHONPATH": "",
        }
        return Installation(str(prefix / "bin" / "gz"), str(prefix / "bin" / "python"), environment)
    if (gz := shutil.which("gz")) and find_spec("gz"):
        return Installation(gz, sys.executable, {})
    raise InputError(
        f"Gazebo is not in {prefix}, nor on the path with its Python modules; `make gazebo`"
        f" installs it, or set {PREFIX_VARIABLE} to a conda environment that has it"
    )


def get_partition_environment(name: str) -> dict[str, str]:
    """Return the variables that restrict Gazebo's transport to localhost and to
    partition `name`.
    """
    return {"GZ_IP": "127.0.0.1", "GZ_RELAY": "", "GZ_PARTITION": name}
