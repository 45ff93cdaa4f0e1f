"""Distance calibration: fits the mirror profile and centre to the field lines of all frames.

Line straightness gives the mirror's shape, a search gives its scale and each frame's pose, and a
bundle adjustment refines all of them. An ambiguous or imprecise fit is rejected.
"""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d
from scipy.optimize import least_squares

from hmm_imitation.perception.arrays import UInt8Array
from hmm_imitation.perception.calibration.global_localization import (
    localize_frame,
    to_line_points,
    unproject_to_ground,
)
from hmm_imitation.perception.calibration.profiles import (
    TILTS_RAD,
    compute_unified_radii,
    to_camera_fields,
)
from hmm_imitation.perception.calibration.straightness import estimate_mirror_from_lines
from hmm_imitation.perception.detection import line_points
from hmm_imitation.perception.detection.detector import Detector
from hmm_imitation.perception.localization.line_matching import find_nearest_line
from hmm_imitation.perception.localization.localizer import compute_segment_bounds
from hmm_imitation.settings import Settings
from hmm_imitation.world.arrays import Floats
from hmm_imitation.world.camera import Camera
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.field import FieldSettings

_MAX_FRAME_COUNT, _MAX_POINTS_PER_FRAME = 10, 160
_PROFILE_BASIS = np.cos(np.outer(TILTS_RAD, np.arange(1, 5) * 2)) * np.sin(TILTS_RAD)[:, None]
"""Basis functions for smooth relative deviations of the radius from the unified mirror model."""
_PRIOR_SIGMAS = np.array(
    [0.5, 1.0, 10.0, 0.02, 0.02, 0.005, 0.005, *[0.02] * _PROFILE_BASIS.shape[1]]
)
"""Prior sigmas of the parameters, in order: log horizon radius, log shape and log height; centre
shift (2) and tangential terms (2), in horizon radii; and the weights of `_PROFILE_BASIS`.
"""
_MAX_SCALE, _MAX_DEFAULT_FIELD_SCALE = 1.7, 1.35
"""Maximum factor between the fitted and the stated mount height."""
_MIN_POINT_COUNT = 100
_MIN_INLIER_FRACTION, _MIN_INLIER_LEAD = 0.8, 0.08
"""Minimum inlier fraction of a fit, and its minimum lead over any fit of another scale."""
_CHECKED_DISTANCES_M = np.array([1.0, 2.0, 3.5, 5.0])
_MAX_RELATIVE_SIGMAS = np.array([0.05, 0.05, 0.06, 0.1])
"""Maximum relative sigma at each checked distance. The estimate is conservative; actual errors are
smaller.
"""
_MIN_RELATIVE_CONTRAST = 0.4
"""A ridge with less contrast, relative to the lines at its radius, is a cable or a seam."""
_FIELD_REMEDY = "check --field, and the circle and areas in the `field` section of --config"
_FRAMES_REMEDY = "add frames from other positions, with lines both near and far"


class _FitResult(NamedTuple):
    """Inlier fraction, fitted parameters, and relative sigmas at `_CHECKED_DISTANCES_M`."""

    inlier_fraction: float
    parameters: Floats
    relative_sigmas: Floats = np.full(len(_CHECKED_DISTANCES_M), np.inf)


def fit_camera_to_lines(images: list[UInt8Array], camera: Camera, settings: Settings) -> Camera:
    """Return `camera` with distances calibrated from the field lines in the BGR `images`.

    Raises:
        InputError: The lines do not determine the distances.
    """
    field = settings.field
    frames = _collect_line_pixels(images, camera, settings)
    mirror_parameters = estimate_mirror_from_lines(frames, camera.center)
    frames = [pixels[:: 1 + len(pixels) // _MAX_POINTS_PER_FRAME] for pixels in frames]
    # A scaled field fits equally well, so allow a wide range of scales only if the field size is
    # set explicitly.
    max_scale = _MAX_SCALE if "length" in field.model_fields_set else _MAX_DEFAULT_FIELD_SCALE
    starts = _find_starts(camera, mirror_parameters, frames[:4], field)
    fits = [_refine_fit(camera, parameters, frames, field) for parameters in starts[:3]]
    best = max(fits, key=lambda fit: fit.inlier_fraction)
    _validate_fit(best, fits, camera, field)
    fitted = _apply_parameters(camera, best.parameters)
    _validate_scale(fitted, mirror_parameters, camera.mount_height, max_scale)
    # The lines determine ground distances only, so convert the tilts to the stated mount height.
    scale = fitted.mount_height / camera.mount_height
    tilts = np.arctan2(scale * np.sin(TILTS_RAD), np.cos(TILTS_RAD))
    updates = {"mount_height": camera.mount_height, "distances_calibrated": True}
    return fitted.model_copy(update=updates | to_camera_fields(np.array(fitted.radii), tilts))


def _collect_line_pixels(
    images: list[UInt8Array], camera: Camera, settings: Settings
) -> list[Floats]:
    """Return column and row [points, 2] of the line points of each usable frame, most first."""
    detector, frames, contrasts = Detector(settings, camera), [], []
    for image in images[:: 1 + len(images) // (_MAX_FRAME_COUNT + 1)]:
        detector.detect_objects(image)
        pixels = detector.detect_line_points(image, 1)[:, [line_points.COLUMN, line_points.ROW]]
        columns, rows = pixels.round().astype(int).T
        frames.append(pixels)
        contrasts.append(image[rows, columns].min(axis=1) - min(camera.colors.carpet_rgb))
    ring_width = min(camera.width, camera.height) / 40
    rings = [np.linalg.norm(pixels - camera.center, axis=1) // ring_width for pixels in frames]
    all_rings, all_contrasts = np.concatenate(rings), np.concatenate(contrasts)
    line_contrasts = {
        ring: np.percentile(all_contrasts[all_rings == ring], 75) for ring in np.unique(all_rings)
    }
    frames = [
        pixels[contrast >= _MIN_RELATIVE_CONTRAST * np.array([line_contrasts[one] for one in ring])]
        for pixels, contrast, ring in zip(frames, contrasts, rings, strict=True)
    ]
    frames.sort(key=len, reverse=True)
    if len(frames[0]) < _MIN_POINT_COUNT:
        raise InputError(
            f"the best frame has {len(frames[0])} line points, {_MIN_POINT_COUNT} are needed;"
            " record nearer to the lines"
        )
    return [pixels for pixels in frames if len(pixels) >= _MIN_POINT_COUNT]


def _find_starts(
    camera: Camera,
    mirror_parameters: tuple[float, float],
    frames: list[Floats],
    field: FieldSettings,
) -> list[Floats]:
    """Return parameters for each mount height that localizes `frames` locally best, best first."""
    scales = np.geomspace(1 / _MAX_SCALE, _MAX_SCALE, 31)
    starts = np.zeros((len(scales), len(_PRIOR_SIGMAS)))
    starts[:, :2], starts[:, 2] = np.log(mirror_parameters), np.log(camera.mount_height * scales)
    scores = np.array(
        [
            sum(localize_frame(to_line_points(trial, pixels), field)[0] for pixels in frames)
            for trial in (_apply_parameters(camera, parameters) for parameters in starts)
        ]
    )
    is_peak = scores >= maximum_filter1d(scores, 3)
    return [starts[index] for index in np.argsort(-scores, kind="stable") if is_peak[index]]


def _validate_scale(
    fitted: Camera, mirror_parameters: tuple[float, float], mount_height: float, max_scale: float
) -> None:
    """Raise `InputError` if the distances of `fitted` imply a height far from `mount_height`.

    The fitted height trades off against the profile, and the profile of `mirror_parameters` is
    rough, so the height under either profile may pass.
    """
    distance = np.array([2.0])
    radii = compute_unified_radii(TILTS_RAD, *mirror_parameters)
    tilt = np.interp(_project_distances(fitted, distance), radii, TILTS_RAD)
    height = (distance / np.tan(tilt)).item()
    low, high = mount_height / max_scale, mount_height * max_scale
    if not (low < height < high or low < fitted.mount_height < high):
        raise InputError(
            f"the lines put the mirror {height:.2f} m high, {low:.2f} to {high:.2f} m is accepted;"
            f" give --height, or {_FIELD_REMEDY}"
        )


def _validate_fit(
    best: _FitResult, fits: list[_FitResult], camera: Camera, field: FieldSettings
) -> None:
    """Raise `InputError` if `best` of `fits` is poor, ambiguous or imprecise."""
    if best.inlier_fraction < _MIN_INLIER_FRACTION:
        raise InputError(
            f"{best.inlier_fraction:.0%} of the line points match a {field.length:g}x"
            f"{field.width:g} m field, {_MIN_INLIER_FRACTION:.0%} are needed; {_FIELD_REMEDY}"
        )
    fitted = _apply_parameters(camera, best.parameters)
    for fit in fits:
        is_close = fit.inlier_fraction > best.inlier_fraction - _MIN_INLIER_LEAD
        if is_close and _has_different_scale(_apply_parameters(camera, fit.parameters), fitted):
            raise InputError(
                f"two scales match {best.inlier_fraction:.0%} and {fit.inlier_fraction:.0%} of the"
                f" line points, a lead of {_MIN_INLIER_LEAD:.0%} is needed; {_FRAMES_REMEDY}"
            )
    index = np.argmax(best.relative_sigmas / _MAX_RELATIVE_SIGMAS)
    if best.relative_sigmas[index] > _MAX_RELATIVE_SIGMAS[index]:
        raise InputError(
            f"a distance of {_CHECKED_DISTANCES_M[index]:g} m is uncertain by"
            f" {best.relative_sigmas[index]:.1%}, at most {_MAX_RELATIVE_SIGMAS[index]:.0%} is"
            f" accepted; {_FRAMES_REMEDY}"
        )


def _apply_parameters(camera: Camera, parameters: Floats) -> Camera:
    """Return `camera` with the geometry of `parameters`; see `_PRIOR_SIGMAS` for their order."""
    horizon, shape, height = np.exp(np.clip(parameters[:3], -2, 10)).tolist()
    radii = compute_unified_radii(TILTS_RAD, horizon, min(max(shape, 0.2), 5)) * (
        1 + _PROFILE_BASIS @ parameters[7:]
    )
    updates = {
        "center": tuple((camera.center + horizon * parameters[3:5]).tolist()),
        "tangential": tuple(np.clip(parameters[5:7] / horizon, -1e-4, 1e-4).tolist()),
        "mount_height": height,
        "radii": tuple((np.maximum.accumulate(radii) + 0.1 * TILTS_RAD).tolist()),
        "tilts": tuple(TILTS_RAD.tolist()),
    }
    return camera.model_copy(update=updates)


def _project_distances(camera: Camera, distances: Floats) -> Floats:
    """Return the pixel radii at which `camera` images the ground `distances`."""
    return np.interp(np.arctan2(distances, camera.mount_height), camera.tilts, camera.radii)


def _has_different_scale(camera: Camera, other_camera: Camera) -> bool:
    """Return whether the two cameras disagree by more than 5% on a distance of 3 m."""
    near, far = _project_distances(camera, np.array([2.85, 3.15]))
    return not near < _project_distances(other_camera, np.array([3.0]))[0] < far


def _refine_fit(
    camera: Camera, parameters: Floats, frames: list[Floats], field: FieldSettings
) -> _FitResult:
    """Localize the frames and adjust the bundle twice; a better profile localizes more."""
    prior_mean, fit = parameters, _FitResult(0.0, parameters)
    for min_inlier_fraction in (0.4, 0.6):
        trial_camera = _apply_parameters(camera, fit.parameters)
        localized_frames = [
            (*localize_frame(to_line_points(trial_camera, entry), field), entry) for entry in frames
        ]
        mean_inlier_fraction = float(np.mean([entry[0] for entry in localized_frames]))
        localized_frames = [entry for entry in localized_frames if entry[0] >= min_inlier_fraction]
        if 2 * len(localized_frames) <= len(frames) - (min_inlier_fraction < 0.5):
            return _FitResult(min(mean_inlier_fraction, min_inlier_fraction), parameters)
        _, poses, pixels = zip(*localized_frames, strict=True)
        fit = _run_bundle_adjustment(
            camera, prior_mean, np.concatenate([fit.parameters, *poses]), pixels, field
        )
    return fit


def _run_bundle_adjustment(
    camera: Camera,
    prior_mean: Floats,
    state: Floats,
    frames: tuple[Floats, ...],
    field: FieldSettings,
) -> _FitResult:
    """Optimize the camera parameters and all frame poses in `state` by robust least squares."""
    pixels, parameter_count = np.concatenate(frames), len(_PRIOR_SIGMAS)
    frame_indices = np.repeat(np.arange(len(frames)), list(map(len, frames)))
    segments, pixel_sigma = compute_segment_bounds(field), max(0.5, np.exp(prior_mean[0]) / 450)

    def transform_to_field(state: Floats) -> tuple[Floats, Floats]:
        """Return each point's field position and its offset from the robot, as complex numbers."""
        poses = state[parameter_count:].reshape(-1, 3)[frame_indices]
        relative_points = (
            unproject_to_ground(_apply_parameters(camera, state[:parameter_count]), pixels)
            @ [1, 1j]
            * np.exp(1j * poses[:, 2])
        )
        return relative_points + poses[:, :2] @ [1, 1j], relative_points

    def compute_residuals(state: Floats, nearest_points: Floats, normals: Floats) -> Floats:
        line_distances = ((transform_to_field(state)[0] - nearest_points) * normals.conj()).real
        return np.append(line_distances, (state[:parameter_count] - prior_mean) / _PRIOR_SIGMAS)

    for tolerance in (6.0, 3.0, 1.5, 1.0):
        field_points, relative_points = transform_to_field(state)
        nearest = np.array(
            [
                find_nearest_line(segments, field.circle_centerline_radius, z.real, z.imag)
                for z in field_points.tolist()
            ]
        )
        normals = nearest[:, 1:] @ [1, 1j]
        meters_per_pixel = to_line_points(
            _apply_parameters(camera, state[:parameter_count]), pixels
        )[:, line_points.METERS_PER_PIXEL]
        radial_components = (normals * relative_points.conj()).real / np.abs(relative_points)
        sigmas = np.hypot(
            pixel_sigma * meters_per_pixel * radial_components,
            0.012 + 0.004 * np.abs(relative_points),
        )
        usable = (meters_per_pixel > 0) & (meters_per_pixel * pixel_sigma < 0.2)
        matches = field_points - nearest[:, 0] * normals, normals * usable / sigmas
        result = least_squares(
            compute_residuals,
            state,
            args=matches,
            loss="cauchy",
            f_scale=tolerance,
            x_scale="jac",
            max_nfev=8,
        )
        state = result.x
    inlier_fraction = np.sum((np.abs(result.fun[: len(pixels)]) < 2.5) & usable) / max(
        usable.sum(), 100
    )
    # Errors of neighbouring points are correlated, so assume an effective sample size of a quarter.
    covariance = 4 * np.linalg.pinv(result.jac.T @ result.jac)[:parameter_count, :parameter_count]
    return _FitResult(
        float(inlier_fraction),
        state[:parameter_count],
        _compute_relative_sigmas(camera, state[:parameter_count], covariance),
    )


def _compute_relative_sigmas(camera: Camera, parameters: Floats, covariance: Floats) -> Floats:
    """Return the relative sigma at each of `_CHECKED_DISTANCES_M`, the worst of four bearings."""
    fitted, distances = _apply_parameters(camera, parameters), np.tile(_CHECKED_DISTANCES_M, 4)
    tilts = np.arctan2(distances, fitted.mount_height)
    pixels = np.transpose(fitted.to_pixels(np.repeat(np.arange(4) * np.pi / 2, 4), tilts))
    perturbed_points = [
        unproject_to_ground(_apply_parameters(camera, parameters + step), pixels)
        for step in 1e-5 * np.eye(len(parameters))
    ]
    jacobian = (
        np.linalg.norm(perturbed_points, axis=2)
        / np.linalg.norm(unproject_to_ground(fitted, pixels), axis=1)
        - 1
    ) / 1e-5
    variances = np.abs(np.sum(jacobian * (covariance @ jacobian), axis=0))
    return np.asarray(np.sqrt(variances).reshape(4, -1).max(axis=0))
