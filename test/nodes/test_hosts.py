"""Tests on multiple network hosts and on a read-only installation, using Linux namespaces."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import hmm_imitation

TEST_DIRECTORY = Path(__file__).parent
UNSHARE_COMMAND = ["unshare", "--map-root-user", "--net", "--mount"]


@pytest.fixture(autouse=True)
def require_linux_namespaces():
    has_tools = shutil.which("unshare") and shutil.which("ip")
    if not has_tools or subprocess.run([*UNSHARE_COMMAND, "true"], capture_output=True).returncode:
        pytest.skip("needs `unshare`, `ip`, and permission to create namespaces")


def run_unshared(*command, **environment):
    path = os.pathsep.join([str(TEST_DIRECTORY.parents[1]), os.environ.get("PYTHONPATH", "")])
    environment = {**os.environ, "PYTHONPATH": path, **environment}
    result = subprocess.run(
        [*UNSHARE_COMMAND, *command], env=environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr[-3000:]
    return result.stdout


def test_robots_continue_without_peer_link_and_stop_without_operator_link(models):
    run_unshared(sys.executable, TEST_DIRECTORY / "two_hosts.py", *models)


def test_league_profiles_keep_dds_between_each_robot_and_the_base_station(ros):
    run_unshared(sys.executable, TEST_DIRECTORY / "league_network.py")


def test_silently_dead_refbox_link_is_detected_with_and_without_traffic():
    assert len(run_unshared(sys.executable, TEST_DIRECTORY / "dead_link.py").splitlines()) == 2


def test_jit_functions_run_on_read_only_file_system(tmp_path):
    package = Path(hmm_imitation.__path__[0])
    (tmp_path / "loop.py").write_text(
        "from hmm_imitation.jit import compile_kernel\n"
        "import hmm_imitation.pipeline\n"
        "@compile_kernel\n"
        "def double(x):\n"
        "    return 2 * x\n"
        "print(double(21))\n"
    )
    script = 'for d in "$1" "$2"; do mount --bind -o ro "$d" "$d" || exit; done; "$0" "$2/loop.py"'
    read_only_environment = dict.fromkeys(
        ("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(tmp_path)
    )
    assert (
        run_unshared("sh", "-c", script, sys.executable, package, tmp_path, **read_only_environment)
        == "42\n"
    )
