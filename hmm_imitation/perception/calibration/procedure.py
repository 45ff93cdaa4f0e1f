"""The calibration procedure: carpet, centre, body mask, colours, distances and orientation."""

from typing import Any, NamedTuple

import numpy as np

from hmm_imitation.perception.arrays import UInt8Array
from hmm_imitation.perception.calibration import color_calibration, profiles
from hmm_imitation.perception.calibration.ball_color import estimate_ball_range, trim_ball_range
from hmm_imitation.perception.calibration.ball_samples import BallSample, find_ball_samples
from hmm_imitation.perception.calibration.body_mask import (
    compute_ground_frequency,
    estimate_body_radii,
    estimate_carpet_radii,
    find_strut_masks,
)
from hmm_imitation.perception.calibration.carpet import (
    compute_carpet_frequency,
    estimate_carpet_palette,
    normalize_brightness,
)
from hmm_imitation.perception.calibration.center import find_center, find_rim
from hmm_imitation.perception.calibration.color_calibration import replace_palette
from hmm_imitation.perception.calibration.correction import estimate_image_correction
from hmm_imitation.perception.calibration.edge_symmetry import MirrorRegion, find_mirror_region
from hmm_imitation.perception.calibration.line_fit import fit_camera_to_lines
from hmm_imitation.perception.calibration.orientation import calibrate_orientation
from hmm_imitation.perception.calibration.self_check import validate_calibration
from hmm_imitation.perception.detection.image_correction import correct_image
from hmm_imitation.settings import Settings
from hmm_imitation.settings.loading import validate_content
from hmm_imitation.settings.venue import apply_venue
from hmm_imitation.world.arrays import Floats
from hmm_imitation.world.camera import Camera, Point, Venue
from hmm_imitation.world.errors import InputError

DEFAULT_MOUNT_HEIGHT_M = 0.8
MIN_IMAGE_SIZE_PX = 120


class CalibrationHints(NamedTuple):
    """Prior knowledge supplied by the operator.

    Attributes:
        venue: Field size and colours.
        mirror: A camera imported from another tool, or rows of (pixel radius, ground distance).
        orientation_images: Images with the ball straight ahead and to the left.
        mount_height: Height of the viewpoint, metres.
        center: Column and row of the nadir.
    """

    venue: Venue = Venue()
    mirror: Camera | Floats | None = None
    orientation_images: tuple[UInt8Array, UInt8Array] | None = None
    mount_height: float = DEFAULT_MOUNT_HEIGHT_M
    center: Point | None = None


class CalibrationResult(NamedTuple):
    """The calibrated camera, and notes for the operator on how it was estimated."""

    camera: Camera
    notes: list[str]


def calibrate_camera(
    images: list[UInt8Array], hints: CalibrationHints, settings: Settings
) -> CalibrationResult:
    """Calibrate an omnidirectional camera from frames taken on the field.

    Args:
        images: One or more BGR images of equal size.
        hints: Prior knowledge from the operator.
        settings: Field size and colours, for whatever `hints.venue` does not state.

    Raises:
        InputError: The images are unusable, `hints` contradicts them or `settings`, or they
            contradict the result.
    """
    height, width = images[0].shape[:2]
    if min(height, width) < MIN_IMAGE_SIZE_PX:
        raise InputError(f"{width}x{height} is too small; a side needs {MIN_IMAGE_SIZE_PX} pixels")
    if hints.center and not (0 <= hints.center[0] < width and 0 <= hints.center[1] < height):
        raise InputError(f"--center is outside the {width}x{height} image")
    raw_images = [*images, *(hints.orientation_images or ())]
    region = find_mirror_region(raw_images, hints.center)
    correction = estimate_image_correction(raw_images, region)
    # The steps below get corrected images, and a camera that does not correct them again.
    images = [correct_image(image, correction) for image in raw_images]
    palette = estimate_carpet_palette(images, region)
    images = [normalize_brightness(image, palette) for image in images]
    camera, notes = _estimate_initial_camera(images, region, hints, settings)
    settings = apply_venue(settings, camera)
    _validate_venue(hints.venue, settings)

    camera, balls = _calibrate_colors(images, camera, settings)
    field = settings.field
    notes.append(
        f"the ball's colour is from {len(balls)} of {len(images)} frames"
        if balls
        else f"no {field.ball_color} ball was seen, so its colour is only the typical one"
    )
    if balls and not camera.distances_calibrated:
        ball_sizes = np.array([(ball.radius, ball.half_angle, ball.half_length) for ball in balls])
        horizon = float(np.interp(np.pi / 2, camera.tilts, camera.radii))
        radii = profiles.estimate_radii_from_balls(ball_sizes, horizon, hints.mount_height)
        camera = camera.model_copy(update=profiles.to_camera_fields(radii))
    if hints.mirror is None:
        try:
            camera = fit_camera_to_lines(images, camera, settings)
            notes.append(
                f"distances are fitted to the lines of a {field.length:g}x{field.width:g} m field"
            )
        except InputError as error:
            notes.append(f"the fit to the field's lines is refused: {error}")
    camera = camera.model_copy(update={"correction": correction})
    validate_calibration(raw_images, camera, settings)
    if hints.orientation_images is not None:
        camera = calibrate_orientation(camera, settings, *hints.orientation_images)
    return CalibrationResult(validate_content(Camera, camera.model_dump(), "calibration"), notes)


def _validate_venue(venue: Venue, settings: Settings) -> None:
    """Raise `InputError` if `settings` state another value than `venue`."""
    field, robot = settings.field, settings.robot
    for key, hint_value in venue.model_dump(exclude_none=True).items():
        configured_value = getattr(field if hasattr(field, key) else robot, key)
        if configured_value != hint_value:
            raise InputError(
                f"{key} is {hint_value} here but {configured_value} in --config; make them agree"
            )


def _calibrate_colors(
    images: list[UInt8Array], camera: Camera, settings: Settings
) -> tuple[Camera, list[BallSample]]:
    """Return `camera` with all colours but the carpet's estimated, and the balls that were seen."""
    field = settings.field
    camera = replace_palette(camera, color_calibration.estimate_black_level(images, camera))
    camera = replace_palette(
        camera, color_calibration.estimate_line_color(images, camera, settings)
    )
    # The search needs the goals' colours, to find a ball in front of a goal.
    balls = find_ball_samples(images, _calibrate_named_colors(images, camera, settings), settings)
    ball_range = nominal_range = camera.colors.get_color_range(field.ball_color)
    if balls:
        ball_range = estimate_ball_range(balls, camera.colors, field.ball_color)
    ball_range = trim_ball_range(ball_range, balls, images, camera.colors)
    if ball_range != nominal_range:
        camera = replace_palette(camera, camera.colors.model_copy(update={"ball": ball_range}))
    return _calibrate_named_colors(images, camera, settings), balls


def _calibrate_named_colors(images: list[UInt8Array], camera: Camera, settings: Settings) -> Camera:
    """Return `camera` with the colour ranges of the goals and markers estimated."""
    field, robot = settings.field, settings.robot
    color_names = field.goal_color, field.own_goal_color, robot.team_color, robot.opponent_color
    named_ranges = color_calibration.estimate_named_ranges(
        images, camera, (name for name in color_names if name != "white")
    )
    return replace_palette(camera, camera.colors.model_copy(update={"named": named_ranges}))


def _estimate_initial_camera(
    images: list[UInt8Array], region: MirrorRegion, hints: CalibrationHints, settings: Settings
) -> CalibrationResult:
    """Estimate centre, rim, body mask and struts, and choose an initial mirror profile."""
    height, width = images[0].shape[:2]
    palette = estimate_carpet_palette(images, region)
    carpet_frequency = compute_carpet_frequency(images, palette, region)
    ball_color = hints.venue.ball_color or settings.field.ball_color
    ground_frequency = compute_ground_frequency(images, carpet_frequency, palette, ball_color)
    geometry: dict[str, Any] = {}
    center = hints.center
    if isinstance(hints.mirror, Camera):
        imported_camera = hints.mirror.scale_to_resolution(width, height)
        geometry = imported_camera.model_dump(include={"radii", "tilts", "stretch", "tangential"})
        center = center or imported_camera.center
    elif hints.mirror is not None:
        geometry = profiles.to_camera_fields(
            profiles.interpolate_radii(hints.mirror, hints.mount_height)
        )
    center = center or find_center(images, ground_frequency, region.center)
    body = estimate_body_radii(ground_frequency, center, region.diameter)
    carpet_radii = estimate_carpet_radii(
        (carpet_frequency > 0.5 / len(images) + 0.05).astype(np.uint8), center
    )
    rim = find_rim(images, center, float(np.median(carpet_radii)))
    notes = []
    if geometry and (contradiction := _find_profile_contradiction(geometry, carpet_radii, rim)):
        geometry = {}
        notes.append(
            f"--mirror contradicts the frames and is not used: {contradiction}; check that it is"
            " for this camera and image size"
        )
    values = {
        "width": width,
        "height": height,
        "center": (round(center[0], 2), round(center[1], 2)),
        "rim": round(rim, 1),
        "mount_height": hints.mount_height,
        "distances_calibrated": bool(geometry),
        "oriented": False,
        "venue": hints.venue,
        "colors": palette,
        "body": body,
        "masks": find_strut_masks(images, carpet_frequency, center, min(body), rim),
    }
    if not geometry:
        # Err towards a large horizon radius: too small a one hides the far field, while too large a
        # one only weakens the ball size check.
        min_horizon = 0.85 * min(rim, 0.5 * min(height, width))
        horizon = max(1.07 * min(float(np.percentile(carpet_radii, 98)), rim), min_horizon)
        geometry = profiles.to_camera_fields(
            profiles.compute_unified_radii(profiles.TILTS_RAD, horizon, 0.8)
        )
    camera = validate_content(Camera, values | geometry, "the mirror does not fit these frames")
    return CalibrationResult(camera, notes)


def _find_profile_contradiction(
    geometry: dict[str, Any], carpet_radii: Floats, rim: float
) -> str | None:
    """Return why the `radii` and `tilts` of `geometry` belong to another camera, if they do."""
    radius_at_45_deg, horizon_radius = np.interp(
        [np.pi / 4, np.pi / 2], geometry["tilts"], geometry["radii"]
    )
    carpet_radius = np.percentile(carpet_radii, 85)
    if radius_at_45_deg >= rim:
        return (
            f"it puts 45 degrees at a radius of {radius_at_45_deg:.0f} pixels, but the mirror ends"
            f" at {rim:.0f}"
        )
    if carpet_radius >= 1.08 * horizon_radius:
        return (
            f"it puts the horizon at a radius of {horizon_radius:.0f} pixels, but the carpet"
            f" reaches {carpet_radius:.0f}"
        )
    return None
