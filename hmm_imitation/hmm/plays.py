"""The basic plays: one Moore HMM each (Noda, section 3.1)."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hmm_imitation.hmm.arrays import Floats, check_distributions
from hmm_imitation.hmm.emissions import CategoricalEmission, Emission, GaussianEmission
from hmm_imitation.world.errors import InputError


@dataclass(frozen=True, eq=False)
class BasicPlays:
    """M basic plays of S states each.

    Attributes:
        names: Unique name of each play.
        initial: Initial state probabilities, the paper's R, [M, S].
        transitions: State transition probabilities, the paper's P, [M, S, S].
        emission: Output probabilities, the paper's Q.
    """

    names: tuple[str, ...]
    initial: Floats
    transitions: Floats
    emission: Emission

    def __post_init__(self) -> None:
        play_count, state_count, _ = self.emission.shape
        if len(self.names) != play_count or len(set(self.names)) != play_count:
            raise InputError(f"{play_count} basic plays need as many different names: {self.names}")
        check_distributions("initial state probabilities", self.initial, (play_count, state_count))
        check_distributions(
            "state transitions", self.transitions, (play_count, state_count, state_count)
        )

    def validate_observations(self, observations: ArrayLike) -> Floats:
        """Return `observations` as floats; raise `InputError` unless [T, D] with T > 0."""
        values = np.asarray(observations, dtype=np.float64)
        feature_count = self.emission.shape[2]
        if values.ndim != 2 or values.shape[1] != feature_count or len(values) == 0:
            raise InputError(
                f"observations have shape {values.shape}, but the plays need steps x"
                f" {feature_count}"
            )
        return values

    def log_likelihoods(self, observations: ArrayLike) -> Floats:
        """Return log q_mi(v) of `observations` [T, D], as [T, M, S].

        The result is finite, and zero at steps where every feature is NaN.
        """
        return self.emission.compute_log_likelihoods(self.validate_observations(observations))

    def to_arrays(self, prefix: str = "") -> dict[str, NDArray[Any]]:
        """Serialize the parameters to arrays for a model file; each key starts with `prefix`."""
        arrays: dict[str, NDArray[Any]] = {
            "names": np.array(self.names),
            "initial": self.initial,
            "transitions": self.transitions,
            **{field.name: getattr(self.emission, field.name) for field in fields(self.emission)},
        }
        return {prefix + name: array for name, array in arrays.items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]], prefix: str = "") -> Self:
        """Deserialize the result of `to_arrays`; raise `InputError` if it is invalid."""
        emission_class = (
            CategoricalEmission if prefix + "probabilities" in arrays else GaussianEmission
        )
        try:
            return cls(
                tuple(str(name) for name in arrays[prefix + "names"].ravel()),
                arrays[prefix + "initial"],
                arrays[prefix + "transitions"],
                emission_class(*(arrays[prefix + field.name] for field in fields(emission_class))),
            )
        except KeyError as error:
            raise InputError(f"the basic plays lack the array {error}") from None
