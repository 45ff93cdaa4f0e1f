"""Functions that process one sample as the commands or the nodes would."""

import json
from collections import deque
from pathlib import Path

import numpy as np

from hmm_imitation import api
from hmm_imitation.nodes.base_station.refbox_protocol import FrameDecoder, RefBoxCommand
from hmm_imitation.nodes.base_station.referee_state import RefereeStateMachine
from hmm_imitation.nodes.runtime.dds_profile import PROFILE_VARIABLES, build_profile
from hmm_imitation.perception.verification import network
from hmm_imitation.recordings.table.csv_io import write_table
from hmm_imitation.recordings.video.frames import FrameReader
from hmm_imitation.report.page import write_report
from hmm_imitation.training.attack import Attack, AttackSetup
from hmm_imitation.training.model_cache import get_default_skills

_SEGMENT_BYTES = 50
_ATTACK_STEP_COUNT = 25
_SETTINGS = api.Settings(sim={"frame_rate": 10})


def read_file(path: Path) -> None:
    """Run `info`, and the commands that take this kind of file, with the models beside it."""
    directory, summary = path.parent, api.info(path)
    json.dumps(summary, allow_nan=False)
    if path.stem == "frames":
        deque(FrameReader(path), 0)
    elif summary["kind"] in ("bag", "tracks", "match log"):
        table = api.export(path)
        write_table(directory / "export.csv", list(table), zip(*table.values(), strict=True))
        api.recognize(path, behaviors=directory / "skills.npz", report=directory / "report.html")
    elif summary["kind"] == "observations":
        api.segment(path, directory / "team.npz")
    elif summary["kind"] == "team model":
        api.generate(path, 20)
    elif summary["kind"] == "behaviour modules":
        api.recognize(directory / "tracks.csv", behaviors=path)


def read_soccer_team(path: Path) -> None:
    """Describe a team of format 2 or 3, and let its robots start an attack against opponents."""
    json.dumps(api.info(path, full=True), allow_nan=False, ensure_ascii=False).encode()
    team, modules = api.load_team(path), get_default_skills(api.Settings()).modules
    write_report(path.with_name("report.html"), "Team", team=team)
    setup = AttackSetup(opponents="goalkeeper_and_defender", robot_count=3 if team.match else None)
    attack = Attack(_SETTINGS, modules, team, 0, setup)
    for _ in range(_ATTACK_STEP_COUNT):
        attack.step()


def read_refbox_stream(path: Path) -> None:
    """Feed the bytes in `path` to the base station's decoder and state machine, in segments."""
    data, decoder, referee = path.read_bytes(), FrameDecoder(), RefereeStateMachine(10.0)
    for start in range(0, len(data), _SEGMENT_BYTES):
        for event in decoder.decode_bytes(data[start : start + _SEGMENT_BYTES]):
            if isinstance(event, RefBoxCommand):
                referee.handle_command(event.command, event.target_team, start, event.robot_id)
            referee.get_game_state(start)
            # rclpy's logger and message fields raise on text that is not valid Unicode.
            if not (text := f"{referee.last_command}{referee.team_id}").isprintable():
                raise ValueError(f"{text!a} is not printable")


def read_weights(path: Path) -> None:
    """Load the classifier's weights, bypassing their cache, and classify one patch."""
    patches = np.full((1, network.PATCH_SIZE_PX, network.PATCH_SIZE_PX, 3), 200, np.uint8)
    transforms = np.eye(3, dtype=np.float32)[None] / 255
    for parameters in network.load_networks.__wrapped__(path):
        if not np.isfinite(network.classify_patches(parameters, patches, transforms)).all():
            raise ValueError("the class probabilities are not finite")


def read_dds_profile(path: Path) -> None:
    """Merge the profile in `path` with the packaged one."""
    build_profile(dict.fromkeys(PROFILE_VARIABLES.values(), str(path)))
