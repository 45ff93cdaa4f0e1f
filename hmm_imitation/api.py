"""Python interface to the commands. docs/python.md has examples.

A table is a dictionary of NumPy columns, which `pandas.DataFrame(table)` accepts. Its columns and
values equal those of the command's CSV file. Invalid input raises `InputError`. Notes that a
command would print are logged as warnings to the `hmm_imitation` logger. Each function imports its
workflow when it is called, because OpenCV and the simulator are slow to import.

Parameters shared by several functions:
    behaviors: File written by `train`; by default the cached default behaviours.
    camera: File written by `calibrate`; required to read camera frames.
    config: YAML file or `Settings`; by default `Settings()`.
    gazebo: Simulate in Gazebo, through its cameras, instead of in the built-in simulator.
    method: `default`, or `paper` for the paper's equations as published.
    report: HTML report to write in addition.
    seed: Seed of all random choices.
    source: Namespace or topic of a bag, or team of a match log or tracks table.
"""

import logging
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from hmm_imitation.recordings import teams
from hmm_imitation.settings import Settings
from hmm_imitation.sim.scripted.strategy import Strategy
from hmm_imitation.teamplay.description import describe
from hmm_imitation.teamplay.model import TeamModel
from hmm_imitation.workflows.options import ReadOptions, resolve_settings
from hmm_imitation.workflows.table_output import AttackTable, MemoryOutput, Table, build_table
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.records import Body, GameState, Motion, Player, Pose, Scene, Velocity

__all__ = [
    "AttackTable",
    "Body",
    "GameState",
    "InputError",
    "Motion",
    "Player",
    "Pose",
    "Scene",
    "Settings",
    "Strategy",
    "Table",
    "TeamModel",
    "Velocity",
    "calibrate",
    "demo",
    "describe",
    "detect",
    "doctor",
    "evaluate",
    "events",
    "export",
    "generate",
    "info",
    "learn_team",
    "load_team",
    "play",
    "play_match",
    "recognize",
    "reproduce",
    "save_team",
    "segment",
    "simulate_attack",
    "train",
]

File = str | os.PathLike[str]
Config = File | Settings | None
"""Path of the robot's YAML file, a `Settings` object, or None for the defaults."""
Team = TeamModel | File | type[Strategy]
"""A team model or its file, a scripted team's name, `module:Class`, or a strategy's class."""

_logger = logging.getLogger("hmm_imitation")


def info(path: File, *, full: bool = False) -> dict[str, Any]:
    """Summarize a recording, model, camera or settings file, as `info --json` does.

    With `full`, every switch of a team model is listed, and not only the first 60.
    """
    from hmm_imitation.workflows.info import summarize_path

    return summarize_path(Path(path), full)


def calibrate(
    frames: File,
    output: File,
    *,
    ball: str,
    mirror: File | None = None,
    mirror_camera: str | None = None,
    ahead: File | None = None,
    left: File | None = None,
    height: float | None = None,
    field: str | None = None,
    goal: str | None = None,
    own_goal: str | None = None,
    team: str | None = None,
    opponent: str | None = None,
    center: tuple[float, float] | None = None,
    force: bool = False,
    source: str | None = None,
    config: Config = None,
) -> Path:
    """Estimate a mirror camera's geometry and colour ranges, and write a camera file.

    Args:
        frames: Image, directory of images, video or bag, captured on the field.
        output: Camera file to write.
        ball: Colour of the ball, such as `orange`.
        mirror: OCamCalib, Kalibr or MEI file, or a table of `radius,distance`.
        mirror_camera: Name of the camera in a Kalibr chain, if not `cam0`.
        ahead: Frame with the ball straight ahead of the robot; requires `left`.
        left: Frame with the ball to the robot's left; requires `ahead`.
        height: Height of the mirror above the ground in metres.
        field: Field length and width in metres, such as `18x12`.
        goal: Colour of the attacked goal.
        own_goal: Colour of the defended goal.
        team: Colour of the own team's markers.
        opponent: Colour of the opponents' markers.
        center: Column and row of the pixel directly below the mirror; estimated by default.
        force: Replace an existing camera file.
        source: Namespace or topic of a bag.
        config: YAML file or `Settings`.

    Returns:
        Path of the preview image, which is written next to `output`.
    """
    from hmm_imitation.workflows.calibrate import run_calibrate

    return run_calibrate(
        Path(frames),
        Path(output),
        _build_read_options(config, None, source),
        ball=ball,
        mirror=_to_optional_path(mirror),
        mirror_camera=mirror_camera,
        ahead=_to_optional_path(ahead),
        left=_to_optional_path(left),
        height=height,
        field=field,
        goal=goal,
        own_goal=own_goal,
        team=team,
        opponent=opponent,
        center=center,
        force=force,
    )


def detect(
    frames: File,
    camera: File | None = None,
    *,
    source: str | None = None,
    config: Config = None,
    fps: float | None = None,
    tracks: bool = True,
    video: File | None = None,
) -> Table:
    """Detect the ball, goals and robots in every frame.

    Args:
        frames: Image, directory of images, video or bag.
        camera: Camera file. Without it, the detections recorded in a bag are listed.
        source: Namespace or topic of a bag.
        config: YAML file or `Settings`.
        fps: Frame rate; it enables tracking across the images of a directory.
        tracks: Include the identity, velocity and uncertainty columns.
        video: Video to write in addition, with the detections drawn on the frames.

    Returns:
        One row per object and frame.
    """
    from hmm_imitation.workflows.detect import run_detect

    output = MemoryOutput()
    run_detect(
        Path(frames),
        output,
        _build_read_options(config, camera, source),
        fps=fps,
        tracks=tracks,
        video=_to_optional_path(video),
    )
    return output.table


def export(
    recording: File, *, camera: File | None = None, source: str | None = None, config: Config = None
) -> Table:
    """Convert a recording to a tracks table: `t`, `object`, `x`, `y`, `heading`, `team`, `play`."""
    from hmm_imitation.workflows.export import run_export

    output = MemoryOutput()
    run_export(Path(recording), output, _build_read_options(config, camera, source))
    return output.table


def events(
    recording: File, *, camera: File | None = None, source: str | None = None, config: Config = None
) -> Table:
    """List the passes, shots and referee's calls, with the columns of the `events` command."""
    from hmm_imitation.workflows.events import run_events

    output = MemoryOutput()
    run_events(Path(recording), output, _build_read_options(config, camera, source))
    return output.table


def recognize(
    recording: File,
    *,
    behaviors: File | None = None,
    camera: File | None = None,
    source: str | None = None,
    config: Config = None,
    method: str = "default",
    report: File | None = None,
    team: TeamModel | File | None = None,
) -> Table:
    """Recognize each observed robot's behaviour at each instant.

    Args:
        recording: Bag, match log, tracks table or frames.
        behaviors: File written by `train`. By default a bag's recorded values are used, or else the
            default behaviours.
        camera: Camera file, required for frames.
        source: Namespace or topic of a bag, or a team.
        config: YAML file or `Settings`.
        method: `default` or `paper`.
        report: HTML report to write in addition.
        team: Team model whose plays the report shows.

    Returns:
        Columns `t`, `agent` and `behavior`, and one column of reliabilities per behaviour.
    """
    from hmm_imitation.workflows.recognize import run_recognize

    output = MemoryOutput()
    run_recognize(
        Path(recording),
        output,
        _build_read_options(config, camera, source),
        behaviors=_to_optional_path(behaviors),
        method=method,
        report=_to_optional_path(report),
        team=None if team is None else _convert_model(team),
    )
    return output.table


def train(
    output: File,
    observe: File | Iterable[File] = (),
    *,
    start: File | None = None,
    camera: File | None = None,
    source: str | None = None,
    config: Config = None,
    seed: int = 0,
    trials: int | None = None,
    method: str | None = None,
    gazebo: bool = False,
    report: File | None = None,
    team: TeamModel | File | None = None,
    opponents: Team | None = None,
    minutes: float | None = None,
    behaviors: File | None = None,
) -> Table:
    """Train the behaviour modules, or a team, and write the result, as the `train` command does.

    Args:
        output: Behaviours file to write, or with `team` the team file.
        observe: Recordings to learn from before the robot's own trials.
        start: Behaviours file to continue from.
        camera: Camera file, required for frames.
        source: Namespace or topic of a bag, or a team.
        config: YAML file or `Settings`.
        seed: Seed of all random choices.
        trials: Overrides the setting `behavior.trials`.
        method: `default` or `paper`; overrides the method in `config`.
        gazebo: Run the trials in Gazebo.
        report: HTML report of the learning curves to write in addition.
        team: Team to improve by own matches, which run under `joblib.parallel_config`.
        opponents: Its opponents, as in `play_match`.
        minutes: Running play of those matches; 60 by default.
        behaviors: Behaviours file with which the team plays.

    Returns:
        The learning curves, with columns `behavior`, `trial` and `success`. With `team`, one row
        per match, with `minutes`, `goal_count` and `opponent_goal_count`.
    """
    if any(option is not None for option in (team, opponents, minutes, behaviors)):
        from hmm_imitation.workflows.teamplay.practice import PracticeResult, run_practice

        unused: dict[str, object] = {"observe": observe or None, "start": start, "trials": trials}
        unused |= {"camera": camera, "source": source, "method": method, "gazebo": gazebo or None}
        scores = run_practice(
            Path(output),
            None if team is None else _convert_model(team),
            None if opponents is None else _convert_team(opponents),
            minutes=minutes,
            behaviors=_to_optional_path(behaviors),
            config=_convert_config(config),
            seed=seed,
            report=_to_optional_path(report),
            unused_options=unused,
        )
        return build_table(PracticeResult._fields, scores)

    from hmm_imitation.workflows.train import run_train

    curves, _ = run_train(
        Path(output),
        _to_paths(observe),
        _build_read_options(config, camera, source),
        start=_to_optional_path(start),
        trials=trials,
        method=method,
        gazebo=gazebo,
        seed=seed,
        report=_to_optional_path(report),
    )
    rows = ((name, *trial) for name, curve in curves.items() for trial in enumerate(curve, 1))
    return build_table(("behavior", "trial", "success"), rows)


def evaluate(
    behaviors: File | None = None,
    *,
    starts: int = 20,
    config: Config = None,
    seed: int = 0,
    team: TeamModel | File | None = None,
    opponents: Team | None = None,
    robots: int | None = None,
    only: str | Iterable[str] = (),
    rendered: bool = False,
    gazebo: bool = False,
    report: File | None = None,
) -> Table:
    """Simulate each behaviour, or attacks by a team, from new initial states.

    Args:
        behaviors: File written by `train`.
        starts: Number of trials per behaviour, or of attacks by `team`.
        config: YAML file or `Settings`.
        seed: Seed of all random choices.
        team: Team model to evaluate instead of the individual behaviours.
        opponents: Team to play against `team`, as in `play_match`.
        robots: Number of robots in `team`, from 1 to 5; by default one per role.
        only: Names of the behaviours to evaluate; by default all.
        rendered: Perceive rendered frames instead of noisy tracks. A team always does.
        gazebo: Run the trials in Gazebo.
        report: HTML report to write in addition.

    Returns:
        Columns `behavior` and `success`, the fraction of successful trials. With `team`, the first
        column is `criterion`, such as `scored`.
    """
    from hmm_imitation.workflows.evaluate import run_evaluate

    success_rates = run_evaluate(
        _to_optional_path(behaviors),
        team=None if team is None else _convert_model(team),
        opponents=None if opponents is None else _convert_team(opponents),
        robots=robots,
        only=[only] if isinstance(only, str) else list(only),
        starts=starts,
        rendered=rendered,
        gazebo=gazebo,
        config=_convert_config(config),
        seed=seed,
        report=_to_optional_path(report),
    )
    header = ("behavior" if team is None else "criterion", "success")
    return build_table(header, success_rates.items())


def play(
    model: TeamModel | File,
    seeds: Iterable[int],
    *,
    behaviors: File | None = None,
    config: Config = None,
) -> Table:
    """Simulate one attack by the team `model` for each of `seeds`.

    Returns:
        Columns `seed`, `scored`, `passes`, `seconds` and `as_shown`. `as_shown` is true for a goal
        after the same order of ball holders as in a demonstration.
    """
    from hmm_imitation.workflows.evaluate import run_attacks

    seed_list = list(seeds)
    attacks = run_attacks(
        _convert_model(model),
        seed_list,
        behaviors=_to_optional_path(behaviors),
        config=_convert_config(config),
    )
    rows = (
        (seed, attack.scored, attack.passes, attack.seconds, attack.as_shown)
        for seed, attack in zip(seed_list, attacks, strict=True)
    )
    return build_table(("seed", "scored", "passes", "seconds", "as_shown"), rows)


def simulate_attack(
    team: TeamModel | File,
    *,
    start: File | None = None,
    replay: str | Iterable[str] = (),
    opponents: Team | None = None,
    report: File | None = None,
    rendered: bool = False,
    gazebo: bool = False,
    config: Config = None,
    behaviors: File | None = None,
    seed: int = 0,
) -> AttackTable:
    """Simulate one attack by `team` from open play, as the `simulate` command does.

    Args:
        team: Team model, or its file.
        start: Tracks table whose first instant places the ball and every robot. Robots of other
            teams follow their tracks. By default, one robot per role starts in the own half.
        replay: Names of teammates in `start` that follow their tracks too.
        opponents: Team to add to the field, as in `play_match`.
        report: HTML report to write, which lays the attack over its demonstration.
        rendered: Perceive rendered frames instead of noisy tracks.
        gazebo: Simulate in Gazebo, through its cameras.
        config: YAML file or `Settings`.
        behaviors: File written by `train`.
        seed: Seed of all random choices.

    Returns:
        The true positions, with the columns of `export`. Its attribute `result` has `scored`,
        `as_shown`, `fouls`, `kicks` and `is_legal_goal`.
    """
    from hmm_imitation.workflows.simulate import SimulateOptions, run_simulate

    options = SimulateOptions(
        _convert_model(team),
        start=_to_optional_path(start),
        replay=[replay] if isinstance(replay, str) else list(replay),
        opponents=None if opponents is None else _convert_team(opponents),
        report=_to_optional_path(report),
        rendered=rendered,
        gazebo=gazebo,
        config=_convert_config(config),
        behaviors=_to_optional_path(behaviors),
        seed=seed,
    )
    output = MemoryOutput()
    result = run_simulate(options, output, on_note=_logger.warning)
    table = AttackTable(output.table)
    table.result = result
    return table


def play_match(
    team: Team,
    opponents: Team,
    output: File | None = None,
    *,
    minutes: float = 10.0,
    robots: int | None = None,
    opponent_robots: int | None = None,
    watchers: int = 0,
    rendered: bool = False,
    gazebo: bool = False,
    config: Config = None,
    behaviors: File | None = None,
    seed: int = 0,
) -> dict[str, Any]:
    """Play a refereed match, as the `match` command does.

    Args:
        team: Home, which attacks +x: a team model or its file, `direct`, `possession`, `wings`,
            `goalkeeper`, `goalkeeper_and_defender`, `still`, `unwatched`, `module:Class`, or a
            class that implements `Strategy`.
        opponents: Away, as for `team`.
        output: Directory for `tracks.csv`, `events.csv`, `report.html` and `result.json`. An
            earlier match in it is replaced. With None, nothing is written.
        minutes: Total running play of both halves.
        robots: Number of home robots, 2 to 5. By default 5, or the scripted team's own number.
        opponent_robots: Number of away robots.
        watchers: Number of robots beside the field that each record a bag in `output`.
        rendered: Perceive rendered frames instead of noisy tracks.
        gazebo: Simulate in Gazebo, through its cameras.
        config: YAML file or `Settings`.
        behaviors: File written by `train`.
        seed: Seed of all random choices.

    Returns:
        The content of `result.json`, such as `home_goal_count` and `away_foul_count`.
    """
    from hmm_imitation.workflows.match.play import MatchOptions, run_match

    options = MatchOptions(
        _convert_team(team),
        _convert_team(opponents),
        minutes,
        output=_to_optional_path(output),
        robots=robots,
        opponent_robots=opponent_robots,
        watchers=watchers,
        rendered=rendered,
        gazebo=gazebo,
        config=_convert_config(config),
        behaviors=_to_optional_path(behaviors),
        seed=seed,
    )
    return run_match(options)


def learn_team(
    recordings: File | Iterable[File],
    *,
    behaviors: File | None = None,
    camera: File | None = None,
    source: str | None = None,
    config: Config = None,
    method: str = "default",
    states: int | None = None,
    discover: int | None = None,
    seed: int = 0,
    output: File | None = None,
    report: File | None = None,
    add_to: TeamModel | File | None = None,
    name: str | None = None,
) -> TeamModel:
    """Learn a team model from demonstrations or matches, as `teamplay learn` does.

    Args:
        recordings: One or more recordings or observations tables.
        behaviors: File written by `train`, which supplies the basic plays for soccer.
        camera: Camera file, required for frames.
        source: Namespace or topic of a bag, or a team.
        config: YAML file or `Settings`.
        method: `default` or `paper`.
        states: Number of HMM states of each newly learned play; chosen from the data by default.
        discover: Number of plays to discover without labels.
        seed: Seed of all random choices.
        output: Team model file to write in addition.
        report: HTML report to write in addition.
        add_to: Team to whose tactics the recorded play is added; its file is left unchanged.
        name: Name of the added play; by default the stem of the recording's name.
    """
    from hmm_imitation.workflows.teamplay.learn import run_learn

    return run_learn(
        _to_paths(recordings),
        _to_optional_path(output),
        _build_read_options(config, camera, source),
        behaviors=_to_optional_path(behaviors),
        method=method,
        states=states,
        discover=discover,
        seed=seed,
        report=_to_optional_path(report),
        add_to=None if add_to is None else _convert_model(add_to),
        name=name,
    )


def segment(
    recording: File,
    model: TeamModel | File,
    *,
    camera: File | None = None,
    source: str | None = None,
    config: Config = None,
    report: File | None = None,
) -> Table:
    """Infer each agent's play at each instant: `t`, `agent`, `play` and `probability`."""
    from hmm_imitation.workflows.teamplay.segment import run_segment

    output = MemoryOutput()
    run_segment(
        Path(recording),
        _convert_model(model),
        output,
        _build_read_options(config, camera, source),
        report=_to_optional_path(report),
    )
    return output.table


def generate(model: TeamModel | File, steps: int = 1000, *, seed: int = 0) -> Table:
    """Sample `steps` steps from `model`: `t`, `agent`, `play`, then the observation columns."""
    from hmm_imitation.workflows.teamplay.generate import run_generate

    output = MemoryOutput()
    run_generate(_convert_model(model), output, steps=steps, seed=seed)
    return output.table


def demo(
    output: File = "out/demo",
    *,
    show: str = "pass_and_shoot",
    ros: bool = False,
    gazebo: bool = False,
    config: Config = None,
    seed: int = 0,
) -> dict[str, Any]:
    """Observe two mentors, learn their skills and team play, execute it, and write a report.

    Args:
        output: Directory for the bags, the models and the report.
        show: Play to demonstrate: `pass_and_shoot`, `direct_shot` or `give_and_go`.
        ros: Run the learners as ROS 2 nodes.
        gazebo: Simulate in Gazebo.
        config: YAML file or `Settings`.
        seed: Seed of all random choices.

    Returns:
        `scored`, `seconds` and `as_shown` of the learners' attack, and the path of the `report`.
    """
    from hmm_imitation.workflows.demo import run_demo

    result, report = run_demo(
        Path(output), show=show, ros=ros, gazebo=gazebo, config=_convert_config(config), seed=seed
    )
    return {
        "scored": result.attack.scored,
        "seconds": result.attack.seconds,
        "as_shown": result.as_shown,
        "report": report,
    }


def reproduce(experiment: str, output: File, *, seed: int = 0) -> str:
    """Run the experiment `tamura`, `noda-1` or `noda-2`, writing to the directory `output`.

    Returns:
        The text that the command prints: the results of the paper's and of the default method.
    """
    from hmm_imitation.workflows.reproduce import run_reproduce

    return run_reproduce(experiment, Path(output), seed=seed)


def doctor(namespace: str = "", *, config: Config = None, seconds: float = 3.0) -> Table:
    """Check the topics of the robot running in `namespace` for `seconds`. Requires ROS 2.

    Returns:
        Columns `level`, `subject` and `message`. The level `FAULT` marks a failed check.
    """
    from hmm_imitation.workflows.doctor import run_doctor

    findings = run_doctor(namespace, config=_convert_config(config), seconds=seconds)
    return build_table(("level", "subject", "message"), findings)


def load_team(path: File) -> TeamModel:
    """Read a team model file."""
    return teams.load_team(Path(path))


def save_team(model: TeamModel, path: File, *, config: Config = None) -> None:
    """Write `model` to `path`, with `config` as the settings that it was learned under."""
    teams.save_team(Path(path), model, resolve_settings(_convert_config(config)))


def _to_optional_path(file: File | None) -> Path | None:
    return None if file is None else Path(file)


def _to_paths(files: File | Iterable[File]) -> list[Path]:
    return [Path(files)] if isinstance(files, str | os.PathLike) else [Path(item) for item in files]


def _convert_config(config: Config) -> Path | Settings | None:
    return config if isinstance(config, Settings) else _to_optional_path(config)


def _convert_model(model: TeamModel | File) -> TeamModel | Path:
    return model if isinstance(model, TeamModel) else Path(model)


def _convert_team(team: Team) -> TeamModel | Path | str | type[Strategy]:
    return Path(team) if isinstance(team, os.PathLike) else team


def _build_read_options(config: Config, camera: File | None, source: str | None) -> ReadOptions:
    return ReadOptions(_convert_config(config), _to_optional_path(camera), source, _logger.warning)
