"""Series of matches through `api`, their points with confidence intervals, and playing styles."""

import logging
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy.stats import norm

from hmm_imitation import api

_POSITION_BINS = ((-99, -3, 0, 3, 99), (0, 1.5, 3.5, 99))
_LENGTH_BINS_M, _DIRECTION_BINS_DEG = (0, 3, 5, 7, 99), (0, 30, 75, 120, 181)


def play_match(team, opponents, minutes, seed, has_styles=False, **options) -> dict:
    """Return the result of one match. `has_styles` adds `home_style` and `away_style`."""
    logging.getLogger("hmm_imitation").setLevel(logging.ERROR)
    with TemporaryDirectory() as name:
        output = Path(name) / "match" if has_styles else None
        result = api.play_match(team, opponents, output, minutes=minutes, seed=seed, **options)
        for side in ("home", "away") if has_styles else ():
            result[f"{side}_style"] = compute_style(output, side)
    return result


def compute_style(directory: Path, side: str) -> np.ndarray:
    """Return histograms of one side's field robots' positions, pass lengths and pass directions."""
    tracks, events = (pd.read_csv(directory / name) for name in ("tracks.csv", "events.csv"))
    sign = 1 if side == "home" else -1
    robots = tracks[tracks.object.str.fullmatch(f"{side}[2-5]")]
    passes = events[(events.team == side) & (events.outcome == "completed")]
    courses = sign * (passes.x_end - passes.x + 1j * (passes.y_end - passes.y)).to_numpy()
    histograms = (
        np.histogram2d(sign * robots.x, robots.y.abs(), _POSITION_BINS)[0].ravel(),
        np.histogram(abs(courses), _LENGTH_BINS_M)[0],
        np.histogram(abs(np.angle(courses, deg=True)), _DIRECTION_BINS_DEG)[0],
    )
    return np.concatenate([np.sqrt(counts / max(counts.sum(), 1)) for counts in histograms])


def get_points(result: dict) -> float:
    """Return home's points: 1 for a win and 0.5 for a draw."""
    return (np.sign(result["home_goal_count"] - result["away_goal_count"]) + 1) / 2


def format_share(values: Sequence[float]) -> str:
    """Return the mean of `values` in [0, 1] with Wilson's 95% interval, which is wide for draws."""
    mean, count, z = np.mean(values), len(values), norm.ppf(0.975)
    center = (mean + z**2 / (2 * count)) / (1 + z**2 / count)
    radius = z * np.sqrt(mean * (1 - mean) / count + z**2 / (4 * count**2)) / (1 + z**2 / count)
    return f"{mean:.2f} [{center - radius:z.2f}, {center + radius:.2f}]"


def compute_rate(results: Sequence[dict], key: str, minutes: float = 10) -> float:
    """Return the count `key` per `minutes` of running play."""
    return 60 * minutes * sum(r[key] for r in results) / sum(r["running_time_s"] for r in results)


def summarize_series(label: str, results: Sequence[dict]) -> float:
    """Print home's points and rates in `results`, and return its mean points."""
    points = [get_points(result) for result in results]
    scored, conceded = (compute_rate(results, f"{side}_goal_count") for side in ("home", "away"))
    print(
        f"  {label}: points {format_share(points)} in {len(points)} matches; per 10 min: goals"
        f" {scored:.1f} : {conceded:.1f}, shots {compute_rate(results, 'home_shot_count'):.1f},"
        f" passes {compute_rate(results, 'home_pass_count'):.0f},"
        f" fouls {compute_rate(results, 'home_foul_count'):.2f}",
        flush=True,
    )
    return float(np.mean(points))
