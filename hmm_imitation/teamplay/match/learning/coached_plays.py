"""Plays that a coach has shown on their own: taking them from a playbook, and performing them."""

from collections.abc import Sequence

from hmm_imitation.teamplay.match.learning.model import (
    CoachedPhase,
    CoachedPlay,
    MatchModel,
    to_points,
)
from hmm_imitation.teamplay.match.policy import BallAction
from hmm_imitation.teamplay.match.state import MatchState
from hmm_imitation.teamplay.soccer.geometry import (
    Points,
    compute_segment_distances,
    scale_points,
    to_point,
)
from hmm_imitation.teamplay.soccer.playbook import Playbook

_ENTRY_RADIUS_M = 2.5
"""A play begins when the ball is held this near to its first holder's path."""
_WAYPOINT_RADIUS_M, _GATE_RADIUS_M, _CATCH_RADIUS_M = 0.9, 1.5, 3.0
_PHASE_TIMEOUT_S, _MIN_CARRY_SPEED_M_S = 6.0, 0.7
"""A phase may take this long, and the time to carry the ball to its kick at this speed."""


def convert_playbook(playbook: Playbook) -> MatchModel:
    """Return a model of only the tactics of `playbook`, named `tactic_1`, `tactic_2` and so on."""
    plays = (
        convert_tactic(playbook, index, f"tactic_{index + 1}", playbook.field_size)
        for index in range(len(playbook.tactics))
    )
    return MatchModel(field_size=playbook.field_size, plays=tuple(plays))


def convert_tactic(
    playbook: Playbook, index: int, name: str, field_size: tuple[float, float]
) -> CoachedPlay:
    """Return the first branch of the tactic at `index`, stretched to a field of `field_size`."""
    tactic = playbook.tactics[index]
    branch, phases = tactic.branches[0], []

    def scale_to_field(points: Sequence[tuple[float, float]]) -> tuple[tuple[float, float], ...]:
        return tuple(
            map(to_point, scale_points(to_points(points), playbook.field_size, field_size))
        )

    for number, holder in enumerate(branch.holders):
        tasks = [task for task in tactic.phases[number] if task.branch == 0]
        targets = {task.role: task.target for task in tasks if task.role != holder}
        receiver = branch.holders[number + 1] if number + 1 < len(branch.holders) else None
        is_pass = receiver in targets
        if receiver is not None and is_pass:
            tasks_after = (t for t in tactic.phases[number + 1] if t.branch == 0)
            catch = next(task.target for task in tasks_after if task.role == receiver)
            targets = {receiver: catch} | {r: t for r, t in targets.items() if r != receiver}
        is_shot = receiver is None and branch.ending != "none"
        phases.append(
            CoachedPhase(
                path=scale_to_field([task.target for task in tasks if task.role == holder]),
                ending="pass" if is_pass else "shoot" if is_shot else "carry",
                partners=scale_to_field(list(targets.values())),
            )
        )
    return CoachedPlay(name=name, phases=tuple(phases))


class PlayTracker:
    """Follows the coached play that the team performs. Every robot does so from the ball alone."""

    def __init__(self, plays: Sequence[CoachedPlay]) -> None:
        self._layouts = [
            (play, [_get_phase_points(phase, is_mirrored) for phase in play.phases])
            for play in plays
            for is_mirrored in (False, True)
        ]
        self._active: int | None = None
        self._phase = self._waypoint = self._pass_count = 0
        self._deadline_s = 0.0
        self._is_used = False

    def update_state(self, state: MatchState, enabled: set[str], is_selected: bool) -> None:
        """Begin, advance or end a play; unless selected, a holder tries it only once.

        Args:
            state: The tick's state.
            enabled: Names of the plays that may be performed.
            is_selected: Whether a play begins wherever the ball is held, and not only at its entry.
        """
        if state.possession != "teammate" or state.restart:
            self._active, self._is_used = None, False
            return
        if self._active is not None and state.pass_count != self._pass_count:
            self._follow_pass(self._layouts[self._active][1], state)
        if self._active is not None and (
            state.time_s > self._deadline_s or self._layouts[self._active][0].name not in enabled
        ):
            self._active = None
        is_held = state.holder and state.holder == state.ball_robot
        if self._active is None and is_held and (is_selected or not self._is_used):
            self._enter_play(state, enabled, is_selected)

    def get_partner_targets(self) -> list[complex]:
        """Return the targets of the holder's partners in the current phase, if there is one."""
        if self._active is None:
            return []
        return list(map(complex, self._layouts[self._active][1][self._phase][1]))

    def select_action(self, state: MatchState) -> BallAction | None:
        """Return the holder's action: follow the path, wait for the receiver, and kick."""
        if self._active is None:
            return None
        play, phases = self._layouts[self._active]
        (path, partners), ending = phases[self._phase], play.phases[self._phase].ending
        ball = state.ball.position
        while self._waypoint < len(path) and (
            abs(path[self._waypoint] - ball) < _WAYPOINT_RADIUS_M
            or abs(path[-1] - ball) < abs(path[-1] - path[self._waypoint])
        ):
            self._waypoint += 1
        if self._waypoint < len(path):
            return BallAction("carry", complex(path[self._waypoint]), tactic=play.name)
        if ending == "carry":
            self._active = None
            return None
        if ending == "shoot":
            return BallAction("shoot", tactic=play.name)
        for robot in state.teammates:
            if (
                robot.name != state.ball_robot
                and abs(robot.position - partners[0]) < _GATE_RADIUS_M
            ):
                return BallAction("pass", complex(partners[0]), robot.name, play.name)
        return BallAction("carry", complex(path[-1]), tactic=play.name)

    def _enter_play(self, state: MatchState, enabled: set[str], is_selected: bool) -> None:
        distances = {}
        for index, (play, phases) in enumerate(self._layouts):
            path, partners = phases[0]
            if play.name in enabled and len(partners) < len(state.teammates):
                origins = path[[0, *range(len(path) - 1)]]
                distances[index] = compute_segment_distances(
                    state.ball.position, origins, path
                ).min()
        if distances and (is_selected or min(distances.values()) < _ENTRY_RADIUS_M):
            # Rounding makes robots agree on the shown wing if the play starts on the field's axis.
            self._active = min(distances, key=lambda index: round(distances[index] + index % 2))
            self._is_used = True
            self._begin_phase(0, self._layouts[self._active][1][0][0], state)

    def _follow_pass(self, phases: Sequence[tuple[Points, Points]], state: MatchState) -> None:
        """Go to the next phase if the pass arrived as shown. After another, it may begin anew."""
        phase = self._phase + 1
        if phase < len(phases) and abs(phases[phase][0][0] - state.ball.position) < _CATCH_RADIUS_M:
            self._begin_phase(phase, phases[phase][0], state)
        else:
            self._active, self._is_used = None, False

    def _begin_phase(self, phase: int, path: Points, state: MatchState) -> None:
        self._phase, self._waypoint, self._pass_count = phase, 0, state.pass_count
        carry_s = abs(complex(path[-1]) - state.ball.position) / _MIN_CARRY_SPEED_M_S
        self._deadline_s = state.time_s + carry_s + _PHASE_TIMEOUT_S


def _get_phase_points(phase: CoachedPhase, is_mirrored: bool) -> tuple[Points, Points]:
    path, partners = to_points(phase.path), to_points(phase.partners)
    return (path.conj(), partners.conj()) if is_mirrored else (path, partners)
