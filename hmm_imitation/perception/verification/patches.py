"""Upright patches of a fixed metric size around candidates, independent of the mirror's shape."""

import math
from typing import NamedTuple

import numpy as np

from hmm_imitation.jit import compile_kernel
from hmm_imitation.perception.arrays import Float32Array, UInt8Array
from hmm_imitation.perception.detection import blobs
from hmm_imitation.perception.intrinsics import load_uint32, store_uint32
from hmm_imitation.perception.verification.network import PATCH_SIZE_PX
from hmm_imitation.world.arrays import Floats
from hmm_imitation.world.camera import Camera
from hmm_imitation.world.field import BALL_RADIUS_M

BODY_PATCH_HALF_SIZE_M = 0.55
BODY_PATCH_CENTER_HEIGHT_M = 0.4
_BALL_PATCH_HALF_SIZE_RADII = 3.0
CARPET_LEVEL = 0.55
"""Input level to which the carpet's green channel is scaled."""
_TORSO_ROWS, _TORSO_COLUMNS = (3, 9), (10, 14)
_MAX_TORSO_SPREAD, _MAX_BLACK_LEVEL = 0.2, 0.4
"""Both are relative to the carpet's green level."""
_TABLE_SIZE = 1024
"""Entries of `Projection.radii`, which spans the tilts from 0 to pi."""


class Projection(NamedTuple):
    """`Camera.to_pixels` without tangential distortion, in a form that kernels accept.

    Attributes:
        center: Column and row of the nadir, [2].
        axes: Column and row offset per pixel of radius, ahead and to the left, [2, 2].
        radii: Radius in pixels at evenly spaced tilts; infinite beyond the mirror's profile.
        visible: Visibility mask, [rows, columns].
        mount_height: Height of the viewpoint, metres.
    """

    center: Floats
    axes: Floats
    radii: Floats
    visible: UInt8Array
    mount_height: float


def create_projection(camera: Camera, visible: UInt8Array) -> Projection:
    """Return the projection of `camera`, whose visibility mask is `visible`."""
    ideal_camera = camera.model_copy(update={"tangential": (0.0, 0.0)})
    rim_points = np.transpose(ideal_camera.to_pixels([0.0, math.pi / 2], camera.tilts[-1]))
    axes = np.ascontiguousarray(rim_points - camera.center) / camera.radii[-1]
    tilts = np.linspace(0.0, math.pi, _TABLE_SIZE)
    radii = np.interp(tilts, camera.tilts, camera.radii, right=math.inf)
    return Projection(np.array(camera.center), axes, radii, visible, camera.mount_height)


@compile_kernel
def _sample_patch(
    image: UInt8Array,
    projection: Projection,
    bearing: float,
    center: tuple[float, float],
    up: tuple[float, float],
    patch: UInt8Array,
) -> None:
    """Fill `patch` [rows, columns, 3] with the nearest pixels; masked ones are black.

    `center` is the patch's centre and `up` its upward half axis, both as (outward, downward) in the
    vertical plane at `bearing`.
    """
    half_size, cos, sin = math.hypot(up[0], up[1]), math.cos(bearing), math.sin(bearing)
    axes, radii, visible = projection.axes, projection.radii, projection.visible
    directions = np.empty((2, PATCH_SIZE_PX))
    for column in range(PATCH_SIZE_PX):
        lateral = half_size * (1 - (2 * column + 1) / PATCH_SIZE_PX)
        length = math.sqrt(center[0] ** 2 + lateral**2)
        x = (center[0] * cos - lateral * sin) / length
        y = (center[0] * sin + lateral * cos) / length
        for axis in range(2):
            directions[axis, column] = x * axes[0, axis] + y * axes[1, axis]
    origin_column, origin_row = projection.center[0] + 0.5, projection.center[1] + 0.5
    row_count, column_count = visible.shape
    pixels = np.empty((PATCH_SIZE_PX, PATCH_SIZE_PX), np.int32)
    for row in range(PATCH_SIZE_PX):
        rise = 1 - (2 * row + 1) / PATCH_SIZE_PX
        tilt = math.atan2(max(center[0] + rise * up[0], 0.0), center[1] + rise * up[1])
        position = min(tilt / math.pi * (_TABLE_SIZE - 1), _TABLE_SIZE - 1.001)
        index = int(position)
        radius = radii[index] + (position - index) * (radii[index + 1] - radii[index])
        for column in range(PATCH_SIZE_PX):
            x = origin_column + radius * directions[0, column]
            y = origin_row + radius * directions[1, column]
            is_inside = (x >= 0) & (x < column_count) & (y >= 0) & (y < row_count)
            # Pixel (0, 0) is on the image border, which is always masked.
            i, j = np.int32(y if is_inside else 0.0), np.int32(x if is_inside else 0.0)
            pixels[row, column] = i * column_count + j
    # A separate loop lets the one above vectorize, and the cache misses of this one overlap.
    flat_image, flat_visible, flat_pixels = image.ravel(), visible.ravel(), pixels.ravel()
    # Each copy includes a fourth byte, which the next one overwrites. The image's last pixel is
    # masked, and a masked one loads from index 0, so no load passes the image's end.
    for index in range(PATCH_SIZE_PX**2 - 1):
        pixel = np.uint32(flat_pixels[index])
        is_visible = flat_visible[pixel]
        store_uint32(patch, 3 * index, load_uint32(flat_image, 3 * pixel * is_visible) * is_visible)
    pixel = np.uint32(flat_pixels[-1])
    for channel in range(3):
        patch[-1, -1, channel] = flat_image[3 * pixel + channel] * flat_visible[pixel]


@compile_kernel
def extract_body_patches(
    image: UInt8Array, projection: Projection, feet: Floats, carpet_level: float
) -> tuple[UInt8Array, Float32Array]:
    """Return the arguments of `encode_patches` for upright objects.

    Args:
        image: BGR image, [rows, columns, 3].
        projection: Projection of the camera.
        feet: Distance (m) and bearing of each object's nearest ground contact, [objects, 2].
        carpet_level: Green level of the carpet in `image`.
    """
    patches = np.empty((len(feet), PATCH_SIZE_PX, PATCH_SIZE_PX, 3), np.uint8)
    transforms = np.zeros((len(feet), 3, 3), np.float32)
    for index in range(len(feet)):
        center = feet[index, 0], projection.mount_height - BODY_PATCH_CENTER_HEIGHT_M
        up = 0.0, -BODY_PATCH_HALF_SIZE_M
        _sample_patch(image, projection, feet[index, 1], center, up, patches[index])
        for channel in range(3):
            transforms[index, channel, channel] = CARPET_LEVEL / carpet_level
    return patches, transforms


@compile_kernel
def has_plain_torso(patch: UInt8Array, carpet_level: float) -> bool:
    """Return whether a body `patch` has one colour, not black, from about 0.5 to 0.8 m.

    A crouching person's shirt does; a robot tapers there, or shows the edge of its marker.
    """
    max_level = 0
    for channel in range(3):
        low, high = 255, 0
        for row in range(*_TORSO_ROWS):
            for column in range(*_TORSO_COLUMNS):
                level = int(patch[row, column, channel])
                low, high = min(low, level), max(high, level)
        if high - low > _MAX_TORSO_SPREAD * carpet_level:
            return False
        max_level = max(max_level, high)
    return max_level > _MAX_BLACK_LEVEL * carpet_level


@compile_kernel
def _write_color_axis(color: Floats, other_color: Floats, axis: Float32Array) -> None:
    """Write the BGR axis on which `color` is 1, and `other_color` and all greys are 0.

    If the two hues are equal or complementary, only the greys are 0.
    """
    mean, projection, normal_norm, chroma_norm = color.sum() / 3, 0.0, 0.0, 1.0
    for channel in range(3):
        axis[channel] = other_color[channel - 2] - other_color[channel - 1]
        projection += axis[channel] * color[channel]
        normal_norm += axis[channel] ** 2
        chroma_norm += (color[channel] - mean) ** 2
    is_independent = projection**2 > 0.1 * normal_norm * chroma_norm
    for channel in range(3):
        axis[channel] = (
            axis[channel] / projection if is_independent else (color[channel] - mean) / chroma_norm
        )


@compile_kernel
def extract_ball_patches(
    image: UInt8Array, projection: Projection, records: Floats, carpet_bgr: Floats
) -> tuple[UInt8Array, Float32Array]:
    """Return the arguments of `encode_patches` for the blob `records` [blobs, fields].

    The channels are the share of the blob's own colour, the share of `carpet_bgr`, and brightness,
    so that one network serves balls of any colour.
    """
    patches = np.empty((len(records), PATCH_SIZE_PX, PATCH_SIZE_PX, 3), np.uint8)
    transforms = np.empty((len(records), 3, 3), np.float32)
    for index in range(len(records)):
        blob = records[index]
        sin, cos = math.sin(blob[blobs.TILT]), math.cos(blob[blobs.TILT])
        half_size = _BALL_PATCH_HALF_SIZE_RADII * max(
            BALL_RADIUS_M * cos / (projection.mount_height - BALL_RADIUS_M),
            math.sqrt(blob[blobs.HALF_WIDTH_ACROSS] * blob[blobs.HALF_WIDTH_ALONG]),
            blob[blobs.PIXEL_ANGLE],
        )
        up = half_size * cos, -half_size * sin
        _sample_patch(image, projection, blob[blobs.BEARING], (sin, cos), up, patches[index])
        color = blob[blobs.BLUE : blobs.RED + 1]
        _write_color_axis(color, carpet_bgr, transforms[index, 0])
        _write_color_axis(carpet_bgr, color, transforms[index, 1])
        transforms[index, 2] = CARPET_LEVEL / (3 * carpet_bgr[1])
    return patches, transforms
