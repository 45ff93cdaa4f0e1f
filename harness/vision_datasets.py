"""Public datasets with model-labelled balls, and augmentations that imitate other cameras."""

import csv
import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from hmm_imitation.perception.calibration.procedure import CalibrationHints, calibrate_camera
from hmm_imitation.recordings.video.frames import FrameReader
from hmm_imitation.recordings.video.sampling import sample_images
from hmm_imitation.settings import Settings
from hmm_imitation.world.camera import Camera, Venue
from hmm_imitation.world.progress import discard_progress

DATASET_NAMES = ("iris/field.mp4", "minho/cam2016", "minho/cam2017")
HIT_RADIUS_PX = 10.0
"""A detection within this distance of its label counts as a hit."""


class Dataset(NamedTuple):
    """Calibration images (`samples`), and images with a ball label (None: no ball on the field)."""

    samples: list[np.ndarray]
    labeled_images: list[tuple[np.ndarray, np.ndarray | None]]
    ball_color: str = "orange"
    hit_radius_px: float = HIT_RADIUS_PX

    def run_calibration(self) -> Camera:
        """Return the camera that `calibrate FRAMES --ball COLOUR` produces from `samples`."""
        return calibrate_camera(
            self.samples, CalibrationHints(Venue(ball_color=self.ball_color)), Settings()
        ).camera


def get_data_directory() -> Path | None:
    """Return the directory that `HMM_IMITATION_DATA` names, or None if there is none."""
    directory = os.environ.get("HMM_IMITATION_DATA", "")
    return Path(directory) if directory and Path(directory).is_dir() else None


def load_labels(data_directory: Path, name: str) -> dict[tuple[str, int], np.ndarray | None]:
    """Return the ball's column and row, or None, by file and frame index for the dataset `name`."""
    with (data_directory / "omni/balls.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["file"].startswith(name)]
    return {
        (row["file"], int(row["frame"])): (
            np.array([row["column"], row["row"]], float) if row["row"] else None
        )
        for row in rows
    }


def load_dataset(data_directory: Path, name: str) -> Dataset:
    """Load the dataset `name`, one of `DATASET_NAMES`."""
    labels = load_labels(data_directory, name)
    labeled_images = [
        (item.frame.image, labels[file, frame_index])
        for file in dict.fromkeys(file for file, _ in labels)
        for frame_index, item in enumerate(FrameReader(data_directory / "omni" / file))
        if (file, frame_index) in labels
    ]
    return Dataset(
        sample_images(FrameReader(data_directory / "omni" / name), discard_progress), labeled_images
    )


def _apply_affine_transform(
    dataset: Dataset, angle_deg: float = 0.0, scale: float = 1.0, mirror: bool = False
) -> Dataset:
    """Rotate, scale and optionally mirror the images and labels, without cropping."""
    size = np.array(dataset.samples[0].shape[1::-1])
    linear = cv2.getRotationMatrix2D((0, 0), angle_deg, scale)[:, :2] * [-1 if mirror else 1, 1]
    canvas_size = np.round(np.abs(linear) @ size).astype(int)
    matrix = np.c_[linear, (canvas_size - 1) / 2 - linear @ (size - 1) / 2]
    warped = _map_images(dataset, lambda image: cv2.warpAffine(image, matrix, canvas_size.tolist()))
    labeled_images = [
        (image, None if label_position is None else matrix @ [*label_position, 1])
        for image, label_position in warped.labeled_images
    ]
    return warped._replace(
        labeled_images=labeled_images, hit_radius_px=dataset.hit_radius_px * scale
    )


def _map_images(dataset: Dataset, transform_image: Callable[[np.ndarray], np.ndarray]) -> Dataset:
    labeled_images = [
        (transform_image(image), label_position) for image, label_position in dataset.labeled_images
    ]
    return dataset._replace(
        samples=list(map(transform_image, dataset.samples)), labeled_images=labeled_images
    )


def _apply_gains(dataset: Dataset, blue: float, green: float, red: float) -> Dataset:
    return _map_images(dataset, lambda image: cv2.transform(image, np.diag([blue, green, red])))


def _shift_orange_to_yellow(image: np.ndarray) -> np.ndarray:
    """Turn all orange pixels, including skin, yellow by raising green towards red."""
    blue, green, red = cv2.split(image.astype(np.float32))
    orange = np.clip((green - blue + 10) / 15, 0, 1) * np.maximum(
        1.15 * red - green - 0.15 * blue, 0
    )
    return cv2.merge([blue, green + 0.85 * orange, red]).clip(0, 255).astype(np.uint8)


def _reduce_saturation(image: np.ndarray) -> np.ndarray:
    return cv2.transform(image, 0.55 * np.eye(3) + 0.45 / 3)


def _add_noise_and_jpeg_artifacts(image: np.ndarray) -> np.ndarray:
    noise = np.random.default_rng(int(image.sum())).normal(0, 5, image.shape)
    noisy = (image + noise).clip(0, 255).astype(np.uint8)
    return cv2.imdecode(cv2.imencode(".jpg", noisy, [cv2.IMWRITE_JPEG_QUALITY, 70])[1], 1)


AUGMENTATIONS: dict[str, Callable[[Dataset], Dataset]] = {
    "turned": lambda dataset: _apply_affine_transform(dataset, angle_deg=37),
    "mirrored": lambda dataset: _apply_affine_transform(dataset, angle_deg=90, mirror=True),
    "small": lambda dataset: _apply_affine_transform(dataset, scale=0.6),
    "large": lambda dataset: _apply_affine_transform(dataset, scale=2.2),
    "dim": lambda dataset: _apply_gains(dataset, 0.4, 0.4, 0.4),
    "bright": lambda dataset: _apply_gains(dataset, 1.5, 1.5, 1.5),
    "warm": lambda dataset: _apply_gains(dataset, 0.75, 1.0, 1.2),
    "cool": lambda dataset: _apply_gains(dataset, 1.2, 1.0, 0.85),
    "pale": lambda dataset: _map_images(dataset, _reduce_saturation),
    "jpeg": lambda dataset: _map_images(dataset, _add_noise_and_jpeg_artifacts),
    "yellow": lambda dataset: _map_images(dataset, _shift_orange_to_yellow)._replace(
        ball_color="yellow"
    ),
    "one_frame": lambda dataset: dataset._replace(
        samples=[dataset.labeled_images[len(dataset.labeled_images) // 2][0]]
    ),
}
