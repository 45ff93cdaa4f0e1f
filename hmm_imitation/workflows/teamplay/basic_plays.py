"""The basic plays for `teamplay learn` on soccer recordings: loaded or discovered."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from hmm_imitation.hmm.plays import BasicPlays
from hmm_imitation.settings import Settings
from hmm_imitation.teamplay.discovery import discover_plays
from hmm_imitation.teamplay.soccer.attacks import Attack
from hmm_imitation.training.model_cache import load_skills_or_default
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.progress import ProgressCallback


def load_or_discover_plays(
    attacks: Sequence[Attack],
    settings: Settings,
    behaviors: Path | None,
    discover: int | None,
    states: int | None,
    rng: np.random.Generator,
    progress: ProgressCallback,
) -> BasicPlays:
    """Return the basic plays stored in `behaviors`, or discover `discover` plays with `states`
    states each.

    Discovered plays only describe a recording. They can be executed once the settings map each to a
    module.
    """
    if discover is not None:
        sequences = [
            features for attack in attacks for features in attack.features.swapaxes(0, 1).copy()
        ]
        return discover_plays(sequences, discover, rng, states=states, progress=progress)
    plays = load_skills_or_default(behaviors, settings, progress).basic_plays
    if plays is None:
        raise InputError(f"{behaviors}: contains no basic plays; recreate it with `train`")
    return plays
