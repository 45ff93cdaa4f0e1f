"""A robot that is displaced without its odometry, on rendered frames."""

import math

import pytest

from hmm_imitation.drive.stage import STOP, Drive
from hmm_imitation.perception.stage import Perception
from hmm_imitation.settings import Settings
from hmm_imitation.sim.simulator import Simulator
from hmm_imitation.sim.starts import Placement, Start
from hmm_imitation.viewpoint.stage import Viewpoint
from hmm_imitation.world.records import Command, Motion, Pose, Velocity

WHITE = {"goal_color": "white", "own_goal_color": "white"}
DISPLACEMENT_STEP = 10


@pytest.mark.parametrize("field", [WHITE, {}], ids=["white", "colored"])
@pytest.mark.parametrize(
    "offset", [(0.3, 0, 0), (0, 0.3, 0), (0, 0.6, 0), (2, 0, 0), (0, -2, 0), (1, -8.5, -1.6)]
)
def test_a_displaced_robot_drives_only_on_a_correct_pose(field, offset):
    settings = Settings(field=field, robot={"start_pose": (-3, 3, 0)})
    simulator = Simulator(settings, Start((Placement("a", Pose(-3, 3, 0)),)))
    perception, viewpoint = Perception(settings, simulator.camera), Viewpoint(settings)
    drive, robot = Drive(settings), simulator.robots["a"]
    for step in range(40):
        if step == DISPLACEMENT_STEP:
            robot.x, robot.y, robot.heading = robot.pose.apply_displacement(Pose(*offset))
        views = viewpoint.step(
            perception.step(simulator.render_frame("a"), simulator.get_odometry("a"))
        )
        motion = drive.step(Command(views.stamp, "", Motion(Velocity(0.5)), views), views.stamp)
        if step >= DISPLACEMENT_STEP + 5 and motion != STOP:
            assert math.dist(views.status.pose[:2], robot.pose[:2]) < 0.15
        simulator.step({"a": motion})
    is_recoverable = not field or math.hypot(*offset) < 1
    assert (motion != STOP) == is_recoverable
