"""One refereed attack in the simulator, in which each learner runs its own pipeline."""

from collections.abc import Mapping
from itertools import pairwise
from types import MappingProxyType
from typing import NamedTuple

from hmm_imitation.pipeline import Pipeline, PipelineOutput, broadcast_announcements
from hmm_imitation.settings import Settings
from hmm_imitation.sim.possessions import BallPossession, extract_possessions, is_as_shown
from hmm_imitation.sim.referee import BallContact, Foul, Referee
from hmm_imitation.sim.scripted.opponents import OPPONENT_TEAMS, Opponents, create_opponents
from hmm_imitation.sim.scripted.track_follower import RecordedTrack, TrackFollower
from hmm_imitation.sim.simulator import Simulator, SimulatorFactory
from hmm_imitation.sim.starts import Placement, Start, sample_team_start
from hmm_imitation.teamplay.model import TeamModel
from hmm_imitation.teamplay.soccer.ball_order import get_shown_ball_orders
from hmm_imitation.training.attack_opponents import OpposingTeam, create_opponent_placements
from hmm_imitation.training.match.controllers import Side, Team
from hmm_imitation.values.module import BehaviorModules
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.records import Frame, Motion

ATTACK_TIMEOUT_S = 60.0
"""The shortest time limit; see `compute_attack_timeout`."""
_APPROACH_TIME_S = 20.0
_MAX_SLOWDOWN_FACTOR = 2.0


class AttackSetup(NamedTuple):
    """Who takes part in an attack, and how the learners sense.

    Attributes:
        start: The robots and the ball. None samples them in the own half from the seed.
        robot_count: Number of teammates in a sampled start. None is the number of roles.
        tracks: Track of each robot of `start` that is replayed. Other teammates are learners.
        opponents: The team to add, or None.
        rendered: Whether the learners see camera frames. Otherwise they get noisy tracks.
    """

    start: Start | None = None
    robot_count: int | None = None
    tracks: Mapping[str, RecordedTrack] = MappingProxyType({})
    opponents: Team | None = None
    rendered: bool = True


class AttackResult(NamedTuple):
    """The outcome of an attack, from the simulator's true state.

    Attributes:
        scored: Whether the ball entered the opponents' goal.
        passes: Number of kicks that another teammate caught.
        seconds: Simulated time.
        plays: Sequence of plays of each learner.
        possessions: Successive holders of the ball, opponents included.
        as_shown: Whether it scored after a demonstrated order of holders, each of whom kicked.
        fouls: The attacking team's ball-handling fouls.
        kicks: The kick that ended each possession.
        is_ball_in_play: Whether the ball has not crossed a line, as after a timeout.
    """

    scored: bool
    passes: int
    seconds: float
    plays: dict[str, list[str]]
    possessions: tuple[BallPossession, ...]
    as_shown: bool
    fouls: tuple[Foul, ...]
    kicks: tuple[BallContact, ...]
    is_ball_in_play: bool

    @property
    def is_legal_goal(self) -> bool:
        """Whether it scored without a foul."""
        return self.scored and not self.fouls


class Attack:
    """An attack from open play.

    Attributes:
        simulator: The true state.
        pipelines: Each learner's stages.
        timeout_s: The time limit.
        pipelines: Each learner's stages.
        frames: Each learner's camera frame in the last step; empty unless rendered.
        outputs: Each learner's records in the last step.
    """

    def __init__(
        self,
        settings: Settings,
        modules: BehaviorModules,
        team: TeamModel,
        seed: int,
        setup: AttackSetup,
        world: SimulatorFactory = Simulator,
    ) -> None:
        names = [f"r{index + 1}" for index in range(setup.robot_count or len(team.roles))]
        start = setup.start or sample_team_start(settings, seed, names)
        robots = tuple(one._replace(is_kinematic=one.name in setup.tracks) for one in start.robots)
        self._teammates = [robot.name for robot in robots if robot.team == "teammate"]
        self._opponents: Opponents | OpposingTeam | None = None
        placements: tuple[Placement, ...] = ()
        if isinstance(setup.opponents, str) and setup.opponents in OPPONENT_TEAMS:
            self._opponents = create_opponents(setup.opponents, settings, start, seed)
            placements = self._opponents.placements
        elif setup.opponents is not None:
            placements = create_opponent_placements(settings, Side(setup.opponents), start)
        for opponent in placements:
            if any(robot.name == opponent.name for robot in robots):
                raise InputError(
                    f"--opponents: the start already has a robot {opponent.name}; rename it"
                )
        self.simulator = world(settings, start._replace(robots=robots + placements), seed)
        if setup.opponents is not None and self._opponents is None:
            self._opponents = OpposingTeam(Side(setup.opponents), self.simulator, modules, seed)
        self._followers = {
            name: TrackFollower(settings, name, track) for name, track in setup.tracks.items()
        }
        self.pipelines = {
            name: build_pipeline(settings, modules, team, self.simulator, name, setup.rendered)
            for name in self._teammates
            if name not in setup.tracks
        }
        self.timeout_s = compute_attack_timeout(team)
        self._team, self._referee = team, Referee(settings)
        self._plays: dict[str, list[str]] = {name: [] for name in self.pipelines}
        self.frames: dict[str, Frame] = {}
        self.outputs: dict[str, PipelineOutput] = {}
        self._referee.update(self.simulator.get_scene(), self.simulator.events)

    @property
    def is_over(self) -> bool:
        """Whether the ball has crossed a line or the time is up."""
        return self.simulator.time >= self.timeout_s or not self.simulator.ball.in_play

    def step(self) -> None:
        """Let every robot sense and act, and advance the simulator by one frame."""
        simulator = self.simulator
        motions = dict(self._opponents.step(simulator.get_scene())) if self._opponents else {}
        for name, follower in self._followers.items():
            motions[name] = follower.compute_motion(simulator)
        for name, pipeline in self.pipelines.items():
            if pipeline.perception is None:
                output = pipeline.step_percepts(simulator.sample_percepts(name))
            else:
                self.frames[name] = simulator.render_frame(name)
                output = pipeline.step(self.frames[name], simulator.get_odometry(name))
            self.outputs[name], motions[name] = output, output.motion or Motion()
            if self._plays[name][-1:] != [output.play.play]:
                self._plays[name].append(output.play.play)
        broadcast_announcements(self.outputs.values(), self.pipelines.values())
        simulator.step(motions)
        self._referee.update(simulator.get_scene(), simulator.events)

    def build_result(self) -> AttackResult:
        """Return the outcome so far."""
        contacts, scored = self._referee.contacts, self.simulator.has_event("goal")
        pass_count = sum(
            (first.kind, second.kind) == ("kick", "catch")
            and first.robot != second.robot
            and first.team == second.team == "teammate"
            for first, second in pairwise(contacts)
        )
        kicks = tuple(
            contact
            for contact, following in zip(contacts, [*contacts[1:], None], strict=False)
            if contact.kind == "kick" and (following is None or following.robot != contact.robot)
        )
        possessions = extract_possessions(self.simulator.events)
        as_shown = all(possession.robot in self._teammates for possession in possessions) and (
            is_as_shown(scored, possessions, get_shown_ball_orders(self._team))
        )
        fouls = tuple(foul for foul in self._referee.fouls if foul.robot in self._teammates)
        plays = {name: list(sequence) for name, sequence in self._plays.items()}
        time, in_play = self.simulator.time, self.simulator.ball.in_play
        return AttackResult(
            scored, pass_count, time, plays, possessions, as_shown, fouls, kicks, in_play
        )


def compute_attack_timeout(team: TeamModel) -> float:
    """Return the time limit in s, which exceeds `ATTACK_TIMEOUT_S` for a long demonstration."""
    duration_s = max(
        len(branch.demonstration.ball) * branch.demonstration.period_s
        for tactic in team.get_playbook().tactics
        for branch in tactic.branches
    )
    return max(ATTACK_TIMEOUT_S, _APPROACH_TIME_S + _MAX_SLOWDOWN_FACTOR * duration_s)


def build_pipeline(
    settings: Settings,
    modules: BehaviorModules,
    team: TeamModel | None,
    simulator: Simulator,
    name: str,
    rendered: bool = True,
    observe_only: bool = False,
) -> Pipeline:
    """Return the pipeline of the simulator's robot `name`."""
    camera = simulator.camera if rendered else None
    pipeline = Pipeline(settings, modules, team, camera, observe_only=observe_only)
    if pipeline.perception and settings.field.goal_color == "white":
        # With white goals the field is symmetric, so localization needs an initial pose.
        pipeline.perception.set_pose(simulator.get_pose(name))
    return pipeline
