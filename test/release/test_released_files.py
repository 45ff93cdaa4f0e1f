"""Every file that 0.1.0 wrote opens whole."""

import json

import numpy as np
import pytest
import yaml
from mcap.reader import make_reader

from hmm_imitation import api
from hmm_imitation.offline.sources import open_recording
from hmm_imitation.recordings.cameras import load_camera
from hmm_imitation.recordings.skills import load_skills, save_skills
from hmm_imitation.settings.loading import load_settings


def assert_contains(actual, expected, path=""):
    """Assert that every value of the nested mapping `expected` is in `actual`."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_contains(actual[key], value, f"{path}.{key}")
    else:
        assert actual == expected, path


def test_every_released_file_has_a_test(released_directory):
    assert sorted(path.name for path in released_directory.iterdir()) == [
        *("behaviors.npz", "camera.yaml", "played.mcap"),
        *("robot.yaml", "team.npz", "workshop_team.npz"),
    ]


def test_behaviors_keep_every_array_and_definition(released_directory, tmp_path):
    path = released_directory / "behaviors.npz"
    save_skills(tmp_path / "copy.npz", load_skills(path))
    with np.load(path) as released, np.load(tmp_path / "copy.npz") as copy:
        for name in set(released) - {"header"}:
            np.testing.assert_array_equal(copy[name], released[name], name)
        headers = [json.loads(archive["header"].item()) for archive in (copy, released)]
    for key in ("behaviors", "settings"):
        assert_contains(headers[0][key], headers[1][key])


@pytest.mark.parametrize("name", ["team.npz", "workshop_team.npz"])
def test_team_keeps_its_roles_plays_and_gates(released_directory, name):
    model = api.load_team(released_directory / name)
    with np.load(released_directory / name) as released:
        assert list(model.roles) == json.loads(released["header"].item())["roles"]
        np.testing.assert_array_equal(model.gates, released["gates"])
        np.testing.assert_array_equal(model.phases.plays, released["phases.plays"])
        for key, array in model.basic_plays.to_arrays("plays.").items():
            np.testing.assert_array_equal(array, released[key], key)
    assert api.describe(model)


def test_released_team_and_behaviors_still_pass_and_score(released_directory):
    behaviors = released_directory / "behaviors.npz"
    attacks = api.play(released_directory / "team.npz", [10000], behaviors=behaviors)
    assert (attacks["scored"][0], attacks["passes"][0]) == (True, 1)


def test_camera_and_settings_keep_every_value(released_directory):
    camera_path, robot_path = released_directory / "camera.yaml", released_directory / "robot.yaml"
    camera = yaml.safe_load(camera_path.read_text("utf-8"))
    assert_contains(load_camera(camera_path).model_dump(mode="json"), camera)
    robot = yaml.safe_load(robot_path.read_text("utf-8"))
    assert_contains(load_settings(robot_path).model_dump(mode="json"), robot)


def test_bag_gives_every_message(released_directory):
    path = released_directory / "played.mcap"
    with path.open("rb") as file:
        topics = [channel.topic for _, channel, _ in make_reader(file).iter_messages()]
    assert api.info(path)["messages"] == len(topics)
    for topic in ("/r1/views", "/r1/percepts"):
        recording = open_recording(path, api.Settings(), None, topic)
        assert len(list(recording.iter_views())) == topics.count(topic) > 100
    own_plays = [play for play in recording.iter_plays() if play.belief.agent == "self"]
    assert len(own_plays) == topics.count("/r1/play")
