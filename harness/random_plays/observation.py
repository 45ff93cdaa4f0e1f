"""Recording a random play through an observer's rendered camera."""

from pathlib import Path

from harness.random_plays.generator import RandomPlay
from harness.random_plays.playback import OBSERVER_NAME, replay_play
from hmm_imitation.perception.stage import Perception
from hmm_imitation.recordings.bag.writer import BagWriter
from hmm_imitation.settings import Settings


def record_observed_play(play: RandomPlay, settings: Settings, bag_directory: Path) -> None:
    """Write a bag with the percepts of a robot that stands beside `play` and watches it."""
    perception = None
    with BagWriter(bag_directory, main_robot=OBSERVER_NAME) as writer:
        for simulator in replay_play(play, settings):
            perception = perception or Perception(settings, simulator.camera)
            frame = simulator.render_frame(OBSERVER_NAME)
            percepts = perception.step(frame, simulator.get_odometry(OBSERVER_NAME))
            writer.write(f"/{OBSERVER_NAME}/percepts", percepts)
