"""Verification of robots and people. An object in doubt stays an `obstacle`, as a person is."""

import numpy as np

from hmm_imitation.perception.arrays import Float32Array, Int32Array, LabelArray, UInt8Array
from hmm_imitation.perception.detection.detections import Detection
from hmm_imitation.perception.detection.markers import has_team_color
from hmm_imitation.perception.detection.scan_pattern import ScanPattern
from hmm_imitation.perception.verification.cached_classifier import CachedClassifier
from hmm_imitation.perception.verification.network import BACKGROUND, PERSON, ROBOT
from hmm_imitation.perception.verification.patches import (
    Projection,
    extract_body_patches,
    has_plain_torso,
)
from hmm_imitation.perception.verification.probes import ProbeScheduler
from hmm_imitation.settings import Settings
from hmm_imitation.world.arrays import Floats

_MAX_DISTANCE_M = 8.0
"""Farther objects cover too few pixels, and keep the kind that their marker gives them."""
_SEARCH_INTERVAL_FRAMES = 3
_MARKER_INTERVAL_FRAMES = 15
"""The carpet's edge is searched, and robots with a clear marker are verified, only this often."""
_PERSON_PROBABILITY = {False: 0.9, True: 0.97}
"""Probability from which a body is a person, keyed by whether it has a robot's marker and shape."""
_IN_GOAL_PROBABILITY = 0.7
"""A probe that is a person with this probability counts in a goal, where a shot would hit it."""


class BodyVerifier:
    """Rejects phantoms, and tells robots in any shirt from people.

    Unless `is_calibrated`, a patch's size in metres is unknown, and no obstacle becomes a robot.
    """

    def __init__(
        self,
        settings: Settings,
        rays: ScanPattern,
        projection: Projection,
        parameters: Float32Array,
        is_calibrated: bool,
    ) -> None:
        self._settings = settings.perception
        self._rays, self._projection, self._is_calibrated = rays, projection, is_calibrated
        has_white_goal = "white" in (settings.field.goal_color, settings.field.own_goal_color)
        self._classifier = CachedClassifier(parameters)
        self._probe_scheduler = ProbeScheduler(rays, has_white_goal)
        self.reset()

    def reset(self) -> None:
        """Treat the next frame as a first frame, in which everything is verified."""
        self._classifier.reset()
        self._probe_scheduler.reset()
        self._frame_count, self._has_marked_person = 0, False

    def warm_up(self, image: UInt8Array, labels: LabelArray) -> None:
        """Compile the kernels for the types of `image` and `labels`."""
        patches, _ = extract_body_patches(image, self._projection, np.ones((1, 2)), 1.0)
        has_plain_torso(patches[0], 1.0)
        has_team_color(labels, self._rays.tilts, self._rays.mount_height, 1.0, 0.0)

    def verify_bodies(
        self,
        image: UInt8Array,
        scan: tuple[LabelArray, Floats, Int32Array],
        candidates: list[Detection],
        carpet_level: float,
    ) -> list[Detection]:
        """Return the `candidates` and probes that are objects, with their kinds corrected.

        Args:
            image: BGR image, [rows, columns, 3].
            scan: Colour flags [rays, steps], carpet outline [rays] and ground contacts of `image`.
            candidates: Robots and obstacles, including tentative ones.
            carpet_level: Green level of the carpet in `image`.
        """
        labels, outline, contacts = scan
        is_search_due = self._frame_count % _SEARCH_INTERVAL_FRAMES == 0
        trusts_markers = self._frame_count % _MARKER_INTERVAL_FRAMES and not self._has_marked_person
        self._frame_count += 1
        bodies, doubtful = [], []
        for body in candidates:
            if (body.has_marker and trusts_markers) or body.foot_distance >= _MAX_DISTANCE_M:
                bodies.append(body)
            else:
                doubtful.append(body)
        if self._is_calibrated:
            doubtful += self._probe_scheduler.select_probes(
                image, outline, contacts, candidates, is_search_due
            )
        self._has_marked_person = False
        if doubtful:
            feet = np.array([(body.foot_distance, body.bearing) for body in doubtful])
            patches, transforms = extract_body_patches(image, self._projection, feet, carpet_level)
            results = self._classifier.classify(patches, transforms)
            for index, (body, result) in enumerate(zip(doubtful, results, strict=True)):
                is_undecided = body.can_be_robot and not body.has_marker
                if is_undecided and has_plain_torso(patches[index], carpet_level):
                    body = body._replace(can_be_robot=False)
                is_conditional = body.is_tentative or body.is_goal_only
                if (
                    is_conditional
                    and 1 - result[BACKGROUND] > self._settings.min_object_probability
                ):
                    body = body._replace(is_tentative=False, is_goal_only=False)
                if self._is_object(body, result[BACKGROUND]):
                    bodies.append(self._assign_kind(body, result, labels))
                    self._has_marked_person |= body.has_marker and not bodies[-1].has_marker
                elif body.is_probe and result[PERSON] >= _IN_GOAL_PROBABILITY:
                    bodies.append(body._replace(is_tentative=False, is_goal_only=True))
        self._probe_scheduler.found_bearings = [body.bearing for body in bodies if body.is_probe]
        return bodies

    def _is_object(self, body: Detection, background_probability: float) -> bool:
        """Return whether to keep `body`; a marker or a white column outweighs the classifier."""
        is_phantom = background_probability >= self._settings.min_phantom_probability
        return not body.is_tentative and (body.has_marker or body.is_probe or not is_phantom)

    def _assign_kind(
        self, body: Detection, probabilities: list[float], labels: LabelArray
    ) -> Detection:
        body = body._replace(person_probability=probabilities[PERSON])
        if body.person_probability >= _PERSON_PROBABILITY[body.has_marker]:
            return body._replace(kind="obstacle", has_marker=False, is_verified=True)
        if (
            body.has_marker
            or not self._is_calibrated
            or probabilities[ROBOT] < self._settings.min_robot_probability
            or not body.can_be_robot
        ):
            return body
        is_teammate = has_team_color(
            labels, self._rays.tilts, self._rays.mount_height, body.foot_distance, body.bearing
        )
        return body._replace(kind="teammate" if is_teammate else "opponent", is_verified=True)
