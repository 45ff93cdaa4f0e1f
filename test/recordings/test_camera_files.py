"""Camera files, imported mirror calibrations and the venue that a camera file stores."""

import numpy as np
import pytest

from harness.camera_errors import measure_ocamcalib_error, measure_unified_error
from hmm_imitation.recordings.cameras import load_camera, save_camera
from hmm_imitation.recordings.mirror_calibration import read_mirror_calibration
from hmm_imitation.settings import Settings
from hmm_imitation.settings.venue import apply_venue
from hmm_imitation.world.camera import Venue, create_simulated_camera
from hmm_imitation.world.errors import InputError

KALIBR = """cam0:
  camera_model: omni
  intrinsics: [0.9, 300, 302, 321.5, 238.0]
  distortion_model: radtan
  distortion_coeffs: [-0.1, 0.02, 0.001, -0.002]
  resolution: [640, 480]
"""
OCAMCALIB = """#polynomial coefficients for the DIRECT mapping function
3 -1.2e+002 0.0 2.5e-003
#polynomial coefficients for the inverse mapping function
2 200 100
#center: "row" and "column"
230.5 330.25
#affine parameters
1.002 0.001 -0.003
#image size: "height" and "width"
480 640
"""


def write_text_file(tmp_path, text, name="mirror.txt"):
    (tmp_path / name).write_bytes(text.encode())
    return tmp_path / name


def test_camera_file_round_trip(tmp_path):
    camera = create_simulated_camera().model_copy(update={"ahead": 1.25, "mirrored": False})
    save_camera(tmp_path / "camera.yaml", camera)
    loaded = load_camera(tmp_path / "camera.yaml")
    assert np.allclose(loaded.to_pixels(0.7, 1.2), camera.to_pixels(0.7, 1.2), atol=1e-3)
    assert loaded.colors == camera.colors


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("rim:", "rimm:", "rim"),
        ("center: [319.5", "center: [900", "center must be"),
        ("width: 640", "width: wide", "width"),
    ],
)
def test_invalid_camera_file_edit_is_reported(tmp_path, old, new, problem):
    path = tmp_path / "camera.yaml"
    save_camera(path, create_simulated_camera())
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=f"camera.yaml.*{problem}"):
        load_camera(path)


def test_to_directions_inverts_to_pixels(tmp_path):
    camera = read_mirror_calibration(write_text_file(tmp_path, KALIBR))
    directions = np.array([[-3.0, -1.0, 0.2, 2.5], [0.3, 0.8, 1.2, 1.5]])
    assert np.allclose(camera.to_directions(*camera.to_pixels(*directions)), directions, atol=1e-5)


def test_imported_calibrations_match_reference_projection(tmp_path):
    assert measure_unified_error(write_text_file(tmp_path, KALIBR), "cam0") < 0.2
    assert measure_ocamcalib_error(write_text_file(tmp_path, OCAMCALIB)) < 0.05
    windows_path = write_text_file(tmp_path, "\ufeff" + OCAMCALIB.replace("\n", "\r\n"))
    assert read_mirror_calibration(windows_path).center == (330.25, 230.5)


def test_published_calibrations_match_reference_projection(data_directory):
    directory = data_directory / "calibration"
    assert measure_ocamcalib_error(directory / "ocamcalib/calib_results_catadioptric.txt") < 0.1
    assert measure_unified_error(directory / "unified/left_mei.yaml", None) < 0.1
    assert measure_unified_error(directory / "unified/kalibr_cam_chain.yaml", "cam2") < 0.1


def test_mirror_table_is_sorted_and_duplicates_are_averaged(tmp_path):
    table = write_text_file(tmp_path, "Distance;Radius\n2;150\n1;99\n4;180\n1;101\n", "pairs.csv")
    assert read_mirror_calibration(table).tolist() == [[100, 1], [150, 2], [180, 4]]


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("radius,distance\n100,1\n90,2\n180,4\n", "larger radius"),
        ("radius,distance\n100,500\n150,1000\n180,4000\n", "metres"),
        ("radius,distance\n100,1\n", "at least 3"),
        ("100,1\n150,2\n180,4\n", "radius"),
        (OCAMCALIB[:-40], "incomplete OCamCalib"),
        (KALIBR.replace("omni", "unheard"), "unheard"),
        (KALIBR.replace("resolution", "size"), "has no resolution"),
    ],
)
def test_unusable_mirror_file_is_reported(tmp_path, text, problem):
    with pytest.raises(InputError, match=f"mirror.txt.*{problem}"):
        read_mirror_calibration(write_text_file(tmp_path, text))


def test_venue_does_not_override_explicit_settings():
    camera = create_simulated_camera().model_copy(
        update={"venue": Venue(length=22, team_color="pink")}
    )
    settings = apply_venue(Settings(robot={"team_color": "cyan"}), camera)
    assert (settings.field.length, settings.robot.team_color) == (22, "cyan")
    assert apply_venue(Settings(**Settings().model_dump()), camera).field.length == 22
