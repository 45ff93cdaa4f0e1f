"""The packaged default skills, and the cache of those for other settings."""

import json

import pytest

from hmm_imitation.recordings.skills import save_skills
from hmm_imitation.settings import Settings
from hmm_imitation.settings.overrides import override_settings
from hmm_imitation.training import model_cache, rollouts
from hmm_imitation.training.model_cache import extract_training_settings, get_default_skills
from hmm_imitation.training.packaged_skills import MANIFEST_PATH, compute_learning_fingerprint

REMEDY = "the packaged default behaviours are outdated; run `make models`"


@pytest.fixture
def trained_settings(skills, tmp_path, monkeypatch):
    """The settings of each training, which returns at once. The cache starts empty."""
    calls = []
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(
        model_cache, "train_skills", lambda s, *_, **__: (calls.append(s) or skills, {})
    )
    return calls


def test_packaged_skills_are_current(skills):
    manifest = json.loads(MANIFEST_PATH.read_text())
    assert extract_training_settings(Settings()) == manifest["settings"], REMEDY
    definitions = {name: module.grid.definition for name, module in skills.modules.items()}
    assert definitions == Settings().behavior.definitions, REMEDY
    expected = pytest.approx(manifest["fingerprint"], rel=1e-6, abs=1e-9)
    assert compute_learning_fingerprint() == expected, REMEDY


def test_settings_that_do_not_affect_training_use_no_cache(trained_settings, tmp_path):
    get_default_skills(Settings())
    get_default_skills(override_settings(Settings(), robot={"team_color": "magenta"}))
    assert not trained_settings
    assert not (tmp_path / "cache").exists()


def test_other_settings_are_cached_until_the_packaged_skills_change(
    trained_settings, skills, tmp_path, monkeypatch
):
    settings = override_settings(Settings(), robot={"max_speed": 1.0})
    get_default_skills(settings)
    get_default_skills(settings)
    assert [trained.robot.max_speed for trained in trained_settings] == [1.0]
    save_skills(tmp_path / "rebuilt.npz", skills._replace(settings={}))
    monkeypatch.setattr(model_cache, "PACKAGED_SKILLS_PATH", tmp_path / "rebuilt.npz")
    get_default_skills(settings)
    assert len(trained_settings) == 2


def test_a_new_play_reuses_the_packaged_modules(trained_settings, skills, monkeypatch):
    play_names = []
    monkeypatch.setattr(
        rollouts,
        "learn_basic_plays",
        lambda s, *_: play_names.extend(s.teamplay.plays) or skills.basic_plays,
    )
    play = next(iter(Settings().teamplay.all_plays.values()))
    get_default_skills(override_settings(Settings(), teamplay={"plays": {"custom": play}}))
    assert play_names == ["custom"]
    assert not trained_settings
