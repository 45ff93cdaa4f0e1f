"""Ablation of the classifier: the figures of `vision_match` with `perception.verify` off."""

from benchmarks.vision_match import list_match_directories, score_directories

NAMES = (
    "vision_unverified_ball_recall",
    "vision_unverified_robot_recall",
    "vision_unverified_person_recall",
    "vision_unverified_people_as_robots",
    "vision_unverified_robots_as_robots",
    "vision_unverified_false_balls",
    "vision_unverified_phantoms",
)


def measure() -> dict[str, float]:
    """Score every directory of match frames on colour and shape alone."""
    settings = {path: {"verify": False} for path in list_match_directories()}
    return dict(zip(NAMES, score_directories(settings), strict=True)) if settings else {}
