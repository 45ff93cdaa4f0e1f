"""Node tests run on real rclpy and DDS, each in an isolated ROS domain."""

from contextlib import contextmanager

import pytest

from hmm_imitation.nodes.launch.process_group import require_ros
from hmm_imitation.world.errors import InputError


@pytest.fixture(scope="session")
def ros():
    try:
        require_ros()
    except InputError:
        pytest.skip("needs ROS 2 and the built messages; `make test` provides both")


@pytest.fixture(scope="session")
def models(ros, tmp_path_factory):
    from harness.ros_rig import save_models

    return save_models(tmp_path_factory.mktemp("models"))


@contextmanager
def _open_checked_rig():
    from harness.ros_rig import open_rig

    with open_rig() as rig:
        # Without field checks, a NumPy scalar in a message goes undetected until it aborts a
        # process.
        rig.process_group.environment["ROS_PYTHON_CHECK_FIELDS"] = "1"
        yield rig


@pytest.fixture
def rig(ros):
    with _open_checked_rig() as rig:
        yield rig


@pytest.fixture(scope="module")
def module_rig(ros):
    """One rig shared by a module's tests, for modules whose run time is dominated by
    node startup.
    """
    with _open_checked_rig() as rig:
        yield rig
