"""Property tests: for any input, the output of `drive` is finite and within the limits."""

import math

from hypothesis import given
from hypothesis import strategies as st

from hmm_imitation.drive.stage import Drive
from hmm_imitation.settings import Settings
from hmm_imitation.world.records import (
    Body,
    Command,
    Motion,
    Odometry,
    Pose,
    Status,
    Velocity,
    View,
    Views,
)

ROBOT_SETTINGS = Settings().robot
FRAME_PERIOD_NS = 33_333_333

typical_floats = st.floats(-3, 3)
mixed_floats = st.integers(0, 19).flatmap(lambda draw: typical_floats if draw else st.floats())
poses, velocities = (
    st.builds(kind, mixed_floats, mixed_floats, mixed_floats) for kind in (Pose, Velocity)
)
bodies = st.builds(Body, st.just("body"), *[mixed_floats] * 6)
own_views = st.builds(
    lambda *landmarks: View("self", "teammate", Pose(), 0.0, 0.0, False, *landmarks), *[bodies] * 3
)
statuses = st.builds(
    Status, st.builds(Odometry, st.just(0), poses, velocities), st.none() | poses, st.booleans()
)
inputs = st.tuples(
    st.builds(Motion, velocities, st.booleans(), mixed_floats),
    own_views,
    st.lists(bodies, max_size=2).map(tuple),
    statuses,
)


@given(st.lists(inputs, min_size=2, max_size=4))
def test_arbitrary_floats_never_exceed_motion_limits(sequence):
    drive, stamp, speed = Drive(Settings()), 0, 0.0
    for requested_motion, own_view, obstacles, status in sequence:
        for _ in range(5):
            stamp += FRAME_PERIOD_NS
            views = Views(stamp, own_view, (), obstacles, status)
            (vx, vy, omega), _, kick = drive.step(
                Command(stamp, "", requested_motion, views), stamp
            )
            max_speed = min(speed + ROBOT_SETTINGS.max_acceleration / 30, ROBOT_SETTINGS.max_speed)
            speed = math.hypot(vx, vy)
            assert speed <= max_speed + 1e-6
            assert abs(omega) <= ROBOT_SETTINGS.max_turn_rate + 1e-6
            assert 0 <= kick <= ROBOT_SETTINGS.max_kick


def test_negative_sigma_does_not_reduce_person_clearance():
    drive, status = Drive(Settings()), Status(Odometry(0, Pose(), Velocity()), Pose())
    person = Body("person", 0.9, 0.0, sigma=-50.0)
    for stamp in range(0, 10 * FRAME_PERIOD_NS, FRAME_PERIOD_NS):
        views = Views(stamp, None, (), (person,), status)
        motion = drive.step(Command(stamp, "", Motion(Velocity(1.0)), views), stamp)
        assert motion.velocity.vx <= 1e-9
