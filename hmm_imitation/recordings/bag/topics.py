"""Selection of a bag's robot and input topic, and decoding of the records on a topic."""

from collections.abc import Iterator, Sequence

from hmm_imitation.messages import MESSAGE_TYPES, deserialize_record
from hmm_imitation.recordings.bag.reader import BagReader
from hmm_imitation.recordings.bag.storage.base import SerializedMessage
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.records import Percepts, Views

VIEWS_TYPE, PERCEPTS_TYPE = MESSAGE_TYPES[Views], MESSAGE_TYPES[Percepts]
COMPRESSED_IMAGE_TYPE, RAW_IMAGE_TYPE = "sensor_msgs/msg/CompressedImage", "sensor_msgs/msg/Image"
IMAGE_TYPES = (RAW_IMAGE_TYPE, COMPRESSED_IMAGE_TYPE)


def get_namespace(topic: str) -> str:
    """Return the namespace of `topic`: `r1` for `/r1/views` and `/r1/image_raw/compressed`."""
    return topic.removesuffix("/compressed").rpartition("/")[0].strip("/")


def find_sibling_topic(bag: BagReader, topic: str, name: str, type_name: str) -> str | None:
    """Return the topic `name` of type `type_name` in the namespace of `topic`, or None.

    Parent namespaces are searched too, nearest first.
    """
    parts = get_namespace(topic).split("/")
    by_path = {
        topic_name.strip("/"): topic_name
        for topic_name, topic_info in bag.topics.items()
        if topic_info.type == type_name
    }
    for depth in range(len(parts), -1, -1):
        if sibling := by_path.get("/".join([*parts[:depth], name]).strip("/")):
            return sibling
    return None


def select_topic(
    bag: BagReader, type_priority: Sequence[Sequence[str]], source_name: str | None
) -> str:
    """Select the topic from which a recording is read.

    Args:
        bag: Bag to search. A note is added if other robots could have been selected.
        type_priority: Groups of acceptable message types, highest priority first.
        source_name: Topic or namespace. If None, the bag's main robot or only robot is used.

    Raises:
        InputError: If no topic matches, or the selection is ambiguous.
    """
    rank = {name: priority for priority, group in enumerate(type_priority) for name in group}
    usable = sorted(name for name, topic in bag.topics.items() if topic.type in rank)
    if not usable:
        expected = "frames, percepts or views" if VIEWS_TYPE in rank else "camera frames"
        available = ", ".join(sorted(bag.topics)[:12]) or "none"
        raise InputError(f"{bag.path}: has no {expected}; its topics: {available}")
    usable = _filter_nonempty_topics(bag, usable) or usable
    requested = (bag.main_robot if source_name is None else source_name).strip("/")
    if source_name is not None and (
        exact_matches := [name for name in usable if name.strip("/") == requested]
    ):
        return exact_matches[0]

    # Debug images, and the compressed transport of a raw stream, are not additional cameras.
    sources = [name for name in usable if "debug_image" not in name] or usable
    sources = [
        name for name in sources if name.removesuffix("/compressed") not in set(sources) - {name}
    ]
    in_namespace = [name for name in sources if f"{name.strip('/')}/".startswith(f"{requested}/")]
    candidates = [name for name in in_namespace if get_namespace(name) == requested] or in_namespace
    if not candidates and source_name is not None:
        raise InputError(
            f"{bag.path}: has no {source_name!r}; choose with --source from {', '.join(sources)}"
        )
    candidates = candidates or sources
    best_rank = min(rank[bag.topics[name].type] for name in candidates)
    best_topics = [name for name in candidates if rank[bag.topics[name].type] == best_rank]
    # Views and percepts cover all cameras of one robot, but those of several robots are ambiguous.
    robots = {
        get_namespace(name) for name in candidates if bag.topics[name].type not in IMAGE_TYPES
    }
    if len(best_topics) > 1 or len(robots) > 1:
        alternatives = best_topics if len(robots) <= 1 else sorted(robot or "/" for robot in robots)
        raise InputError(
            f"{bag.path}: has several robots or cameras; "
            f"choose with --source from {', '.join(alternatives)}"
        )
    other_namespaces = {get_namespace(name) or "/" for name in sources} - {
        get_namespace(best_topics[0]) or "/"
    }
    if other_namespaces and source_name is None:
        bag.add_note(
            f"{bag.path}: reading {best_topics[0]}; "
            f"--source chooses another of {', '.join(sorted(other_namespaces))}"
        )
    return best_topics[0]


def _filter_nonempty_topics(bag: BagReader, topics: list[str]) -> list[str]:
    """Return the `topics` that have a message; recorders also list topics that stayed empty."""
    empty_topics = set(topics)
    for entry in bag.read(topics) if len(topics) > 1 else ():
        empty_topics.discard(entry.topic)
        if not empty_topics:
            break
    return [topic for topic in topics if topic not in empty_topics]


def decode_record[Record](
    bag: BagReader, entry: SerializedMessage, record_type: type[Record]
) -> Record | None:
    """Decode `entry`, or report it as malformed and return None, as a node would drop it."""
    try:
        return deserialize_record(record_type, bag.get_cdr_bytes(entry))
    except InputError as error:
        report_malformed_message(bag, entry, error)
        return None


def iter_records[Record](bag: BagReader, topic: str, record_type: type[Record]) -> Iterator[Record]:
    """Yield the records on `topic`, skipping malformed messages."""
    for entry in bag.read([topic]):
        if (record := decode_record(bag, entry, record_type)) is not None:
            yield record


def report_malformed_message(bag: BagReader, entry: SerializedMessage, error: InputError) -> None:
    """Count `entry` in its topic's note on malformed messages, which quotes the first `error`."""
    hashes = bag.malformed_messages[entry.topic]
    hashes.add(hash((entry.stamp, bytes(entry.data))))
    prefix = f"{bag.path}: malformed messages on {entry.topic} are skipped"
    prefix_with_count = f"{prefix}, {len(hashes)} in all"
    for index, note in enumerate(bag.notes):
        if note.startswith(prefix):
            bag.notes[index] = prefix_with_count + note[note.index(";", len(prefix)) :]
            return
    bag.add_note(f"{prefix_with_count}; the first: {error}")
