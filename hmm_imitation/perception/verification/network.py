"""A small convolutional classifier of image patches, and its weights file."""

import math
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hmm_imitation.jit import compile_kernel, compile_with_callees
from hmm_imitation.perception.arrays import Float32Array, UInt8Array
from hmm_imitation.perception.intrinsics import (
    LANE_COUNT,
    load_vector,
    multiply_add,
    store_rectified,
)
from hmm_imitation.world.array_files import CORRUPTION_ERRORS, read_arrays
from hmm_imitation.world.errors import InputError

PATCH_SIZE_PX = 24
STRIDE = 2
LAYERS = ((4, 16), (3, 32), (3, 32), (2, 32), (1, 3))
"""Kernel size and output channels of each unpadded convolution; a ReLU precedes all but the first.
"""
BACKGROUND, ROBOT, PERSON = range(3)
"""Classes of the body network. `PERSON` includes any obstacle that is not a robot."""
BALL = 1
"""The positive class of the ball network, which does not use the third output."""
DEFAULT_WEIGHTS_PATH = Path(__file__).parent / "assets" / "weights.npz"
_MAX_FILE_BYTES = 16 * 2**20
_MAX_WEIGHT = 1000.0
"""Bound on a weight's magnitude that keeps every activation finite in single precision."""
_HIDDEN_LAYERS = LAYERS[:-1]
_PATCH_VALUE_COUNT = 3 * PATCH_SIZE_PX**2


class Networks(NamedTuple):
    """The parameter vectors of the two classifiers; `iter_layers` gives their layout."""

    body: Float32Array
    ball: Float32Array


def iter_layer_shapes() -> Iterator[tuple[int, int]]:
    """Yield the input and output count of each layer's weight matrix."""
    input_channels = 3
    for kernel_size, output_channels in LAYERS:
        yield kernel_size**2 * input_channels, output_channels
        input_channels = output_channels


PARAMETER_COUNT = sum((inputs + 1) * outputs for inputs, outputs in iter_layer_shapes())


def iter_layers(parameters: Float32Array) -> Iterator[tuple[Float32Array, Float32Array]]:
    """Yield views of each layer's weights [inputs, outputs] and biases [outputs]."""
    start = 0
    for input_count, output_count in iter_layer_shapes():
        end = start + (input_count + 1) * output_count
        block = parameters[start:end].reshape(-1, output_count)
        yield block[:-1], block[-1]
        start = end


@lru_cache(maxsize=4)
def load_networks(path: Path) -> Networks:
    """Load the weights file at `path`.

    Raises:
        InputError: The file is unreadable, or is not for the networks of this version.
    """
    remedy = "write one with `python -m hmm_imitation.training.verifier`"
    try:
        arrays = read_arrays(path, _MAX_FILE_BYTES)
        vectors = [arrays[name] for name in Networks._fields]
    except InputError:
        raise
    except (OSError, *CORRUPTION_ERRORS) as error:
        raise InputError(f"{path}: cannot read verifier weights ({error}); {remedy}") from None
    if not all(
        one.shape == (PARAMETER_COUNT,) and one.dtype.kind == "f" and abs(one).max() <= _MAX_WEIGHT
        for one in vectors
    ):
        raise InputError(
            f"{path}: each network needs {PARAMETER_COUNT} finite weights within"
            f" ±{_MAX_WEIGHT:g}; {remedy}"
        )
    return Networks(*(one.astype(np.float32) for one in vectors))


@compile_kernel
def encode_patches(patches: UInt8Array, transforms: Float32Array) -> Float32Array:
    """Return the network's input, flattened from [patches, rows, columns, 3].

    Args:
        patches: BGR levels, [patches, rows, columns, 3].
        transforms: Matrices from BGR to three channels of about 0 to 1, [patches, 3, 3].
    """
    levels, features = patches.reshape(-1), np.empty(patches.size, np.float32)
    for index in range(len(patches)):
        first = index * _PATCH_VALUE_COUNT
        source = levels[first : first + _PATCH_VALUE_COUNT]
        target = features[first : first + _PATCH_VALUE_COUNT]
        (a, b, c), (d, e, f), (g, h, i) = transforms[index]
        for pixel in range(PATCH_SIZE_PX**2):
            blue = np.float32(source[3 * pixel])
            green = np.float32(source[3 * pixel + 1])
            red = np.float32(source[3 * pixel + 2])
            target[3 * pixel] = a * blue + b * green + c * red
            target[3 * pixel + 1] = d * blue + e * green + f * red
            target[3 * pixel + 2] = g * blue + h * green + i * red
    for index in range(len(features)):
        # The square root expands the dark levels, which are most of a robot.
        level = max(features[index] + np.float32(0.05), np.float32(0.0))
        features[index] = np.float32(2.0) * np.sqrt(level) - np.float32(1.4)
    return features


@compile_with_callees
def _convolve(
    inputs: Float32Array,
    size: int,
    kernel_size: int,
    parameters: Float32Array,
    outputs: Float32Array,
) -> None:
    """Apply one hidden layer and its ReLU.

    Args:
        inputs: A square image, flattened from [size, size, channels].
        size: Side of that image.
        kernel_size: Side of one window.
        parameters: The layer's weights and biases, flattened as in `iter_layers`.
        outputs: Receives the result, [windows, channels]; `LANE_COUNT` must divide the channels.
    """
    window_count, output_count = outputs.shape
    output_size, channel_count = (size - kernel_size) // STRIDE + 1, len(inputs) // size**2

    def locate_window(window: int) -> np.uint64:
        row, column = divmod(np.uint32(min(window, window_count - 1)), np.uint32(output_size))
        return np.uint64(STRIDE * (row * size + column) * channel_count)

    # Four windows share each load of the weights, and their independent sums hide the FMA latency.
    for window in range(0, window_count, 4):
        start0, start1 = locate_window(window), locate_window(window + 1)
        start2, start3 = locate_window(window + 2), locate_window(window + 3)
        for channel in range(0, output_count, LANE_COUNT):
            bias_index, weight_index = len(parameters) - output_count + channel, channel
            sum0 = sum1 = sum2 = sum3 = load_vector(parameters, bias_index)
            for row in range(kernel_size):
                for offset in range(kernel_size * channel_count):
                    index = np.uint64(row * size * channel_count + offset)
                    weights = load_vector(parameters, weight_index)
                    sum0 = multiply_add(inputs[start0 + index], weights, sum0)
                    sum1 = multiply_add(inputs[start1 + index], weights, sum1)
                    sum2 = multiply_add(inputs[start2 + index], weights, sum2)
                    sum3 = multiply_add(inputs[start3 + index], weights, sum3)
                    weight_index += output_count
            store_rectified(outputs[window], channel, sum0)
            store_rectified(outputs[min(window + 1, window_count - 1)], channel, sum1)
            store_rectified(outputs[min(window + 2, window_count - 1)], channel, sum2)
            store_rectified(outputs[min(window + 3, window_count - 1)], channel, sum3)


@compile_kernel
def classify_patches(
    parameters: Float32Array, patches: UInt8Array, transforms: Float32Array
) -> Float32Array:
    """Return the class probabilities [patches, 3] for the arguments of `encode_patches`."""
    probabilities = np.empty((len(patches), 3), np.float32)
    # One patch at a time keeps the buffers in the L1 cache.
    for index in range(len(patches)):
        activations = encode_patches(patches[index : index + 1], transforms[index : index + 1])
        size, channel_count, start = PATCH_SIZE_PX, 3, 0
        for kernel_size, output_count in _HIDDEN_LAYERS:
            output_size = (size - kernel_size) // STRIDE + 1
            end = start + (kernel_size**2 * channel_count + 1) * output_count
            outputs = np.empty((output_size**2, output_count), np.float32)
            _convolve(activations, size, kernel_size, parameters[start:end], outputs)
            activations, size, channel_count, start = (
                outputs.ravel(),
                output_size,
                output_count,
                end,
            )
        logits = parameters[-3:].copy()
        for channel in range(channel_count):
            for label in range(3):
                logits[label] += activations[channel] * parameters[start + 3 * channel + label]
        max_logit, total = logits.max(), 0.0
        for label in range(3):
            probabilities[index, label] = math.exp(logits[label] - max_logit)
            total += probabilities[index, label]
        for label in range(3):
            probabilities[index, label] /= total
    return probabilities
