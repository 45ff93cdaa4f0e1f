"""The `doctor` workflow: checks of a running robot's topics. It requires ROS 2."""

from hmm_imitation.nodes.launch.process_group import require_ros
from hmm_imitation.settings import Settings
from hmm_imitation.workflows.options import Config, validate_range


def run_doctor(
    namespace: str = "", *, config: Config = None, seconds: float = 3.0
) -> list[tuple[str, str, str]]:
    """Monitor the topics in `namespace` for `seconds`, without publishing.

    Returns:
        The level, subject and message of each finding. The level `FAULT` marks a failed check.
    """
    validate_range("seconds", seconds, 0.5, 60)
    require_ros()
    from hmm_imitation.nodes.doctor.checks import run_checks
    from hmm_imitation.nodes.doctor.survey import run_survey
    from hmm_imitation.nodes.runtime.schema import load_robot_settings

    settings = config if isinstance(config, Settings) else load_robot_settings(config, {})
    return list(run_checks(settings, run_survey(namespace, seconds)))
