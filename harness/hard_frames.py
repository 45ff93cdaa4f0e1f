"""The frames of `omni/hard_frames.csv`, and checks for the fault that each one's remark names."""

import csv
import math
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hmm_imitation.world.camera import Camera

HIT_RADIUS_PX = 12.0
_GOAL_RADIUS_PX = 35.0
_CENTER_RADIUS_PX = 6.0
_BODY_KINDS = ("obstacle", "teammate", "opponent")


class HardFrame(NamedTuple):
    """One frame's ball and model-labelled content. Positions are (column, row).

    Attributes:
        file: Path below `omni`.
        ball: None if no ball is on the field.
        goals: Position of each goal that must be detected, by kind.
        center: The nadir, if it is checked.
        circle_radius: Inner radius of a centre circle that the body mask must leave free.
        person: Position and radius of a person, who must be exactly one obstacle.
        is_empty: Whether nothing stands on the field.
    """

    file: str
    ball_color: str
    ball: tuple[float, float] | None
    goals: tuple[tuple[str, tuple[float, float]], ...] = ()
    center: tuple[float, float] | None = None
    circle_radius: float = math.inf
    person: tuple[tuple[float, float], float] | None = None
    is_empty: bool = False


_CONTENT_BY_FILE = {
    "nubot/lab.png": {"center": (252, 236), "circle_radius": 47.0, "is_empty": True},
    "nubot/three_struts.jpg": {"goals": (("goal", (148, 195)), ("own_goal", (482, 362)))},
    "tku/ball_near.png": {
        "center": (320, 246),
        "goals": (("goal", (430, 137)), ("own_goal", (215, 362))),
    },
    "tku/person.png": {"goals": (("own_goal", (372, 408)),), "person": ((425, 190), 70.0)},
}


def load_hard_frames(data_directory: Path) -> list[HardFrame]:
    """Return the rows of `omni/hard_frames.csv`, with the content that their remarks refer to."""
    with (data_directory / "omni/hard_frames.csv").open(newline="") as file:
        return [
            HardFrame(
                row["file"],
                row["ball_color"],
                (float(row["column"]), float(row["row"])) if row["row"] else None,
                **_CONTENT_BY_FILE.get(row["file"], {}),
            )
            for row in csv.DictReader(file)
        ]


def list_faults(
    frame: HardFrame,
    camera: Camera,
    detections: list[tuple[str, float, float]],
    to_original: Callable[[tuple[float, float]], tuple[float, float]] = tuple,
) -> list[str]:
    """Return what is wrong with `camera` and the `detections` (kind, column, row) of `frame`.

    `to_original` maps a pixel of a transformed copy to the labelled frame.
    """

    def list_positions(*kinds: str) -> list[tuple[float, float]]:
        return [to_original((column, row)) for kind, column, row in detections if kind in kinds]

    def count_near(position: tuple[float, float], radius: float, *kinds: str) -> int:
        return sum(math.dist(position, other) <= radius for other in list_positions(*kinds))

    faults = [
        f"{kind} missed"
        for kind, position in frame.goals
        if not count_near(position, _GOAL_RADIUS_PX, kind)
    ]
    if frame.ball is None and list_positions("ball"):
        faults.append("false ball")
    if frame.ball is not None and not count_near(frame.ball, HIT_RADIUS_PX, "ball"):
        faults.append("ball missed")
    if frame.center and math.dist(to_original(camera.center), frame.center) > _CENTER_RADIUS_PX:
        faults.append("centre misplaced")
    scale = math.dist(to_original((0, 0)), to_original((1, 0)))
    if scale * np.max(camera.body) > frame.circle_radius:
        faults.append("centre circle masked")
    if frame.is_empty and list_positions(*_BODY_KINDS):
        faults.append("phantom obstacle")
    if frame.person and count_near(*frame.person, "obstacle") != 1:
        faults.append("person is not one obstacle")
    return faults
