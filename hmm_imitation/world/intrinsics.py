"""Intrinsics of a perspective camera, as in a `camera_info` message."""

from typing import NamedTuple


class SensorReadout(NamedTuple):
    """The part of the sensor that a frame shows. Pairs are (x, y) in unbinned sensor pixels."""

    sensor_size: tuple[int, int]
    roi_offset: tuple[int, int]
    roi_size: tuple[int, int]
    binning: tuple[int, int]

    @property
    def image_size(self) -> tuple[int, int]:
        """Width and height of the published frames."""
        return self.roi_size[0] // self.binning[0], self.roi_size[1] // self.binning[1]


class CameraIntrinsics(NamedTuple):
    """Image size, camera matrix and distortion of a perspective camera.

    `matrix` is K in row-major order. `model` is `plumb_bob`, `rational_polynomial` or
    `equidistant`.
    """

    width: int
    height: int
    matrix: tuple[float, ...]
    distortion: tuple[float, ...] = ()
    model: str = "plumb_bob"

    def apply_readout(self, readout: SensorReadout) -> "CameraIntrinsics":
        """Return this full-resolution lens for frames that are cropped and then binned."""
        fx, skew, cx, _, fy, cy, *last_row = self.matrix
        (x_offset, y_offset), (x_binning, y_binning) = readout.roi_offset, readout.binning
        # Pixel centres have whole coordinates, so the image's corner is at -0.5.
        first_row = fx / x_binning, skew / x_binning, (cx - x_offset + 0.5) / x_binning - 0.5
        second_row = 0.0, fy / y_binning, (cy - y_offset + 0.5) / y_binning - 0.5
        width, height = readout.image_size
        matrix = (*first_row, *second_row, *last_row)
        return self._replace(width=width, height=height, matrix=matrix)
