"""Rendering of the report as one offline HTML file. All user-supplied text is escaped."""

import base64
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from hmm_imitation.recordings.output import write_atomically
from hmm_imitation.report.comparison import Comparison, serialize_comparison
from hmm_imitation.report.payload import serialize_field, serialize_patterns
from hmm_imitation.report.replay import Replay
from hmm_imitation.teamplay.description import (
    build_phase_graph,
    describe,
    describe_plays,
    is_large_model,
)
from hmm_imitation.teamplay.model import TeamModel

_ASSET_DIRECTORY = Path(__file__).with_name("assets")
_SCRIPT_NAMES = (
    *("common", "time_axis", "samples", "field", "timeline", "totals", "patterns", "scoreboard"),
    *("event_list", "agent_panel", "replay", "navigation", "charts", "graph", "comparison", "main"),
)
_MAX_PHASE_COUNT, _MAX_SENTENCE_COUNT = 1000, 3000
"""Limits on the page's size. `info --full` has none."""
_MAX_SERIES_POINTS = 1000


class Series(NamedTuple):
    """One line of a chart. Non-finite points are dropped."""

    name: str
    x: ArrayLike
    y: ArrayLike


class Chart(NamedTuple):
    """A line chart whose series share both axes."""

    title: str
    x_label: str
    y_label: str
    series: Sequence[Series]


class CaptionedImage(NamedTuple):
    """A BGR image [height, width, 3] and its caption."""

    caption: str
    image: NDArray[np.uint8]


class ReportTable(NamedTuple):
    """A small table. The first cell of `header` is its title, and that of each row its label."""

    header: Sequence[str]
    rows: Sequence[Sequence[object]]


def write_report(
    path: Path,
    title: str,
    *,
    summary: str = "",
    comparison: Comparison | None = None,
    replays: Sequence[Replay] = (),
    facts: Mapping[str, object] | None = None,
    tables: Sequence[ReportTable] = (),
    charts: Sequence[Chart] = (),
    images: Sequence[CaptionedImage] = (),
    team: TeamModel | None = None,
    notes: Sequence[str] = (),
) -> None:
    """Write the page to `path` atomically. Parts that are not given are omitted.

    Args:
        path: HTML file to write.
        title: Heading of the page.
        summary: Main result in a sentence or two, shown first.
        comparison: An attack to draw over its demonstration.
        replays: Recordings to replay; empty ones are skipped.
        facts: Values for the header, by label.
        tables: Tables, shown side by side above the replays.
        charts: Line charts.
        images: Images with their captions.
        team: Team model to describe.
        notes: What was assumed or omitted.
    """
    replay_data = [data for replay in replays if (data := replay.build_page_data())]
    page_data = {
        "comparison": comparison and serialize_comparison(comparison),
        "replays": replay_data,
        "charts": [_serialize_chart(chart) for chart in charts],
        "team": None if team is None else _serialize_team(team),
    }
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(_read_asset), autoescape=True, undefined=jinja2.StrictUndefined
    )
    page = environment.get_template("page.html").render(
        title=title,
        summary=summary,
        facts=facts or {},
        tables=tables,
        notes=notes,
        data=page_data,
        sentences=[] if team is None else describe(team, _MAX_SENTENCE_COUNT),
        play_summary={} if team is None else describe_plays(team),
        images=[(image.caption, _encode_data_url(image.image)) for image in images],
        style=_read_asset("page.css"),
        script="\n".join(_read_asset(f"{name}.js") for name in _SCRIPT_NAMES),
    )
    with write_atomically(path) as temporary_path:
        temporary_path.write_text(page, "utf-8", errors="replace")


def _read_asset(name: str) -> str:
    return (_ASSET_DIRECTORY / name).read_text("utf-8")


def _serialize_chart(chart: Chart) -> dict[str, Any]:
    lines = []
    for name, x, y in chart.series:
        points = np.column_stack([np.asarray(x, float), np.asarray(y, float)])
        points = points[np.isfinite(points).all(axis=1)]
        indices = (
            np.linspace(0, len(points) - 1, min(len(points), _MAX_SERIES_POINTS))
            .round()
            .astype(int)
        )
        lines.append({"name": name, "points": points[indices].tolist()})
    return {**chart._asdict(), "series": lines}


def _serialize_team(model: TeamModel) -> dict[str, Any]:
    graph = build_phase_graph(model, _MAX_PHASE_COUNT)
    return {
        "roles": model.roles,
        "nodes": [node._asdict() for node in graph.nodes],
        "edges": [edge._asdict() for edge in graph.edges],
        "omitted_phase_count": graph.omitted_count,
        "is_large": is_large_model(model),
        "patterns": model.patterns and serialize_patterns(model.patterns),
        "field": model.patterns and serialize_field(model.patterns.field),
    }


def _encode_data_url(image: NDArray[np.uint8]) -> str:
    # Imported lazily: OpenCV is slow to load, and most reports have no image.
    from hmm_imitation.messages.image_codecs import encode_jpeg

    return f"data:image/jpeg;base64,{base64.b64encode(encode_jpeg(image)).decode('ascii')}"
