"""The report of `simulate`: the attack over its demonstration, and its replay."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from hmm_imitation.report.comparison import AttackTrace, Marker, select_comparison
from hmm_imitation.report.page import write_report
from hmm_imitation.report.replay import Replay
from hmm_imitation.settings import Settings
from hmm_imitation.teamplay.model import TeamModel
from hmm_imitation.training.attack import Attack, AttackResult
from hmm_imitation.workflows.attack_summary import format_foul, summarize_attack
from hmm_imitation.world.records import Scene
from hmm_imitation.world.stamps import to_seconds


class AttackReportBuilder:
    """Collects the learners' plays during an attack, and then writes its report."""

    def __init__(self, path: Path, settings: Settings, team: TeamModel) -> None:
        self._path, self._settings, self._team = path, settings, team
        self._replay = Replay("The attack", settings)

    def add_plays(self, attack: Attack) -> None:
        """Add the play of each learner in the attack's last step."""
        for name, output in attack.outputs.items():
            self._replay.add_play(output.play.stamp, name, output.play.play)

    def write_report(
        self, scenes: Sequence[Scene], result: AttackResult, notes: Sequence[str]
    ) -> None:
        """Write the report of the attack whose true states are `scenes`."""
        for scene in scenes:
            self._replay.add_scene(scene)
        demonstrations = list(_iter_demonstrations(self._team))
        played = _build_played_trace(scenes, result)
        write_report(
            self._path,
            "Simulated attack",
            facts={name.replace("_", " "): text for name, text in summarize_attack(result).items()},
            comparison=select_comparison(played, demonstrations, self._settings),
            replays=[self._replay],
            team=self._team,
            notes=notes,
        )


def _build_played_trace(scenes: Sequence[Scene], result: AttackResult) -> AttackTrace:
    robots = np.array([[player.body[1:3] for player in scene.players] for scene in scenes])
    return AttackTrace(
        np.array([to_seconds(scene.stamp) for scene in scenes]),
        np.array([(scene.ball.x, scene.ball.y) for scene in scenes if scene.ball]),
        robots.swapaxes(0, 1),
        [player.body.name for player in scenes[0].players],
        [player.team for player in scenes[0].players],
        [Marker(to_seconds(kick.stamp), kick.robot, kick.x, kick.y) for kick in result.kicks],
        [Marker(to_seconds(one.stamp), format_foul(one), one.x, one.y) for one in result.fouls],
    )


def _iter_demonstrations(team: TeamModel) -> Iterator[AttackTrace]:
    for tactic in team.get_playbook().tactics:
        for branch in tactic.branches:
            shown = branch.demonstration
            yield AttackTrace(
                np.arange(len(shown.ball), dtype=np.float64) * shown.period_s,
                np.array(shown.ball),
                np.array(shown.robots),
                tactic.roles,
                ["teammate"] * len(tactic.roles),
                [Marker(time, tactic.roles[role], x, y) for time, role, x, y in shown.kicks],
            )
