"""Installs Gazebo from conda-forge; `make gazebo` runs this module."""

import shlex
import shutil
import subprocess
import sys
from contextlib import suppress

from hmm_imitation.nodes.gazebo.installation import PREFIX_VARIABLE, find_gazebo, get_conda_prefix
from hmm_imitation.world.errors import InputError

_CONDA_PACKAGES = ("python=3.11", "gz-sim=10", "gz-tools", "gz-transport-python", "gz-msgs-python")


def install_gazebo() -> None:
    """Install Gazebo with micromamba if it is missing. A failed installation is removed."""
    with suppress(InputError):
        find_gazebo()
        return
    prefix = get_conda_prefix()
    arguments = ["create", "--yes", "--quiet", "--prefix", str(prefix)]
    arguments += ["--override-channels", "--channel", "conda-forge", *_CONDA_PACKAGES]
    if not shutil.which("micromamba"):
        sys.exit(
            "error: Gazebo is not installed. Install micromamba (https://mamba.readthedocs.io)"
            f" and try again, or run: conda {shlex.join(arguments)}"
        )
    if prefix.is_file() or any(prefix.glob("*")):
        sys.exit(
            f"error: {prefix}: exists and is not an empty directory; set {PREFIX_VARIABLE} to a"
            " new directory"
        )
    print(f"Installing Gazebo (3 GB) into {prefix} ...", file=sys.stderr)
    try:
        if prefix.is_dir():
            prefix.rmdir()
        subprocess.run(["micromamba", *arguments], check=True)
    except (subprocess.CalledProcessError, KeyboardInterrupt):
        shutil.rmtree(prefix, ignore_errors=True)
        sys.exit("error: Gazebo was not installed; micromamba's reason is above")


if __name__ == "__main__":
    install_gazebo()
