"""A classifier that reuses its result for a patch that has barely changed since the last frame."""

import numpy as np

from hmm_imitation.jit import compile_kernel
from hmm_imitation.perception.arrays import Float32Array, Int32Array, UInt8Array
from hmm_imitation.perception.verification.network import PATCH_SIZE_PX, classify_patches

_MAX_AGE_FRAMES = 8
_MAX_MEAN_DIFFERENCE = 7
"""Maximum mean absolute difference, in grey levels, between patches that share a result."""
_BLOCK_SIZE = 4 * 3 * PATCH_SIZE_PX
"""Levels of four rows, which are compared at a time."""

CacheEntries = tuple[UInt8Array, Float32Array, Int32Array]
"""The patches as they were when classified, their probabilities, and their ages in frames."""


class CachedClassifier:
    """Classifies the patches of consecutive frames with the network `parameters`."""

    def __init__(self, parameters: Float32Array) -> None:
        self._parameters = parameters
        self.reset()

    def reset(self) -> None:
        """Discard the cached results."""
        self._entries: CacheEntries = (
            np.empty((0, PATCH_SIZE_PX, PATCH_SIZE_PX, 3), np.uint8),
            np.empty((0, 3), np.float32),
            np.empty(0, np.int32),
        )

    def classify(self, patches: UInt8Array, transforms: Float32Array) -> list[list[float]]:
        """Return the class probabilities of one frame's `patches`, which are overwritten."""
        self._entries = _update_entries(self._parameters, patches, transforms, self._entries)
        probabilities: list[list[float]] = self._entries[1].tolist()
        return probabilities


@compile_kernel
def _is_similar(patch: UInt8Array, other_patch: UInt8Array) -> bool:
    levels, other_levels, total = patch.ravel(), other_patch.ravel(), np.int32(0)
    # Unrelated patches exceed the limit within the first blocks.
    for start in range(0, len(levels), _BLOCK_SIZE):
        for offset in range(_BLOCK_SIZE):
            level, other_level = (
                levels[np.uint64(start + offset)],
                other_levels[np.uint64(start + offset)],
            )
            total = np.int32(total + np.int32(max(level, other_level) - min(level, other_level)))
        if total >= _MAX_MEAN_DIFFERENCE * len(levels):
            return False
    return True


@compile_kernel
def _update_entries(
    parameters: Float32Array, patches: UInt8Array, transforms: Float32Array, entries: CacheEntries
) -> CacheEntries:
    """Return one entry per patch: the match among the previous `entries`, or a new one."""
    old_patches, old_probabilities, old_ages = entries
    probabilities, ages = np.empty((len(patches), 3), np.float32), np.zeros(len(patches), np.int32)
    for index in range(len(patches)):
        for old in range(len(old_patches)):
            if old_ages[old] < _MAX_AGE_FRAMES and _is_similar(patches[index], old_patches[old]):
                levels, old_levels = patches[index].reshape(-1), old_patches[old].reshape(-1)
                for offset in range(len(levels)):
                    levels[offset] = old_levels[offset]
                result, ages[index] = old_probabilities[old], old_ages[old] + 1
                break
        else:
            batch = slice(index, index + 1)
            result = classify_patches(parameters, patches[batch], transforms[batch])[0]
        for label in range(3):
            probabilities[index, label] = result[label]
    return patches, probabilities, ages
