"""The `simulate` workflow: one refereed attack by a team, as a tracks table."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from hmm_imitation.recordings.format_detection import detect_format
from hmm_imitation.recordings.output import validate_output_paths
from hmm_imitation.recordings.recording import Recording
from hmm_imitation.recordings.table.track_export import EXPORT_COLUMNS, iter_scene_rows
from hmm_imitation.recordings.table.tracks import read_tracks
from hmm_imitation.settings import Settings
from hmm_imitation.sim.simulator import Simulator, SimulatorFactory
from hmm_imitation.teamplay.model import TeamModel
from hmm_imitation.training.attack import Attack, AttackResult, AttackSetup, compute_attack_timeout
from hmm_imitation.training.match.controllers import Team
from hmm_imitation.training.model_cache import load_skills_or_default
from hmm_imitation.training.recorded_starts import extract_start
from hmm_imitation.values.module import BehaviorModules
from hmm_imitation.workflows.options import (
    Config,
    discard_note,
    resolve_settings,
    select_paths,
    validate_range,
)
from hmm_imitation.workflows.simulators import open_simulator
from hmm_imitation.workflows.table_output import TableOutput
from hmm_imitation.workflows.team_options import parse_team, resolve_any_team, resolve_soccer_team
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.progress import ProgressCallback, discard_progress

_TASK = "Playing the attack"


class SimulateOptions(NamedTuple):
    """The options of `simulate`, which `api.simulate_attack` documents."""

    team: TeamModel | Path
    start: Path | None = None
    replay: Sequence[str] = ()
    opponents: Team | Path | None = None
    report: Path | None = None
    rendered: bool = False
    gazebo: bool = False
    config: Config = None
    behaviors: Path | None = None
    seed: int = 0


class AttackInputs(NamedTuple):
    """The loaded inputs of one attack. `notes` says what was assumed in reading the start."""

    settings: Settings
    modules: BehaviorModules
    team: TeamModel
    seed: int
    setup: AttackSetup
    notes: Sequence[str]

    def create_attack(self, world: SimulatorFactory = Simulator) -> Attack:
        """Return the attack at its start."""
        return Attack(self.settings, self.modules, self.team, self.seed, self.setup, world)


def run_simulate(
    options: SimulateOptions,
    output: TableOutput,
    *,
    on_note: Callable[[str], object] = discard_note,
    progress: ProgressCallback = discard_progress,
) -> AttackResult:
    """Simulate one attack, write its true positions to `output`, and return its outcome."""
    input_paths = select_paths(
        options.team,
        parse_team(options.opponents),
        options.start,
        options.config,
        options.behaviors,
    )
    validate_output_paths([output.path, options.report], input_paths, ["tracks", "report"])
    inputs = load_attack_inputs(options, progress)
    for note in inputs.notes:
        on_note(note)
    builder = None
    if options.report is not None:
        from hmm_imitation.workflows.simulate_report import AttackReportBuilder

        builder = AttackReportBuilder(options.report, inputs.settings, inputs.team)
    with open_simulator(options.gazebo) as world:
        attack = inputs.create_attack(world)
        scenes = [attack.simulator.get_scene()]
        while not attack.is_over:
            progress(_TASK, attack.simulator.time, attack.timeout_s)
            attack.step()
            scenes.append(attack.simulator.get_scene())
            if builder:
                builder.add_plays(attack)
    progress(_TASK, attack.timeout_s, attack.timeout_s)
    result = attack.build_result()
    output.write_rows(EXPORT_COLUMNS, iter_scene_rows((scene, {}) for scene in scenes))
    if builder:
        # Reports are shared, so the notes omit the start's local path.
        notes = [note.replace(f"{options.start}: ", "Start: ") for note in inputs.notes]
        builder.write_report(scenes, result, notes)
    return result


def load_attack_inputs(
    options: SimulateOptions, progress: ProgressCallback = discard_progress
) -> AttackInputs:
    """Validate `options` and read the files that they name. A start table sets the field's size."""
    validate_range("seed", options.seed, 0)
    opponents = None
    if options.opponents is not None:
        opponents = resolve_any_team("opponents", options.opponents)
    if options.replay and options.start is None:
        raise InputError(f"--replay {options.replay[0]}: needs a track; give --start TRACKS too")
    base_settings = settings = resolve_settings(options.config)
    team = resolve_soccer_team(options.team)
    setup = AttackSetup(opponents=opponents, rendered=options.rendered or options.gazebo)
    notes: list[str] = []
    if options.start is not None:
        recording = _read_start(options.start, settings, progress)
        timeout_s = compute_attack_timeout(team)
        start, tracks, settings, notes = extract_start(recording, options.replay, timeout_s)
        setup = setup._replace(start=start, tracks=tracks)
    modules = load_skills_or_default(options.behaviors, base_settings, progress).modules
    return AttackInputs(settings, modules, team, options.seed, setup, notes)


def _read_start(path: Path, settings: Settings, progress: ProgressCallback) -> Recording:
    if detect_format(path) != "tracks":
        raise InputError(
            f"{path}: --start needs a tracks table (t,object,x,y); `export` converts a recording"
        )
    return read_tracks(path, settings, None, progress, allow_single_instant=True)
