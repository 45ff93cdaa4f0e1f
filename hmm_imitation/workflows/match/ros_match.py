"""The `match_simulator` executable of match.launch.py, which leaves the files of `match`."""

from pathlib import Path

from hmm_imitation.nodes.main import run_nodes
from hmm_imitation.nodes.runtime.options import parse_optional_path
from hmm_imitation.nodes.simulation.match import MatchNode
from hmm_imitation.training.match.controllers import UNWATCHED, Side
from hmm_imitation.training.model_cache import load_skills_or_default
from hmm_imitation.values.module import BehaviorModules
from hmm_imitation.workflows.match.directory import REPORT_FILENAME, stage_match_files
from hmm_imitation.workflows.match.files import PlayRow
from hmm_imitation.workflows.match.play import MatchOptions, report_match, validate_match_options
from hmm_imitation.workflows.match.summary import format_score
from hmm_imitation.workflows.team_options import resolve_any_team


class MatchSimulatorNode(MatchNode):
    """A `MatchNode` with the options and the output of the command `match`."""

    def create_opponents(self) -> tuple[Side, BehaviorModules | None]:
        options = self._build_match_options()
        validate_match_options(options)
        away = Side(resolve_any_team("opponents", options.opponents), options.opponent_robots)
        if not away.has_pipelines:
            return away, None
        return away, load_skills_or_default(options.behaviors, self.settings).modules

    def store_result(self, plays: list[PlayRow]) -> None:
        output = Path(self.options.output).expanduser()
        with stage_match_files(output, 0) as directory:
            summary = report_match(self.match, self._build_match_options(), plays, directory)
        self.get_logger().info(f"{format_score(summary)}; report: {output / REPORT_FILENAME}")

    def _build_match_options(self) -> MatchOptions:
        options = self.options
        return MatchOptions(
            team=parse_optional_path(options.team) or UNWATCHED,
            opponents=options.opponents,
            minutes=options.minutes,
            output=Path(options.output).expanduser(),
            robots=options.robots,
            opponent_robots=options.opponent_robots or None,
            rendered=True,
            gazebo=options.gazebo,
            config=parse_optional_path(options.config),
            behaviors=parse_optional_path(options.behaviors),
            seed=options.seed,
        )


def main() -> None:
    """Run the node until full time."""
    run_nodes([MatchSimulatorNode])


if __name__ == "__main__":
    main()
