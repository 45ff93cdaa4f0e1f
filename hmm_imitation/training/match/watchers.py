"""Robots beside the field that record a match through their rendered cameras."""

import math
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from hmm_imitation.perception.stage import Perception
from hmm_imitation.recordings.bag.writer import BagWriter
from hmm_imitation.settings import Settings
from hmm_imitation.sim.match.director import MatchDirector
from hmm_imitation.sim.match.teams import HOME
from hmm_imitation.sim.rendering.renderer import Renderer
from hmm_imitation.viewpoint.stage import Viewpoint
from hmm_imitation.world.camera import create_simulated_camera
from hmm_imitation.world.records import Body, Odometry, Player, Pose, Velocity

MAX_WATCHER_COUNT = 8
_TOUCH_LINE_DISTANCE_M = 0.3


def list_watcher_names(count: int) -> list[str]:
    """Return the names of `count` watchers, which are also those of their bags."""
    return [f"watcher{number}" for number in range(1, count + 1)]


class _Watcher:
    """A stationary robot of the home team. It has no body, so it never changes the match."""

    def __init__(
        self, settings: Settings, name: str, pose: Pose, seed: int, bag: BagWriter
    ) -> None:
        camera = create_simulated_camera(settings.sim.image_width, settings.sim.image_height)
        self._name, self._bag = name, bag
        self._player = Player(Body(name, pose.x, pose.y), HOME, pose.heading, False)
        self._renderer = Renderer(settings, camera, seed)
        self._perception, self._viewpoint = Perception(settings, camera), Viewpoint(settings)
        self._perception.set_pose(pose)

    def record_step(self, director: MatchDirector) -> None:
        scene = director.scene
        frame = self._renderer.render_frame(
            scene._replace(players=(*scene.players, self._player)), self._name
        )
        percepts = self._perception.step(frame, Odometry(scene.stamp, Pose(), Velocity()), False)
        views = self._viewpoint.step(percepts)
        if director.is_scene_running:
            self._bag.write(f"/{self._name}/percepts", percepts)
            self._bag.write(f"/{self._name}/views", views)
            self._bag.write("/game_state", director.get_game_state(HOME))


class Watchers:
    """Observe-only robots, spread along both touch lines. Use it as a context manager.

    Each writes its `percepts` and `views` of running play, and `game_state`, to a bag of its name
    in `directory`.
    """

    def __init__(self, settings: Settings, count: int, directory: Path, seed: int = 0) -> None:
        field = settings.field
        distance = field.width / 2 + min(_TOUCH_LINE_DISTANCE_M, field.border)
        self._watchers = []
        with ExitStack() as bags:
            for index, name in enumerate(list_watcher_names(count)):
                side = 1 if index % 2 else -1
                x = field.length * ((index + 1) / (count + 1) - 0.5)
                pose = Pose(x, side * distance, -side * math.pi / 2)
                bag = bags.enter_context(BagWriter(directory / name, main_robot=name))
                self._watchers.append(_Watcher(settings, name, pose, seed, bag))
            self._bags = bags.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._bags.close()

    def record_step(self, director: MatchDirector) -> None:
        """Let every watcher perceive the current scene. Call it after every step."""
        for watcher in self._watchers:
            watcher.record_step(director)
