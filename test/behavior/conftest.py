"""The default skills."""

import pytest

from hmm_imitation.settings import Settings
from hmm_imitation.training.model_cache import get_default_skills


@pytest.fixture(scope="session")
def skills():
    return get_default_skills(Settings())
