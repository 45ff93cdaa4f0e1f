"""Metrica Sports' sample game 1 as a tracks table, with its labelled events."""

from pathlib import Path

import pandas as pd

FIELD_LENGTH_M, FIELD_WIDTH_M = 105.0, 68.0
FRAME_RATE_HZ = 25


def read_metrica(directory: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the positions (frame, period, object, team, x, y in m) and the events."""
    parts = []
    for team in ("Home", "Away"):
        wide = pd.read_csv(next(directory.glob(f"*TrackingData_{team}_Team.csv.gz")), skiprows=2)
        for name, y_column in zip(wide.columns[3::2], wide.columns[4::2], strict=True):
            if (name, team) != ("Ball", "Away"):
                columns = {
                    "frame": wide["Frame"],
                    "period": wide["Period"],
                    "object": "ball" if name == "Ball" else name,
                    "team": "" if name == "Ball" else team,
                    "x": (wide[name] - 0.5) * FIELD_LENGTH_M,
                    "y": (0.5 - wide[y_column]) * FIELD_WIDTH_M,
                }
                parts.append(pd.DataFrame(columns).dropna())
    return pd.concat(parts), pd.read_csv(next(directory.glob("*EventsData.csv.gz")))


def write_tracks(path: Path, positions: pd.DataFrame) -> Path:
    """Write rows of `read_metrica` as a tracks table with goal rows per period; return `path`."""
    goals = [
        (frame, period, name, "Home", sign * (1 if period == 1 else -1) * FIELD_LENGTH_M / 2, 0.0)
        for period, frame in positions.groupby("period")["frame"].min().items()
        for name, sign in (("goal", 1), ("own_goal", -1))
    ]
    table = pd.concat([pd.DataFrame(goals, columns=positions.columns), positions])
    table = table.sort_values("frame", kind="stable")
    table["t"] = table["frame"] / FRAME_RATE_HZ
    table[["t", "object", "x", "y", "team", "period"]].round(3).to_csv(path, index=False)
    return path
