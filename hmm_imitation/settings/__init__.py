"""Settings schema shared by the robot's YAML file, the ROS parameters and the reference page."""

from hmm_imitation.settings.behavior import BehaviorSettings
from hmm_imitation.settings.drive import DriveSettings
from hmm_imitation.settings.perception import PerceptionSettings
from hmm_imitation.settings.recognition import RecognitionSettings
from hmm_imitation.settings.robot import RobotSettings
from hmm_imitation.settings.ros import RosSettings
from hmm_imitation.settings.rules import RulesSettings
from hmm_imitation.settings.sim import SimSettings
from hmm_imitation.settings.teamplay import TeamplaySettings
from hmm_imitation.world.field import FieldSettings
from hmm_imitation.world.section import Section


class Settings(Section):
    """All settings of one robot, one section per top-level key of its YAML file."""

    field: FieldSettings = FieldSettings()
    rules: RulesSettings = RulesSettings()
    robot: RobotSettings = RobotSettings()
    perception: PerceptionSettings = PerceptionSettings()
    recognition: RecognitionSettings = RecognitionSettings()
    teamplay: TeamplaySettings = TeamplaySettings()
    behavior: BehaviorSettings = BehaviorSettings()
    drive: DriveSettings = DriveSettings()
    ros: RosSettings = RosSettings()
    sim: SimSettings = SimSettings()
