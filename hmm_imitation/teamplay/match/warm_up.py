"""Compiles the kernels of a match, by calling their users with synthetic states."""

from hmm_imitation.settings import Settings
from hmm_imitation.teamplay.match.kinematics import Kinematics, pack_bodies
from hmm_imitation.teamplay.match.observer import Observation
from hmm_imitation.teamplay.match.path_planner import plan_waypoint
from hmm_imitation.teamplay.match.policy import MatchPolicy
from hmm_imitation.teamplay.match.state import MatchBody, MatchState
from hmm_imitation.teamplay.match.turning import compute_turn_angle, select_shielding_direction
from hmm_imitation.teamplay.match.zones import ZoneTracker
from hmm_imitation.world.records import SELF_NAME

_BALL = MatchBody("ball", 0.4 + 0j)
_TEAMMATES = (MatchBody(SELF_NAME, 0j), MatchBody("teammate", 2 + 2j))
_OPPONENTS = (MatchBody("opponent_1", 3 + 0j), MatchBody("opponent_2", 2 - 2j))


def compile_match_kernels(settings: Settings, policy: MatchPolicy | None) -> None:
    """Compile every kernel that a `MatchExecutor` of `policy` can call; `policy` is modified."""
    robot, kinematics = _TEAMMATES[0], Kinematics(settings)
    state = MatchState(0.0, _BALL, _TEAMMATES, None, _OPPONENTS, "teammate", SELF_NAME, SELF_NAME)
    seen = Observation(0.0, robot, 1 + 0j, _BALL, 0.0, _TEAMMATES, None, _OPPONENTS, SELF_NAME)
    opponents, zones = pack_bodies(_OPPONENTS), ZoneTracker(settings).compute_position_zones(state)
    kinematics.compute_travel_time(robot, _BALL.position)
    kinematics.find_interception(robot, _BALL)
    kinematics.compute_lane_margin(0j, 1j, 1.0, 0.0, opponents)
    plan_waypoint(0j, 0j, 1j, opponents, zones)
    compute_turn_angle(seen, 1j)
    select_shielding_direction(seen, 1j)
    if policy is None:
        return
    # A column of an array with one row is contiguous, and so has another signature.
    for variant in (
        state,
        state._replace(opponents=_OPPONENTS[:1]),
        state._replace(possession="opponent", holder=""),
    ):
        policy.update_state(variant)
        policy.select_positions(variant)
        policy.select_action(variant)
