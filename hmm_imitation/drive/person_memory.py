"""Last known positions of people whose tracks perception has dropped."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

from hmm_imitation.drive.clearance import iterate_obstacles_with_team, list_unmarked_obstacles
from hmm_imitation.drive.crossing import MIN_WALKING_SPEED_M_S
from hmm_imitation.settings.drive import DriveSettings
from hmm_imitation.world.geometry import limit_length, rotate_vector
from hmm_imitation.world.records import Body, Pose, Views

_MAX_VISIBLE_AGE_S = 0.01
"""A track with a greater `age` was not detected in this frame."""
_MIN_DETECTION_COUNT, _FULL_MEMORY_DETECTION_COUNT = 3, 8
"""With fewer detections than the first, a track is a false positive; the second gives the full
memory duration.
"""
_MAX_WALKING_SPEED_M_S = 2.0
_VELOCITY_TIME_CONSTANT_S = 0.2
_RELATIVE_PATH_SIGMA = 0.1
_MAX_EXTRAPOLATION_S = 5.0
_PATH_SPACING_M = 0.5
_OVERLAP_RADIUS_M = 0.25
"""A hidden person within this distance of a visible track is identified with that track."""
_REIDENTIFICATION_RADIUS_M = 0.5
"""A new track this near to a hidden person's path, plus the tracks' sigmas, is that object."""
_MIN_REASSOCIATION_AGE_S = 0.25
_MAX_SIGMA_M = 0.3
_MAX_ODOMETRY_STEP_M = 2.0
"""A larger step between two frames is a reset of the odometry's origin."""
_MAX_PERSON_COUNT = 32


@dataclass
class _Person:
    """A person's last detection in the memory's ground frame, and its `age` in seconds."""

    body: Body
    detection_count: int = 1
    age: float = 0.0

    def update(self, body: Body) -> None:
        """Update with a detection, smoothing the velocity since it is extrapolated for seconds."""
        self.detection_count += 1
        gain = min(max(self.age / _VELOCITY_TIME_CONSTANT_S, 1 / self.detection_count), 1.0)
        vx, vy = self.body.vx, self.body.vy
        self.body = body._replace(vx=vx + gain * (body.vx - vx), vy=vy + gain * (body.vy - vy))
        self.age = 0.0

    def predict_path(self) -> list[Body]:
        """Return points along the extrapolated path; the person may have stopped at any."""
        body, duration = self.body, min(self.age, _MAX_EXTRAPOLATION_S)
        speed = math.hypot(body.vx, body.vy)
        path = [body._replace(vx=0.0, vy=0.0)]
        if not speed >= MIN_WALKING_SPEED_M_S:
            return path
        count = math.ceil(speed * duration / _PATH_SPACING_M)
        for index in range(1, count + 1):
            time = duration * index / count
            sigma = abs(body.sigma) + _RELATIVE_PATH_SIGMA * speed * time
            x, y = body.x + body.vx * time, body.y + body.vy * time
            path.append(Body(body.name, x, y, sigma=sigma))
        if self.age < _MAX_EXTRAPOLATION_S:
            path[-1] = path[-1]._replace(vx=body.vx, vy=body.vy)
        return path


class PersonMemory:
    """Keeps every unmarked obstacle until it is redetected, classified as a robot, or expired.

    After `step`, in the robot frame: `hidden` are the positions that keep a person's clearance,
    and `stale` those past `drive.person_memory`, which are crossed at `drive.creep_speed`.
    """

    def __init__(self) -> None:
        self._people: dict[str, _Person] = {}
        self._track_ages: dict[str, float] = {}
        self._detached_ids = itertools.count()
        self._pose = Pose()
        self._odometry_pose: Pose | None = None
        self.hidden: list[Body] = []
        self.stale: list[Body] = []

    def step(self, views: Views, interval: float, settings: DriveSettings) -> None:
        """Update with `views`, whose frame is `interval` seconds after the previous one."""
        if views.status.odometry is None:
            return
        self._integrate_odometry(views.status.odometry.pose)
        self.hidden, self.stale = [], []
        if not self._people and not list_unmarked_obstacles(views):
            # A track's age is only compared with a person's, so it can start with the next person.
            self._track_ages.clear()
            return
        for person in self._people.values():
            person.age += interval
        self._update_people(views, interval)
        for track_id, person in list(self._people.items()):
            if person.age == 0:
                continue
            weight = min(person.detection_count / _FULL_MEMORY_DETECTION_COUNT, 1.0)
            if person.detection_count < _MIN_DETECTION_COUNT:
                # Intermittent detections add up for as long as their track exists.
                if track_id not in self._track_ages:
                    del self._people[track_id]
            elif person.age <= weight * settings.person_memory:
                self.hidden += self._transform_to_robot(person.predict_path())
            elif person.age <= weight * (settings.person_memory + settings.creep_duration):
                self.stale += self._transform_to_robot(person.predict_path()[:1])
            else:
                del self._people[track_id]

    def _integrate_odometry(self, odometry_pose: Pose) -> None:
        # While no person is stored, the ground frame may move with the robot.
        if self._people and self._odometry_pose is not None:
            step = self._odometry_pose.compute_displacement_to(odometry_pose)
            if math.hypot(step.x, step.y) <= _MAX_ODOMETRY_STEP_M:
                self._pose = self._pose.apply_displacement(step)
        self._odometry_pose = odometry_pose

    def _update_people(self, views: Views, interval: float) -> None:
        # A track keeps its id when its kind, the first part of its name, changes.
        tracks = {
            body.name.rpartition("_")[2]: (body, team)
            for body, team in iterate_obstacles_with_team(views)
        }
        self._track_ages = {key: self._track_ages.get(key, 0.0) + interval for key in tracks}
        visible = {
            track_id: self._transform_to_ground(body)
            for track_id, (body, team) in tracks.items()
            if body.age <= _MAX_VISIBLE_AGE_S and (self._people or team == "obstacle")
        }
        for track_id, body in visible.items():
            person = self._people.get(track_id)
            if (
                person
                and person.age > _MIN_REASSOCIATION_AGE_S
                and not self._find_match(track_id, person, {track_id: body})
            ):
                # The coasting track has moved to another object, so its person is still hidden.
                self._people[f"{track_id}/{next(self._detached_ids)}"] = self._people.pop(track_id)
            if tracks[track_id][1] == "obstacle":
                if track_id in self._people:
                    self._people[track_id].update(body)
                else:
                    self._people[track_id] = _Person(body)
        for track_id, person in list(self._people.items()):
            if person.age > 0 and (match := self._find_match(track_id, person, visible)):
                if tracks[match][1] == "obstacle":
                    self._people[match].detection_count += person.detection_count
                del self._people[track_id]
        while len(self._people) > _MAX_PERSON_COUNT:
            del self._people[max(self._people, key=lambda key: self._people[key].age)]

    def _find_match(self, track_id: str, person: _Person, visible: dict[str, Body]) -> str | None:
        """Return the id of the visible track that matches the hidden `person`, or None."""
        path = person.predict_path()
        for other_id, other in visible.items():
            radius, points = _OVERLAP_RADIUS_M, path if len(path) == 1 else []
            if other_id == track_id or self._track_ages[other_id] <= person.age + 1e-6:
                sigma = min(abs(other.sigma) + abs(person.body.sigma), _MAX_SIGMA_M)
                radius, points = _REIDENTIFICATION_RADIUS_M + sigma, path
            if any(math.hypot(point.x - other.x, point.y - other.y) < radius for point in points):
                return other_id
        return None

    def _transform_to_ground(self, body: Body) -> Body:
        vx, vy = limit_length(
            *rotate_vector(body.vx, body.vy, self._pose.heading), _MAX_WALKING_SPEED_M_S
        )
        return Body(
            f"hidden {body.name}", *self._pose.to_parent(body.x, body.y), vx, vy, body.sigma
        )

    def _transform_to_robot(self, bodies: list[Body]) -> Iterator[Body]:
        for name, x, y, vx, vy, sigma, _ in bodies:
            velocity = rotate_vector(vx, vy, -self._pose.heading)
            yield Body(name, *self._pose.to_local(x, y), *velocity, sigma)
