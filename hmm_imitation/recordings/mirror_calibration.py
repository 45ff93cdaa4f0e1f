"""Import of mirror geometry from OCamCalib, Kalibr and MEI files, or from measured distances."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from hmm_imitation.recordings.table.csv_io import read_table
from hmm_imitation.settings.loading import parse_yaml, validate_content
from hmm_imitation.world.arrays import Floats
from hmm_imitation.world.camera import Camera
from hmm_imitation.world.errors import InputError

MAX_FILE_BYTES = 1 << 20
_TILTS_RAD = np.radians(np.arange(0.0, 130.0, 0.5))
_MAX_DISTANCE_M = 100.0


def read_mirror_calibration(path: Path, camera_name: str | None = None) -> Camera | Floats:
    """Read a third-party calibration or a `radius,distance` table.

    The optical axis is assumed to point straight down.

    Args:
        path: OCamCalib, Kalibr or MEI file, or a table.
        camera_name: Camera of a Kalibr chain; `cam0` by default.

    Returns:
        A `Camera` for a calibration file. For a table, rows [N, 2] of radius in pixels and distance
        in metres, both increasing.
    """
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path}: is larger than 1 MiB, the limit for a mirror calibration")
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    is_ocamcalib = re.match(
        r"\s*(#.*\n\s*)*\d+([ \t]+\S+){3,}\s*\n\s*(#.*\n\s*)*\d+([ \t]+\S+)+", text
    )
    if re.search(r"\b(model_type|camera_model)\b", text):
        tool, parser = "Kalibr or MEI", _parse_kalibr_or_mei
    elif "polynomial" in text or (is_ocamcalib and "radius" not in text.lower()):
        tool, parser = "OCamCalib", _parse_ocamcalib
    else:
        return _read_radius_distance_table(path)
    try:
        with np.errstate(all="ignore"):
            geometry = parser(path, text, camera_name)
    except KeyError as error:
        raise InputError(f"{path}: this {tool} file has no {error.args[0]}") from None
    except InputError:
        raise
    except (ValueError, TypeError, IndexError, AttributeError, ArithmeticError):
        raise InputError(f"{path}: damaged or incomplete {tool} file; export it again") from None
    return validate_content(Camera, geometry, path)


def _read_radius_distance_table(path: Path) -> Floats:
    table = read_table(path, ("radius", "distance"))
    pairs = np.stack([table.parse_numbers("radius"), table.parse_numbers("distance")], axis=1)
    for row, (radius, distance) in enumerate(pairs):
        if not (0 < radius <= 20_000 and 0 < distance <= _MAX_DISTANCE_M) and (radius or distance):
            raise table.make_row_error(
                row, "give radius in pixels and distance in metres, both above 0"
            )
    # Average the radii of repeated measurements at one distance.
    distances, distance_indices = np.unique(pairs[:, 1], return_inverse=True)
    radii = np.bincount(distance_indices, pairs[:, 0]) / np.bincount(distance_indices)
    for index in np.flatnonzero(np.diff(radii) <= 0)[:1]:
        row = int(np.argmax(distance_indices == index + 1))
        raise table.make_row_error(
            row, "a further point needs a larger radius; correct or remove the row"
        )
    if np.count_nonzero(distances) < 3:
        raise InputError(f"{path}: needs at least 3 distances, from near to far")
    return np.asarray(np.stack([radii, distances], axis=1)[distances > 0])


def _parse_ocamcalib(path: Path, text: str, camera_name: str | None) -> dict[str, Any]:
    """Parse Scaramuzza's calib_results.txt, in which points are (row, column) and z points up."""
    lines = [line.split("#")[0].split() for line in text.splitlines()]
    polynomial, _, (row, column), (c, d, e), (height, width) = (
        [float(token) for token in line] for line in lines if line
    )
    if polynomial[0] != len(polynomial) - 1:
        raise ValueError
    radii = np.linspace(0.0, np.hypot(width, height) / 2, 260)
    tilts = np.arctan2(radii, -np.polynomial.polynomial.polyval(radii, polynomial[1:]))
    return _build_geometry((width, height), (column, row), radii, tilts) | {
        "stretch": (1.0, e, d, c)
    }


def _parse_kalibr_or_mei(path: Path, text: str, camera_name: str | None) -> dict[str, Any]:
    # Strip OpenCV's directive and tags, which the YAML parser rejects.
    content = parse_yaml(re.sub(r"%YAML.*|!!opencv-\w+", "", text), path)
    if "model_type" in content:
        if str(content["model_type"]).upper() != "MEI":
            raise InputError(
                f"{path}: model_type is {content['model_type']!s:.40}; only MEI is read"
            )
        xi = float(content["mirror_parameters"]["xi"])
        distortion = [float(content["distortion_parameters"][key]) for key in _RADTAN_KEYS]
        intrinsics = [float(content["projection_parameters"][key]) for key in _MEI_PROJECTION_KEYS]
        image_size = content["image_width"], content["image_height"]
        return _build_distorted_geometry(image_size, intrinsics, _project_unified(xi), distortion)
    camera_name = camera_name or "cam0"
    if camera_name not in content:
        raise InputError(
            f"{path}: has no {camera_name}; choose {', '.join(map(str, content))} by"
            " --mirror-camera"
        )
    camera = content[camera_name]
    *model_parameters, fu, fv, pu, pv = map(float, camera["intrinsics"])
    model, distortion_model = camera["camera_model"], camera.get("distortion_model", "none")
    distortion = [float(coefficient) for coefficient in camera.get("distortion_coeffs") or ()]
    if (
        model not in _PROJECTION_MODELS
        or distortion_model not in ("radtan", "equidistant", "none")
        or any(distortion[4:])
    ):
        raise InputError(
            f"{path}: {camera_name} is {model!s:.40} with {distortion_model!s:.40}; only"
            f" {', '.join(_PROJECTION_MODELS)} are "
            "read, with four coefficients of radtan or equidistant, or none"
        )
    undistorted_radii = _PROJECTION_MODELS[model](*model_parameters)
    if distortion_model == "equidistant":
        angles = _TILTS_RAD if model == "pinhole" else np.arctan(undistorted_radii)
        undistorted_radii = angles * np.polynomial.polynomial.polyval(angles**2, [1.0, *distortion])
    radtan = distortion[:4] if distortion_model == "radtan" else [0.0] * 4
    return _build_distorted_geometry(
        camera["resolution"], [fu, fv, pu, pv], undistorted_radii, radtan
    )


def _project_unified(xi: float) -> Floats:
    """Return the normalized image radius at each of `_TILTS_RAD` in Mei's unified model."""
    return np.asarray(np.sin(_TILTS_RAD) / (np.cos(_TILTS_RAD) + xi))


def _project_extended_unified(alpha: float, beta: float) -> Floats:
    """Return the normalized image radius at each of `_TILTS_RAD` in the extended unified model."""
    sin, cos = np.sin(_TILTS_RAD), np.cos(_TILTS_RAD)
    return np.asarray(sin / (alpha * np.sqrt(beta * sin**2 + cos**2) + (1 - alpha) * cos))


def _project_double_sphere(xi: float, alpha: float) -> Floats:
    """Return the normalized image radius at each of `_TILTS_RAD` in the double sphere model."""
    sin, shifted = np.sin(_TILTS_RAD), np.cos(_TILTS_RAD) + xi
    return np.asarray(sin / (alpha * np.hypot(sin, shifted) + (1 - alpha) * shifted))


_RADTAN_KEYS = ("k1", "k2", "p1", "p2")
_MEI_PROJECTION_KEYS = ("gamma1", "gamma2", "u0", "v0")
_PROJECTION_MODELS: dict[str, Callable[..., Floats]] = {
    "omni": _project_unified,
    "pinhole": lambda: _project_unified(0.0),
    "eucm": _project_extended_unified,
    "ds": _project_double_sphere,
}


def _build_distorted_geometry(
    image_size: Any, intrinsics: list[float], undistorted_radii: Floats, radtan: list[float]
) -> dict[str, Any]:
    """Return `Camera` fields for `intrinsics` (fu, fv, pu, pv) and `radtan` (k1, k2, p1, p2)."""
    (fu, fv, column, row), (k1, k2, p1, p2) = intrinsics, radtan
    radial_factor = 1 + k1 * undistorted_radii**2 + k2 * undistorted_radii**4
    geometry = _build_geometry(
        image_size, (column, row), fu * undistorted_radii * radial_factor, _TILTS_RAD
    )
    # Radtan's tangential term acts on undistorted coordinates and `Camera`'s on distorted ones, so
    # fit a least-squares scale between them.
    sample_count = min(len(geometry["radii"]), int(np.searchsorted(_TILTS_RAD, np.pi / 2)))
    squared_radii = (undistorted_radii * radial_factor)[:sample_count] ** 2
    scale = (
        float(
            squared_radii @ undistorted_radii[:sample_count] ** 2 / (squared_radii @ squared_radii)
        )
        / fu
    )
    return geometry | {"stretch": (1.0, 0.0, 0.0, fv / fu), "tangential": (p1 * scale, p2 * scale)}


def _build_geometry(
    image_size: Any, center: tuple[float, float], radii: Floats, tilts: Floats
) -> dict[str, Any]:
    """Return `Camera` fields, with the profile cut to its increasing part inside the image.

    A fitted model is not monotonic outside its calibrated range.
    """
    width, height = image_size
    valid = (
        (np.diff(radii) > 0) & (np.diff(tilts) > 0) & (radii[:-1] <= np.hypot(width, height) / 2)
    )
    end = 1 + int(np.argmin(np.append(valid, False)))
    if end < 10:
        raise ValueError
    profile = {"radii": radii[:end].tolist(), "tilts": tilts[:end].tolist()}
    return {"width": width, "height": height, "center": center, "rim": radii[end - 1]} | profile
