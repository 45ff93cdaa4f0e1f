"""Learning, segmentation and generation on observations tables from synthetic domains."""

import csv
import json
import subprocess
import sys

import numpy as np
import pytest

from harness.domain_scoring import evaluate_domain
from harness.domains import Domain
from hmm_imitation import api
from hmm_imitation.offline.team_rows import iter_segmented_rows
from hmm_imitation.recordings.archives import load_archive, save_archive
from hmm_imitation.recordings.teams import load_team, save_team
from hmm_imitation.settings import Settings
from hmm_imitation.teamplay import segmentation
from hmm_imitation.teamplay.discovery import compute_agreement
from hmm_imitation.teamplay.generation import generate_sequence
from hmm_imitation.workflows.options import ReadOptions
from hmm_imitation.workflows.teamplay.learn import learn_from_recordings
from hmm_imitation.workflows.teamplay.segment import segment_recording
from hmm_imitation.world.errors import InputError


def learn_model(*paths, **options):
    return learn_from_recordings(paths, ReadOptions(), **options)


def segment_to_rows(model, path):
    return list(iter_segmented_rows(segment_recording(model, path, ReadOptions())))


def generate_table(model, steps, seed=0):
    table = api.generate(model, steps, seed=seed)
    return list(table), zip(*(column.tolist() for column in table.values()), strict=True)


def score_generation(domain, model):
    plays = generate_sequence(model, 6 * domain.dwells.sum(), np.random.default_rng(0)).plays
    return domain.score_plays(plays, 4 * len(domain.cycle))


def write_csv(directory, header, rows, name="table.csv"):
    with (directory / name).open("w", newline="") as file:
        csv.writer(file).writerows([header.split(","), *rows])
    return directory / name


@pytest.fixture(scope="module")
def training_data(tmp_path_factory):
    """A domain, and the paths of its examples table and its demonstration table."""
    directory, domain = tmp_path_factory.mktemp("words"), Domain(1, "words", agents=3, phases=6)
    examples = domain.write_examples(directory / "examples.csv")
    return (
        domain,
        examples,
        domain.write_team(directory / "demonstration.csv", domain.build_script(7)),
    )


@pytest.fixture(scope="module")
def model(training_data):
    return learn_model(*training_data[1:])


def test_segmentation_in_threads_equals_the_serial_one(model, training_data, monkeypatch):
    expected = segment_to_rows(model, training_data[2])
    monkeypatch.setattr(segmentation, "_MIN_PARALLEL_STEP_COUNT", 0)
    assert segment_to_rows(model, training_data[2]) == expected


def test_learn_segment_generate_and_info_commands(run_cli, training_data, tmp_path):
    domain, examples, demonstration = training_data
    team, output_path = tmp_path / "team.npz", tmp_path / "out.csv"
    stdout = run_cli("teamplay", "learn", examples, demonstration, "-o", team).stdout
    assert stdout.count(" goes from ") == 6

    script = domain.build_script(12, first=3, pace=1.5)
    new_table = domain.write_team(tmp_path / "new.csv", script)
    run_cli(
        "teamplay",
        "segment",
        new_table,
        "--model",
        team,
        "-o",
        output_path,
        "--report",
        tmp_path / "r.html",
    )
    assert output_path.read_text().startswith("t,agent,play,probability\n0.0,agent 0,")
    assert (domain.read_plays(output_path) == script).mean() > 0.98
    assert " goes from " in (tmp_path / "r.html").read_text()

    run_cli("teamplay", "generate", "--model", team, "--steps", 900, "--seed", 1, "-o", output_path)
    assert output_path.read_text().startswith("t,agent,play,symbol\n")
    order, timing = domain.score_plays(domain.read_plays(output_path), 24)
    assert order == 1
    assert timing < 0.1
    assert stdout.splitlines()[1:] == json.loads(run_cli("info", team, "--json").stdout)["switches"]


def test_table_learning_imports_no_bag_or_image_library(training_data, tmp_path):
    command = "-X", "importtime", "-m", "hmm_imitation", "teamplay", "learn", *training_data[1:]
    imported = subprocess.run(
        [sys.executable, *command, "-o", tmp_path / "t.npz"], capture_output=True, check=True
    ).stderr.split()
    assert not {b"rosbags", b"cv2", b"matplotlib", b"scipy.optimize"} & set(imported)


@pytest.mark.parametrize(
    "domain",
    [
        Domain(0, "curves", agents=5, plays=3, phases=12, dwell=(15, 40)),
        Domain(1, "grid", dwell=(20, 150), phases=6),
        Domain(2, "words", agents=3, plays=8, phases=12, dwell=(20, 40)),
        Domain(3, "levels", missing=0.3, dwell=(30, 50), step=60.0),
        Domain(4, "curves", plays=2, phases=4, dwell=(8, 14), step=0.004),
        Domain(5, "words", agents=4, plays=5, phases=6, dwell=(20, 50), together=True),
        Domain(6, "chains", agents=1, phases=4, dwell=(50, 90)),
    ],
    ids=lambda domain: f"{domain.agents} agents, {domain.plays} {domain.observation_kind}",
)
def test_learns_synthetic_domain_from_one_cycle(domain):
    accuracy, generated, played, timing = evaluate_domain(domain)
    assert accuracy > 0.97
    assert generated == 1
    assert played > 0.85
    assert timing < 0.1


def test_learns_from_multiple_truncated_demonstrations(tmp_path):
    domain = Domain(7, "words", agents=3, dwell=(20, 50), jitter=0.15, missing=0.1)
    demonstrations = [
        domain.write_team(tmp_path / f"{first}.csv", domain.build_script(phases, first)[9:-7])
        for first, phases in [(0, 4), (2, 5), (5, 12), (7, 3), (1, 20)]
    ]
    order, timing = score_generation(
        domain, learn_model(domain.write_examples(tmp_path / "e.csv"), *demonstrations)
    )
    assert order == 1
    assert timing < 0.1


def test_one_labelled_table_is_both_examples_and_demonstration(tmp_path):
    domain = Domain(8, "levels", phases=12, dwell=(2, 30))
    demonstration = domain.write_team(
        tmp_path / "demonstration.csv", domain.build_script(25), labelled=True
    )
    model = learn_model(demonstration)
    assert len(model.basic_plays.names) == 4
    assert score_generation(domain, model) == (1, 0)


def test_roles_are_matched_across_agent_names_and_tick_lengths(training_data, tmp_path):
    domain, examples, demonstration = training_data
    other = Domain(1, "words", agents=3, phases=6, step=0.05)
    scripts = dict(zip("zxy", other.build_script(13, pace=2).T, strict=True))
    model = learn_model(examples, demonstration, other.write_table(tmp_path / "other.csv", scripts))
    assert model.roles == tuple(domain.roles)
    order, timing = score_generation(domain, model)
    assert order == 1
    assert timing < 0.1


def test_generated_observations_segment_to_generated_plays(model, tmp_path):
    header, rows = generate_table(model, 500, seed=3)
    rows = list(rows)
    actual = segment_to_rows(model, write_csv(tmp_path, ",".join(header), rows))
    assert np.mean([row[2] == x.play for row, x in zip(rows, actual, strict=True)]) > 0.97
    assert rows == list(generate_table(model, 500, seed=3)[1])
    assert rows != list(generate_table(model, 500, seed=4)[1])


@pytest.mark.parametrize("observation_kind", ["words", "levels"])
def test_plays_are_discovered_without_labels(observation_kind, tmp_path):
    domain = Domain(9, observation_kind, plays=3, phases=9, dwell=(30, 50))
    script = domain.build_script(19)
    demonstration = domain.write_team(tmp_path / "demonstration.csv", script)
    model = learn_model(demonstration, discover=3)
    actual = [
        model.basic_plays.names.index(row.play) for row in segment_to_rows(model, demonstration)
    ]
    assert compute_agreement(np.array(actual), script.ravel()) > 0.95


def test_the_paper_method_learns_and_generates_from_tables_too(training_data):
    model = learn_model(*training_data[1:], method="paper")
    plays = generate_sequence(model, 2000, np.random.default_rng(0)).plays
    assert model.method == "paper"
    assert np.diff(plays, axis=0).any()


def test_unseen_symbols_and_gaps_get_a_play_and_a_probability(model, tmp_path):
    symbols = ["a", "never seen", "", "b", "=1+1", "c"]
    rows = [(t, "agent 0", x) for t, x in zip([0, 1, 2, 3, 4, 10**6], symbols, strict=True)]
    actual = segment_to_rows(model, write_csv(tmp_path, "t,agent,symbol", rows))
    assert len(actual) == 6
    assert all(0 < row.probability <= 1 for row in actual)


@pytest.mark.parametrize(
    "feature_value", [7.0, 0.0, "", 1e14], ids=["constant", "zero", "empty", "huge"]
)
def test_uninformative_feature_does_not_affect_segmentation(feature_value, tmp_path):
    rng, plays = np.random.default_rng(0), np.repeat([0, 1, 0, 1], 20)
    rows = [
        (t, "X", rng.normal(6 * p), feature_value, "ab"[p] * (t < 40)) for t, p in enumerate(plays)
    ]
    demonstration = write_csv(tmp_path, "t,agent,level,uninformative,play", rows)
    model = learn_model(demonstration)
    assert [row.play for row in segment_to_rows(model, demonstration)] == [
        "ab"[play] for play in plays
    ]
    assert np.isfinite(generate_sequence(model, 50, rng).observations).all()


@pytest.mark.parametrize(
    ("rows", "problem"),
    [
        ([(0, "X", "a", ""), (1, "X", "b", "")], "--discover"),
        ([(0, "X", "a", "p"), (1, "X", "b", "p")], "add a demonstration"),
        ([(0, "X", "a", "p"), (1, "X", "", "q")], "'q' has no example"),
        ([(0, "X", "", "p"), (1, "X", "", "q")], "every symbol is empty"),
        (
            [(t, "X" if t else "X.", "a", "p" * (t > 30)) for t in range(50)],
            "'X.' has too few rows",
        ),
        ([(t, "X", "a", f"p{t}") for t in range(65)], "at most 64"),
        ([(t, f"X{n}", "a", f"p{t}") for t in range(2) for n in range(13)], "at most 12"),
    ],
)
def test_unusable_table_raises_error_naming_the_file(rows, problem, tmp_path):
    with pytest.raises(InputError, match=rf"table\.csv: .*{problem}"):
        learn_model(write_csv(tmp_path, "t,agent,symbol,play", rows))


def test_column_mismatch_prints_one_error_line_and_writes_nothing(run_cli, model, tmp_path):
    save_team(tmp_path / "team.npz", model, Settings())
    other = write_csv(tmp_path, "t,agent,x", [(0, "X", 1.5), (1, "X", 2.5)])
    arguments = "--model", tmp_path / "team.npz", "-o", tmp_path / "out.csv"
    (line,) = run_cli("teamplay", "segment", other, *arguments, fails=True).stderr.splitlines()
    assert "table.csv: has no column 'symbol'" in line
    assert not (tmp_path / "out.csv").exists()


@pytest.mark.parametrize("steps", [0, 10**12])
def test_out_of_range_step_count_is_rejected(model, steps):
    with pytest.raises(InputError, match="steps"):
        generate_table(model, steps)


def test_model_round_trips_and_corrupt_arrays_are_detected(model, tmp_path):
    path = tmp_path / "team.npz"
    save_team(path, model, Settings())
    assert list(generate_table(load_team(path), 99)[1]) == list(generate_table(model, 99)[1])
    archive = load_archive(path)
    for name, array in archive.arrays.items():
        corrupted = [array[1:]] + [np.full(array.shape, -1.0)] * (array.dtype.kind != "U")
        for damaged in [*({name: x} for x in corrupted), {}]:
            remaining = {key: value for key, value in archive.arrays.items() if key != name}
            save_archive(path, archive._replace(arrays=remaining | damaged))
            with pytest.raises(InputError, match=r"team\.npz: damaged"):
                load_team(path)
