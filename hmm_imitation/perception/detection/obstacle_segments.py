"""Obstacle segments: robots, people and coloured goals, located by their contact with the ground.

Each ray yields at most one ground contact. Adjacent rays whose contacts belong to the same object
form a segment.
"""

import math

import numpy as np

from hmm_imitation.jit import compile_kernel, compile_with_callees
from hmm_imitation.perception.arrays import Float32Array, Int32Array, LabelArray, UInt8Array
from hmm_imitation.perception.detection.carpet_contrast import compute_contrast
from hmm_imitation.perception.detection.color_lookup import (
    BALL,
    BLACK,
    CARPET,
    GOAL,
    MASKED,
    OPPONENT,
    OWN_GOAL,
    TEAMMATE,
    WHITE,
)
from hmm_imitation.perception.detection.interpolation import (
    locate_edge,
    prefetch_direction,
    unproject_to_plane,
)
from hmm_imitation.perception.detection.label_search import find_step_with, find_step_without
from hmm_imitation.perception.detection.scan_pattern import (
    EVEN_RAYS_FIRST,
    RAY_ANGLE_RAD,
    RAY_COUNT,
    ScanPattern,
)
from hmm_imitation.world.arrays import Floats

CONTACT_STEP, CONTACT_LABEL, CONTACT_OCCLUDED = range(3)
"""Fields of a ray's ground contact: its step (-1 if none); its colour flag (a goal, a marker,
`BLACK` or 0); and whether a ball or a mask occludes the true contact.
"""
SILHOUETTE = 512
"""Flag of a foot from `find_silhouette_feet`, combined with WHITE, BALL, a goal's flag or 0."""
MARKER_HEIGHTS_M = (0.2, 0.7, 0.8)
"""A robot's marker lies between the first two heights; the third is a robot's maximum height."""

(
    LABEL,
    DISTANCE,
    METERS_PER_PIXEL,
    BEARING,
    HALF_ANGLE,
    OCCLUDED_SIDE,
    CONTACT_COUNT,
    INSET_STEPS,
    IN_GOAL,
    COLUMN,
    ROW,
) = range(11)
"""Fields of a segment record.

`LABEL` is its colour flag. `DISTANCE` is that of its nearest side, and `METERS_PER_PIXEL` the
radial resolution there. `BEARING` and `HALF_ANGLE` give its angular extent. `OCCLUDED_SIDE` is +1
or -1 if a nearer object occludes its left or right side. `CONTACT_COUNT` counts the measured ground
contacts. `INSET_STEPS` is its distance inside the carpet outline. `IN_GOAL` is set if a goal's back
may be visible on both sides. `COLUMN` and `ROW` are its centre in the image.
"""
IS_TALL, CARPET_DEPTH, RIGHT_DISTANCE, LEFT_DISTANCE, IS_MASKED = range(11, 16)
"""Whether a marked segment continues above a robot's maximum height; the distance in metres from
a segment to the carpet's outline behind it; for a `SILHOUETTE`, the distances of its foot at
a quarter of its width from each side (0 where it has none); and whether a mask borders on it."""
_FIELD_COUNT = 16
_SAME_COLOR_CONTRAST = 35.0
"""Maximum sum of absolute BGR differences between two samples of one surface."""
_GOAL_FLAGS = GOAL | OWN_GOAL
_MAX_GAP_RAYS = 3
_MAX_LEG_WIDTH_RAYS = 12
_NEAR_BODY_STEPS = 10


@compile_with_callees
def _find_marker(
    all_labels: LabelArray, ray: int, contact_step: int, marker_steps: Int32Array
) -> int:
    """Return TEAMMATE or OPPONENT if `ray` has a marker's band above `contact_step`, else BLACK.

    A colour that continues below or above the band is clothing.
    """
    labels = all_labels[ray]
    bottom, last_step = min(marker_steps[0], len(labels)), min(marker_steps[1], len(labels))
    if find_step_with(all_labels, ray, bottom, last_step, TEAMMATE | OPPONENT) == last_step:
        return BLACK
    teammate_count = opponent_count = 0
    for step in range(bottom, last_step):
        if labels[step] & labels[step - 1] & CARPET:
            break
        teammate_count += labels[step] & TEAMMATE != 0
        opponent_count += labels[step] & OPPONENT != 0
    if (
        teammate_count == opponent_count
        or 10 * max(teammate_count, opponent_count) < last_step - bottom
    ):
        return BLACK
    marker = TEAMMATE if teammate_count > opponent_count else OPPONENT
    below_count = 0
    for step in range(contact_step, bottom):
        below_count += labels[step] & marker != 0
    if 3 * below_count > bottom - contact_step:
        return BLACK
    end, above_count = min(max(marker_steps[2], last_step + 2), len(labels)), 0
    for step in range(last_step, end):
        above_count += labels[step] & marker != 0
    return BLACK if above_count >= max((end - last_step) // 2, 2) else marker


@compile_with_callees
def find_ground_contacts(
    labels: LabelArray,
    outline: Floats,
    min_obstacle_steps: Int32Array,
    marker_steps: Int32Array,
    contacts: Int32Array,
) -> None:
    """Fill `contacts` [ray, 3] with the ground contact of the first obstacle on each ray.

    `marker_steps` [3, step of the foot] are the steps at `MARKER_HEIGHTS_M`.
    """
    step_count = labels.shape[1]
    for ray in EVEN_RAYS_FIRST:
        contact_step, run_length, black_count, max_contact_step = -1, 0, 0, outline[ray] + 3
        contacts[ray, CONTACT_STEP] = -1
        if (
            ray % 2
            and max(contacts[ray - 1, CONTACT_STEP], contacts[(ray + 1) % RAY_COUNT, CONTACT_STEP])
            < 0
        ):
            continue
        step = -1
        while step + 1 < step_count:
            step += 1
            if contact_step < 0:
                step = find_step_without(labels, ray, step, step_count, CARPET | MASKED | WHITE)
                if step == step_count or step > max_contact_step:
                    break
            label = labels[np.uint64(ray), np.uint64(step)]
            is_ball = label & BALL and not label & _GOAL_FLAGS
            if (
                label & CARPET
                and run_length >= 3
                and not labels[ray, min(step + 1, step_count - 1)] & CARPET
            ):
                # Tolerate a single carpet sample within a run: sensor noise can make dark cloth
                # green.
                run_length -= 1
            elif label & CARPET or is_ball or (label & WHITE and run_length < 2):
                contact_step, run_length, black_count = -1, 0, 0
            elif label != MASKED:
                if contact_step < 0:
                    contact_step = step
                run_length += 1
                black_count += label & (BLACK | _GOAL_FLAGS) != 0
                # A run that is neither black nor goal-coloured may be a stain, so it must be twice
                # as long.
                min_run_length = min_obstacle_steps[contact_step] * (
                    1 if 3 * black_count >= min_obstacle_steps[contact_step] else 2
                )
                # An obstacle next to the robot covers many steps; a short run there is the robot's
                # own body outside the mask.
                if run_length >= (
                    max(min_run_length, _NEAR_BODY_STEPS)
                    if contact_step < _NEAR_BODY_STEPS
                    and (contact_step < 2 or labels[ray, contact_step - 1] == MASKED)
                    else min_run_length
                ):
                    contacts[ray, CONTACT_STEP] = contact_step
                    break
        if contacts[ray, CONTACT_STEP] < 0:
            continue
        base_end_step = contact_step + min_obstacle_steps[contact_step]
        goal_count = own_goal_count = black_count = goal_height_steps = 0
        for step in range(contact_step, min(base_end_step, step_count)):
            label = labels[ray, np.uint64(step)]
            goal_count += label & GOAL != 0
            own_goal_count += label & OWN_GOAL != 0
            black_count += label & BLACK != 0
        for step in range(
            contact_step, step_count if goal_count or own_goal_count else contact_step
        ):
            if step >= base_end_step and labels[ray, step] & labels[ray, step - 1] & CARPET:
                break
            goal_height_steps += labels[ray, step] & _GOAL_FLAGS != 0
        contact_label = 0
        # Require height to reject a goal-coloured barrier; a goal extends up to the horizon.
        if 2 * max(goal_count, own_goal_count) >= min_obstacle_steps[
            contact_step
        ] and goal_height_steps >= min(
            2 * min_obstacle_steps[contact_step], (step_count - contact_step) // 3
        ):
            contact_label = GOAL if goal_count > own_goal_count else OWN_GOAL
        elif 3 * black_count >= min_obstacle_steps[contact_step]:
            contact_label = _find_marker(labels, ray, contact_step, marker_steps[:, contact_step])
        # At the carpet's edge, a black run can be a robot, but an unclassified one is background.
        if contact_label == 0 and contact_step > outline[ray] - 2:
            contacts[ray, CONTACT_STEP] = -1
        preceding_flags = (
            labels[ray, max(contact_step - 1, 0)] | labels[ray, max(contact_step - 2, 0)]
        )
        contacts[ray, CONTACT_LABEL], contacts[ray, CONTACT_OCCLUDED] = (
            contact_label,
            contact_step < 2 or preceding_flags & (BALL | MASKED) != 0,
        )


@compile_with_callees
def _is_same_object(
    contacts: Int32Array, ray: int, other_ray: int, max_step_difference: float
) -> bool:
    """Return whether the contacts of two adjacent rays belong to one object."""
    combined_flags = contacts[ray, CONTACT_LABEL] | contacts[other_ray, CONTACT_LABEL]
    if combined_flags & _GOAL_FLAGS:
        return bool(contacts[ray, CONTACT_LABEL] == contacts[other_ray, CONTACT_LABEL])
    if combined_flags == TEAMMATE | OPPONENT:
        return False
    step_difference = contacts[other_ray, CONTACT_STEP] - contacts[ray, CONTACT_STEP]
    is_occluded = contacts[ray if step_difference < 0 else other_ray, CONTACT_OCCLUDED]
    # A leg leans and widens, so its contact step varies between rays much more than a robot's.
    slope_factor = 8 if is_occluded else 1 if combined_flags & (TEAMMATE | OPPONENT) else 4
    return bool(abs(step_difference) <= slope_factor * max_step_difference)


@compile_kernel
def _is_tall(
    image: UInt8Array, rays: ScanPattern, distance: float, first_ray: int, last_ray: int
) -> bool:
    """Return whether the segment at `distance` (m) on these rays is higher than a robot.

    It is if one colour spans a robot's top and differs from the background on both sides.
    """
    step_count = np.empty(2, np.int64)
    for index, offset in enumerate((-0.05, 0.05)):
        tilt = math.atan2(distance, rays.mount_height - MARKER_HEIGHTS_M[2] - offset)
        step_count[index] = np.searchsorted(rays.tilts, tilt) + 2 * index - 1
    if step_count[0] < 0 or step_count[1] >= len(rays.tilts):
        return False
    flat, center_ray, margin = (
        image.reshape(-1),
        (first_ray + last_ray) // 2,
        2 + (last_ray - first_ray) // 4,
    )
    above = rays.offsets[center_ray % RAY_COUNT, step_count[1]]
    below = rays.offsets[center_ray % RAY_COUNT, step_count[0]]
    if min(above, below) < 0 or compute_contrast(flat, above, below) > _SAME_COLOR_CONTRAST:
        return False
    for ray in (first_ray - margin, last_ray + margin):
        beside = rays.offsets[ray % RAY_COUNT, step_count[1]]
        if beside >= 0 and compute_contrast(flat, above, beside) <= _SAME_COLOR_CONTRAST:
            return False
    return True


@compile_with_callees
def _find_foot_pixel(
    image: UInt8Array, points: Float32Array, ray: int, contact_step: int
) -> tuple[float, float]:
    """Return the column and row of the colour edge at step `foot` of `ray`."""
    inner, outer = max(contact_step - 2, 0), min(contact_step + 1, points.shape[1] - 1)
    x0, y0 = np.float64(points[ray, inner, 0]), np.float64(points[ray, inner, 1])
    x1, y1 = np.float64(points[ray, outer, 0]), np.float64(points[ray, outer, 1])
    return locate_edge(image, x1, y1, x0, y0)


@compile_kernel
def _measure_segment(
    image: UInt8Array,
    rays: ScanPattern,
    contacts: Int32Array,
    outline: Floats,
    first_ray: int,
    last_ray: int,
    out: Floats,
) -> None:
    """Write the record of the rays `first_ray` to `last_ray`, which may wrap, to `out`."""
    points, directions, spacing, height = (
        rays.points,
        rays.directions,
        rays.spacing,
        rays.mount_height,
    )
    last_step, ray_count = points.shape[1] - 1, last_ray - first_ray + 1
    teammate_count = opponent_count = black_count = white = ball = contact_count = 0
    nearest_step, inset = last_step, -1e9
    for unwrapped_ray in range(first_ray, last_ray + 1):
        ray = unwrapped_ray % RAY_COUNT
        if contacts[ray, CONTACT_STEP] >= 0:
            teammate_count += contacts[ray, CONTACT_LABEL] == TEAMMATE
            opponent_count += contacts[ray, CONTACT_LABEL] == OPPONENT
            black_count += contacts[ray, CONTACT_LABEL] == BLACK
            white += contacts[ray, CONTACT_LABEL] == SILHOUETTE | WHITE
            ball += contacts[ray, CONTACT_LABEL] == SILHOUETTE | BALL
            nearest_step = min(nearest_step, contacts[ray, CONTACT_STEP])
            inset = max(inset, outline[ray] - contacts[ray, CONTACT_STEP])
    segment_label = 0
    if contacts[first_ray % RAY_COUNT, CONTACT_LABEL] & _GOAL_FLAGS:
        segment_label = contacts[first_ray % RAY_COUNT, CONTACT_LABEL]
    elif 2 * (black_count + teammate_count + opponent_count) >= ray_count:
        is_marked = 4 * max(teammate_count, opponent_count) >= ray_count
        segment_label = (
            BLACK if not is_marked else TEAMMATE if teammate_count > opponent_count else OPPONENT
        )
    elif 3 * max(white, ball) >= ray_count:
        segment_label = SILHOUETTE | (WHITE if white > ball else BALL)

    # Locate each side with subpixel accuracy, at a height where the body contrasts with the
    # background.
    sample_step = min(nearest_step + rays.min_obstacle_steps[nearest_step], last_step - 1)
    right, left, occluded_side = first_ray - 0.5, last_ray + 0.5, 0
    for side in (-1, 1):
        end = first_ray if side < 0 else last_ray
        inner, outer = (
            (end - side * min(2, ray_count // 2)) % RAY_COUNT,
            (end + 2 * side) % RAY_COUNT,
        )
        if 0 <= contacts[outer, CONTACT_STEP] < nearest_step - 1:
            occluded_side += side
        elif ray_count > 2:
            x0, y0 = (
                np.float64(points[inner, sample_step, 0]),
                np.float64(points[inner, sample_step, 1]),
            )
            x1, y1 = (
                np.float64(points[outer, sample_step, 0]),
                np.float64(points[outer, sample_step, 1]),
            )
            x, y = locate_edge(image, x0, y0, x1, y1)
            _, bearing = unproject_to_plane(directions, spacing, height, x, y)
            shift = (
                (bearing + math.pi) / RAY_ANGLE_RAD - end + RAY_COUNT / 2
            ) % RAY_COUNT - RAY_COUNT / 2
            right, left = (end + shift, left) if side < 0 else (right, end + shift)
    center_ray, half_angle = 0.5 * (left + right), 0.5 * max(left - right, 1.0) * RAY_ANGLE_RAD

    # Model a marked robot as a cylinder, so that every contact gives the distance of its nearest
    # side.
    is_round = segment_label & (TEAMMATE | OPPONENT) != 0
    distances = np.empty(ray_count)
    for unwrapped_ray in range(first_ray, last_ray + 1, 1 + ray_count // 24):
        ray = unwrapped_ray % RAY_COUNT
        contact_step, angle_offset = (
            contacts[ray, CONTACT_STEP],
            abs(unwrapped_ray - center_ray) * RAY_ANGLE_RAD,
        )
        if (
            contact_step < 0
            or contacts[ray, CONTACT_OCCLUDED]
            or (is_round and angle_offset > 0.8 * half_angle)
        ):
            continue
        if (
            not is_round
            and segment_label != GOAL
            and segment_label != OWN_GOAL
            and contact_step > nearest_step + 2
        ):
            continue
        column, row = (
            np.float64(points[ray, contact_step, 0]),
            np.float64(points[ray, contact_step, 1]),
        )
        prefetch_direction(directions, spacing, column, row)
        x, y = _find_foot_pixel(image, points, ray, contact_step)
        distance, _ = unproject_to_plane(directions, spacing, height, x, y)
        if is_round and half_angle < 1.2:
            sine = math.sin(half_angle)
            distance *= (1 - sine) / (
                math.cos(angle_offset) - math.sqrt(sine**2 - math.sin(angle_offset) ** 2)
            )
        index = contact_count
        while index and distances[index - 1] > distance:
            distances[index] = distances[index - 1]
            index -= 1
        distances[index] = distance
        contact_count += 1

    ray = round(center_ray) % RAY_COUNT
    x0, y0 = np.float64(points[ray, nearest_step, 0]), np.float64(points[ray, nearest_step, 1])
    dx, dy = (
        points[ray, last_step, 0] - points[ray, 0, 0],
        points[ray, last_step, 1] - points[ray, 0, 1],
    )
    length = math.hypot(dx, dy)
    near_distance, _ = unproject_to_plane(directions, spacing, height, x0, y0)
    inner_distance, _ = unproject_to_plane(
        directions, spacing, height, x0 - dx / length, y0 - dy / length
    )
    total = 0.0
    for index in range(contact_count // 4, contact_count - contact_count // 4):
        total += distances[index]
    out[LABEL], out[DISTANCE] = (
        segment_label,
        total / (contact_count - contact_count // 4 * 2) if contact_count else near_distance,
    )
    out[METERS_PER_PIXEL], out[BEARING], out[HALF_ANGLE] = (
        near_distance - inner_distance,
        center_ray * RAY_ANGLE_RAD - math.pi,
        half_angle,
    )
    out[OCCLUDED_SIDE], out[CONTACT_COUNT], out[INSET_STEPS] = occluded_side, contact_count, inset
    sample_step = min(nearest_step + 3 * rays.min_obstacle_steps[nearest_step] // 2, last_step)
    out[COLUMN], out[ROW] = points[ray, sample_step, 0], points[ray, sample_step, 1]
    edge_tilt = rays.tilts[min(max(int(outline[ray]), 0), last_step)]
    out[CARPET_DEPTH] = height * math.tan(min(edge_tilt, 1.55)) - out[DISTANCE]
    for side in range(2):
        ray = (first_ray + (1 + 2 * side) * ray_count // 4) % RAY_COUNT
        out[RIGHT_DISTANCE + side] = 0.0
        if segment_label & SILHOUETTE and contacts[ray, CONTACT_STEP] >= 0:
            x, y = _find_foot_pixel(image, points, ray, int(contacts[ray, CONTACT_STEP]))
            out[RIGHT_DISTANCE + side] = unproject_to_plane(directions, spacing, height, x, y)[0]
    out[IS_MASKED] = False
    for unwrapped_ray in range(1, _MAX_GAP_RAYS + 1):
        for ray in (
            (first_ray - unwrapped_ray) % RAY_COUNT,
            (last_ray + unwrapped_ray) % RAY_COUNT,
        ):
            out[IS_MASKED] = out[IS_MASKED] or rays.offsets[ray, nearest_step] < 0
    out[IS_TALL] = is_round and _is_tall(image, rays, out[DISTANCE], first_ray, last_ray)


@compile_with_callees
def _has_goal_at_edge(
    labels: LabelArray, min_obstacle_steps: Int32Array, outline: Floats, ray: int
) -> bool:
    """Return whether white or a goal colour rises from the carpet's edge on `ray`."""
    edge_step, goal_sample_count = min(int(outline[ray]) + 1, labels.shape[1] - 1), 0
    for step in range(edge_step, min(edge_step + min_obstacle_steps[edge_step], labels.shape[1])):
        goal_sample_count += labels[ray, step] & (_GOAL_FLAGS | WHITE) != 0
    return bool(goal_sample_count >= max(min_obstacle_steps[edge_step] - 1, 2))


@compile_with_callees
def _has_goal_on_both_sides(
    labels: LabelArray,
    min_obstacle_steps: Int32Array,
    outline: Floats,
    goal_cache: Int32Array,
    first_ray: int,
    last_ray: int,
) -> bool:
    """Return whether `_has_goal_at_edge` holds near both sides of the given rays.

    `goal_cache` [rays] memoizes its results, with -1 for an unknown one.
    """
    for side in (-1, 1):
        for unwrapped_ray in range(1, _MAX_LEG_WIDTH_RAYS):
            ray = ((first_ray if side < 0 else last_ray) + side * unwrapped_ray) % RAY_COUNT
            if goal_cache[ray] < 0:
                goal_cache[ray] = _has_goal_at_edge(labels, min_obstacle_steps, outline, ray)
            if goal_cache[ray]:
                break
        else:
            return False
    return True


@compile_kernel
def find_obstacle_segments(
    image: UInt8Array, labels: LabelArray, rays: ScanPattern, contacts: Int32Array, outline: Floats
) -> Floats:
    """Group adjacent ground `contacts` of the same object into segments, and measure each segment.

    Contacts on a black barrier at the carpet's edge are removed from `contacts` in place.

    Returns:
        Segment records, [segments, _FIELD_COUNT].
    """
    start, goal_cache = 0, np.full(RAY_COUNT, -1, np.int32)
    for ray in range(RAY_COUNT):
        # Remove contacts on a black barrier around the carpet, which would merge all objects near
        # it.
        if contacts[ray, CONTACT_LABEL] == BLACK and contacts[ray, CONTACT_STEP] > outline[ray] - 1:
            is_barrier = True
            for unwrapped_ray in range(ray - 2, ray + 3):
                is_barrier &= not contacts[unwrapped_ray % RAY_COUNT, CONTACT_LABEL] & (
                    TEAMMATE | OPPONENT
                )
            if is_barrier and not _has_goal_on_both_sides(
                labels, rays.min_obstacle_steps, outline, goal_cache, ray, ray
            ):
                contacts[ray, CONTACT_STEP] = -1
    # Start in the widest gap, so that no segment is split where the ray index wraps around.
    gap = widest_gap = 0
    for _ in range(2):
        for ray in range(RAY_COUNT):
            gap = gap + 1 if contacts[ray, CONTACT_STEP] < 0 else 0
            if gap > widest_gap:
                widest_gap, start = gap, ray
    records = np.empty((RAY_COUNT // 2, _FIELD_COUNT))
    segment_count, first_ray, last_ray, hidden_count = 0, -1, -1, 0
    for unwrapped_ray in range(start, start + RAY_COUNT + 1):
        ray, is_past_end = unwrapped_ray % RAY_COUNT, unwrapped_ray == start + RAY_COUNT
        if contacts[ray, CONTACT_STEP] < 0 and not is_past_end:
            if first_ray >= 0 and unwrapped_ray - last_ray < _MAX_LEG_WIDTH_RAYS:
                hidden_count += labels[ray, contacts[last_ray % RAY_COUNT, CONTACT_STEP]] == MASKED
            continue
        if first_ray >= 0:
            max_step_difference = max(
                2.0, 0.6 * rays.min_obstacle_steps[contacts[last_ray % RAY_COUNT, CONTACT_STEP]]
            )
            is_apart = unwrapped_ray - last_ray - hidden_count > _MAX_GAP_RAYS
            if (
                is_past_end
                or is_apart
                or not _is_same_object(contacts, last_ray % RAY_COUNT, ray, max_step_difference)
            ):
                if last_ray > first_ray:
                    _measure_segment(
                        image,
                        rays,
                        contacts,
                        outline,
                        int(first_ray),
                        int(last_ray),
                        records[segment_count],
                    )
                    records[segment_count, IN_GOAL] = _has_goal_on_both_sides(
                        labels,
                        rays.min_obstacle_steps,
                        outline,
                        goal_cache,
                        int(first_ray),
                        int(last_ray),
                    )
                    segment_count += 1
                first_ray = -1
        if first_ray < 0:
            first_ray = unwrapped_ray
        last_ray, hidden_count = unwrapped_ray, 0
    return records[:segment_count]
