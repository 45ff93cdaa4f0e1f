"""Create the project's virtual environment: `environment.py DIR WHEEL_LIST [EXTRA]`.

With ROS 2 sourced, the environment inherits the system packages and keeps their NumPy and OpenCV,
against which ROS's extension modules were built. Otherwise ROS is installed from the wheels in
the requirements file WHEEL_LIST.
"""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import venv
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
WHEEL_BUILD_INCLUDE_PATTERNS = (
    r"/opt/python/[^;\"]*/include/python[\d.]+",
    r"/opt/python/[^;\"]*/numpy/_?core/include",
)
"""Python's and NumPy's include directories on the machine that built the ROS wheels."""


def read_requirements(extra: str | None) -> list[str]:
    """Return the dependencies in pyproject.toml, including those of `extra`."""
    project = import_module("tomllib").loads((ROOT / "pyproject.toml").read_text())["project"]
    return [*project["dependencies"], *(project["optional-dependencies"][extra] if extra else [])]


def apply_system_constraints(packages: list[str]) -> list[str]:
    """Pin NumPy to the installed version, and omit OpenCV if installed, as pip cannot
    detect apt's.
    """
    if find_spec("cv2"):
        packages = [name for name in packages if not name.startswith("opencv")]
    if find_spec("numpy"):
        packages = [*packages, f"numpy=={import_module('numpy').__version__}"]
    return packages


def update_cmake_exports(environment_directory: Path) -> None:
    """Point the wheels' CMake exports at this machine's headers."""
    numpy_query = [
        environment_directory / "bin/python",
        "-c",
        "import numpy; print(numpy.get_include())",
    ]
    local_includes = (
        sysconfig.get_path("include"),
        subprocess.check_output(numpy_query, text=True).strip(),
    )
    for export in environment_directory.glob("share/*/cmake/*rosidl_generator_pyExport.cmake"):
        text = export.read_text()
        for pattern, local_include in zip(
            WHEEL_BUILD_INCLUDE_PATTERNS, local_includes, strict=True
        ):
            text = re.sub(pattern, local_include, text)
        export.write_text(text)


def main(environment_directory: Path, wheel_list: Path, extra: str | None) -> None:
    """Create the environment if it does not exist, and install the dependencies."""
    ros_sourced = bool(os.environ.get("ROS_DISTRO"))
    if sys.version_info < (3, 12) or (sys.version_info >= (3, 15) and not ros_sourced):
        sys.exit(
            "error: ROS 2's wheels and this project need Python 3.12, 3.13 or 3.14;"
            " install one, or name it with make PYTHON=PATH"
        )
    for program, package in (("cmake", "cmake"), ("c++", "g++")):
        if not shutil.which(program):
            sys.exit(f"error: {program} is needed to build the messages; apt install {package}")
    if not (environment_directory / "bin/pip").exists():
        venv.create(
            environment_directory, system_site_packages=ros_sourced, symlinks=True, with_pip=True
        )
    packages = read_requirements(extra)
    if ros_sourced:
        packages = apply_system_constraints(packages)
    else:
        packages += ["--requirement", str(wheel_list)]
    print(f"Installing into {environment_directory} ...", flush=True)
    install_command = [
        str(environment_directory / "bin/python"),
        "-m",
        "pip",
        "install",
        "--disable-pip-version-check",
    ]
    if subprocess.run([*install_command, "--quiet", "--quiet", *packages], check=False).returncode:
        sys.exit(f"error: pip could not install into {environment_directory}; its reason is above")
    if not ros_sourced:
        update_cmake_exports(environment_directory)


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute(), Path(sys.argv[2]), next(iter(sys.argv[3:]), None))
