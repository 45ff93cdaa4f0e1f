"""Execution of a soccer team model by one robot."""

from hmm_imitation.settings import Settings
from hmm_imitation.teamplay.model import TeamModel
from hmm_imitation.teamplay.soccer.idle_detection import IdleDetector
from hmm_imitation.teamplay.soccer.paper_selector import PaperTaskSelector
from hmm_imitation.teamplay.soccer.pass_lane import PassLane
from hmm_imitation.teamplay.soccer.phase_layout import PhaseLayout, TacticLayout
from hmm_imitation.teamplay.soccer.phase_tracker import PhaseTracker
from hmm_imitation.teamplay.soccer.task_filter import TaskFilter
from hmm_imitation.teamplay.soccer.task_play import build_task_play, is_pass_premature
from hmm_imitation.teamplay.soccer.task_selector import TaskSelector
from hmm_imitation.teamplay.soccer.team_state import Mover, TeamObserver, TeamState
from hmm_imitation.teamplay.soccer.ticks import Ticker
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.records import SELF_NAME, Play, PlayBelief, Views

_MAX_RECEIVER_OFFSET_M = 2.0
"""After a timeout, a pass is played only to a receiver this near to its demonstrated position."""
_LANE_WAIT_FRACTION = 0.5
"""Fraction of `kick_timeout` for which a pass waits for a teammate to leave its lane."""
_MIN_PASS_SPEED_M_S = 0.8


class PlayExecutor:
    """Joins the phase tracker, the filter over the partners' tasks and the task selector."""

    def __init__(self, settings: Settings, model: TeamModel) -> None:
        playbook = model.get_playbook()
        self._model, self._field = model, settings.field
        for task in playbook.iter_tasks():
            if task.play not in settings.teamplay.all_plays:
                raise InputError(
                    f"the team model has the play {task.play!r}, which the settings lack;"
                    " use the config that it was learned with"
                )
        self._layouts = [
            TacticLayout(playbook, tactic, settings.field, is_mirrored)
            for tactic in playbook.tactics
            for is_mirrored in (False, True)
        ]
        self._longest_wait_s = max(
            float(phase.total_delays.sum()) for layout in self._layouts for phase in layout.phases
        )
        self.reset()

    def reset(self) -> None:
        """Discard all observations, and begin a new attack."""
        self.ticker = Ticker(self._model.step)
        self._observer = TeamObserver(self._field)
        self._idle_detector = IdleDetector(self._longest_wait_s, self._model.step)
        self._begin_attack()

    def handle_announcement(self, belief: PlayBelief) -> None:
        """Apply an announced play, which may be this robot's own, to the estimate of its role."""
        roles = self._tracker.layout.tactic.roles
        if belief.role in roles:
            self._filter.apply_announcement(roles.index(belief.role), belief.play)

    def step(self, views: Views, settings: Settings) -> Play:
        """Process the ticks that are due at one frame, whose `views.own` must be set.

        Returns:
            This robot's play. Its name is empty if the robot has no role.
        """
        self._observer.update_pose(views)
        for _ in range(self.ticker.count_ticks(views.stamp)):
            self._process_tick(self._observer.observe_team(), settings)
        tracker, selector = self._tracker, self._selector
        if selector is None:
            return Play(views.stamp, "", "", views, partners=self._partners)
        cursor, layout = selector.cursor, selector.layout
        index = cursor.task
        play = build_task_play(
            layout.tasks[index],
            complex(layout.origins[index]),
            self._detour or complex(layout.targets[index]),
            views,
            self._observer.pose,
            settings,
            has_arrived=cursor.has_arrived,
            is_last=index == cursor.last_task,
            is_shot_taken=tracker.is_shot_taken,
        )
        probabilities = self._filter.get_play_probabilities(selector.role)
        return play._replace(
            kick=play.kick and not self._is_pass_premature,
            partner=tracker.get_agent(tracker.receiver_role),
            role=tracker.layout.tactic.roles[selector.role],
            partners=self._partners,
            ambiguity=max(1 - probabilities[play.play], 0.0),
        )

    def _begin_attack(self) -> None:
        self._tracker = PhaseTracker(self._layouts, self._model.step)
        self._partners: tuple[PlayBelief, ...] = ()
        self._begin_phase(self._tracker.phase_layout)
        self._selector: TaskSelector | None = self._create_selector(0, 0j)

    def _begin_phase(self, layout: PhaseLayout) -> None:
        self._layout, self._selector, self._kick_s = layout, None, 0.0
        self._is_pass_premature = False
        self._detour: complex | None = None
        self._filter = TaskFilter(layout, self._tracker.branches, self._model.step)

    def _create_selector(self, role: int, position: complex) -> TaskSelector:
        branches = self._tracker.branches
        arguments = (
            self._layout,
            role,
            branches if self._tracker.phase else sorted(branches),
            position,
        )
        if self._model.method == "paper":
            return PaperTaskSelector(self._model, *arguments)
        return TaskSelector(*arguments)

    def _process_tick(self, state: TeamState, settings: Settings) -> None:
        if state.ball is None:
            return
        idle_agents = self._idle_detector.idle_agents
        while not self._tracker.update_phase(state, state.ball, idle_agents, settings.teamplay):
            self._begin_attack()
        tracker = self._tracker
        if tracker.phase_layout is not self._layout:
            self._begin_phase(tracker.phase_layout)
        path_distances = {
            agent: float(self._layout.compute_path_distances(state.robots[agent].position)[role])
            for agent, role in tracker.roles.items()
        }
        fetcher = tracker.get_agent(tracker.holder_role)
        self._idle_detector.update_agents(state, path_distances, fetcher, settings)
        self._estimate_plays(state)
        role, position = tracker.roles.get(SELF_NAME), state.robots[SELF_NAME].position
        if role is None:
            self._selector = None
            return
        if self._selector is None or self._selector.role != role:
            self._selector = self._create_selector(role, position)
        self._selector.update_task(
            position,
            state.holder == SELF_NAME,
            self._filter.get_estimate(),
            self._model.step,
            settings.teamplay,
        )
        tracker.prefer_branch(self._selector.branch)
        self._detour = self._find_detour(self._selector, state, state.ball)
        is_kicking = self._layout.tasks[self._selector.cursor.task].kind == "kick"
        self._is_pass_premature = False
        if is_kicking and state.holder == SELF_NAME and tracker.receiver_role is not None:
            self._update_pass_state(self._selector, state, settings)

    def _estimate_plays(self, state: TeamState) -> None:
        """Update the filter. This robot's row is what its partners, if any see it, believe."""
        roles, names = self._tracker.roles, self._tracker.layout.tactic.roles
        visible = {role: state.robots[agent] for agent, role in roles.items() if len(roles) > 1}
        self._filter.update_belief(visible, roles.get(state.holder))
        beliefs = []
        for agent, role in roles.items():
            if agent != SELF_NAME:
                probabilities = self._filter.get_play_probabilities(role)
                play = max(probabilities, key=probabilities.__getitem__)
                beliefs.append(PlayBelief(agent, names[role], play, probabilities[play]))
        self._partners = tuple(beliefs)

    def _find_detour(self, selector: TaskSelector, state: TeamState, ball: Mover) -> complex | None:
        """Return a replacement for the task's target that is clear of a pass between two others."""
        tracker, layout, cursor = self._tracker, self._layout, selector.cursor
        if selector.role == tracker.holder_role:
            return None
        target = complex(layout.targets[cursor.task])
        holder = state.robots.get(tracker.get_agent(tracker.holder_role))
        if holder and tracker.is_pass_under_way and abs(ball.velocity) > _MIN_PASS_SPEED_M_S:
            lane = PassLane(ball.position, holder.position)
            return lane.compute_waiting_point(state.robots[SELF_NAME].position, target)
        receiver_role = tracker.receiver_role
        if (
            receiver_role is None
            or receiver_role == selector.role
            or cursor.task < cursor.last_task
        ):
            return None
        ends = map(self._get_last_target, (tracker.holder_role, receiver_role))
        return PassLane(*ends).compute_clear_point(target)

    def _get_last_target(self, role: int) -> complex:
        layout = self._layout
        return complex(layout.targets[layout.sequences[self._tracker.branches[0], role][-1]])

    def _update_pass_state(
        self, selector: TaskSelector, state: TeamState, settings: Settings
    ) -> None:
        """Time the pass. Skip it after `kick_timeout`, or if it is overdue with no receiver."""
        tracker, position = self._tracker, state.robots[SELF_NAME].position
        self._kick_s += self._model.step * selector.cursor.has_arrived
        is_impossible = self._kick_s > settings.teamplay.kick_timeout
        if agent := tracker.get_agent(tracker.receiver_role):
            receiver, target = state.robots[agent], self._get_last_target(tracker.roles[agent])
            others = [state.robots[name] for name in state.robots.keys() - {SELF_NAME, agent}]
            self._is_pass_premature = is_pass_premature(position, receiver, target) or (
                self._kick_s < _LANE_WAIT_FRACTION * settings.teamplay.kick_timeout
                and PassLane(position, receiver.position).is_blocked(others)
            )
            is_away = abs(receiver.position - target) > _MAX_RECEIVER_OFFSET_M
            is_impossible |= selector.is_overdue and is_away
        else:
            # Without a partner's name, the pass would go to the nearest teammate.
            self._is_pass_premature = tracker.is_receiver_hidden(state)
        if is_impossible:
            tracker.skip_pass()
            self._begin_phase(tracker.phase_layout)
            self._selector = self._create_selector(tracker.roles[SELF_NAME], position)
