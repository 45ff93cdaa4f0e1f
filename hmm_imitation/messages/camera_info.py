"""Decoding of `sensor_msgs/CameraInfo`, from rclpy or from a bag."""

from typing import Any

from hmm_imitation.world.errors import InputError
from hmm_imitation.world.intrinsics import CameraIntrinsics, SensorReadout

CAMERA_INFO_TYPE = "sensor_msgs/msg/CameraInfo"


def decode_readout(message: Any) -> SensorReadout:
    """Return the binning and region of interest; a field that is 0 means none."""
    roi = message.roi
    readout = SensorReadout(
        sensor_size=(message.width, message.height),
        roi_offset=(roi.x_offset, roi.y_offset),
        roi_size=(roi.width or message.width, roi.height or message.height),
        binning=(message.binning_x or 1, message.binning_y or 1),
    )
    extents = zip(readout.roi_offset, readout.roi_size, readout.sensor_size, strict=True)
    # An uncalibrated camera may leave its size at 0.
    if any(0 < sensor < offset + size for offset, size, sensor in extents):
        raise InputError(
            f"the roi of camera_info, {readout.roi_size} at {readout.roi_offset}, exceeds its "
            f"size of {message.width}x{message.height}; check the camera driver"
        )
    return readout


def decode_lens(message: Any) -> CameraIntrinsics:
    """Return the intrinsics of the published frames, after binning and region of interest."""
    matrix, distortion = tuple(map(float, message.k)), tuple(map(float, message.d))
    lens = CameraIntrinsics(
        message.width, message.height, matrix, distortion, message.distortion_model
    )
    return lens.apply_readout(decode_readout(message))
