"""Training of all skills, and the default skills that are used when no file is given.

Those of the default settings ship with the package. Others are trained once and cached.
"""

import hashlib
import json
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hmm_imitation.recordings.skills import Skills, load_skills, save_skills
from hmm_imitation.settings import Settings
from hmm_imitation.values.module import BehaviorModules
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.progress import ProgressCallback, discard_progress
from hmm_imitation.world.records import Views

if TYPE_CHECKING:
    from hmm_imitation.sim.simulator import SimulatorFactory

PACKAGED_SKILLS_PATH = Path(__file__).with_name("assets") / "default_behaviors.npz"
"""Written by `packaged_skills.py`. A change to it invalidates all cached skills."""
DEFAULT_TRAINING_SEED = 0

_MAX_CACHED_MODELS = 20
_MAX_FIELD_LENGTH_M, _MAX_FIELD_WIDTH_M = 40.0, 30.0
"""A larger field is that of a recorded human match; the robots then train on the default one."""


def train_skills(
    settings: Settings,
    seed: int,
    recordings: Iterable[Iterable[Views]] = (),
    initial_modules: BehaviorModules | None = None,
    progress: ProgressCallback = discard_progress,
    world: "SimulatorFactory | None" = None,
) -> tuple[Skills, dict[str, list[float]]]:
    """Train the behaviour modules, then fit the basic plays to their rollouts.

    Args:
        settings: Settings to train under.
        seed: Seed of the trials and rollouts.
        recordings: Views of each recording to learn from before the trials.
        initial_modules: Modules to continue from, or None to start untrained.
        progress: Progress callback.
        world: Simulator factory for the trials; None is the built-in simulator.

    Returns:
        The skills, and each module's trial outcomes (1 or 0) in order.
    """
    # Imported lazily, so that loading skills does not import the simulator and numba.
    from hmm_imitation.sim.simulator import Simulator
    from hmm_imitation.training.modules import train_modules
    from hmm_imitation.training.opposed_trials import train_options

    modules, curves = train_modules(
        settings, seed, recordings, initial_modules, progress, world or Simulator
    )
    if settings.behavior.method == "default":
        train_options(settings, modules, seed, progress)
    return _build_skills(settings, modules, seed, progress), curves


def load_skills_or_default(
    path: Path | None, settings: Settings, progress: ProgressCallback = discard_progress
) -> Skills:
    """Load the skills at `path` and check them against `settings`, or return the default skills if
    `path` is None.
    """
    if path is None:
        return get_default_skills(settings, progress)
    skills = load_skills(path)
    for name, definition in settings.behavior.behaviors.items():
        if name not in skills.modules or skills.modules[name].grid.definition != definition:
            raise InputError(
                f"{path}: was not trained on {name} as the settings define it; "
                f"run train with --config and --from {path}"
            )
    return skills


def get_default_skills(settings: Settings, progress: ProgressCallback = discard_progress) -> Skills:
    """Return the packaged skills if they apply to `settings`, or else cached ones, which are
    trained on first use. Concurrent callers wait for one training.
    """
    training_settings = extract_training_settings(settings)
    if training_settings == extract_training_settings(Settings()):
        return load_skills(PACKAGED_SKILLS_PATH)
    return _load_or_train_skills(training_settings, progress)


def extract_training_settings(settings: Settings) -> dict[str, Any]:
    """Return the fields of `settings` that the default skills depend on, as JSON by section."""
    included_fields = {
        "field": {"length", "width", "goal_width"},
        "robot": {name for name in type(settings.robot).model_fields if name.startswith("max_")}
        | {"radius"},
        "teamplay": {"plays"},
        "rules": {"dribble_radius", "release_distance", "release_duration", "min_goal_kick_x"},
        "behavior": {"method", "behaviors", "tick", "discount", "trials", "pass_arrival_speed"},
    }
    if settings.field.length > _MAX_FIELD_LENGTH_M or settings.field.width > _MAX_FIELD_WIDTH_M:
        settings = settings.model_copy(update={"field": Settings().field})
    return settings.model_dump(mode="json", include=included_fields)


def _load_or_train_skills(training_settings: dict[str, Any], progress: ProgressCallback) -> Skills:
    from platformdirs import user_cache_path

    settings, module_key = (
        Settings.model_validate(training_settings),
        _get_module_key(training_settings),
    )
    stem = f"behaviors-{_compute_digest([_get_learning_version(), module_key])}"
    cache_directory = user_cache_path("hmm-imitation")
    path = cache_directory / f"{stem}-{_compute_digest(training_settings)}.npz"
    with suppress(InputError):
        return load_skills(path)
    with _acquire_lock(cache_directory / f"{stem}.lock"):
        with suppress(InputError):
            return load_skills(path)
        has_default_modules = module_key == _get_module_key(extract_training_settings(Settings()))
        if modules := _load_first_modules(
            [PACKAGED_SKILLS_PATH] if has_default_modules else cache_directory.glob(f"{stem}-*.npz")
        ):
            skills = _build_skills(settings, modules, DEFAULT_TRAINING_SEED, progress)
        else:
            skills, _ = train_skills(settings, DEFAULT_TRAINING_SEED, progress=progress)
        # If the cache is not writable, the only effect is that the next call trains again.
        with suppress(InputError, OSError):
            save_skills(path, skills)
            for stale_path in sorted(cache_directory.glob("behaviors-*.npz"), key=_get_age_key)[
                _MAX_CACHED_MODELS:
            ]:
                stale_path.unlink()
    return skills


def _build_skills(
    settings: Settings, modules: BehaviorModules, seed: int, progress: ProgressCallback
) -> Skills:
    from hmm_imitation.training.rollouts import learn_basic_plays

    plays = learn_basic_plays(settings, modules, seed, progress)
    return Skills(modules, plays, settings.model_dump(mode="json"))


def _load_first_modules(paths: Iterable[Path]) -> BehaviorModules | None:
    for path in paths:
        with suppress(InputError):
            return load_skills(path).modules
    return None


def _get_module_key(training_settings: dict[str, Any]) -> dict[str, Any]:
    """Return `training_settings` without the plays, which affect only the basic plays."""
    return {**training_settings, "teamplay": None}


def _get_learning_version() -> list[str]:
    """Return the digest of the packaged skills, and the package's version if it is installed."""
    from importlib.metadata import PackageNotFoundError, version

    identifiers = [hashlib.sha256(PACKAGED_SKILLS_PATH.read_bytes()).hexdigest()]
    with suppress(PackageNotFoundError):
        identifiers.append(version("hmm-imitation"))
    return identifiers


def _compute_digest(content: object) -> str:
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:16]


@contextmanager
def _acquire_lock(lock_path: Path) -> Iterator[None]:
    from filelock import FileLock

    with ExitStack() as stack:
        with suppress(OSError):
            lock_path.parent.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(lock_path))
        yield


def _get_age_key(path: Path) -> float:
    return -path.stat().st_mtime
