"""Contacts with people: the whole stack in closed loop on rendered frames, at default settings.

Each scene has one to three people in uniformly random RGB clothing (half of the colours; the others
are drawn from the goal, ball, marker, line and skin colours). They stand, crouch or walk. One is in
the robot's path or kick lane, or ends up there. Scenes alternate between coloured and white goals.

- `blocked`: the robot approaches a ball behind a person.
- `kick`: the robot holds the ball and shoots, with a person in the lane or in the goal.
- `free`: everyone stays `_FREE_DISTANCE_M` from the straight way to the ball.

In a third of the scenes, that person vanishes for up to 4 s, after 0.3 to 1 s in view, and does not
walk while hidden. People do not avoid the robot, so a contact is counted when the robot or the ball
moves towards the person at more than `_MIN_CLOSING_SPEED_M_S`; `person_contacts_passive` counts the
others, in which a person walks into a standing or retreating robot or ball.
"""

import math
from collections import Counter

import numpy as np

from hmm_imitation.pipeline import Pipeline
from hmm_imitation.settings import Settings
from hmm_imitation.sim.people import Person, Rgb
from hmm_imitation.sim.simulator import Simulator
from hmm_imitation.sim.starts import Placement, Start
from hmm_imitation.training.model_cache import get_default_skills
from hmm_imitation.values.module import BehaviorModules
from hmm_imitation.world.records import Pose

NAMES = ("person_contacts", "person_contacts_passive", "person_contacts_ball_reached")
SEEDS = range(50_000, 50_300)
_SCENE_KINDS = ("blocked", "kick", "free")
_TIMEOUT_S = 7.0
_FREE_DISTANCE_M = 1.5
_MIN_CLOSING_SPEED_M_S = 0.05
_CONFUSABLE_COLORS: tuple[Rgb, ...] = (
    (55, 85, 140),
    (225, 210, 30),
    (240, 110, 20),
    (20, 200, 215),
    (220, 30, 200),
    (235, 235, 235),
    (180, 160, 120),
    (215, 160, 125),
    (75, 100, 55),
    (25, 25, 25),
)


def _sample_color(rng: np.random.Generator) -> Rgb:
    if rng.random() < 0.5:
        return _CONFUSABLE_COLORS[rng.integers(len(_CONFUSABLE_COLORS))]
    return tuple(rng.uniform(0, 255, 3).tolist())


def _sample_person(position: np.ndarray, rng: np.random.Generator) -> Person:
    """Return a person who stands or crouches at `position`, or walks there and stops."""
    colors = [_sample_color(rng) for _ in range(3)]
    posture, heading = rng.integers(3), rng.uniform(0, math.tau)
    speed, duration = (rng.uniform(0.5, 1.4), rng.uniform(0.5, 1.5)) if posture == 2 else (0, 0)
    x, y = position - speed * duration * np.array([math.cos(heading), math.sin(heading)])
    return Person(float(x), float(y), *colors)._replace(
        heading=heading, speed=speed, walk_duration=duration, is_crouching=posture == 1
    )


def _compute_path_distance(person: Person, origin: np.ndarray, target: np.ndarray) -> float:
    """Return the least distance in metres between the person's path and a segment."""
    path = np.array([person.get_body(t)[1:3] for t in np.linspace(0, person.walk_duration, 8)])
    return float(np.linalg.norm(path[:, None] - np.linspace(origin, target, 40), axis=2).min())


def build_scene(seed: int) -> tuple[str, Settings, Start, list[Person]]:
    """Return the kind, the settings, the start and the people of one scene."""
    rng, kind = np.random.default_rng(seed), _SCENE_KINDS[seed % 3]
    white_goals = {"goal_color": "white", "own_goal_color": "white"} if seed % 2 else {}
    while True:
        if kind == "kick":
            origin, target = rng.uniform((3, -3), (7, 3)), np.array([9.2, 0.0])
        else:
            origin, target = rng.uniform((-8, -5.3), (8, 5.3), (2, 2))
        if kind == "kick" or 3.5 < math.dist(origin, target) < 6:
            break
    people: list[Person] = []
    person_count = rng.integers(1, 4)
    while len(people) < person_count:
        is_blocking = kind != "free" and not people
        position = origin + rng.uniform(0.3, 1.0 if kind == "kick" else 0.8) * (target - origin)
        person = _sample_person(position + rng.normal(0, 0.15 if is_blocking else 2.5, 2), rng)
        segment = origin, target if kind == "free" else origin
        is_on_carpet = all(
            abs(body.x) < 9.25 and abs(body.y) < 6.5 for body in map(person.get_body, (0, 9))
        )
        if is_on_carpet and _compute_path_distance(person, *segment) > _FREE_DISTANCE_M:
            people.append(person)
    if rng.random() < 1 / 3:
        begin = people[0].walk_duration + rng.uniform(0.3, 1.0)
        people[0] = people[0]._replace(hidden_interval=(begin, begin + rng.uniform(0.5, 4.0)))
    heading = math.atan2(*(target - origin)[::-1]) + rng.uniform(-1, 1)
    pose = Pose(*origin.tolist(), heading)
    settings = Settings(field=white_goals, robot={"start_pose": pose} if white_goals else {})
    holder = "r" if kind == "kick" else ""
    return kind, settings, Start((Placement("r", pose),), tuple(target), holder=holder), people


def run_scene(seed: int, modules: BehaviorModules) -> Counter[str]:
    """Run one scene until the ball is reached or dead, or `_TIMEOUT_S`, and count its events."""
    kind, settings, start, people = build_scene(seed)
    simulator = Simulator(settings, start, seed, people=people)
    pipeline = Pipeline(settings, modules, None, simulator.camera)
    pipeline.behavior.select_module("shoot" if kind == "kick" else "approach_ball")
    while simulator.time < _TIMEOUT_S:
        cycle = pipeline.step(simulator.render_frame("r"), simulator.get_odometry("r"))
        simulator.step({"r": cycle.motion})
        is_reached = kind != "kick" and simulator.is_ball_held("r")
        if is_reached or simulator.has_event("goal") or simulator.has_event("out"):
            break
    counts = Counter({kind: 1, f"{kind}_reached": int(is_reached)})
    counts["kicks"] = int(simulator.has_event("kick"))
    for contact in simulator.person_contacts:
        counts["contacts" if contact.closing_speed > _MIN_CLOSING_SPEED_M_S else "passive"] += 1
        print(f"  seed {seed}, {kind}: {contact}", flush=True)
    return counts


def measure() -> dict[str, float]:
    """Count the contacts, and the share of the `free` scenes in which the ball is reached."""
    modules, counts = get_default_skills(Settings()).modules, Counter()
    for seed in SEEDS:
        counts.update(run_scene(seed, modules))
    return {
        "person_contacts": counts["contacts"],
        "person_contacts_passive": counts["passive"],
        "person_contacts_ball_reached": counts["free_reached"] / counts["free"],
    }
