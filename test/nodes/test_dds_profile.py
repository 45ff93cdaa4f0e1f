"""A team's Fast DDS profile, merged with the packaged one."""

from xml.etree import ElementTree

import pytest

from hmm_imitation.nodes.launch.processes import LOCALHOST_ENVIRONMENT
from hmm_imitation.nodes.runtime.dds_profile import build_profile
from hmm_imitation.world.errors import InputError

PROFILE = """<profiles><participant profile_name="team" is_default_profile="true">
<rtps>{}</rtps></participant></profiles>"""
PEER = """<builtin><initialPeersList>
<locator><udpv4><address>127.0.0.9</address></udpv4></locator></initialPeersList></builtin>"""


def write_profile(directory, text):
    (path := directory / "team.xml").write_text(text)
    return {"FASTRTPS_DEFAULT_PROFILES_FILE": str(path)}


def get_addresses(environment, tag):
    root = ElementTree.fromstring(build_profile(environment))
    return [element.text for element in root.findall(f".//{tag}//address")]


def test_the_peers_of_the_team_and_of_ros_are_kept(tmp_path):
    environment = write_profile(tmp_path, PROFILE.format(PEER))
    assert get_addresses(environment, "initialPeersList") == ["127.0.0.9"]
    environment |= {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_STATIC_PEERS": "127.0.0.5"}
    assert get_addresses(environment, "initialPeersList") == ["127.0.0.9", "127.0.0.1", "127.0.0.5"]
    assert not get_addresses(environment, "interfaceWhiteList")


def test_a_simulation_is_bound_to_loopback_whatever_the_team_profile(tmp_path):
    environment = write_profile(tmp_path, PROFILE.format(PEER)) | LOCALHOST_ENVIRONMENT
    assert get_addresses(environment, "initialPeersList") == ["127.0.0.1"]
    assert get_addresses(environment, "interfaceWhiteList") == ["127.0.0.1"]


@pytest.mark.parametrize(("version", "tag"), [(2, "heartbeatPeriod"), (3, "heartbeat_period")])
def test_the_heartbeat_period_has_the_tag_of_the_fast_dds_version(version, tag):
    root = ElementTree.fromstring(build_profile({}, version))
    assert [element.tag for element in root.find("data_writer/times")] == [tag]


@pytest.mark.parametrize(
    "text",
    [
        "<profiles>",
        '<?xml version="1.0" encoding="none"?><profiles/>',
        PROFILE.format("<builtinTransports>LARGE_DATA</builtinTransports>"),
    ],
)
def test_an_unusable_profile_is_named(tmp_path, text):
    with pytest.raises(InputError, match=r"team\.xml"):
        build_profile(write_profile(tmp_path, text))
