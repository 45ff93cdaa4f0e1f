import json
import shutil
import sqlite3
import subprocess
import sys

import numpy as np
import pytest
import zstandard
from mcap.reader import make_reader
from mcap.writer import CompressionType, Writer
from mcap_ros2.decoder import DecoderFactory
from rosbags import rosbag1, rosbag2

from hmm_imitation.recordings.bag.reader import BagReader
from hmm_imitation.recordings.bag.writer import BagWriter
from hmm_imitation.recordings.format_detection import is_bag
from hmm_imitation.workflows.info import summarize_path
from hmm_imitation.world.errors import InputError

PAYLOADS = [b"\0\1\0\0" + np.random.default_rng(i).bytes(2000) for i in range(200)]
EXPECTED_MESSAGE_COUNTS = {
    "evo/nav2_turtlebot.mcap": 8197,
    "evo/tf_example": 518,
    "evo/tf_example.bag": 518,
    "fiducials/aruco_images.bag": 16,
    "fiducials/aruco_transforms.db3": 1,
    **dict.fromkeys([f"ros1_cruise/example{end}.bag" for end in ("", "-bz2", "-lz4")], 8647),
    "ros1_cruise/no-messages.bag": 0,
    **dict.fromkeys([f"rosbag2/cdr_test_v{version}" for version in (1, 3, 4)], 7),
    "rosbag2/empty_bag": 0,
    "rosbag2/file_compression": 775,
    "rosbag2/message_compression": 1127,
    "rosbag2/zstd_file_2022": 0,
    **{
        f"rosbag2/{storage}_{name}": count
        for storage in ("mcap", "sqlite3")
        for name, count in (("service_events", 10), ("talker", 20), ("wbag", 6074))
    },
}


def write_mcap(path, stamps=range(200), **options):
    with path.open("wb") as file:
        writer = Writer(file, **options)
        writer.start("ros2")
        channel = writer.register_channel(
            "/a", "cdr", writer.register_schema("x/msg/Y", "ros2msg", b"")
        )
        for stamp in stamps:
            writer.add_message(channel, stamp, PAYLOADS[stamp], stamp)
        writer.finish()


def write_sqlite(path, journal="OFF"):
    database = sqlite3.connect(path)
    database.execute(f"PRAGMA journal_mode = {journal}")
    database.execute("CREATE TABLE topics(id INTEGER PRIMARY KEY, name, type)")
    database.execute("CREATE TABLE messages(id INTEGER PRIMARY KEY, topic_id, timestamp, data)")
    database.execute("INSERT INTO topics VALUES (1, '/a', 'x/msg/Y')")
    database.executemany("INSERT INTO messages VALUES (NULL, 1, ?, ?)", enumerate(PAYLOADS))
    database.commit()
    return database


def write_ros1(path, compression=None):
    writer = rosbag1.Writer(path)
    writer.chunk_threshold = 30_000
    if compression is not None:
        writer.set_compression(compression)
    with writer:
        connection = writer.add_connection("/a", "x/msg/Y", msgdef="", md5sum="0")
        for stamp, payload in enumerate(PAYLOADS):
            writer.write(connection, stamp, payload)


WRITERS = {
    "one_plain_chunk.mcap": lambda path: write_mcap(path, compression=CompressionType.NONE),
    "zstd.mcap": lambda path: write_mcap(path, chunk_size=30_000),
    "lz4.mcap": lambda path: write_mcap(path, chunk_size=30_000, compression=CompressionType.LZ4),
    "unchunked.mcap": lambda path: write_mcap(path, use_chunking=False),
    "a.db3": lambda path: write_sqlite(path).close(),
    "plain.bag": write_ros1,
    "bz2.bag": lambda path: write_ros1(path, rosbag1.Writer.CompressionFormat.BZ2),
}


def read_payloads(bag):
    return [entry.data for entry in bag.read()]


def test_every_real_bag_opens_with_all_its_messages(data_directory):
    summaries = {
        path.relative_to(data_directory / "bags").as_posix(): summarize_path(path)
        for path in data_directory.glob("bags/*/*")
        if is_bag(path)
    }
    assert {
        name: summaries[name]["messages"] for name in EXPECTED_MESSAGE_COUNTS
    } == EXPECTED_MESSAGE_COUNTS
    assert not any(summary["notes"] for summary in summaries.values())


@pytest.mark.parametrize("name", ["message_compression", "file_compression"])
def test_compressed_messages_decode_in_order_even_without_metadata(data_directory, tmp_path, name):
    shutil.copytree(
        data_directory / "bags/rosbag2" / name,
        tmp_path / "b",
        ignore=shutil.ignore_patterns("*.yaml"),
    )
    bag = BagReader(tmp_path / "b")
    numbers = [int(bag.decode_message(entry).data.split()[-1]) for entry in bag.read(["/topic"])]
    assert len(numbers) > 300
    assert numbers == sorted(numbers)
    assert "metadata.yaml" in bag.notes[0]


@pytest.mark.parametrize("name", WRITERS)
def test_truncated_file_yields_complete_messages_and_a_note(tmp_path, name):
    path = tmp_path / name
    WRITERS[name](path)
    assert read_payloads(BagReader(path)) == PAYLOADS
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    bag = BagReader(path)
    read_back = read_payloads(bag)
    assert 130 < len(read_back) < 160
    assert read_back == PAYLOADS[: len(read_back)]
    assert "only complete messages" in bag.notes[0]


@pytest.mark.parametrize("name", WRITERS)
def test_random_corruption_yields_messages_or_input_error(tmp_path, name):
    path, rng = tmp_path / name, np.random.default_rng(0)
    WRITERS[name](path)
    original, opened_count = np.frombuffer(path.read_bytes(), np.uint8), 0
    for _ in range(12):
        corrupted = original.copy()
        offsets = np.r_[
            rng.integers(20, 5000, 3), rng.integers(-2000, 0, 3), rng.integers(0, len(original), 20)
        ]
        corrupted[offsets] = rng.integers(0, 256, len(offsets))
        path.write_bytes(corrupted.tobytes())
        try:
            opened_count += summarize_path(path)["messages"] <= len(PAYLOADS)
        except InputError as error:
            assert str(path) in str(error)
    assert opened_count


def test_corrupt_chunk_loses_only_its_own_messages(tmp_path):
    write_mcap(path := tmp_path / "a.mcap", chunk_size=30_000, compression=CompressionType.NONE)
    path.write_bytes(path.read_bytes().replace(PAYLOADS[100], PAYLOADS[0]))
    bag = BagReader(path)
    read_back = read_payloads(bag)
    assert 180 < len(read_back) < 200
    assert read_back[-1] == PAYLOADS[-1]
    assert "damaged chunk" in bag.notes[0]


def test_messages_are_read_in_chronological_order(tmp_path):
    write_mcap(tmp_path / "a.mcap", [*range(0, 200, 2), *range(1, 200, 2)], chunk_size=30_000)
    assert read_payloads(BagReader(tmp_path / "a.mcap")) == PAYLOADS


def test_sqlite_journal_is_read_without_modifying_the_bag(tmp_path):
    (tmp_path / "live").mkdir()
    database = write_sqlite(tmp_path / "live/a.db3", "WAL")
    unclosed_copy = shutil.copytree(tmp_path / "live", tmp_path / "killed")
    database.close()
    before = {file: file.read_bytes() for file in unclosed_copy.iterdir()}
    assert read_payloads(BagReader(unclosed_copy)) == PAYLOADS
    assert {file: file.read_bytes() for file in unclosed_copy.iterdir()} == before


def test_killed_bag_writer_loses_at_most_one_second(tmp_path):
    script = f"""
import os, pathlib
from hmm_imitation.recordings.bag.writer import BagWriter
from hmm_imitation.world.records import Views
bag = BagWriter(pathlib.Path({str(tmp_path / "b")!r}), "r2")
for frame in range(100):
    bag.write("/r2/views", Views(frame * 10**8, None))
os._exit(0)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
    summary = summarize_path(tmp_path / "b")
    assert 90 <= summary["messages"] < 100
    assert summary["main_robot"] == "r2"
    assert any("truncated" in note for note in summary["notes"])


def test_third_party_libraries_read_written_bag(observer_bag, simulated_demonstration):
    with next(observer_bag.glob("*.mcap")).open("rb") as file:
        reader = make_reader(file, validate_crcs=True, decoder_factories=[DecoderFactory()])
        messages = [
            message.decoded_message for message in reader.iter_decoded_messages(["/r1/views"])
        ]
    assert [decoded.own[0].ball[0].x for decoded in messages] == [
        views.own.ball.x for views in simulated_demonstration.views
    ]
    with rosbag2.Reader(observer_bag) as reader:
        assert (
            reader.message_count
            == len(list(reader.messages()))
            == 2 * len(simulated_demonstration.views)
        )


def test_writer_replaces_only_a_bag_and_only_on_request(tmp_path):
    BagWriter(tmp_path / "b").close()
    with pytest.raises(InputError, match="not empty"):
        BagWriter(tmp_path / "b")
    BagWriter(tmp_path / "b", replace=True).close()
    (tmp_path / "b/notes.txt").touch()
    with pytest.raises(InputError, match="not empty"):
        BagWriter(tmp_path / "b", replace=True)


def test_missing_storage_file_is_reported(tmp_path, data_directory):
    shutil.copytree(
        data_directory / "bags/rosbag2/mcap_wbag",
        tmp_path / "b",
        ignore=shutil.ignore_patterns("*_2.mcap"),
    )
    notes = summarize_path(tmp_path / "b")["notes"]
    assert "wbag_2.mcap: is missing" in notes[0]
    assert "lists 6074 messages" in notes[1]


def test_excessive_compression_ratio_is_rejected(tmp_path):
    file = (tmp_path / "a.db3.zstd").open("wb")
    with zstandard.ZstdCompressor(1).stream_writer(file, size=600 * 2**20) as compressor:
        for _ in range(600):
            compressor.write(bytes(2**20))
    with pytest.raises(InputError, match="decompresses to more than"):
        BagReader(tmp_path / "a.db3.zstd")


def test_info_does_not_import_numba_opencv_or_scipy(
    run_cli, observer_bag, simulated_demonstration, monkeypatch
):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    result = run_cli("info", observer_bag, "--json")
    assert json.loads(result.stdout)["messages"] == 2 * len(simulated_demonstration.views)
    imported_modules = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "numpy" in imported_modules
    assert not imported_modules & {"numba", "cv2", "scipy"}


def test_info_rejects_file_that_is_not_a_bag(run_cli, tmp_path):
    (tmp_path / "a.mcap").write_text("hello")
    assert "a.mcap: is not an MCAP" in run_cli("info", tmp_path / "a.mcap", fails=True).stderr
