"""Minibatch training of one network with AdamW, on randomly augmented patches."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from hmm_imitation.jit import compile_kernel
from hmm_imitation.perception.arrays import Float32Array, Int32Array, UInt8Array
from hmm_imitation.perception.verification.network import (
    BACKGROUND,
    LAYERS,
    PARAMETER_COUNT,
    PATCH_SIZE_PX,
    STRIDE,
    encode_patches,
    iter_layers,
)
from hmm_imitation.training.verifier.samples import Samples

_BATCH_SIZE = 48
_MAX_LEARNING_RATE = 3e-3
_WARM_UP_STEP_COUNT = 200
_WEIGHT_DECAY = 0.05
_LABEL_SMOOTHING = 0.006
_STRUT_FRACTION = 0.12


def fit_network(
    samples: Samples, step_count: int, is_bgr: bool, rng: np.random.Generator
) -> Float32Array:
    """Return the parameters after `step_count` batches of `samples`.

    If `is_bgr`, the input channels are blue, green and red, and hues are augmented too.
    """
    parameters = np.zeros(PARAMETER_COUNT, np.float32)
    for weights, _ in iter_layers(parameters):
        weights[:] = rng.normal(0, math.sqrt(2 / len(weights)), weights.shape)
    mean, mean_square = np.zeros_like(parameters), np.zeros_like(parameters)
    for step in range(step_count):
        indices = rng.integers(len(samples.labels), size=_BATCH_SIZE)
        labels = samples.labels[indices]
        patches = _augment_patches(samples.patches, indices, rng.random((_BATCH_SIZE, 5)))
        _draw_struts(patches, is_bgr & (labels == BACKGROUND), rng)
        transforms = _sample_channel_mixes(is_bgr, rng) @ samples.transforms[indices]
        features = encode_patches(patches, transforms)
        _, gradient = compute_loss_gradient(parameters, features, labels)
        mean += 0.1 * (gradient - mean)
        mean_square += max(0.01, 1 / (step + 1)) * (gradient**2 - mean_square)
        rate = _MAX_LEARNING_RATE * min((step + 1) / _WARM_UP_STEP_COUNT, 1 - step / step_count)
        parameters -= rate * (mean / (np.sqrt(mean_square) + 1e-8) + _WEIGHT_DECAY * parameters)
    return parameters


def compute_loss_gradient(
    parameters: Float32Array, features: Float32Array, labels: Int32Array
) -> tuple[float, Float32Array]:
    """Return the mean cross-entropy of a batch from `encode_patches`, and its gradient."""
    activations, size = features, PATCH_SIZE_PX
    layer_inputs: list[tuple[Float32Array, Float32Array, int, int, Float32Array]] = []
    for (kernel_size, _), (weights, biases) in zip(LAYERS, iter_layers(parameters), strict=True):
        if layer_inputs:
            np.maximum(activations, 0, out=activations)
        output_size = (size - kernel_size) // STRIDE + 1
        columns = np.empty((len(labels) * output_size**2, len(weights)), np.float32)
        _unfold_windows(activations.reshape(-1), size, kernel_size, columns)
        layer_inputs.append((activations, columns, size, kernel_size, weights))
        activations, size = columns @ weights, output_size
        activations += biases
    targets = np.eye(3, dtype=np.float32)[labels] * (1 - _LABEL_SMOOTHING) + _LABEL_SMOOTHING / 3
    probabilities = softmax(activations, axis=1)
    loss = -float(np.sum(targets * np.log(probabilities + 1e-30))) / len(labels)
    errors, gradient = (probabilities - targets) / len(labels), np.empty_like(parameters)
    for weight_gradient, bias_gradient in reversed(list(iter_layers(gradient))):
        inputs, columns, size, kernel_size, weights = layer_inputs.pop()
        weight_gradient[:] = columns.T @ errors
        bias_gradient[:] = np.ones(len(errors), np.float32) @ errors
        if layer_inputs:
            errors = _fold_windows(errors @ weights.T, size, kernel_size, inputs.size)
            errors = errors.reshape(inputs.shape) * (inputs > 0)
    return loss, gradient


@compile_kernel
def _unfold_windows(
    activations: Float32Array, size: int, kernel_size: int, columns: Float32Array
) -> None:
    """Copy each convolution window to one row of `columns` (im2col).

    Args:
        activations: Square images, flattened from [images, size, size, channels].
        size: Side of one image.
        kernel_size: Side of one window.
        columns: Receives the windows, [images * windows, kernel_size**2 * channels].
    """
    output_size = (size - kernel_size) // STRIDE + 1
    run_length = columns.shape[1] // kernel_size
    channel_count, flat_columns, target = run_length // kernel_size, columns.reshape(-1), 0
    for image in range(len(columns) // output_size**2):
        for row in range(output_size):
            for column in range(output_size):
                for offset in range(kernel_size):
                    source = (image * size + STRIDE * row + offset) * size + STRIDE * column
                    start = np.uint64(source * channel_count)
                    for index in range(np.uint64(run_length)):
                        flat_columns[np.uint64(target) + index] = activations[start + index]
                    target += run_length


@compile_kernel
def _fold_windows(
    columns: Float32Array, size: int, kernel_size: int, value_count: int
) -> Float32Array:
    """Sum `columns` back into `value_count` activations; the transpose of `_unfold_windows`."""
    output_size = (size - kernel_size) // STRIDE + 1
    run_length, sums = columns.shape[1] // kernel_size, np.zeros(value_count, np.float32)
    for window in range(len(columns)):
        image, position = divmod(window, output_size**2)
        row, column = divmod(position, output_size)
        for offset in range(kernel_size):
            pixel = (image * size + STRIDE * row + offset) * size + STRIDE * column
            start, source = pixel * (run_length // kernel_size), offset * run_length
            for index in range(np.uint64(run_length)):
                sums[np.uint64(start) + index] += columns[window, np.uint64(source) + index]
    return sums


@compile_kernel
def _augment_patches(
    patches: UInt8Array, indices: NDArray[np.int64], draws: NDArray[np.float64]
) -> UInt8Array:
    """Return `patches[indices]` flipped, shifted, stretched and partly masked at random.

    `draws` [indices, 5] are uniform in [0, 1). The mask imitates a low rim.
    """
    batch = np.zeros((len(indices), PATCH_SIZE_PX, PATCH_SIZE_PX, 3), np.uint8)
    middle = PATCH_SIZE_PX / 2
    for index in range(len(indices)):
        flip, stretch, shift, lift, rim = draws[index]
        scale = (1.0 if flip < 0.5 else -1.0) * (0.82 + 0.36 * stretch)
        patch, masked_row_count = patches[indices[index]], max(int(25 * rim) - 19, 0)
        for column in range(PATCH_SIZE_PX):
            position = middle + scale * (column + 0.5 - middle) + 3 * (shift - 0.5)
            source = min(max(int(position), 0), PATCH_SIZE_PX - 1)
            for row in range(masked_row_count, PATCH_SIZE_PX):
                source_row = min(max(row + int(3 * lift) - 1, 0), PATCH_SIZE_PX - 1)
                for channel in range(3):
                    batch[index, row, column, channel] = patch[source_row, source, channel]
    return batch


def _draw_struts(
    patches: UInt8Array, is_background: NDArray[np.bool_], rng: np.random.Generator
) -> None:
    """Darken full-height bars in some `patches`: narrow anywhere, or central on a background."""
    for index in np.flatnonzero(rng.random(len(patches)) < _STRUT_FRACTION):
        position, size = rng.random(2).tolist()
        width = 1 + int(size * (6 if is_background[index] else 2))
        center = PATCH_SIZE_PX * (0.35 + 0.3 * position if is_background[index] else position)
        first_column = max(int(center - width / 2), 0)
        patches[index, :, first_column : first_column + width] //= 8


def _sample_channel_mixes(is_bgr: bool, rng: np.random.Generator) -> Float32Array:
    """Return random matrices [batch, 3, 3] that vary exposure, tint and saturation."""
    log_gains = rng.normal(0, 0.12, (_BATCH_SIZE, 3, 1)) + rng.normal(0, 0.18, (_BATCH_SIZE, 1, 1))
    mixes = np.eye(3) + rng.normal(0, 0.04, (_BATCH_SIZE, 3, 3))
    if is_bgr:
        saturations = rng.uniform(0.4, 1.35, (_BATCH_SIZE, 1, 1))
        mixes = saturations * mixes + (1 - saturations) / 3
        # Swapping red and blue recolours shirts, and leaves the carpet green.
        mixes[::2] = mixes[::2, ::-1]
    return np.asarray(np.exp(log_gains) * mixes, np.float32)
