"""`teamplay segment` says `unknown` where no play fits, and only there."""

import numpy as np
import pytest

from hmm_imitation import api

LABELS = np.repeat(["low", "high"] * 4, 25)
NOISE = 0.1


def write_table(path, columns, labels=None):
    columns = columns if labels is None else {**columns, "play": labels}
    rows = [
        f"{t},agent,{','.join(map(str, row))}"
        for t, row in enumerate(zip(*columns.values(), strict=True))
    ]
    path.write_text("\n".join([f"t,agent,{','.join(columns)}", *rows]) + "\n")
    return path


def sample_values(rng, feature_count, noise=NOISE):
    return (LABELS == "high") + rng.normal(0, noise, (feature_count, len(LABELS)))


def segment_values(directory, values):
    training = sample_values(np.random.default_rng(0), len(values))
    names = [f"x{index}" for index in range(len(values))]
    model = api.learn_team(
        write_table(directory / "train.csv", dict(zip(names, training, strict=True)), LABELS),
        states=2,
    )
    path = write_table(directory / "test.csv", dict(zip(names, values, strict=True)))
    return api.segment(path, model)["play"]


@pytest.mark.parametrize(("feature_count", "value"), [(1, 1.8), (1, -50.0), (6, 2.2)])
def test_rows_with_one_feature_outside_every_play_are_unknown(tmp_path, feature_count, value):
    rng = np.random.default_rng(1)
    values, expected = sample_values(rng, feature_count), LABELS.astype(object)
    values[0, 20:60], expected[20:60] = rng.normal(value, NOISE, 40), "unknown"
    values[:, 30:33] = np.nan
    assert segment_values(tmp_path, values).tolist() == expected.tolist()


@pytest.mark.parametrize("feature_count", [1, 6])
def test_tripled_noise_outliers_and_gaps_are_not_unknown(tmp_path, feature_count):
    rng = np.random.default_rng(2)
    values = sample_values(rng, feature_count, 3 * NOISE)
    values[rng.random(values.shape) < 0.02] = 30.0
    values[:, 110:120] = np.nan
    assert "unknown" not in segment_values(tmp_path, values)


def test_run_of_unseen_symbols_is_unknown_but_empty_cells_are_not(tmp_path):
    symbols = np.where(LABELS == "high", "a", "b").astype(object)
    model = api.learn_team(write_table(tmp_path / "train.csv", {"symbol": symbols}, LABELS))
    symbols[20:60], symbols[80], symbols[105:120] = "new", "new", ""
    plays = api.segment(write_table(tmp_path / "test.csv", {"symbol": symbols}), model)["play"]
    assert np.flatnonzero(plays == "unknown").tolist() == list(range(20, 60))


def test_soccer_sprint_that_no_play_contains_is_unknown(tmp_path):
    def write_tracks(name, sprint_speed):
        t = np.arange(0, 7, 0.1)
        carrier = 0.8 * t - 4
        runner = 0.8 * t + (sprint_speed - 0.8) * np.clip(t - 3, 0, 2) - 7
        rows = ["t,object,x,y", "0,goal,9,0", "0,own_goal,-9,0"]
        for time, x, runner_x in zip(t.round(1), carrier, runner, strict=True):
            rows += [f"{time},ball,{x + 0.36},0", f"{time},A,{x},0", f"{time},B,{runner_x},3"]
        (tmp_path / name).write_text("\n".join(rows) + "\n")
        return tmp_path / name

    model = api.learn_team(write_tracks("train.csv", 0.8))
    table = api.segment(write_tracks("test.csv", 6.0), model)
    is_unknown = table["play"] == "unknown"
    assert set(table["agent"][is_unknown]) == {"B"}
    assert table["t"][is_unknown][[0, -1]] == pytest.approx([3, 5], abs=0.21)
