import csv
import math
import os
import random

import numpy as np
import pytest

from hmm_imitation.offline.sources import open_recording
from hmm_imitation.recordings.format_detection import detect_format
from hmm_imitation.recordings.table.csv_io import read_table, write_table
from hmm_imitation.recordings.table.observations import read_observations
from hmm_imitation.recordings.tracks.trajectories import fit_trajectory
from hmm_imitation.settings import Settings
from hmm_imitation.world.errors import InputError

FORMAT_VARIANTS = {
    "semicolons and decimal commas": lambda rows: [
        r.replace(",", ";").replace(".", ",") for r in rows
    ],
    "quoted decimal commas": lambda rows: [
        '"' + r.replace(",", '","').replace(".", ",") + '"' for r in rows
    ],
    "tabs": lambda rows: [row.replace(",", "\t") for row in rows],
    "spaces": lambda rows: [row.replace(",", " , ") for row in rows],
    "capitals": lambda rows: [row.upper() for row in rows],
    "byte order mark and CRLF": lambda rows: [
        f"\ufeff{rows[0]}\r",
        *(f"{row}\r" for row in rows[1:]),
    ],
    "title": lambda rows: ["Practice; Tuesday, hall 2", "", *rows],
    "empty rows": lambda rows: [line for row in rows for line in (row, ",,,,", "")],
    "extra columns": lambda rows: [f"remark,{rows[0]},", *(f"fine,{row}," for row in rows[1:])],
    "units": lambda rows: ["t (s),object,x [m],y [m],play", *rows[1:]],
    "aliases": lambda rows: ["Time,Name,pos_x,Pos Y,play", *rows[1:]],
    "alias with unit": lambda rows: ["t (sec),player_id,x_m,y (metres),play", *rows[1:]],
    "stated units": lambda rows: [
        "timestamp_ms,object,x,y,play",
        *transform_column(rows, 0, lambda t: 1e3 * t)[1:],
    ],
    "minutes and seconds": lambda rows: [rows[0], *(f"00:0{row}" for row in rows[1:])],
    "ISO 8601": lambda rows: [rows[0], *(f"1970-01-01T00:00:0{row}" for row in rows[1:])],
    "minus sign and accent": lambda rows: [
        "Zo\u00eb",
        *(row.replace("-", "\N{MINUS SIGN}") for row in rows),
    ],
    "row of units": lambda rows: [rows[0], "s,-,m,m,-", *rows[1:]],
    "any order": lambda rows: [rows[0], *random.Random(0).sample(rows[1:], len(rows) - 1)],
    "joined twice": lambda rows: rows + rows,
}


def open_table(tmp_path, rows, choice=None):
    (tmp_path / "t.csv").write_text("\n".join(rows), "utf-8")
    return open_recording(tmp_path / "t.csv", Settings(), source_name=choice)


def transform_column(rows, column, transform):
    cells = [row.split(",") for row in rows[1:]]
    return [
        rows[0],
        *(
            ",".join([*c[:column], f"{transform(float(c[column])):.3f}", *c[column + 1 :]])
            for c in cells
        ),
    ]


@pytest.fixture(scope="module")
def rows(tracks_file):
    return tracks_file.read_text().splitlines()[:302]


@pytest.mark.parametrize("form", FORMAT_VARIANTS)
def test_format_variants_yield_identical_result(tmp_path, rows, form):
    expected = list(open_table(tmp_path, rows).iter_labeled_views())
    assert list(open_table(tmp_path, FORMAT_VARIANTS[form](rows)).iter_labeled_views()) == expected
    assert expected[0][1] == {"X": "chase", "Y": "support"}


def test_epoch_seconds_change_only_the_stamps(tmp_path, rows):
    expected = list(open_table(tmp_path, rows).iter_views())
    shifted_views = open_table(
        tmp_path, transform_column(rows, 0, lambda t: t + 1_700_000_000)
    ).iter_views()
    assert [views._replace(stamp=views.stamp - 17 * 10**17) for views in shifted_views] == expected


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda rows: transform_column(rows, 2, lambda x: 1000 * x), r"line 2: .*millimetres"),
        (lambda rows: transform_column(rows, 0, lambda t: 1e9 * t + 1.7e18), r"line 2: .*nano"),
        (lambda rows: transform_column(rows, 0, lambda t: 1e3 * t), r"line \d+: .*milli"),
        (lambda rows: [*rows, "0.1,X,5,5,"], r"line 303: X has two positions .* line \d+"),
        (lambda rows: [*rows, "9,X,five,5,"], "line 303: x is 'five'"),
        (lambda rows: [*rows, "9,X,inf,5,"], "line 303: x is 'inf'"),
        (lambda rows: [*rows, ",X,1,5,"], "line 303: t is empty"),
        (lambda rows: [*rows, "9,X,1,5,2,5,"], "line 303: has 7 cells"),
        (lambda rows: [*rows, '9,X,"1,234",5,'], "line 303: .*both points and commas"),
        (lambda rows: ["t,object,x,y,heading", "0,a,0,0,90", "1,a,1,0,91"], "line 2: .*degrees"),
        (lambda rows: ["when,object,x,y,play", *rows[1:]], "lacks t"),
        (lambda rows: ["frame,object,x,y,play", *rows[1:]], "frame numbers"),
        (
            lambda rows: transform_column(rows, 0, lambda t: round(30 * t)),
            r"line \d+: .*frame numbers",
        ),
        (lambda rows: [rows[0], "31/01/2026 14:05,X,1,1,"], "line 2: .*ISO 8601"),
        (lambda rows: ["time,ball_x,ball_y,r1_x,r1_y", "0,1,2,3,4"], "wide layout"),
        (lambda rows: [",,,Home,", "Period,Frame,Time [s],Player1,,Ball,"], "wide layout"),
        (lambda rows: ["PK\x03\x04"], "workbook"),
        (lambda rows: ["t,object,x,y,x", *rows[1:]], "two columns are named 'x'"),
        (lambda rows: rows[:1], "no rows"),
        (lambda rows: [row for row in rows if ",X," not in row and ",Y," not in row], "no robot"),
    ],
)
def test_invalid_table_raises_descriptive_error(tmp_path, rows, spoil, message):
    with pytest.raises(InputError, match=rf"t\.csv: .*{message}"):
        open_table(tmp_path, spoil(rows))


def test_too_many_robots_are_rejected(tmp_path):
    with pytest.raises(InputError, match="more than 64 robots"):
        open_table(
            tmp_path, ["t,object,x,y", *(f"{t},r{n},{t},0" for t in range(3) for n in range(70))]
        )


def test_short_gap_is_interpolated_and_long_gap_removes_robot(tmp_path):
    lines = ["t,object,x,y"]
    for step in range(100):
        lines.append(f"{step / 10},ball,0,5")
        lines.append(
            f"{step / 10},a,,"
            if 20 <= step < 23 or 50 <= step < 70
            else f"{step / 10},a,{step / 10},0"
        )
    scenes = [scene for scene, _ in open_table(tmp_path, lines).iter_scenes()]
    assert scenes[21].players[0].body[1:5] == pytest.approx((2.1, 0, 1, 0))
    assert [step for step, scene in enumerate(scenes) if not scene.players] == list(range(50, 70))


def test_velocity_is_estimated_despite_noise_jitter_and_outlier(tmp_path):
    rng = np.random.default_rng(0)
    times = np.cumsum(rng.uniform(0.01, 0.06, 400))
    positions = 3 * np.column_stack([np.cos(times / 2), np.sin(times / 2)]) + rng.normal(
        0, 0.03, (400, 2)
    )
    positions[200] += 4
    lines = [
        "t,object,x,y",
        *(f"{t},a,{x},{y}" for t, (x, y) in zip(times, positions, strict=True)),
    ]
    errors = [
        math.hypot(
            body.vx + 1.5 * math.sin(scene.stamp / 2e9), body.vy - 1.5 * math.cos(scene.stamp / 2e9)
        )
        for scene, _ in open_table(tmp_path, lines).iter_scenes()
        for body, *_ in scene.players
    ]
    assert np.percentile(errors, 90) < 0.2
    assert max(errors[190:210]) < 0.3


def test_smoothing_preserves_kick_onset():
    times = np.arange(90) / 30
    positions = np.column_stack([6 * np.maximum(times - 1.5, 0), 0 * times])
    noisy = positions + np.random.default_rng(0).normal(0, 0.03, positions.shape)
    states = fit_trajectory("ball", (times * 1e9).astype(np.int64), noisy).states
    assert np.abs(states[:, :2] - positions).max() < 0.15
    assert np.abs(states[10:41, 2]).max() < 1


@pytest.mark.parametrize(
    ("teams", "goal_team", "choice", "ours"),
    [
        (("red", "blue"), "", None, "near"),
        (("red", "blue"), "Blue", None, "far"),
        (("red", "blue"), "", "blue", "far"),
        (("opponent", "blue"), "", None, "far"),
        (("magenta", "cyan"), "", None, "far"),
    ],
)
def test_attacking_team_is_inferred(tmp_path, teams, goal_team, choice, ours):
    lines = ["t,object,x,y,team", f",goal,9,0,{goal_team}"]
    for t in range(3):
        lines += [f"{t},ball,0,0,", f"{t},near,1,0,{teams[0]}", f"{t},far,5,0,{teams[1]}"]
    views = next(open_table(tmp_path, lines, choice).iter_views())
    assert [view.agent for view in views.others if view.team == "teammate" and view.goal] == [ours]


def test_formula_like_cells_are_escaped_and_round_trip(tmp_path):
    names = ["=1+1", "@sum", "-x", "'=quoted", 'a,"b"', "-1"]
    write_table(tmp_path / "o.csv", ("name", "x"), [(name, np.float32(-1.5)) for name in names])
    with (tmp_path / "o.csv").open(newline="") as file:
        assert [row[0] for row in csv.reader(file)][1:4] == ["'=1+1", "'@sum", "'-x"]
    table = read_table(tmp_path / "o.csv", ["name"])
    assert table.parse_categories("name").decode_rows().tolist() == names
    assert set(table.parse_numbers("x")) == {-1.5}


def test_failed_write_preserves_previous_file(tmp_path):
    write_table(tmp_path / "o.csv", ["a"], [[1]])
    with pytest.raises(ZeroDivisionError):
        write_table(tmp_path / "o.csv", ["a"], ([1 / n] for n in (1, 0)))
    assert [file.read_text() for file in tmp_path.iterdir()] == ["a\n1\n"]


def test_symlink_and_pipe_outputs_are_not_replaced(tmp_path):
    (tmp_path / "link.csv").symlink_to(tmp_path / "o.csv")
    write_table(tmp_path / "link.csv", ["a"], [[1]])
    assert (tmp_path / "o.csv").read_text() == "a\n1\n"
    os.mkfifo(tmp_path / "pipe")
    with os.fdopen(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)) as pipe:
        write_table(tmp_path / "pipe", ["a"], [[2]])
        assert pipe.read() == "a\n2\n"


def test_observations_are_sorted_and_text_columns_ignored(tmp_path):
    path = tmp_path / "o.csv"
    path.write_text(
        "Gait\nT;Agent;Knee;Remark;Play\n0,2;b;3,5;ok;\n0,1;b;;hm;walk\n0,1;a;1;;\n0,2;a;2;;\n"
    )
    table = read_observations(path)
    assert detect_format(path) == "observations"
    assert (table.columns, table.discrete, table.step) == (("knee",), False, 0.1)
    assert [sequence.agent for sequence in table.sequences] == ["a", "b"]
    assert np.array_equal(table.sequences[1].values, [[np.nan], [3.5]], equal_nan=True)
    assert table.sequences[1].plays == ("walk", "")


@pytest.mark.parametrize("cell", ["1 200.5", "(0.5)", "0.5-", "50%"])
def test_unsupported_number_notation_is_rejected(tmp_path, cell):
    (tmp_path / "o.csv").write_text(
        f"t,agent,day,v,w\n0,a,5.1.2026,{cell},1\n1,a,5.1.2026,{cell},2"
    )
    with pytest.raises(InputError, match="line 2: v is"):
        read_observations(tmp_path / "o.csv")


def test_names_are_unicode_normalized(tmp_path):
    lines = ["t,object,x,y", "0,Zo\u00eb,0,0", "0.1,Zoe\u0308,0,0"]
    assert [
        robot.trajectory.name for robot in open_table(tmp_path, lines).period_tracks[0].robots
    ] == ["Zo\u00eb"]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_encodings_are_detected(tmp_path, encoding):
    lines = ["Timestamp;Name;v", *(f"59:{second};a;1,5" for second in range(10, 60))]
    lines += [f"1:00:0{second},5;Zo\u00eb \u20ac;2" for second in range(2)]
    (tmp_path / "o.csv").write_bytes("\r\n".join(lines).encode(encoding))
    sequence = read_observations(tmp_path / "o.csv").sequences[0]
    assert (sequence.agent, list(sequence.stamps / 1e9)) == ("Zo\u00eb \u20ac", [3600.5, 3601.5])


def test_slow_rows_at_one_hertz_are_read_if_the_header_states_seconds(tmp_path):
    lines = [f"{second},a,{0.1 * second},0" for second in range(30)]
    assert len(list(open_table(tmp_path, ["t (s),object,x,y", *lines]).iter_scenes())) == 30


def test_line_numbers_count_line_breaks_in_cells(tmp_path):
    (tmp_path / "o.csv").write_text('t,agent,v,remark\n0,a,1,"two\nlines"\n1,a,2,\n2,a,3O,\n')
    with pytest.raises(InputError, match="line 5: v is '3O'"):
        read_observations(tmp_path / "o.csv")


def test_a_row_of_units_scales_its_columns(tmp_path):
    (tmp_path / "o.csv").write_text("t,agent,v\n[ms],name,volt\n--,--,--\n0,a,1\n500,a,2\n")
    assert read_observations(tmp_path / "o.csv").step == 0.5


@pytest.mark.parametrize("dash_row_count", [0, 511, 600])
def test_a_row_of_units_overrides_the_header_and_keeps_line_numbers(tmp_path, dash_row_count):
    rows = ["t_ms,x_cm", *["--,--"] * dash_row_count, ",mm", "500,2000", "s,m"]
    (tmp_path / "t.csv").write_text("\n".join(rows))
    table = read_table(tmp_path / "t.csv", ["t", "x"])
    assert table.unit_scales == {"t": 1e-3, "x": 1e-3}
    assert list(table.iter_cells("x")) == ["2000", "m"]
    assert list(table.line_numbers) == [len(rows) - 1, len(rows)]


def test_a_table_with_only_a_row_of_units_has_no_rows(tmp_path):
    (tmp_path / "t.csv").write_text("t,x\ns,m\n")
    with pytest.raises(InputError, match="has no rows"):
        read_table(tmp_path / "t.csv", ["t", "x"])


@pytest.mark.parametrize("time", ["inf", "", "start"])
def test_a_first_row_without_digits_is_not_dropped(tmp_path, time):
    (tmp_path / "o.csv").write_text(f"t,agent,symbol\n{time},a,up\n1,a,down\n2,a,up\n")
    with pytest.raises(InputError, match="line 2: t is"):
        read_observations(tmp_path / "o.csv")


def test_invalid_observation_error_names_line(tmp_path):
    (tmp_path / "o.csv").write_text("t,agent,v\n0,a,1\n1,a,2\n2,a,3O\n")
    with pytest.raises(InputError, match="line 4: v is '3O'"):
        read_observations(tmp_path / "o.csv")
