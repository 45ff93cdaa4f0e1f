"""Builds the Fast DDS profile of a node's process. Imports no ROS.

A process that dies while it holds the mutex of a shared-memory port blocks every send of its peers
for a second. A participant without that transport neither waits on a port nor locks one, and its
peers reach it by UDP whatever their own profile is. So the result never enables shared memory.
"""

from collections.abc import Mapping
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from hmm_imitation.nodes.launch.processes import LOOPBACK_ONLY_VARIABLE
from hmm_imitation.world.errors import InputError

PACKAGED_PROFILE = Path(__file__).with_name("fastdds.xml")
PROFILE_VARIABLES = {2: "FASTRTPS_DEFAULT_PROFILES_FILE", 3: "FASTDDS_DEFAULT_PROFILES_FILE"}
"""By the major version of Fast DDS: 2 on Jazzy, and 3 on Kilted."""
_HEARTBEAT_PERIOD_TAGS = {2: "heartbeatPeriod", 3: "heartbeat_period"}
"""Each version rejects a profile with the other's tag, so `PACKAGED_PROFILE` has neither."""
_HEARTBEAT_PERIOD_NS = 50_000_000
"""A lost message or fragment is requested after a heartbeat; the default period is 3 s."""
_WORKING_DIRECTORY_PROFILES = ("DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml")
_ENDPOINT_TAGS = (("data_writer", "publisher"), ("data_reader", "subscriber"))
_LOOPBACK_ADDRESS = "127.0.0.1"


def is_localhost_range(environment: Mapping[str, str]) -> bool:
    """Return whether ROS is configured to discover only this host and its static peers."""
    return (
        environment.get("ROS_AUTOMATIC_DISCOVERY_RANGE") == "LOCALHOST"
        or environment.get("ROS_LOCALHOST_ONLY") == "1"
    )


def find_user_profile(environment: Mapping[str, str]) -> Path | None:
    """Return the team's profile file, or None. A loopback-only run ignores it."""
    if _is_loopback_only(environment):
        return None
    paths = list(map(Path, filter(None, map(environment.get, PROFILE_VARIABLES.values()))))
    if environment.get("SKIP_DEFAULT_XML_FILE") != "1":
        paths += [path for path in map(Path, _WORKING_DIRECTORY_PROFILES) if path.is_file()]
    return paths[0] if paths else None


def build_profile(environment: Mapping[str, str], major_version: int = 2) -> str:
    """Merge the team's profile, if any, with the packaged one.

    Args:
        environment: The environment variables of the process.
        major_version: The version of Fast DDS that will read the result, 2 or 3.

    Returns:
        The XML text. Under `is_localhost_range` it includes that range's discovery settings.

    Raises:
        InputError: The team's profile is unreadable, or selects a transport preset with TCP.
    """
    path = find_user_profile(environment) or PACKAGED_PROFILE
    root = _parse_profile(path)
    profiles = root if root.tag == "profiles" else _ensure_element(root, "profiles")
    rtps = _ensure_element(_ensure_default_profile(profiles, "participant"), "rtps")
    for transport in _replace_transports(profiles, rtps, path):
        if _is_loopback_only(environment):
            _restrict_to_loopback(transport)
    if is_localhost_range(environment):
        peers = environment.get("ROS_STATIC_PEERS", "").split(";")
        _set_unicast_discovery(rtps, [_LOOPBACK_ADDRESS, *filter(None, map(str.strip, peers))])
    writer = _ensure_default_profile(profiles, *_ENDPOINT_TAGS[0])
    if writer.find("times") is None:
        period = _ensure_element(writer, f"times/{_HEARTBEAT_PERIOD_TAGS[major_version]}")
        SubElement(period, "sec").text = "0"
        SubElement(period, "nanosec").text = str(_HEARTBEAT_PERIOD_NS)
    # Data sharing is shared memory too, and RMW_FASTRTPS_USE_QOS_FROM_XML=1 enables it.
    for tags in _ENDPOINT_TAGS:
        _ensure_default_profile(profiles, *tags)
        for endpoint in (child for child in profiles if child.tag in tags):
            _ensure_element(endpoint, "qos/data_sharing/kind").text = "OFF"
    return ElementTree.tostring(root, encoding="unicode")


def _is_loopback_only(environment: Mapping[str, str]) -> bool:
    return environment.get(LOOPBACK_ONLY_VARIABLE) == "1" and is_localhost_range(environment)


def _parse_profile(path: Path) -> Element:
    try:
        root = ElementTree.parse(path).getroot()
    except (OSError, LookupError, ValueError, ElementTree.ParseError) as error:
        raise InputError(
            f"{path}: cannot read this Fast DDS profile ({error});"
            f" correct it, or unset {' and '.join(PROFILE_VARIABLES.values())}"
        ) from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
        element.text = (element.text or "").strip()
    return root


def _ensure_element(parent: Element, path: str) -> Element:
    """Return the descendant at `path`, created if it is missing."""
    for tag in path.split("/"):
        child = parent.find(tag)
        parent = SubElement(parent, tag) if child is None else child
    return parent


def _ensure_default_profile(profiles: Element, *tags: str) -> Element:
    """Return the last default profile with one of `tags`, as Fast DDS does, or a new one."""
    for child in reversed(profiles):
        if child.tag in tags and child.get("is_default_profile") == "true":
            return child
    name = f"hmm_imitation_{tags[0]}"
    return SubElement(profiles, tags[0], profile_name=name, is_default_profile="true")


def _replace_transports(profiles: Element, rtps: Element, path: Path) -> list[Element]:
    """Make the participant use socket transports only, and return their descriptors."""
    preset = rtps.findtext("builtinTransports", "DEFAULT")
    if preset.startswith("LARGE_DATA"):
        raise InputError(
            f"{path}: builtinTransports {preset} includes shared memory, which can delay a stop;"
            " list its TCP and UDP transports under userTransports instead"
        )
    for element in rtps.findall("builtinTransports"):
        rtps.remove(element)
    uses_preset = rtps.findtext("useBuiltinTransports") != "false" and preset not in ("NONE", "SHM")
    _ensure_element(rtps, "useBuiltinTransports").text = "false"

    selection = _ensure_element(rtps, "userTransports")
    selected_ids = {element.text for element in selection}
    transports = [
        descriptor
        for descriptor in profiles.iter("transport_descriptor")
        if descriptor.findtext("transport_id") in selected_ids
        and descriptor.findtext("type") != "SHM"
    ]
    packaged = next(_parse_profile(PACKAGED_PROFILE).iter("transport_descriptor"))
    for transport in transports:
        if transport.findtext("type", "").startswith("UDP"):
            transport.extend([item for item in packaged if transport.find(item.tag) is None])
            _ensure_element(transport, "non_blocking_send").text = "true"
    if uses_preset or not transports:
        _ensure_element(packaged, "transport_id").text = "hmm_imitation_builtin"
        if preset.endswith("v6"):
            _ensure_element(packaged, "type").text = "UDPv6"
        if not uses_preset:
            # A profile with only shared memory keeps its traffic on this host.
            _restrict_to_loopback(packaged)
        # Fast DDS resolves a transport_id only if its descriptor comes first.
        profiles.insert(0, descriptors := Element("transport_descriptors"))
        descriptors.append(packaged)
        transports.append(packaged)
    selection.clear()
    for transport in transports:
        SubElement(selection, "transport_id").text = transport.findtext("transport_id")
    return transports


def _restrict_to_loopback(transport: Element) -> None:
    _ensure_element(transport, "interfaceWhiteList/address").text = _LOOPBACK_ADDRESS


def _set_unicast_discovery(rtps: Element, peers: list[str]) -> None:
    """Apply the settings of rmw_fastrtps for the range LOCALHOST, except shared memory."""
    builtin = _ensure_element(rtps, "builtin")
    for element in builtin.findall("metatrafficMulticastLocatorList"):
        builtin.remove(element)
    # Any unicast locator suppresses the default multicast one.
    _ensure_element(builtin, "metatrafficUnicastLocatorList/locator/udpv4")
    for peer in peers:
        locator = SubElement(_ensure_element(builtin, "initialPeersList"), "locator")
        _ensure_element(locator, "udpv4/address").text = peer
