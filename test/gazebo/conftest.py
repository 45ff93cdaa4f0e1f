"""These tests run Gazebo, and are skipped if it is not installed."""

import pytest

from hmm_imitation.nodes.gazebo.installation import find_gazebo
from hmm_imitation.world.errors import InputError


@pytest.fixture(scope="session")
def gazebo_installation():
    try:
        return find_gazebo()
    except InputError as error:
        pytest.skip(str(error))
