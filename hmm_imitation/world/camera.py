"""Omnidirectional camera model: projection between directions and pixels, and colour
calibration.
"""

import math
from typing import Annotated, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, model_validator

from hmm_imitation.world.arrays import Floats
from hmm_imitation.world.colors import ColorName, Palette
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.intrinsics import SensorReadout
from hmm_imitation.world.section import Section

PixelCoordinate = Annotated[float, Field(ge=-20_000, le=20_000)]
Point = tuple[PixelCoordinate, PixelCoordinate]
TangentialCoefficient = Annotated[float, Field(ge=-1e-4, le=1e-4)]
ChannelGain = Annotated[float, Field(ge=0.1, le=10)]
MAX_IMAGE_SIZE_PX = 8192
STRUT_BEARINGS_RAD = (math.pi / 3, math.pi, -math.pi / 3)
"""Bearings of the struts that carry the simulated robot's mirror."""


class Venue(Section):
    """Field size and colours passed to `calibrate`, named as in the settings."""

    length: float | None = Field(None, ge=4, le=40)
    width: float | None = Field(None, ge=3, le=30)
    ball_color: ColorName | None = None
    goal_color: ColorName | Literal["white"] | None = None
    own_goal_color: ColorName | Literal["white"] | None = None
    team_color: ColorName | None = None
    opponent_color: ColorName | None = None


class ImageCorrection(Section):
    """Filter applied to every frame before detection. The defaults leave the frame unchanged.

    It is linear, so it holds at any brightness.
    """

    smoothing: float = Field(0.0, ge=0, le=50, description="Sigma of a Gaussian blur, pixels.")
    white_balance: tuple[ChannelGain, ChannelGain, ChannelGain] = Field(
        (1.0, 1.0, 1.0), description="Gains for red, green and blue."
    )
    saturation: float = Field(
        1.0, ge=1, le=8, description="Gain on each colour's offset from grey."
    )


class Camera(Section):
    """Calibration of an omnidirectional camera with a vertical optical axis.

    A direction is a `bearing` in the robot frame and a `tilt` from the nadir (pi/2 is the horizon),
    both in radians. Pixel centres have integer coordinates. The mirror profile (`radii`, `tilts`)
    projects a direction into an ideal image; `tangential` and then `stretch` distort that into the
    real image.
    """

    width: int = Field(ge=32, le=MAX_IMAGE_SIZE_PX, description="Image width, pixels.")
    height: int = Field(ge=32, le=MAX_IMAGE_SIZE_PX, description="Image height, pixels.")
    center: Point = Field(description="Column and row of the nadir (straight down).")
    rim: float = Field(ge=16, le=20_000, description="Radius of the mirror's rim, pixels.")
    mount_height: float = Field(
        0.8, gt=0.22, le=5, description="Height of the viewpoint above the ground, metres."
    )
    distances_calibrated: bool = Field(
        True,
        description=(
            "False while the mirror profile is assumed, not fitted; `drive` then stops the robot."
        ),
    )
    oriented: bool = Field(
        True,
        description="False while `ahead` and `mirrored` are assumed; `drive` then stops the robot.",
    )
    ahead: float = Field(
        0.0, description="Image angle of the robot's +x axis, clockwise from up, radians."
    )
    mirrored: bool = Field(True, description="Whether the robot's left is clockwise from ahead.")
    venue: Venue = Field(
        Venue(), description="Field size and colors for settings that are not set explicitly."
    )
    correction: ImageCorrection = Field(
        ImageCorrection(),
        description="Blur (pixels), RGB gains and saturation gain, applied before `colors`.",
    )
    colors: Palette = Field(Palette(), description="Hue in degrees, brightness from 0 to 255.")
    body: tuple[Annotated[float, Field(ge=0)], ...] = Field(
        (0.0,),
        min_length=1,
        description="Pixel radius of the robot's own body, in equal steps clockwise from up.",
    )
    masks: tuple[Annotated[tuple[Point, ...], Field(min_length=3)], ...] = Field(
        (), description="Polygons of columns and rows to ignore, such as struts."
    )
    radii: tuple[float, ...] = Field(
        description="Strictly increasing pixel radii of the mirror profile."
    )
    tilts: tuple[float, ...] = Field(
        description="Angle from the nadir at each of `radii`, radians."
    )
    stretch: tuple[float, float, float, float] = Field(
        (1.0, 0.0, 0.0, 1.0),
        description="Row-major 2x2 matrix applied to (right, down) pixel offsets.",
    )
    tangential: tuple[TangentialCoefficient, TangentialCoefficient] = Field(
        (0.0, 0.0), description="Brown's p1 and p2, per pixel."
    )

    @model_validator(mode="after")
    def _validate_consistency(self) -> Self:
        if len(self.radii) != len(self.tilts) or len(self.radii) < 2:
            raise ValueError(
                f"radii and tilts need the same length, at least 2; found {len(self.radii)} and"
                f" {len(self.tilts)}"
            )
        if np.any(np.diff(self.radii) <= 0) or np.any(np.diff(self.tilts) <= 0):
            raise ValueError("radii and tilts must both be strictly increasing")
        if self.radii[0] < 0 or self.tilts[0] < 0 or self.tilts[-1] > np.pi:
            raise ValueError(
                "radii must start at 0 or more, and tilts are radians from 0 to pi; radii start"
                f" at {self.radii[0]:g} and tilts span {self.tilts[0]:g} to {self.tilts[-1]:g}"
            )
        if not (0 <= self.center[0] < self.width and 0 <= self.center[1] < self.height):
            raise ValueError(
                f"center must be a column and a row within the {self.width}x{self.height} image,"
                f" not {self.center}"
            )
        if np.abs(np.subtract(self.stretch, (1, 0, 0, 1))).max() > 0.4:
            raise ValueError(
                f"stretch must be within 0.4 of [1, 0, 0, 1], not {list(self.stretch)}"
            )
        if min(self.body) >= min(self.rim, self.radii[-1]):
            raise ValueError(
                f"body covers the whole mirror; its minimum {min(self.body):g} must be less than"
                " rim and the last of radii"
            )
        return self

    def to_pixels(self, bearing: ArrayLike, tilt: ArrayLike) -> tuple[Floats, Floats]:
        """Project directions into the image.

        Args:
            bearing: Angles in the robot frame, radians.
            tilt: Angles from the nadir, radians; broadcast against `bearing`.

        Returns:
            Column and row of each direction, in pixels.
        """
        radius = np.interp(np.asarray(tilt, float), self.tilts, self.radii)
        angle = self.ahead + (1 if self.mirrored else -1) * np.asarray(bearing, float)
        right, down = radius * np.sin(angle), -radius * np.cos(angle)
        shift = self._compute_tangential_shift(right, down)
        right, down = right + shift[0], down + shift[1]
        a, b, c, d = self.stretch
        return self.center[0] + a * right + b * down, self.center[1] + c * right + d * down

    def to_directions(self, column: ArrayLike, row: ArrayLike) -> tuple[Floats, Floats]:
        """Unproject pixels to directions; the inverse of `to_pixels`.

        Args:
            column: Pixel columns.
            row: Pixel rows; broadcast against `column`.

        Returns:
            Bearing in [-pi, pi) and tilt from the nadir of each pixel, in radians.
        """
        x = np.asarray(column, float) - self.center[0]
        y = np.asarray(row, float) - self.center[1]
        a, b, c, d = np.linalg.inv(np.reshape(self.stretch, (2, 2))).ravel()
        right, down = distorted = a * x + b * y, c * x + d * y
        for _ in range(3 if any(self.tangential) else 0):
            shift = self._compute_tangential_shift(right, down)
            right, down = distorted[0] - shift[0], distorted[1] - shift[1]
        angle = (np.arctan2(right, -down) - self.ahead) * (1 if self.mirrored else -1)
        tilt = np.interp(np.hypot(right, down), self.radii, self.tilts)
        return (angle + np.pi) % (2 * np.pi) - np.pi, tilt

    def scale_to_resolution(self, width: int, height: int) -> "Camera":
        """Return this calibration scaled to images of `width` x `height` pixels.

        Raises:
            InputError: The aspect ratio differs, or the scaled image or mirror has an unsupported
                size.
        """
        if (width, height) == (self.width, self.height):
            return self
        scale = width / self.width
        is_size_supported = (
            min(width, height, 2 * self.rim * scale) >= 32
            and max(width, height) <= MAX_IMAGE_SIZE_PX
        )
        if abs(self.height * scale - height) > 1 or not is_size_supported:
            raise InputError(
                f"the image is {width}x{height}, but the camera was calibrated at"
                f" {self.width}x{self.height}; calibrate again at this size"
            )

        def scale_point(point: Point) -> Point:
            return (point[0] + 0.5) * scale - 0.5, (point[1] + 0.5) * scale - 0.5

        updates = {
            "width": width,
            "height": height,
            "center": scale_point(self.center),
            "rim": self.rim * scale,
            "body": tuple(radius * scale for radius in self.body),
            "masks": tuple(tuple(map(scale_point, polygon)) for polygon in self.masks),
            "radii": tuple(radius * scale for radius in self.radii),
            "tangential": tuple(term / scale for term in self.tangential),
            "correction": self.correction.model_copy(
                update={"smoothing": self.correction.smoothing * scale}
            ),
        }
        return self.model_copy(update=updates)

    def apply_readout(self, readout: SensorReadout) -> "Camera":
        """Return this camera for the region of interest in `readout`.

        A calibration that has the size of the published frames, or not the shape of the sensor,
        was made on that region and is returned unchanged. `resized` accounts for binning.
        """
        sensor_size = readout.sensor_size if all(readout.sensor_size) else (self.width, self.height)
        (width, height), (x_offset, y_offset) = readout.roi_size, readout.roi_offset
        is_cropped = width and height and readout.roi_size != sensor_size
        has_sensor_shape = abs(self.height * sensor_size[0] / self.width - sensor_size[1]) <= 1
        if not (is_cropped and has_sensor_shape) or readout.image_size == (self.width, self.height):
            return self
        full = self.scale_to_resolution(*sensor_size)

        def shift_point(point: Point) -> Point:
            return point[0] - x_offset, point[1] - y_offset

        column, row = center = shift_point(full.center)
        if not (0 <= column < width and 0 <= row < height):
            raise InputError(
                f"the roi of camera_info, {readout.roi_size} at {readout.roi_offset}, excludes "
                f"the mirror's centre at {full.center}; enlarge the roi"
            )
        masks = tuple(tuple(map(shift_point, polygon)) for polygon in full.masks)
        updates = {"width": width, "height": height, "center": center, "masks": masks}
        return full.model_copy(update=updates).scale_to_resolution(*readout.image_size)

    def _compute_tangential_shift(
        self, right: Floats, down: Floats
    ) -> tuple[Floats | float, Floats | float]:
        """Return Brown's tangential distortion, in pixels, at the offsets `right` and `down`."""
        if not any(self.tangential):
            return 0.0, 0.0
        p1, p2 = self.tangential
        radius_squared, cross_term = right**2 + down**2, 2 * right * down
        return p1 * cross_term + p2 * (radius_squared + 2 * right**2), p2 * cross_term + p1 * (
            radius_squared + 2 * down**2
        )


def create_strut_mask(
    center: Point, angle: float, half_widths: tuple[float, float], length: float
) -> tuple[Point, ...]:
    """Create the polygon that masks one mirror strut.

    Args:
        center: Column and row of the image centre, where the polygon starts.
        angle: Direction of the strut, radians clockwise from up.
        half_widths: Half widths at the inner and the outer end, pixels.
        length: Radial length, pixels.

    Returns:
        Four corners as (column, row).
    """
    sin, cos = math.sin(angle), math.cos(angle)
    inner, outer = half_widths
    corners = ((0.0, -inner), (length, -outer), (length, outer), (0.0, inner))
    return tuple(
        (center[0] + radial * sin + lateral * cos, center[1] - radial * cos + lateral * sin)
        for radial, lateral in corners
    )


def create_simulated_camera(width: int = 640, height: int = 480) -> Camera:
    """Create the simulated robot's camera for images of `width` x `height` pixels.

    As with a league mirror, the angular resolution is highest near the horizon.
    """
    rim = 0.49 * min(width, height)
    tilts = np.linspace(0.0, np.radians(94.0), 95)
    radii = rim * np.tan(tilts / 1.3) / np.tan(tilts[-1] / 1.3)
    center = (width - 1) / 2, (height - 1) / 2
    # Each strut is 0.6 degrees wide.
    struts = [
        create_strut_mask(center, angle, (0.0, 0.0052 * rim), rim) for angle in STRUT_BEARINGS_RAD
    ]
    return Camera(
        width=width,
        height=height,
        center=center,
        masks=tuple(struts),
        rim=rim,
        body=(float(np.interp(np.arctan(0.27 / 0.8), tilts, radii)),),
        radii=tuple(radii.tolist()),
        tilts=tuple(tilts.tolist()),
    )
