"""`make venv` on a stock Jazzy robot: Python 3.12 with Ubuntu 24.04's packages visible."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
UBUNTU_PACKAGES = (
    "coverage==7.4.4",
    "numpy==1.26.4",
    "pydantic==1.10.14",
    "pyyaml==6.0.1",
    "scipy==1.11.4",
    "opencv-python-headless==4.6.0.66",
)
SMOKE_TEST = """
import cv2, numpy, hmm_imitation.api, hmm_imitation.pipeline
from hmm_imitation.jit import compile_kernel
print(numpy.__version__, cv2.__version__, compile_kernel(lambda value: 2 * value)(21))
"""


def find_python_312():
    pyenv_root = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    candidates = [shutil.which("python3.12"), *pyenv_root.glob("versions/3.12*/bin/python")]
    for candidate in filter(None, candidates):
        command = [candidate, "-c", "import ensurepip, venv"]
        if subprocess.run(command, capture_output=True).returncode == 0:
            return candidate
    pytest.skip("needs Python 3.12 with venv, on PATH or from pyenv")


def test_numba_runs_in_the_environment_made_beside_ubuntus_packages(tmp_path):
    python = find_python_312()
    # The user site stands for apt's: it is visible exactly where system site-packages are.
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    environment |= {
        "PYTHONUSERBASE": str(tmp_path / "system"),
        "NUMBA_CACHE_DIR": str(tmp_path / "cache"),
        "PIP_NO_COMPILE": "0",  # pip inverts this variable: 0 skips byte-compiling.
        "ROS_DISTRO": "jazzy",
    }

    def run(*command):
        return subprocess.run(command, env=environment, cwd=ROOT, capture_output=True, text=True)

    assert run(python, "-m", "venv", tmp_path / "venv", "--system-site-packages").returncode == 0
    venv_python = tmp_path / "venv/bin/python"
    install = venv_python, "-m", "pip", "install", "--quiet"
    result = run(*install, "--ignore-installed", "--prefix", tmp_path / "system", *UBUNTU_PACKAGES)
    if "No matching distribution" in result.stderr:
        pytest.skip("needs a package index with Ubuntu 24.04's versions")
    assert result.returncode == 0, result.stderr
    assert (
        run(venv_python, "-c", "import coverage; print(coverage.__version__)").stdout == "7.4.4\n"
    )

    result = run(python, "tools/environment.py", tmp_path / "venv", "tools/ros-wheels-jazzy.txt")
    assert result.returncode == 0, result.stderr
    result = run(venv_python, "-c", SMOKE_TEST)
    assert result.stdout == "1.26.4 4.6.0 42\n", result.stderr
