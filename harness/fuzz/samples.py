"""Small valid files of every format that the project parses."""

import json
import shutil
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import yaml
from mcap.writer import CompressionType, Writer
from rosbags import rosbag1

from harness import inputs
from harness.fuzz import readers
from hmm_imitation import api
from hmm_imitation.messages.definitions import get_message_typestore
from hmm_imitation.messages.image_codecs import encode_jpeg
from hmm_imitation.nodes.base_station.refbox_protocol import encode_frame
from hmm_imitation.perception.verification.network import DEFAULT_WEIGHTS_PATH
from hmm_imitation.recordings.bag.reader import BagReader
from hmm_imitation.recordings.bag.writer import BagWriter
from hmm_imitation.recordings.cameras import save_camera
from hmm_imitation.recordings.mirror_calibration import read_mirror_calibration
from hmm_imitation.sim.mentors import OBSERVER, demonstrate
from hmm_imitation.viewpoint.stage import Viewpoint
from hmm_imitation.world.records import Odometry, Pose, Velocity

_ROOT = Path(__file__).resolve().parents[2]
_MATCH_MINUTES = 0.6
_VERSION_1_CALLS = ("s,START", "S,STOP", "k,MAGENTA Kickoff", "s,START")
_VERSION_2_CALLS = ("START,", "STOP,", "Substitution,robotID:2,Team B", "START,")
_REFBOX_COMMANDS = (
    *({"command": name, "targetTeam": "224.16.32.63"} for name in ("WELCOME", "KICKOFF")),
    *({"command": name, "targetTeam": ""} for name in ("START", "HALF_TIME")),
    {"command": "SUBSTITUTION", "targetTeam": "224.16.32.64", "robotID": 2},
)
_KALIBR_CALIBRATION = """cam0:
  camera_model: omni
  intrinsics: [0.9, 200.0, 200.0, 320.0, 240.0]
  distortion_model: radtan
  distortion_coeffs: [-0.01, 0.001, 0.0001, 0.0001]
  resolution: [640, 480]
"""


class Sample(NamedTuple):
    """The `path` that a user would give, and the function that processes it."""

    path: Path
    read: Callable[[Path], object]


def create_samples(directory: Path) -> dict[str, Sample]:
    """Write the samples; return them by the name in `directory` of the file to mutate."""
    settings = api.Settings()
    viewpoint = Viewpoint(settings)
    with BagWriter(directory / "bag") as bag, BagWriter(directory / "film") as frame_bag:
        for simulator, _ in islice(demonstrate(settings), 6):
            percepts = simulator.sample_percepts(OBSERVER)
            bag.write("/percepts", percepts)
            bag.write("/views", viewpoint.step(percepts))
            frame_bag.write("/odom", simulator.get_odometry(OBSERVER))
            jpeg = encode_jpeg(simulator.render_frame(OBSERVER).image[::16, ::16])
            frame_bag.write_jpeg("/image_raw/compressed", simulator.stamp, jpeg)
    _convert_to_mcap(BagReader(directory / "bag"), "/percepts", directory / "percepts.mcap")
    _convert_to_mcap(BagReader(directory / "film"), "", directory / "frames.mcap")
    _convert_to_sqlite(BagReader(directory / "bag"), "/views", directory / "views.db3")
    _convert_to_ros1(BagReader(directory / "film"), directory / "frames.bag")
    _write_mocap_bag(directory / "mocap.mcap")
    _write_match_log(directory / "log", _VERSION_1_CALLS)
    _write_match_log(directory / "log2", _VERSION_2_CALLS)
    shutil.make_archive(str(directory / "log"), "zip", directory / "log")
    rows = (
        f"{t / 10},{name},{t / 10 + x},{x},0.5,{team},chase"
        for t in range(8)
        for x, (name, team) in enumerate([("ball", ""), ("a", "red"), ("b", "red"), ("c", "blue")])
    )
    table = "\n".join(["t,object,x,y,heading,team,play", "0,goal,9,0,,,", *rows])
    (directory / "tracks.csv").write_text(table)
    _write_period_table(directory / "periods.csv")
    (directory / "mirror.yaml").write_text(_KALIBR_CALIBRATION)
    (directory / "refbox.bin").write_bytes(b"".join(map(encode_frame, _REFBOX_COMMANDS)))
    shutil.copy(DEFAULT_WEIGHTS_PATH, directory / "weights.npz")
    shutil.copy(_ROOT / "config/league_robot.xml", directory / "profile.xml")
    _write_soccer_teams(directory)
    (directory / "mirror.csv").write_text("radius,distance\n50,0.5\n90,1\n130,2.25\n160,4\n")
    (directory / "mirror.txt").write_text(
        "3 -140 0 0.0017\n\n2 220 150\n\n240 320\n\n1 0 0\n\n480 640"
    )
    (directory / "robot.yaml").write_text(yaml.safe_dump(settings.model_dump(mode="json")))
    save_camera(directory / "camera.yaml", simulator.camera)
    api.save_team(
        api.learn_team(inputs.write_observations_table(directory, 400)), directory / "team.npz"
    )
    inputs.write_observations_table(directory, 12)
    inputs.write_skills_file(directory)
    for name in ("team", "skills"):
        shutil.copy(directory / f"{name}.npz", directory / f"other-{name}.npz")
    names_by_reader = {
        readers.read_file: "percepts.mcap frames.mcap mocap.mcap views.db3 frames.bag"
        " bag/bag_0.mcap bag/metadata.yaml log.zip log/m.msl log/m.A.msl log2/m.msl tracks.csv"
        " periods.csv observations.csv robot.yaml camera.yaml other-team.npz other-skills.npz",
        read_mirror_calibration: "mirror.csv mirror.txt mirror.yaml",
        readers.read_soccer_team: "play-team.npz match-team.npz",
        readers.read_refbox_stream: "refbox.bin",
        readers.read_weights: "weights.npz",
        readers.read_dds_profile: "profile.xml",
    }
    return {
        name: Sample(directory / name.split("/")[0], reader)
        for reader, names in names_by_reader.items()
        for name in names.split()
    }


def _write_soccer_teams(directory: Path) -> None:
    """Write a team of format 2, and one of format 3 that also has a coached play."""
    play = _ROOT / "docs/examples/practice.csv"
    api.learn_team(play, output=directory / "play-team.npz")
    api.play_match("wings", "direct", directory / "match", minutes=_MATCH_MINUTES, seed=1)
    team = api.learn_team(directory / "match/tracks.csv")
    api.learn_team(play, add_to=team, output=directory / "match-team.npz")


def _write_period_table(path: Path) -> None:
    """Write tracks with a clock that restarts in each period, and units in the header."""
    rows = (
        f"00:00.{step};{name};{100 * step + 1000 * index};{500 * index};{team};{period}"
        for period in (1, 2)
        for step in range(5)
        for index, (name, team) in enumerate([("ball", ""), ("7", "home"), ("7", "away")])
    )
    path.write_text("\n".join(["Time;Player;x [mm];y [mm];Team;Period", *rows]))


def _write_mocap_bag(path: Path) -> None:
    """Write `Odometry` topics of a ball and two robots."""
    bag_path = path.with_suffix("")
    with BagWriter(bag_path) as bag:
        for step in range(1, 9):
            for index, name in enumerate(("ball", "home1", "away1")):
                odometry = Odometry(step * 10**8, Pose(step / 10 + index, index), Velocity())
                bag.write(f"/{name}/odom", odometry)
    _convert_to_mcap(BagReader(bag_path), "", path)


def _convert_to_mcap(bag: BagReader, topic_filter: str, path: Path) -> None:
    """Write MCAP without compression or checksums, so that mutations reach the message decoder."""
    with path.open("wb") as file:
        writer = Writer(file, chunk_size=2000, compression=CompressionType.NONE, enable_crcs=False)
        writer.start("ros2")
        channels = {
            name: writer.register_channel(
                name, "cdr", writer.register_schema(type_name, "ros2msg", b"")
            )
            for name, (type_name, _) in bag.topics.items()
        }
        for topic, stamp, data in bag.read([topic_filter] if topic_filter else None):
            writer.add_message(channels[topic], stamp, data, stamp)
        writer.finish()


def _convert_to_sqlite(bag: BagReader, topic: str, path: Path) -> None:
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("PRAGMA page_size = 512")
        database.execute("CREATE TABLE topics(id INTEGER PRIMARY KEY, name, type)")
        database.execute("CREATE TABLE messages(id INTEGER PRIMARY KEY, topic_id, timestamp, data)")
        database.execute("INSERT INTO topics VALUES (1, ?, ?)", (topic, bag.topics[topic].type))
        rows = (entry[1:] for entry in bag.read([topic]))
        database.executemany("INSERT INTO messages VALUES (NULL, 1, ?, ?)", rows)


def _convert_to_ros1(bag: BagReader, path: Path) -> None:
    with rosbag1.Writer(path) as writer:
        connections = {
            name: writer.add_connection(name, type_name, typestore=get_message_typestore())
            for name, (type_name, _) in bag.topics.items()
        }
        for topic, stamp, data in bag.read():
            message = get_message_typestore().cdr_to_ros1(data, bag.topics[topic].type)
            writer.write(connections[topic], stamp, message)


def _write_match_log(directory: Path, calls: Sequence[str]) -> None:
    directory.mkdir()
    lines = (
        f"{10**12 + time},00:00(00:00),1st Half,{call}\n"
        for time, call in zip((0, 400, 450, 500), calls, strict=True)
    )
    (directory / "m.msl").write_text("".join(lines))
    for team in "AB":
        states = [
            {
                "teamName": team,
                "timestamp": 10**12 + 100 * step,
                "worldstate": {
                    "robots": [
                        {"id": 2, "pose": [1, step / 9, 0], "intention": "go", "ballEngaged": 1}
                    ],
                    "balls": [{"position": [1, step / 9 + 0.3, 0], "confidence": 1}],
                },
            }
            for step in range(10)
        ]
        (directory / f"m.{team}.msl").write_text(json.dumps(states))
