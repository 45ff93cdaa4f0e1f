"""Selection of a bag's pose topics, and the object and team that each topic's name denotes."""

import re
from collections import Counter

from hmm_imitation.recordings.bag.reader import BagReader
from hmm_imitation.recordings.bag.topics import IMAGE_TYPES, PERCEPTS_TYPE, VIEWS_TYPE
from hmm_imitation.recordings.tracks.team_assignment import (
    OPPONENT_TEAM_LABELS,
    OWN_TEAM_LABELS,
    is_neutral,
)
from hmm_imitation.world.field import FieldSettings

POSE_FIELDS = {
    "geometry_msgs/msg/PoseStamped": ("pose.position", "pose.orientation"),
    "geometry_msgs/msg/TransformStamped": ("transform.translation", "transform.rotation"),
    "nav_msgs/msg/Odometry": ("pose.pose.position", "pose.pose.orientation"),
}
"""Position and orientation by message type. Of an object's topics, the first type is used."""

_GENERIC_WORDS = r"pose(?:_?stamped)?|odom(?:etry)?|ground_truth|transform|filtered"
_GENERIC_SEGMENT_PATTERN = re.compile(
    rf"{_GENERIC_WORDS}|rigid_bodies|(?:vrpn|mocap|vicon|optitrack|qualisys|natnet)(?:_[a-z_]+)?",
    re.IGNORECASE,
)
_GENERIC_SUFFIX_PATTERN = re.compile(rf"_(?:{_GENERIC_WORDS})$", re.IGNORECASE)
_WORD_PATTERN = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_TEAM_WORDS = (
    *OWN_TEAM_LABELS,
    *OPPONENT_TEAM_LABELS,
    *("cyan", "magenta", "red", "blue", "yellow", "green", "black", "white"),
)
_NAVIGATION_GOAL_SUFFIXES = ("goal_pose", "move_base_simple/goal", "move_base/current_goal")


def is_mocap_bag(bag: BagReader, has_camera_file: bool) -> bool:
    """Return whether `bag` is read as tracks.

    A robot's own bag is not. A bag with camera frames is only if it tracks a ball and no camera
    file is given.
    """
    types = {topic.type for topic in bag.topics.values()}
    if bag.main_robot or not types.isdisjoint((VIEWS_TYPE, PERCEPTS_TYPE)):
        return False
    topics = _list_pose_topics(bag)
    if types.isdisjoint(IMAGE_TYPES):
        return bool(topics)
    return not has_camera_file and any(map(_is_ball_topic, topics))


def map_topics_to_objects(bag: BagReader, field: FieldSettings) -> dict[str, tuple[str, str]]:
    """Return the object name and team label of each topic that is read."""
    segments_by_topic = {topic: _split_topic(topic) for topic in _list_pose_topics(bag)}
    topic_by_segments: dict[tuple[str, ...], str] = {}
    for topic, segments in segments_by_topic.items():
        topic_by_segments.setdefault(segments, topic)
    # A namespace that all topics share is that of the system, not of a team.
    prefix_length = 0
    while all(len(one) > prefix_length + 1 for one in topic_by_segments) and (
        len({one[prefix_length] for one in topic_by_segments}) == 1
    ):
        prefix_length += 1
    name_counts = Counter(segments[-1] for segments in topic_by_segments)
    objects: dict[str, tuple[str, str]] = {}
    for segments, topic in topic_by_segments.items():
        *namespaces, name = segments[prefix_length:]
        words = _split_words(name)
        team = next((word for word in words if word in _TEAM_WORDS or is_neutral(word)), "")
        if words[:1] == ["team"] and len(words) > 2:
            team = team or f"team_{words[1]}"
        if namespaces and namespaces[-1].lower() not in ("robots", "players", "objects", "goals"):
            team = team or namespaces[-1]
        if _is_ball_topic(topic):
            name, team = "ball", ""
        elif "goal" in words and "keeper" not in words:
            name, team = _classify_goal(words, team, field)
            name = "own_goal" if (name, team) in objects.values() else name
        elif name_counts[name] > 1:
            name = "_".join(segments[prefix_length:])
        if (name, team) not in objects.values():
            objects[topic] = (name, team)
    if skipped := sorted(segments_by_topic.keys() - objects.keys()):
        bag.add_note(
            f"{bag.path}: skipped {', '.join(skipped[:12])}: each object is read from one topic"
        )
    return objects


def _classify_goal(words: list[str], team: str, field: FieldSettings) -> tuple[str, str]:
    """Return a goal's name and team. A goal that is named after a team is the one it defends."""
    if team in ("own", field.own_goal_color):
        return "own_goal", ""
    if team in ("", field.goal_color):
        return "goal", ""
    if team in words:
        return ("goal", "") if team in OPPONENT_TEAM_LABELS else ("own_goal", team)
    return "goal", team


def _list_pose_topics(bag: BagReader) -> list[str]:
    topics = sorted(name for name, topic in bag.topics.items() if topic.type in POSE_FIELDS)
    if not any(map(_is_ball_topic, topics)):
        topics = [topic for topic in topics if not topic.endswith(_NAVIGATION_GOAL_SUFFIXES)]
    return sorted(topics, key=lambda topic: list(POSE_FIELDS).index(bag.topics[topic].type))


def _is_ball_topic(topic: str) -> bool:
    words = _split_words(_split_topic(topic)[-1])
    return "ball" in words and "boy" not in words


def _split_topic(topic: str) -> tuple[str, ...]:
    """Return the distinct segments of a topic name that are not generic, at least one."""
    segments = (one for one in topic.split("/") if not _GENERIC_SEGMENT_PATTERN.fullmatch(one))
    names = dict.fromkeys(_GENERIC_SUFFIX_PATTERN.sub("", one) for one in segments)
    return tuple(filter(None, names)) or ("robot",)


def _split_words(name: str) -> list[str]:
    return [word.lower() for word in _WORD_PATTERN.findall(name)]
