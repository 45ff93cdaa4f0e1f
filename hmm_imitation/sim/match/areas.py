"""The rules about the goal areas and the penalty areas."""

from hmm_imitation.settings import Settings
from hmm_imitation.sim.match.teams import ATTACK_SIGN, find_goalkeepers
from hmm_imitation.sim.referee import FoulKind, Violation
from hmm_imitation.world.field import FieldSettings
from hmm_imitation.world.records import Body, Player, Scene
from hmm_imitation.world.stamps import to_stamp


def is_in_area(field: FieldSettings, area: tuple[float, float], end: float, body: Body) -> bool:
    """Whether the centre of `body` is in an area, on its line or behind it.

    Args:
        field: The field.
        area: Depth and width of the area, m.
        end: Sign of x at the area's goal.
        body: A robot or the ball, in the field frame.
    """
    return end * body.x >= field.length / 2 - area[0] and abs(body.y) <= area[1] / 2


class AreaJudge:
    """Calls an entry once per stay, so that a stationary robot cannot stall the match.

    A robot that stays is called again each time its timeout expires.
    """

    def __init__(self, settings: Settings) -> None:
        self._field = settings.field
        self._timeout = to_stamp(settings.rules.penalty_area_timeout)
        self._entry_stamps: dict[str, int] = {}
        """Start of each field robot's stay in a penalty area, in order of entry."""
        self._active_violations: set[tuple[FoulKind, str]] = set()

    def reset_timers(self, stamp: int) -> None:
        """Start every stay anew at `stamp`, the end of a stoppage."""
        self._entry_stamps = dict.fromkeys(self._entry_stamps, stamp)

    def update(self, scene: Scene) -> list[Violation]:
        """Return the violations that begin in `scene`."""
        field = self._field
        occupants = self._update_occupants(scene)
        violations: list[Violation] = []
        occupied_areas = set()
        for player in occupants:
            name, end = player.body.name, 1.0 if player.body.x > 0 else -1.0
            if is_in_area(field, field.goal_area, end, player.body):
                violations.append(("goal_area", player))
            if (player.team, end) in occupied_areas:
                violations.append(("penalty_area_count", player))
            occupied_areas.add((player.team, end))
            if scene.stamp - self._entry_stamps[name] > self._timeout:
                violations.append(("penalty_area_timeout", player))
        previous = self._active_violations
        self._active_violations = {(kind, player.body.name) for kind, player in violations}
        return [
            (kind, player)
            for kind, player in violations
            if (kind, player.body.name) not in previous
        ]

    def _update_occupants(self, scene: Scene) -> list[Player]:
        """Return the robots in a penalty area in order of entry, except its own goalkeeper."""
        field, goalkeepers = self._field, find_goalkeepers(scene)
        occupants = {}
        for player in scene.players:
            name, end = player.body.name, 1.0 if player.body.x > 0 else -1.0
            if is_in_area(field, field.penalty_area, end, player.body) and not (
                name in goalkeepers and end != ATTACK_SIGN[player.team]
            ):
                occupants[name] = player
                self._entry_stamps.setdefault(name, scene.stamp)
        self._entry_stamps = {
            name: stamp for name, stamp in self._entry_stamps.items() if name in occupants
        }
        return [occupants[name] for name in self._entry_stamps]
