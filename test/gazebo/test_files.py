"""Tests of the generated world files and the installer. They do not need Gazebo."""

import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import yaml

from hmm_imitation.nodes.gazebo.description import load_gazebo_camera, write_world
from hmm_imitation.nodes.gazebo.installation import PREFIX_VARIABLE
from hmm_imitation.nodes.runtime import topics
from hmm_imitation.settings import Settings
from hmm_imitation.settings.loading import load_settings

CONFIG_DIRECTORY = Path(__file__).parents[2] / "config"


def build_world_tree(directory, settings=None, robot_count=1):
    path = write_world(directory, settings or Settings(), ["teammate"] * robot_count, window=False)
    return ElementTree.parse(path)


@pytest.mark.parametrize("config", [None, CONFIG_DIRECTORY / "white_goals.yaml"])
def test_world_references_only_meshes_in_its_directory(tmp_path, config):
    directory = tmp_path / "Tom & Jerry's <world>"
    directory.mkdir()
    tree = build_world_tree(directory, load_settings(config), robot_count=5)
    names = [model.get("name") for model in tree.iter("model")]
    assert names == ["hall", "ball", "r1", "r2", "r3", "r4", "r5"]
    assert {Path(uri.text) for uri in tree.iter("uri")} == set(directory.glob("*.obj"))


def test_camera_file_matches_model_lens(tmp_path):
    sensor, camera = build_world_tree(tmp_path).find(".//sensor"), load_gazebo_camera()
    lens_c2, half_fov = (
        float(sensor.findtext(".//c2")),
        float(sensor.findtext(".//horizontal_fov")) / 2,
    )
    radii = camera.width / 2 * np.tan(np.array(camera.tilts) / lens_c2) / np.tan(half_fov / lens_c2)
    assert camera.radii == pytest.approx(radii, abs=0.01)


def test_bridge_maps_camera_to_perception_topic(tmp_path):
    (entry,) = yaml.safe_load((CONFIG_DIRECTORY / "gazebo_bridge.yaml").read_text())
    assert f"/r1/{entry['topic_name']}" == build_world_tree(tmp_path).findtext(".//sensor/topic")
    assert (entry["topic_name"], entry["ros_type_name"]) == topics.IMAGE[:2]


@pytest.mark.parametrize(
    ("command", "remedy"),
    [
        (["hmm_imitation", "evaluate", "--gazebo"], "make gazebo"),
        (["hmm_imitation.nodes.gazebo.installer"], "Install micromamba"),
    ],
)
def test_missing_gazebo_reports_one_line_remedy(tmp_path, command, remedy):
    environment = {**os.environ, PREFIX_VARIABLE: str(tmp_path), "PATH": str(tmp_path)}
    result = subprocess.run(
        [sys.executable, "-m", *command],
        env=environment,
        capture_output=True,
        text=True,
        check=False,
    )
    (line,) = result.stderr.splitlines()
    assert result.returncode == 1
    assert remedy in line
