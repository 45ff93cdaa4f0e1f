"""Online learning: solving outside the control loop, saving checkpoints and resuming."""

import errno
import time
from itertools import islice

import numpy as np
import pytest

from hmm_imitation.recordings.skills import load_skills, save_skills
from hmm_imitation.settings import Settings
from hmm_imitation.settings.overrides import override_settings
from hmm_imitation.training.online_learning import OnlineLearner
from hmm_imitation.training.trials import ACTOR, sample_trial, simulate_trial
from hmm_imitation.world.errors import InputError

SETTINGS = Settings()


@pytest.fixture
def start_learner(skills, tmp_path):
    """A factory of `OnlineLearner` objects that start from a saved file of skills."""
    save_skills(tmp_path / "given.npz", skills)
    started = []

    def create_learner(memory=tmp_path / "memory", settings=SETTINGS, **options):
        started.append(OnlineLearner(settings, tmp_path / "given.npz", memory, 0, **options))
        return started[-1]

    yield create_learner
    for learner in started:
        learner.close()


def run_trial(learner):
    trial = sample_trial(SETTINGS, (ACTOR,), np.random.default_rng(0))
    for simulator in islice(simulate_trial(learner.stage, "shoot", trial), 90):
        learner.solve_if_due(simulator.stamp)
    return get_experience(learner.stage)


def get_experience(holder):
    return holder.modules["shoot"].tick_count


def test_worker_solves_and_saves_periodically(start_learner, tmp_path):
    learner = start_learner(
        settings=override_settings(SETTINGS, behavior={"solve_period": 0.05, "save_period": 0.1})
    )
    run_trial(learner)
    while not list((tmp_path / "memory").glob("behaviors-*.npz")):
        time.sleep(0.05)
    assert learner.stage.get_values().version > 0


def test_restart_resumes_without_modifying_input_file(start_learner, skills, tmp_path):
    original_bytes, learner = (tmp_path / "given.npz").read_bytes(), start_learner()
    learned = run_trial(learner)
    learner.close()
    assert get_experience(start_learner().stage) == learned > get_experience(skills)
    assert (tmp_path / "given.npz").read_bytes() == original_bytes


def test_corrupt_checkpoint_falls_back_to_previous_and_preserves_it(start_learner):
    learner = start_learner()
    first = run_trial(learner)
    learner.save_checkpoint()
    run_trial(learner)
    path = learner.save_checkpoint()
    learner.close()
    path.write_bytes(path.read_bytes()[:1000])
    restarted = start_learner()
    assert get_experience(restarted.stage) == first
    assert path.name in restarted.last_error
    restarted.save_checkpoint()
    assert get_experience(load_skills(path.with_suffix(".previous.npz"))) == first
    assert not restarted.last_error


def test_full_disk_preserves_checkpoint_and_sets_last_error(start_learner, monkeypatch):
    def raise_disk_full(file, **_):
        file.write(b"PK")
        raise OSError(errno.ENOSPC, "No space left on device")

    learner = start_learner()
    first, path = run_trial(learner), learner.save_checkpoint()
    second = run_trial(learner)
    with monkeypatch.context() as patch:
        patch.setattr(np, "savez_compressed", raise_disk_full)
        with pytest.raises((OSError, InputError)):
            learner.save_checkpoint()
    assert "No space" in learner.last_error
    assert get_experience(load_skills(path)) == first
    assert not list(path.parent.glob(".*"))
    assert get_experience(load_skills(learner.save_checkpoint())) == second
    assert not learner.last_error


def test_two_robots_never_share_a_file(start_learner):
    first, second = start_learner(), start_learner()
    assert not first.last_error
    with pytest.raises(InputError, match="another robot"):
        second.save_checkpoint()


def test_lockstep_is_deterministic_and_saves_nothing_without_directory(start_learner, tmp_path):
    learners = [start_learner(memory=None, lockstep=True) for _ in range(2)]
    for learner in learners:
        run_trial(learner)
        assert learner.stage.get_values().version == 1
        with pytest.raises(InputError, match="nothing to save"):
            learner.save_checkpoint()
    np.testing.assert_array_equal(
        *(learner.stage.modules["shoot"].solution.values for learner in learners)
    )
    assert [path.name for path in tmp_path.iterdir()] == ["given.npz"]
