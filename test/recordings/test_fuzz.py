"""Corrupt files yield a result or an `InputError`. Each defect found by fuzzing has a test."""

import bz2
import io
import json
import sqlite3
import struct
import subprocess
import sys
import zipfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from hmm_imitation import api
from hmm_imitation.nodes.base_station.refbox_protocol import FrameDecoder, RefBoxCommand
from hmm_imitation.offline.sources import open_recording
from hmm_imitation.perception.verification.network import PARAMETER_COUNT, load_networks
from hmm_imitation.recordings import archives
from hmm_imitation.recordings.bag.storage import base
from hmm_imitation.recordings.bag.writer import BagWriter
from hmm_imitation.settings import Settings
from hmm_imitation.teamplay.match.learning.model import MatchModel, OutcomeModel
from hmm_imitation.workflows.info import summarize_path
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.records import Percepts, Status, Views


def test_fuzz_seeds_pass_within_resource_limits():
    command = [sys.executable, "-m", "harness.fuzz", "20", "8"]
    result = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[2])
    assert result.stdout.startswith("0 of "), result.stdout + result.stderr


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b"}", b"("),
        (b"(3,)", b"(" + b"9" * 25 + b",)"),
        (b"(3,)", b"(4000000000000,)"),
        (b"NUMPY", b""),
    ],
)
def test_corrupt_model_array_raises_input_error(tmp_path, old, new):
    path, array = tmp_path / "m.npz", io.BytesIO()
    archives.save_archive(path, archives.Archive("team", {}, {}))
    np.save(array, np.zeros(3))
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("gates.npy", array.getvalue().replace(old, new))
    with pytest.raises(InputError, match=r"m\.npz: damaged"):
        archives.load_archive(path)


def test_oversized_model_is_rejected(tmp_path, monkeypatch):
    archives.save_archive(tmp_path / "m.npz", archives.Archive("team", {}, {"a": np.zeros(9999)}))
    monkeypatch.setattr(archives, "MAX_MODEL_BYTES", 50_000)
    with pytest.raises(InputError, match="may decompress to at most"):
        archives.load_archive(tmp_path / "m.npz")


def test_model_header_with_an_unpaired_surrogate_is_rejected(tmp_path):
    archives.save_archive(tmp_path / "m.npz", archives.Archive("team", {"roles": ["\ud800"]}, {}))
    with pytest.raises(InputError, match=r"m\.npz: damaged"):
        archives.load_archive(tmp_path / "m.npz")


@pytest.mark.parametrize(
    ("section", "fields"),
    [
        (MatchModel, {"field_size": (1e-320, 12)}),
        (MatchModel, {"field_size": (18, 12), "choice_weights": (1e308,) * 23}),
        (OutcomeModel, {"mean": (0,) * 4, "precision": (0,) * 16}),
        (OutcomeModel, {"mean": (0,) * 4, "precision": np.eye(4).ravel(), "count": 10**400}),
    ],
)
def test_team_values_that_overflow_or_are_singular_are_rejected(section, fields):
    with pytest.raises(ValueError, match=r"(greater|less) than or equal|positive definite"):
        section(**fields)


@pytest.mark.parametrize(
    ("body", "expected_text"),
    [
        (np.full(PARAMETER_COUNT, 1e30), "finite weights within"),
        (np.zeros(PARAMETER_COUNT, complex), "finite weights within"),
        (np.zeros(2**24, np.uint8), "at most 16 MiB"),
    ],
)
def test_invalid_classifier_weights_are_rejected(tmp_path, body, expected_text):
    np.savez(tmp_path / "w.npz", body=body, ball=np.zeros(PARAMETER_COUNT))
    with pytest.raises(InputError, match=rf"w\.npz: .*{expected_text}"):
        load_networks(tmp_path / "w.npz")


def test_refbox_command_text_is_printable():
    frame = json.dumps({"command": "A\ud800", "targetTeam": "B\0"}).encode() + b"\0"
    assert list(FrameDecoder().decode_bytes(frame)) == [RefBoxCommand("A\ufffd", "B\ufffd")]


def test_match_log_text_is_printable(tmp_path):
    robots = (
        [{"id": "\ud800", "pose": [1, step / 9, 0], "intention": "a\udc00"}] for step in range(9)
    )
    states = [
        {"timestamp": 100 * step, "worldstate": {"robots": one}} for step, one in enumerate(robots)
    ]
    (tmp_path / "m.A.msl").write_text(json.dumps(states))
    table = api.export(tmp_path / "m.A.msl")
    assert ("A\ufffd", "a\ufffd") in zip(table["object"], table["play"], strict=True)


def test_topic_without_type_is_counted(tmp_path):
    with closing(sqlite3.connect(tmp_path / "a.db3")) as database:
        database.executescript(
            "CREATE TABLE topics(id, name, type); INSERT INTO topics VALUES (1, '/a', NULL);"
            "CREATE TABLE messages(id, topic_id, timestamp, data);"
            "INSERT INTO messages VALUES (1, 1, 5, x'00010000');"
        )
    assert summarize_path(tmp_path / "a.db3")["messages"] == 1


@pytest.mark.parametrize("metadata", ["[" * 600, "rosbag2_bagfile_information: 3", "a: !!int x"])
def test_bag_with_invalid_metadata_is_read(tmp_path, metadata):
    with BagWriter(tmp_path / "b") as bag:
        bag.write("/views", Views(1, None))
    (tmp_path / "b/metadata.yaml").write_text(metadata)
    assert summarize_path(tmp_path / "b")["messages"] == 1


@pytest.mark.parametrize(("mark", "offset"), [(b"PK\1\2", 6), (b"PK\5\6", 18)])
def test_match_archive_with_invalid_version_or_offset_is_rejected(tmp_path, mark, offset):
    with zipfile.ZipFile(tmp_path / "m.zip", "w") as archive:
        archive.writestr("m.msl", "")
    data = bytearray((tmp_path / "m.zip").read_bytes())
    data[data.index(mark) + offset] = 255
    (tmp_path / "m.zip").write_bytes(data)
    with pytest.raises(InputError, match=r"m\.zip: .*copy it again"):
        summarize_path(tmp_path / "m.zip")


def build_ros1_record(data, length=None, **fields):
    def add_length_prefix(content, size=None):
        return struct.pack("<I", size or len(content)) + content

    header = b"".join(
        add_length_prefix(name.encode() + b"=" + value) for name, value in fields.items()
    )
    return add_length_prefix(header) + add_length_prefix(data, length)


def test_ros1_chunk_decompression_is_limited(tmp_path, monkeypatch):
    monkeypatch.setattr(base, "MAX_RECORD_BYTES", 2**20)
    chunk = build_ros1_record(bz2.compress(bytes(2**22)), 2**32 - 1, op=b"\5", compression=b"bz2")
    (tmp_path / "a.bag").write_bytes(b"#ROSBAG V2.0\n" + chunk)
    with pytest.raises(InputError, match=r"a\.bag: a block decompresses to more than"):
        summarize_path(tmp_path / "a.bag")


def test_empty_views_topic_falls_back_to_percepts(tmp_path):
    with BagWriter(tmp_path / "b") as bag:
        bag._add_channel("/views", "hmm_imitation/msg/Views", latched=False)
        bag.write("/percepts", Percepts(7, (), Status()))
    assert [views.stamp for views in open_recording(tmp_path / "b", Settings()).iter_views()] == [7]
