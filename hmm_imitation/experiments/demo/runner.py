"""The end-to-end demo: observe two mentors, learn their skills and team play, and execute it."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from hmm_imitation.experiments.demo.report import write_demo_report
from hmm_imitation.messages.image_codecs import encode_jpeg
from hmm_imitation.offline.sources import open_recording
from hmm_imitation.recordings.bag.writer import BagWriter
from hmm_imitation.recordings.recording import Recording
from hmm_imitation.recordings.skills import Skills, load_skills, save_skills
from hmm_imitation.recordings.teams import load_team, save_team
from hmm_imitation.settings import Settings
from hmm_imitation.sim.mentors import OBSERVER
from hmm_imitation.sim.possessions import (
    BallPossession,
    compute_ball_order,
    extract_possessions,
    format_possessions,
    is_as_shown,
)
from hmm_imitation.sim.simulator import Simulator, SimulatorFactory
from hmm_imitation.teamplay.model import TeamModel
from hmm_imitation.teamplay.soccer.attacks import extract_attacks
from hmm_imitation.teamplay.soccer.learning import learn_from_attacks
from hmm_imitation.training.attack import ATTACK_TIMEOUT_S
from hmm_imitation.training.model_cache import train_skills
from hmm_imitation.training.team import (
    RobotFrame,
    run_attack,
    watch_demonstration,
)
from hmm_imitation.values.module import create_untrained_modules
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.progress import ProgressCallback, discard_progress
from hmm_imitation.world.stamps import to_seconds


class Outcome(Protocol):
    """Result of the learners' attack."""

    @property
    def scored(self) -> bool: ...

    @property
    def seconds(self) -> float: ...

    @property
    def possessions(self) -> tuple[BallPossession, ...]: ...


class DemoResult(NamedTuple):
    """The learners' attack, and the mentors' true possessions with which it is compared."""

    attack: Outcome
    shown_possessions: tuple[BallPossession, ...]

    @property
    def as_shown(self) -> bool:
        """Whether the learners scored after the mentors' order of ball holders."""
        shown_order = compute_ball_order(self.shown_possessions)
        return is_as_shown(self.attack.scored, self.attack.possessions, [shown_order])

    def format_ball_orders(self) -> str:
        """The ball holders of the attack and of the demonstration."""
        played, shown = map(format_possessions, (self.attack.possessions, self.shown_possessions))
        return f"{played}; shown: {shown}"

    def describe_comparison(self) -> str:
        """Say whether the attack matches the demonstration, and compare their ball holders."""
        played, shown = map(format_possessions, (self.attack.possessions, self.shown_possessions))
        verb = "matches" if self.as_shown else "does not match"
        ending = "a goal" if self.attack.scored else "no goal"
        return (
            f"The learners' play {verb} the demonstration. The mentors' ball went {shown}; "
            f"the learners' went {played}, with {ending}."
        )


class LearnedDemo(NamedTuple):
    """What was learned from the recording `watched`. No learner reads `shown_possessions`."""

    watched: Recording
    skills: Skills
    curves: dict[str, list[float]]
    team: TeamModel
    shown_possessions: tuple[BallPossession, ...]


AttackRunner = Callable[[Settings, Path, Path, int, Path, ProgressCallback], Outcome]
"""Runs one attack and records it. Takes settings, behaviours file, team file, seed, bag path and
progress callback.
"""


WorldOpener = Callable[[], AbstractContextManager[SimulatorFactory]]
"""Returns a context manager that provides a simulator factory."""


def _open_builtin_simulator() -> AbstractContextManager[SimulatorFactory]:
    return nullcontext(Simulator)


class DemoFiles(NamedTuple):
    """Paths of the demo's output files."""

    demonstration: Path
    behaviors: Path
    team: Path
    bag: Path
    report: Path


def get_demo_files(output_directory: Path) -> DemoFiles:
    """Return the paths of the demo's files in `output_directory`."""
    names = ("demonstration", "behaviors.npz", "team.npz", "bag", "report.html")
    return DemoFiles(*(output_directory / name for name in names))


def mark_demo_directory(output_directory: Path) -> None:
    """Create `output_directory` and mark it as the demo's.

    Raises:
        InputError: It is unmarked and holds a bag or model under one of the demo's names, which may
            be the user's own.
    """
    marker, files = output_directory / ".demo", get_demo_files(output_directory)
    for path in () if marker.exists() else files:
        if path.exists() and path != files.report:
            raise InputError(
                f"{path}: is not from an earlier demo; choose another output directory"
            )
    output_directory.mkdir(parents=True, exist_ok=True)
    marker.touch()


def run_attack_in_process(
    settings: Settings,
    behaviors: Path,
    team: Path,
    seed: int,
    bag: Path,
    progress: ProgressCallback,
    open_world: WorldOpener = _open_builtin_simulator,
) -> Outcome:
    """The `AttackRunner` that calls the stages directly, without ROS."""
    task = "Playing together"
    with BagWriter(bag, main_robot="r1", replace=True) as writer, open_world() as world:

        def record_frame(robot_frame: RobotFrame) -> None:
            _write_frame(writer, robot_frame)
            progress(task, to_seconds(robot_frame.frame.stamp), ATTACK_TIMEOUT_S)

        modules = load_skills(behaviors).modules
        result = run_attack(settings, modules, load_team(team), seed, record_frame, world)
    progress(task, ATTACK_TIMEOUT_S, ATTACK_TIMEOUT_S)
    return result


def learn_demo(
    files: DemoFiles,
    settings: Settings,
    play_name: str,
    seed: int,
    progress: ProgressCallback = discard_progress,
    open_world: WorldOpener = _open_builtin_simulator,
) -> LearnedDemo:
    """Watch the play `show`, learn from it, and write the demonstration and both model files."""
    task = "Watching the mentors"
    progress(task, 0, None)
    with (
        BagWriter(files.demonstration, main_robot=OBSERVER, replace=True) as writer,
        open_world() as world,
    ):
        for simulator, robot_frame in watch_demonstration(
            settings, create_untrained_modules(settings), play_name, seed, world=world
        ):
            _write_frame(writer, robot_frame, all_stages=False)
            shown_possessions = extract_possessions(simulator.events)
    progress(task, 1, 1)

    # From here on, the watcher's bag is all that the learners know of the demonstration.
    recording = open_recording(files.demonstration, settings)
    skills, curves = train_skills(settings, seed, [recording.iter_views()], progress=progress)
    save_skills(files.behaviors, skills)
    rng = np.random.default_rng(seed)
    attacks = extract_attacks(recording.iter_views(), settings)
    team = learn_from_attacks(
        attacks, skills.basic_plays, settings, rng=rng, progress=progress
    ).model
    save_team(files.team, team, settings)
    return LearnedDemo(recording, skills, curves, team, shown_possessions)


def run_demo(
    output_directory: Path,
    settings: Settings,
    play_name: str,
    seed: int,
    attack_runner: AttackRunner = run_attack_in_process,
    progress: ProgressCallback = discard_progress,
    open_world: WorldOpener = _open_builtin_simulator,
) -> DemoResult:
    """Record a demonstration, learn from it starting with untrained modules, attack, and write the
    report.

    Args:
        output_directory: Directory for the `DemoFiles`.
        settings: Settings of all robots.
        play_name: Team play that the mentors demonstrate.
        seed: Seed of the demonstration, the training and the attack.
        attack_runner: Runs the learners' attack.
        progress: Progress callback.
        open_world: Opens the simulator for the demonstration.

    Returns:
        The result of the learners' attack.
    """
    mark_demo_directory(output_directory)
    files = get_demo_files(output_directory)
    recording, skills, curves, team, shown_possessions = learn_demo(
        files, settings, play_name, seed, progress, open_world
    )
    outcome = attack_runner(settings, files.behaviors, files.team, seed, files.bag, progress)
    result = DemoResult(outcome, shown_possessions)
    progress("Writing the report", 0, 1)
    facts = {
        "Shown": play_name.replace("_", " "),
        "Result": f"goal after {outcome.seconds:.1f} s" if outcome.scored else "no goal",
        "As shown": "yes" if result.as_shown else "no",
        "Seed": seed,
    }
    summary = result.describe_comparison()
    write_demo_report(
        files.report, settings, recording, files.bag, skills.modules, curves, team, facts, summary
    )
    progress("Writing the report", 1, 1)
    return result


def _write_frame(writer: BagWriter, robot_frame: RobotFrame, all_stages: bool = True) -> None:
    """Write one frame's topics. Without `all_stages`, the stage records are limited to percepts and
    views.
    """
    robot, frame, cycle = robot_frame
    writer.write_jpeg(f"/{robot}/image_raw/compressed", frame.stamp, encode_jpeg(frame.image))
    records = {"odom": cycle.percepts.status.odometry, **cycle._asdict()}
    records["announcements"] = records.pop("announcement")
    for topic, record in records.items():
        if record is not None and (all_stages or topic in ("odom", "percepts", "views")):
            writer.write(f"/{robot}/{topic}", record, frame.stamp)
    if cycle.motion is not None:
        writer.write(f"/{robot}/cmd_vel", cycle.motion.velocity, frame.stamp)
