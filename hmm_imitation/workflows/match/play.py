"""Validates the options of `match`, plays the match and leaves its files."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from hmm_imitation.recordings.events import EventCollector
from hmm_imitation.sim.match.teams import MAX_ROBOT_COUNT
from hmm_imitation.training.match.controllers import Side, Team
from hmm_imitation.training.match.runner import Match
from hmm_imitation.training.match.watchers import MAX_WATCHER_COUNT, Watchers
from hmm_imitation.training.model_cache import load_skills_or_default
from hmm_imitation.workflows.match.directory import stage_match_files, validate_match_directory
from hmm_imitation.workflows.match.files import PlayRow, write_match_files
from hmm_imitation.workflows.match.summary import MatchSummary, summarize_match
from hmm_imitation.workflows.options import Config, resolve_settings, select_paths, validate_range
from hmm_imitation.workflows.simulators import open_simulator
from hmm_imitation.workflows.team_options import get_team_name, parse_team, resolve_any_team
from hmm_imitation.world.ball.events import BallEvent
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.progress import ProgressCallback, discard_progress

_MIN_MINUTES, _MAX_MINUTES = 0.01, 600
_MIN_ROBOT_COUNT = 2
_PLAY_TASK, _WRITE_TASK = "Playing the match", "Writing the results"


class MatchOptions(NamedTuple):
    """The options of `match`, which `api.play_match` documents."""

    team: Team | Path
    opponents: Team | Path
    minutes: float
    output: Path | None = None
    robots: int | None = None
    opponent_robots: int | None = None
    watchers: int = 0
    rendered: bool = False
    gazebo: bool = False
    config: Config = None
    behaviors: Path | None = None
    seed: int = 0


def run_match(options: MatchOptions, progress: ProgressCallback = discard_progress) -> MatchSummary:
    """Play one match, write its files if there is an output directory, and return its summary."""
    validate_match_options(options)
    settings = resolve_settings(options.config)
    home = Side(resolve_any_team("team", options.team), options.robots)
    away = Side(resolve_any_team("opponents", options.opponents), options.opponent_robots)
    modules = None
    if home.has_pipelines or away.has_pipelines or options.behaviors is not None:
        modules = load_skills_or_default(options.behaviors, settings, progress).modules
    with ExitStack() as stack:
        directory = options.output and stack.enter_context(
            stage_match_files(options.output, options.watchers)
        )
        with open_simulator(options.gazebo) as world:
            match = Match(
                *(settings, modules, home, away, options.minutes, options.seed),
                rendered=options.rendered or options.gazebo,
                world=world,
            )
            plays = _play_match(match, options, directory or Path(), progress)
        progress(_WRITE_TASK, 0, 1)
        summary = report_match(match, options, plays, directory)
        progress(_WRITE_TASK, 1, 1)
    return summary


def report_match(
    match: Match, options: MatchOptions, plays: Sequence[PlayRow], directory: Path | None
) -> MatchSummary:
    """Return the summary of the finished `match`, and write its files if `directory` is given."""
    events = _detect_ball_events(match)
    summary = _describe_options(options) | summarize_match(
        match.build_result(), match.scenes, events
    )
    if directory:
        write_match_files(directory, match, summary, events, plays)
    return summary


def validate_match_options(options: MatchOptions) -> None:
    """Raise `InputError` for a number out of range, or an output that would destroy other data."""
    validate_range("minutes", options.minutes, _MIN_MINUTES, _MAX_MINUTES)
    validate_range("robots", options.robots, _MIN_ROBOT_COUNT, MAX_ROBOT_COUNT)
    validate_range("opponent_robots", options.opponent_robots, _MIN_ROBOT_COUNT, MAX_ROBOT_COUNT)
    validate_range("watchers", options.watchers, 0, MAX_WATCHER_COUNT)
    validate_range("seed", options.seed, 0)
    if options.output is not None:
        teams = map(parse_team, (options.team, options.opponents))
        inputs = select_paths(*teams, options.config, options.behaviors)
        validate_match_directory(options.output, options.watchers, inputs)
    elif options.watchers:
        raise InputError(f"watchers: is {options.watchers}, but their bags need `output`; give it")


def _play_match(
    match: Match, options: MatchOptions, bag_directory: Path, progress: ProgressCallback
) -> Sequence[PlayRow]:
    """Step `match` to its end, and return the pipelines' plays in running play."""
    director, duration_s = match.director, 60 * options.minutes
    plays: list[PlayRow] = []
    settings = director.simulator.settings
    with Watchers(settings, options.watchers, bag_directory, options.seed) as watchers:
        while not match.is_over:
            progress(_PLAY_TASK, min(director.referee.running_time, duration_s), duration_s)
            is_running = director.referee.is_running
            match.step()
            watchers.record_step(director)
            if is_running:
                plays += [
                    (out.play.stamp, name, out.play.play) for name, out in match.outputs.items()
                ]
    progress(_PLAY_TASK, duration_s, duration_s)
    return plays


def _detect_ball_events(match: Match) -> list[BallEvent]:
    collector = EventCollector(match.director.simulator.settings, match.director.referee.calls)
    for scene in match.scenes:
        collector.add_scene(scene)
    return collector.finish_events()


def _describe_options(options: MatchOptions) -> MatchSummary:
    sensing = "rendered cameras" if options.rendered else "noisy tracks"
    return {
        "home_team": get_team_name(options.team),
        "away_team": get_team_name(options.opponents),
        "seed": int(options.seed),
        "sensing": "Gazebo" if options.gazebo else sensing,
        "watcher_count": int(options.watchers),
    }
