"""Detection of coloured goals: walls of a goal's colour that rise from the carpet's edge."""

import math

import numpy as np

from hmm_imitation.jit import compile_kernel, compile_with_callees
from hmm_imitation.perception.arrays import Int32Array, LabelArray
from hmm_imitation.perception.detection.color_lookup import GOAL, MASKED, OWN_GOAL, WHITE
from hmm_imitation.perception.detection.detections import Detection
from hmm_imitation.perception.detection.label_search import find_step_with
from hmm_imitation.perception.detection.scan_pattern import RAY_ANGLE_RAD, RAY_COUNT, ScanPattern
from hmm_imitation.world.arrays import Floats
from hmm_imitation.world.field import FieldSettings
from hmm_imitation.world.records import ObjectKind

_RAY_STRIDE = 2
_COLUMN_COUNT = RAY_COUNT // _RAY_STRIDE
_COLUMN_ANGLE_RAD = _RAY_STRIDE * RAY_ANGLE_RAD
_MAX_GAP_STEPS = 2
_MAX_GAP_M = 0.7
"""Parts of a wall are joined across a gap of this width, which a goalkeeper leaves."""
_WHITE_GAP_WEIGHT = 4
"""A white gap counts this many times, because it is more likely the wall beside the goal."""
_MIN_WIDTH_RATIO = 0.25
"""Minimum visible fraction of a goal's width, if distances are calibrated."""
_MIN_ASPECT_RATIO, _MIN_WIDTH_RAD = 0.9, math.radians(6)
"""Otherwise: minimum width over height in the image, which rejects a cupboard, and in bearing."""
_MIN_CROPPED_WIDTH_RAD = math.radians(14)
"""Minimum width of a wall whose top is masked, so that its aspect ratio is unknown."""
_CENTER_COLUMN, _SPAN, _VISIBLE_COUNT, _FOOT_STEP, _TOP_STEP = range(5)
"""Fields of a wall record. A column is every `_RAY_STRIDE`-th ray."""


@compile_with_callees
def _find_wall_run(labels: LabelArray, flag: int, first_step: int) -> tuple[int, int, int]:
    """Return sample count, first and last step of the longest run of `flag` on one ray."""
    best, count, foot, top = (0, 0, 0), 0, 0, -_MAX_GAP_STEPS - 2
    for step in range(first_step, len(labels)):
        if labels[np.uint64(step)] & flag:
            if step > top + _MAX_GAP_STEPS + 1:
                count, foot = 0, step
            count, top = count + 1, step
            if count > best[0]:
                best = count, foot, top
    return best


@compile_kernel
def _find_walls(
    labels: LabelArray,
    flag: int,
    outline: Floats,
    min_obstacle_steps: Int32Array,
    distances: Floats,
    border: float,
) -> Floats:
    """Return the records [walls, 5] of the walls in the colour `flag`.

    A column of a wall is high, and has no more carpet behind it than `border` (m) allows. A wall
    needs a quarter of its columns to reach down to the carpet; objects may hide the others' feet.
    """
    step_count = labels.shape[1]
    feet, tops = np.full(_COLUMN_COUNT, -1), np.zeros(_COLUMN_COUNT, np.int64)
    is_grounded = np.zeros(_COLUMN_COUNT, np.bool_)
    start = gap = widest_gap = 0
    for column in range(_COLUMN_COUNT):
        ray = column * _RAY_STRIDE
        edge = min(max(int(outline[ray]), 0), step_count - 1)
        if find_step_with(labels, ray, edge, step_count, flag) == step_count:
            continue
        rise, flags = min_obstacle_steps[edge], 0
        for step in range(edge, step_count, 2):
            flags |= labels[ray, np.uint64(step)]
        if not flags & flag:
            continue
        count, foot, top = _find_wall_run(labels[ray], flag, max(edge - 6 * rise, 0))
        is_high = count >= max(min(2 * min_obstacle_steps[foot], (step_count - foot) // 3), 2)
        if is_high and distances[edge] < 2 * border + 1.3 * distances[foot]:
            feet[column], tops[column], is_grounded[column] = foot, top, foot <= edge + 2 * rise
    for index in range(2 * _COLUMN_COUNT):
        gap = gap + 1 if feet[index % _COLUMN_COUNT] < 0 else 0
        if gap > widest_gap:
            widest_gap, start = gap, index % _COLUMN_COUNT
    walls, wall_count = np.empty((_COLUMN_COUNT, 5)), 0
    first = last = -1
    visible_count = grounded_count = index_sum = foot_sum = top_sum = gap = 0
    for index in range(start, start + _COLUMN_COUNT + 1):
        column = index % _COLUMN_COUNT
        if feet[column] >= 0 and index < start + _COLUMN_COUNT:
            first, last, gap = first if visible_count else index, index, 0
            visible_count, top_sum = visible_count + 1, top_sum + tops[column]
            index_sum += index
            grounded_count += is_grounded[column]
            foot_sum += feet[column] * is_grounded[column]
        elif visible_count:
            last_column = last % _COLUMN_COUNT
            label = labels[column * _RAY_STRIDE, (feet[last_column] + tops[last_column]) // 2]
            gap += _WHITE_GAP_WEIGHT if label & WHITE else label != MASKED
            foot = foot_sum // grounded_count if grounded_count else feet[last_column]
            gap_m = (gap - 1) * _COLUMN_ANGLE_RAD * distances[foot]
            if gap_m > _MAX_GAP_M or index == start + _COLUMN_COUNT:
                if 4 * grounded_count >= visible_count:
                    wall = walls[wall_count]
                    wall[_CENTER_COLUMN], wall[_SPAN] = index_sum / visible_count, last - first + 1
                    wall[_VISIBLE_COUNT], wall[_FOOT_STEP] = (
                        visible_count,
                        foot_sum / grounded_count,
                    )
                    wall[_TOP_STEP] = top_sum / visible_count
                    wall_count += 1
                visible_count = grounded_count = index_sum = foot_sum = top_sum = 0
    return walls[:wall_count]


def detect_goals(
    labels: LabelArray,
    outline: Floats,
    rays: ScanPattern,
    distances: Floats,
    field: FieldSettings,
    is_calibrated: bool,
) -> list[Detection]:
    """Detect the widest wall of each goal colour that has a goal's size.

    Args:
        labels: Colour flags, [rays, steps].
        outline: Carpet boundary in steps, [rays].
        rays: Scan pattern of the camera.
        distances: Ground distance in metres, [steps].
        field: Provides the goals' colours and size.
        is_calibrated: Whether `distances` are calibrated.
    """
    goals = []
    colors: tuple[tuple[ObjectKind, int, str], ...] = (
        ("goal", GOAL, field.goal_color),
        ("own_goal", OWN_GOAL, field.own_goal_color),
    )
    for kind, flag, color in colors:
        if color == "white":
            continue
        walls = [
            wall
            for wall in _find_walls(
                labels, flag, outline, rays.min_obstacle_steps, distances, field.border
            ).tolist()
            if _has_goal_size(wall, rays, distances, field.goal_width if is_calibrated else None)
        ]
        if walls:
            widest = max(walls, key=lambda wall: wall[_VISIBLE_COUNT])
            goals.append(_create_goal_detection(kind, widest, rays, distances, field))
    return goals


def extend_outline_into_goals(
    outline: Floats, goals: list[Detection], rays: ScanPattern, field: FieldSettings
) -> Floats:
    """Return `outline` [rays], raised across `goals` so that a ball before their walls is inside.

    A goal in the ball's colour is left out, because parts of it would pass for balls.
    """
    for goal in goals:
        if field.ball_color == (field.goal_color if goal.kind == "goal" else field.own_goal_color):
            continue
        center_ray = round((goal.bearing + math.pi) / RAY_ANGLE_RAD)
        reach = round(goal.half_angle / RAY_ANGLE_RAD)
        edge = min(max(int(outline[center_ray % RAY_COUNT]), 0), len(rays.radii) - 1)
        outline = outline.copy()
        first_ray = (center_ray - reach) % RAY_COUNT
        end_ray, rise = first_ray + 2 * reach + 1, 2.0 * int(rays.min_obstacle_steps[edge])
        outline[first_ray:end_ray] += rise
        outline[: max(end_ray - RAY_COUNT, 0)] += rise
    return outline


def _has_goal_size(
    wall: list[float], rays: ScanPattern, distances: Floats, goal_width: float | None
) -> bool:
    """Judge `wall` by `goal_width` (m), or by its shape in the image if that is None."""
    foot, top = round(wall[_FOOT_STEP]), round(wall[_TOP_STEP])
    width_rad = wall[_VISIBLE_COUNT] * _COLUMN_ANGLE_RAD
    if goal_width is not None:
        return bool(width_rad * distances[foot] > _MIN_WIDTH_RATIO * goal_width)
    width_px = wall[_SPAN] * _COLUMN_ANGLE_RAD * rays.radii[(foot + top) // 2]
    height_px = rays.radii[top] - rays.radii[foot]
    ray = round(wall[_CENTER_COLUMN] * _RAY_STRIDE) % RAY_COUNT
    is_cropped = rays.offsets[ray, min(top + _MAX_GAP_STEPS + 1, len(distances) - 1)] < 0
    min_width_rad = _MIN_CROPPED_WIDTH_RAD if is_cropped else _MIN_WIDTH_RAD
    return bool(width_rad >= min_width_rad and width_px >= _MIN_ASPECT_RATIO * height_px)


def _create_goal_detection(
    kind: ObjectKind, wall: list[float], rays: ScanPattern, distances: Floats, field: FieldSettings
) -> Detection:
    foot = max(round(wall[_FOOT_STEP]), 1)
    near, far = distances[foot - 1 : foot + 1].tolist()
    distance, half_angle = (near + far) / 2, wall[_SPAN] * _COLUMN_ANGLE_RAD / 2
    ray = round(wall[_CENTER_COLUMN] * _RAY_STRIDE) % RAY_COUNT
    column, row = rays.points[ray, (foot + round(wall[_TOP_STEP])) // 2].tolist()
    return Detection(
        kind,
        distance,
        ray * RAY_ANGLE_RAD - math.pi,
        math.hypot((far - near) / 2, field.goal_depth),
        0.25 * half_angle + RAY_ANGLE_RAD,
        min(2 * half_angle * distance / field.goal_width + 0.3, 1.0),
        column,
        row,
        half_angle,
    )
