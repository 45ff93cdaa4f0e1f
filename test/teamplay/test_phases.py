"""Learning of phases from segmentations, and generation and description from the phases."""

import numpy as np
import pytest

from hmm_imitation.hmm.emissions import CategoricalEmission
from hmm_imitation.hmm.plays import BasicPlays
from hmm_imitation.hmm.upper import create_sticky_upper_model
from hmm_imitation.teamplay.description import build_phase_graph, describe
from hmm_imitation.teamplay.generation import generate_sequence
from hmm_imitation.teamplay.model import TeamModel
from hmm_imitation.teamplay.phases import learn_phases
from hmm_imitation.teamplay.segmentation import Segmentation
from hmm_imitation.teamplay.switch_alignment import align_switches
from hmm_imitation.teamplay.visits import extract_visits

NAMES = "ABCD"


def parse_plays(text):
    """Parse 'AB:3 CB:2' as three steps of plays A and B, then two of C and B, to play indices [5,
    2].
    """
    visits = [word.split(":") for word in text.split()]
    codes = [list(map(NAMES.index, plays)) for plays, _ in visits]
    return np.repeat(codes, [int(steps) for _, steps in visits], axis=0)


def format_plays(plays):
    visits = zip(*extract_visits(plays), strict=True)
    return " ".join("".join(NAMES[x] for x in plays) + f":{steps}" for plays, steps in visits)


def build_model(*demonstrations):
    phases = learn_phases(list(map(parse_plays, demonstrations)))
    roles = tuple("XYZ"[: phases.plays.shape[1]])
    emission = CategoricalEmission(np.eye(4)[:, None, None])
    plays = BasicPlays(tuple(NAMES), np.ones((4, 1)), np.ones((4, 1, 1)), emission)
    gates = np.full((len(roles), len(roles), 4, 4, 4), 0.25)
    uppers = (create_sticky_upper_model(plays, 10),) * len(roles)
    return TeamModel(plays, roles, uppers, gates, phases, "default", 0.1)


def generate_text(model, steps, seed=0):
    return format_plays(generate_sequence(model, steps, np.random.default_rng(seed)).plays)


@pytest.mark.parametrize(
    ("shown", "expected"),
    [
        pytest.param("AA:5 AB:9 CB:4", "AA:5 AB:9 CB:36", id="a terminal phase lasts to the end"),
        pytest.param("AA:9 AB:20 AA:3", "AA:9 AB:20 AA:9 AB:12", id="a cycle goes round"),
        pytest.param("AA:9 AB:9 AA:30", "AA:9 AB:9 AA:32", id="a long last visit is terminal"),
        pytest.param(
            "AA:9 BA:5 BB:9 AB:9 AA:7 CA:3",
            "AA:9 BA:5 BB:9 AB:9 AA:7 CA:11",
            id="a repeated combination has a history-dependent successor",
        ),
        pytest.param(
            "AA:6 BA:6 BB:6 AB:6 CB:6 CA:6 CC:6 CB:2",
            "AA:6 BA:6 BB:6 AB:6 CB:6 CA:6 CC:6 CB:6 CA:2",
            id="a prefix of the cycle is not repeated",
        ),
        pytest.param(
            "AA:6 AB:6 BB:6 BC:6 CC:6 CB:6 CA:6 BA:6",
            "AA:6 AB:6 BB:6 BC:6 CC:6 CB:6 CA:6 BA:6 AA:2",
            id="a cycle truncated one switch before its start is closed",
        ),
        pytest.param(
            "AA:2 AB:15 AA:15 AB:15 AA:9",
            "AA:15 AB:15 AA:15 AB:5",
            id="a truncated first visit does not set the dwell time",
        ),
        pytest.param(
            "AA:20 BA:20 BB:20 AA:20 BA:20 AB:2",
            "AA:20 BA:20 BB:10",
            id="a short error in the last steps is not terminal",
        ),
    ],
)
def test_generation_from_one_demonstration(shown, expected):
    assert generate_text(build_model(shown), 50) == expected


def test_cycle_with_history_has_no_duplicate_phases():
    cycle = "AA:9 AB:5 CB:9 AB:7 "
    model = build_model(2 * cycle + "AA:9")
    assert len(model.phases.plays) == 4
    assert generate_text(model, 90) == (3 * cycle).strip()


def test_short_detour_in_one_demonstration_is_ignored():
    clean = "AA:20 AB:20 CB:20"
    model = build_model(clean, clean, clean, "AA:8 DA:3 AA:9 AB:20 CB:20")
    assert {generate_text(model, 60, seed) for seed in range(10)} == {clean}


def test_branch_frequency_is_as_demonstrateds():
    model = build_model(*["AA:9 AB:9"] * 3, "AA:9 AC:9")
    fraction = np.mean([generate_text(model, 18, seed) == "AA:9 AC:9" for seed in range(400)])
    assert fraction == pytest.approx(0.25, abs=0.06)


def build_uncertain_segmentations(text, uncertainty):
    """Return segmentations of `text` whose posterior probability falls towards each switch."""
    roles = []
    for path in parse_plays(text).T:
        switch_distances = np.abs(
            np.arange(len(path))[:, None] - np.flatnonzero(np.diff(path)) - 0.5
        )
        roles.append(Segmentation(path, 1 - uncertainty ** (switch_distances.min(axis=1) + 0.5)))
    return roles


def test_switches_with_overlapping_posteriors_are_aligned():
    (plays,) = align_switches(
        [build_uncertain_segmentations("AAA:20 BAA:1 BBB:19 CCB:1 CCC:19 DDD:20 ADD:1 AAA:9", 0.3)]
    )
    assert format_plays(plays) == "AAA:21 BBB:19 CCC:20 DDD:21 AAA:9"


@pytest.mark.parametrize(("delay", "uncertainty"), [(1, 0.0), (2, 0.01), (6, 0.3)])
def test_clearly_delayed_response_is_not_aligned(delay, uncertainty):
    demonstration = f"AA:20 BA:{delay} BB:20 CB:{delay} CC:20 DC:{delay} DD:20"
    assert (
        format_plays(align_switches([build_uncertain_segmentations(demonstration, uncertainty)])[0])
        == demonstration
    )


def test_description_and_graph_list_each_switch():
    model = build_model("AAA:20 ABA:5 CBD:9")
    assert describe(model) == [
        "At the start X is in A and Y is in A and Z is in A.",
        "Y goes from A to B when X is in A and Z is in A, after 2 s.",
        "X goes from A to C and Z goes from A to D when Y is in B, after 0.5 s.",
        "At the end X is in C and Y is in B and Z is in D.",
    ]
    assert [edge.label for edge in build_phase_graph(model).edges] == ["Y: B", "X: C, Z: D"]
