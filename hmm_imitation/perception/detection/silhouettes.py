"""Obstacles that have the colour of a line, the ball or a goal, detected by their silhouette.

A vertical object covers a bundle of neighbouring rays from its foot outwards. The bundle is wider
than a line, longer than a ball and narrower than a wall or a goal.
"""

import numpy as np

from hmm_imitation.jit import compile_kernel, compile_with_callees
from hmm_imitation.perception.arrays import Int32Array, LabelArray
from hmm_imitation.perception.detection.color_lookup import (
    BALL,
    CARPET,
    GOAL,
    MASKED,
    OWN_GOAL,
    WHITE,
)
from hmm_imitation.perception.detection.label_search import (
    find_step_with,
    match_flags,
)
from hmm_imitation.perception.detection.obstacle_segments import (
    CONTACT_LABEL,
    CONTACT_OCCLUDED,
    CONTACT_STEP,
    SILHOUETTE,
)
from hmm_imitation.perception.detection.scan_pattern import (
    EVEN_RAYS_FIRST,
    RAY_ANGLE_RAD,
    RAY_COUNT,
)
from hmm_imitation.perception.intrinsics import count_trailing_zeros
from hmm_imitation.world.arrays import Floats

_GOALS = GOAL | OWN_GOAL
_MAX_DISTANCE_M = 5.8
"""Beyond this distance, neighbouring lines merge into one run of samples."""
_MIN_WIDTH_M = 0.08
_MAX_WIDTH_M = 1.1
_MAX_BALL_WIDTH_M = 0.27
_MAX_RAY_COUNT = 120
"""60 degrees. The nearest `_PROBE_DEPTH_M` of a straight wall exceed this or `_MAX_WIDTH_M`."""
_PROBE_DEPTH_M = 0.27
_LINE_WIDTH_FACTOR = 1.4
_MIN_LENGTH_FACTOR = 2.0
"""Minimum width and length on the ground of a white obstacle, in line widths."""
_BLUR_RAY_COUNT = 2
_SEARCH_STEP_COUNT = 60
_EVERY_THIRD_STEP = np.uint64(sum(1 << step for step in range(0, _SEARCH_STEP_COUNT, 3)))


@compile_with_callees
def _is_covered(labels: LabelArray, ray: int, first_step: int, last_step: int) -> bool:
    """Return whether `ray` has no carpet sample from `first_step` to `last_step` inclusive."""
    return find_step_with(labels, ray, first_step, last_step + 1, CARPET) > last_step


@compile_with_callees
def _find_covered_step(labels: LabelArray, ray: int, start: int, end: int) -> int:
    """Return the first step in [`start`, `end`) that may belong to an obstacle, or `end`.

    An obstacle covers at least 6 samples, so two consecutive ones of the steps 2, 5, 8 and so on.
    """
    for first_step in range(start + 2 - start % 3, end, _SEARCH_STEP_COUNT):
        covered = ~match_flags(labels, ray, first_step, CARPET | MASKED)
        steps = covered & covered >> np.uint64(3) & _EVERY_THIRD_STEP
        if steps:
            return min(first_step + int(np.int64(count_trailing_zeros(steps))), end)
    return end


@compile_with_callees
def _find_run(labels: LabelArray, ray: int, step: int) -> tuple[int, int]:
    """Return the first step and the exclusive end of the run without carpet through `step`."""
    foot = step
    while foot > 0 and not labels[ray, foot - 1] & (CARPET | MASKED):
        foot -= 1
    return foot, find_step_with(labels, ray, step + 1, labels.shape[1], CARPET)


@compile_with_callees
def _find_ball_samples(labels: LabelArray, ray: int, foot: int, end: int) -> tuple[int, int]:
    """Return the count and the exclusive end of the ball-coloured samples that begin a run.

    Gaps of up to 3 samples are bridged.
    """
    count, ball_end = 0, foot
    if not match_flags(labels, ray, foot, BALL) & np.uint64(0b1111):
        return count, ball_end
    for step in range(foot, end):
        if step > ball_end + 3:
            break
        if labels[ray, step] & BALL:
            count += 1
            ball_end = step + 1
    return count, ball_end


@compile_with_callees
def _count_ball_rays(labels: LabelArray, ray: int, step: int) -> int:
    """Count the contiguous rays around `ray` that have the ball's colour at `step`."""
    count = 1
    for side in (-1, 1):
        for offset in range(1, _MAX_RAY_COUNT):
            if not labels[(ray + side * offset) % RAY_COUNT, step] & BALL:
                break
            count += 1
    return count


@compile_with_callees
def _count_covered_rays(
    labels: LabelArray, ray: int, steps: tuple[int, int, int, int], gap_flags: int, max_count: int
) -> tuple[int, int]:
    """Count the contiguous rays around `ray` without a gap, up to `max_count` + 1.

    Args:
        labels: Colour flags, [ray, step].
        ray: The first ray.
        steps: The foot on `ray`, the rise there, and the first and last step to be covered.
        gap_flags: Colour flags of the samples that are a gap.
        max_count: The count beyond which the search ends.

    Returns:
        The count, and how many of those rays have their foot at the same step.
    """
    foot, rise, first_step, last_step = steps
    count = level_count = 1
    for side in (-1, 1):
        is_previous_level = True
        for offset in range(1, max_count + 1):
            neighbor = (ray + side * offset) % RAY_COUNT
            gap_step = find_step_with(labels, neighbor, first_step, last_step + 1, gap_flags)
            if count > max_count or gap_step <= last_step:
                break
            if labels[neighbor, first_step] == MASKED:
                continue
            is_level = foot < 2 or not _is_covered(labels, neighbor, foot - 2, first_step)
            # A sudden, much nearer foot belongs to an occluder.
            if (
                is_previous_level
                and foot > rise
                and _is_covered(labels, neighbor, foot - rise, foot)
            ):
                break
            count += 1
            level_count += is_level
            is_previous_level = is_level
    return count, level_count


@compile_with_callees
def _has_obstacle_width(
    labels: LabelArray,
    wall_feet: Int32Array,
    distances: Floats,
    ray: int,
    run: tuple[int, int, int, bool],
    gap_flags: int,
    line_width: float,
) -> bool:
    """Return whether a run of samples is narrower than a wall and is no line of `line_width` (m).

    `run` is its first step, its last step inside the carpet's outline, the rise at its foot, and
    whether it continues past the outline. `wall_feet` [ray] caches the feet of wall runs.
    A sample with one of `gap_flags` ends the run's width.
    A thin leg differs from a line that points at the camera by its level lower edge.
    """
    foot, top, rise, reaches_outline = run
    if foot == wall_feet[ray - 1] or foot == wall_feet[ray - 2]:
        wall_feet[ray] = foot
        return False
    level = foot + 1
    while level < top and distances[level + 1] < distances[foot] + _PROBE_DEPTH_M:
        level += 1
    top = max(top, level)
    ray_spacing = RAY_ANGLE_RAD * distances[foot]
    max_count = min(int(_MAX_WIDTH_M / ray_spacing), _MAX_RAY_COUNT)
    steps = foot, rise, level, min(top, foot + rise + 2)
    count, _ = _count_covered_rays(labels, ray, steps, gap_flags, max_count)
    if count > max_count:
        wall_feet[ray] = foot
    if count > max_count or count * ray_spacing < _MIN_WIDTH_M:
        return False
    if line_width == 0:
        return True
    if distances[top] - distances[foot] < _MIN_LENGTH_FACTOR * line_width:
        return False
    steps = foot, rise, level, top
    count, level_count = _count_covered_rays(labels, ray, steps, gap_flags, max_count)
    line_ray_count = _LINE_WIDTH_FACTOR * line_width / (RAY_ANGLE_RAD * distances[top])
    is_level = foot >= 2 and level_count >= max(_MIN_WIDTH_M / ray_spacing, 2.0)
    is_wide = count > line_ray_count + _BLUR_RAY_COUNT
    if not reaches_outline:
        return bool(is_wide and (is_level or foot < 2))
    return bool(is_level or (is_wide and (foot < 2 or top - foot >= 2 * rise)))


@compile_kernel
def find_silhouette_feet(
    labels: LabelArray,
    outline: Floats,
    distances: Floats,
    rises: Int32Array,
    ball_spans: Int32Array,
    line_width: float,
    feet: Int32Array,
) -> None:
    """Add to `feet` the obstacles that `find_ground_contacts` misses as a line, ball or goal.

    Args:
        labels: Colour flags, [ray, step].
        outline: Step at which the carpet ends, [ray].
        distances: Ground distance in metres, [step].
        rises: Step count covered by the lowest obstacle, [step of its foot].
        ball_spans: Maximum step count covered by a ball, [step of its near edge].
        line_width: Width of the field's lines in metres.
        feet: The result of `find_ground_contacts`, [ray, field]; updated in place.
    """
    max_step = min(int(np.searchsorted(distances, _MAX_DISTANCE_M)), labels.shape[1] - 6)
    last_step = labels.shape[1] - 1
    found = np.full((RAY_COUNT, 2), -1, np.int32)
    has_runs, wall_feet = np.zeros(RAY_COUNT, np.bool_), np.full(RAY_COUNT, -1, np.int32)
    for ray in EVEN_RAYS_FIRST:
        known_foot, edge = int(feet[ray, CONTACT_STEP]), min(int(outline[ray]), last_step)
        last_foot = min(edge - 1, max_step)
        is_goal = known_foot >= 0 and feet[ray, CONTACT_LABEL] & _GOALS != 0
        if known_foot >= 0:
            last_foot = min(last_foot, known_foot - (1 if is_goal else 3))
        is_near = known_foot <= max_step
        if (is_goal and is_near) or (not is_near and feet[ray, CONTACT_LABEL] == 0):
            rise = int(rises[known_foot])
            run = known_foot, min(known_foot + rise, last_step), rise, True
            is_narrow = _has_obstacle_width(labels, wall_feet, distances, ray, run, CARPET, 0.0)
            if is_goal and is_narrow:
                found[ray, 0], found[ray, 1] = known_foot, feet[ray, CONTACT_LABEL]
            elif not is_goal and wall_feet[ray] == known_foot:
                # The hall's floor, where a green object beyond the carpet extends the outline.
                feet[ray, CONTACT_STEP] = -1
        if ray % 2 and not (has_runs[ray - 1] or has_runs[(ray + 1) % RAY_COUNT]):
            continue
        end = 0
        while True:
            step = _find_covered_step(labels, ray, end, last_foot + 3)
            if step == last_foot + 3:
                break
            has_runs[ray] = True
            foot, end = _find_run(labels, ray, step)
            if foot > last_foot or end - foot < rises[foot]:
                continue
            ball_count, ball_end = _find_ball_samples(labels, ray, foot, end)
            is_tall = ball_count > ball_spans[foot]
            top = min(end - 1, max(edge, foot + 2))
            if ball_count > 1 and not is_tall and end > edge >= ball_end + rises[foot]:
                # An obstacle is behind a ball, or above ball-coloured shins.
                ball_ray_count = _count_ball_rays(labels, ray, (foot + ball_end) // 2)
                ball_width = ball_ray_count * RAY_ANGLE_RAD * distances[foot]
                is_tall = ball_width > _MAX_BALL_WIDTH_M
                if not is_tall:
                    foot, ball_count = ball_end, 0
            if not is_tall:
                if 0 <= known_foot < end:
                    top = min(top, max(known_foot - 1, foot + 2))
                    is_low = top - foot < rises[foot] - 1 and not is_goal
                else:
                    is_low = end <= edge and 2 * (end - foot) < 3 * rises[foot]
                if is_low or ball_count > 1:
                    continue
            white_count, base_end = 0, min(foot + rises[foot], top + 1)
            for index in range(foot, base_end):
                white_count += labels[ray, index] & WHITE != 0
            is_white = 2 * white_count >= base_end - foot
            top = max(top - (top - foot) // 5, foot + 1)
            # A ball adds no width to a line that it touches. A person rises past the outline.
            is_line = end <= edge and (labels[ray, foot] | labels[ray, foot + 1]) & WHITE != 0
            gap_flags = CARPET | BALL if is_line and not is_tall else CARPET
            is_obstacle = False
            while not is_obstacle and foot < top:
                run = foot, top, int(rises[foot]), end > edge
                is_obstacle = _has_obstacle_width(
                    labels, wall_feet, distances, ray, run, gap_flags, line_width * is_white
                )
                # A line that points at the camera may lead up to a person who stands on it.
                if is_obstacle or not is_white or end <= edge or top - foot < 3 * rises[foot]:
                    break
                foot += rises[foot] // 2 + 1
            if is_obstacle:
                found[ray, 0] = foot
                found[ray, 1] = BALL if is_tall else WHITE * is_white
                if is_goal and known_foot < end and not is_tall:
                    # The run may be the goal line at the foot of a post.
                    found[ray, 1] = feet[ray, CONTACT_LABEL]
                break
    for ray in range(RAY_COUNT):
        source = ray
        if found[ray, 0] < 0:
            # Odd and even rays sample a shallow silhouette differently; fill the gaps between them.
            source = ray - 1 if found[ray - 1, 0] >= 0 else (ray + 1) % RAY_COUNT
        new_foot = found[source, 0]
        if new_foot < 0:
            continue
        is_free = (
            not 0 <= feet[ray, CONTACT_STEP] <= new_foot or feet[ray, CONTACT_LABEL] & _GOALS != 0
        )
        if source == ray or (is_free and _is_covered(labels, ray, new_foot + 1, new_foot + 3)):
            feet[ray, CONTACT_STEP], feet[ray, CONTACT_LABEL] = (
                new_foot,
                SILHOUETTE | found[source, 1],
            )
            feet[ray, CONTACT_OCCLUDED] = (
                new_foot < 2 or labels[ray, new_foot - 1] & (MASKED | BALL) != 0
            )
