"""Bags with the `GameState` and `Play` layouts of 0.1.0 are read and replayed whole."""

import pytest
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from hmm_imitation.messages import MESSAGE_TYPES, decode_message, deserialize_record
from hmm_imitation.recordings.bag.reader import BagReader
from hmm_imitation.recordings.bag.writer import BagWriter
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.records import GameState, Percepts, Play, Status

GAME_STATE_TYPE = MESSAGE_TYPES[GameState]
RELEASED_GAME_STATE = (
    "std_msgs/Header header\nbool playing\nstring goal_attacked\nstring team_color"
)
GAME_STATES = [
    GameState(1 + index, bool(index % 2), "-x", color)
    for index, color in enumerate(["", "red", "cyan", "green", "yellow", "magenta"])
]


def serialize_released(state, padding=b""):
    store = get_typestore(Stores.ROS2_JAZZY)
    store.register(get_types_from_msg(RELEASED_GAME_STATE, GAME_STATE_TYPE))
    time = store.types["builtin_interfaces/msg/Time"](0, state.stamp)
    header = store.types["std_msgs/msg/Header"](time, "")
    message = store.types[GAME_STATE_TYPE](header, *state[1:4])
    data = bytes(store.serialize_cdr(message, GAME_STATE_TYPE))
    return data + padding * (-len(data) % 4)


@pytest.fixture(scope="module")
def released_bag(tmp_path_factory):
    path = tmp_path_factory.mktemp("released") / "bag"
    with BagWriter(path) as writer:
        for index, state in enumerate(GAME_STATES):
            # Fast DDS pads a message to four bytes without initialising them.
            data, stamp = serialize_released(state, b"\xff"), (index + 1) * 50_000_000
            writer.write_serialized("/r1/game_state", GAME_STATE_TYPE, data, stamp)
            writer.write("/r1/percepts", Percepts(stamp, (), Status()))
    return path


def test_reader_decodes_released_game_states(released_bag):
    bag = BagReader(released_bag)
    entries = list(bag.read(["/r1/game_state"]))
    assert [decode_message(GameState, bag.decode_message(one)) for one in entries] == GAME_STATES
    with pytest.raises(InputError, match="not a valid"):
        bag.decode_message(entries[0]._replace(data=entries[0].data[:-8]))


def test_released_plays_convert_to_the_current_layout(released_directory):
    bag = BagReader(released_directory / "played.mcap")
    entries = list(bag.read(["/r1/play"]))
    assert len(entries) > 100
    for entry in entries:
        upgraded = entry._replace(data=bag.get_cdr_bytes(entry))
        assert len(upgraded.data) > len(entry.data)
        assert bag.get_cdr_bytes(upgraded) == upgraded.data
        play = deserialize_record(Play, upgraded.data)
        assert play.module == bag.decode_message(entry).module
        assert (play.tactic, play.aim) == ("", None)


def test_player_replays_released_game_states(released_bag):
    pytest.importorskip("hmm_imitation.msg", reason="needs ROS 2 and the built messages")
    from harness.ros_rig import open_rig
    from hmm_imitation.nodes.runtime import topics

    with open_rig() as rig:
        received = rig.collect_messages(topics.GAME_STATE)
        rig.start_node("player", bag=released_bag, source="replay", loop=True)
        rig.wait_until(lambda: len(received) >= 2 * len(GAME_STATES))
    assert {decode_message(GameState, one.message) for one in received} == set(GAME_STATES)
