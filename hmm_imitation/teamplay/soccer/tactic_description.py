"""Sentences that describe a playbook: who does what and where, and behind which gates."""

import math
from collections.abc import Iterator

from hmm_imitation.teamplay.soccer.playbook import Playbook, Tactic, Task

_ENDINGS = {"goal": "goal", "shot": "shot", "none": "no shot"}


def describe_playbook(playbook: Playbook, max_tactic_count: int | None = None) -> list[str]:
    """Return a line for each branch, followed by a line for each of its tasks.

    Tactics beyond the first `max_tactic_count` get only the line for each branch.
    """
    lines = []
    for index, tactic in enumerate(playbook.tactics):
        for branch_index, branch in enumerate(tactic.branches):
            order = " > ".join(tactic.roles[role] for role in branch.holders)
            count = branch.demonstration_count
            lines.append(
                f"Tactic {index + 1}, branch {branch_index + 1}: {order},"
                f" {_ENDINGS[branch.ending]}; shown {'once' if count == 1 else f'{count} times'}."
            )
            if max_tactic_count is None or index < max_tactic_count:
                lines += _describe_branch(tactic, branch_index)
    return lines


def _describe_branch(tactic: Tactic, branch: int) -> Iterator[str]:
    holders = tactic.branches[branch].holders
    for phase, tasks in enumerate(tactic.phases[: len(holders)]):
        for index, task in enumerate(tasks):
            if task.branch != branch:
                continue
            line = f"Phase {phase + 1}: {tactic.roles[task.role]} {_describe_task(task)}"
            if task.kind == "kick" and phase + 1 < len(holders):
                line += f" to {tactic.roles[holders[phase + 1]]}"
            if task.pass_speed:
                line += f" at {task.pass_speed:.1f} m/s"
            is_switch = index and (tasks[index - 1].branch, tasks[index - 1].role) == (
                branch,
                task.role,
            )
            if is_switch and (gates := list(_describe_gates(tactic, tasks, task))):
                line += f"; gate H: {'; '.join(gates)}"
            if is_switch and task.delay_s:
                line += f"; after {task.delay_s:g} s"
            yield line + "."


def _describe_task(task: Task) -> str:
    x, y = (round(value, 1) + 0.0 for value in task.target)
    return f"{task.play} {'to' if task.is_moving else 'at'} ({x:g}, {y:g})"


def _describe_gates(tactic: Tactic, tasks: tuple[Task, ...], task: Task) -> Iterator[str]:
    """Yield H for each partner that `task` waits for; for a kick, also for those it depends on.

    A task of another branch is counted with its equivalent in this one.
    """
    for role, name in enumerate(tactic.roles):
        allowed = [index for index in task.gate if tasks[index].role == role]
        counterparts = [tasks[index] for index in allowed if tasks[index].branch == task.branch]
        closes_gate = any(
            other.role == role and index not in task.gate
            for index, other in enumerate(tasks)
            if task.kind == "kick" or other.branch == task.branch
        )
        if counterparts and closes_gate:
            probabilities = dict.fromkeys(map(_describe_task, counterparts), 0.0)
            for index in allowed:
                counterpart = _find_counterpart(tasks[index], counterparts)
                probabilities[_describe_task(counterpart)] += task.gate[index]
            yield f"{name} in " + " or ".join(f"{t} {p:.2f}" for t, p in probabilities.items())


def _find_counterpart(task: Task, candidates: list[Task]) -> Task:
    return min(
        candidates,
        key=lambda c: (
            c is not task,
            c.is_moving != task.is_moving,
            math.dist(c.target, task.target),
        ),
    )
