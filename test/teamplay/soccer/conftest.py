"""Skills and team models, learned once for all soccer tests."""

from functools import cache

import pytest

from harness.mentor_demonstrations import learn_from_demonstration
from hmm_imitation.settings import Settings
from hmm_imitation.training.model_cache import get_default_skills


@pytest.fixture(scope="session")
def settings():
    """Settings with 10 frames per second, which makes an attack three times faster to simulate."""
    return Settings.model_validate({"sim": {"frame_rate": 10}})


@pytest.fixture(scope="session")
def skills():
    return get_default_skills(Settings())


@pytest.fixture(scope="session")
def learn_play(skills):
    """A cached function that learns the team model from one demonstration of the named play."""
    return cache(lambda play: learn_from_demonstration(Settings(), skills, play, seed=20_000))
