"""The report of `simulate`: an attack over its demonstration."""

import numpy as np
import pytest

from harness.random_plays.generator import generate_play, write_play_table
from hmm_imitation import api
from hmm_imitation.report.comparison import AttackTrace, Marker, select_comparison

LONG_DRIBBLE_SEED = 28


def build_trace(*kick_positions):
    kicks = [Marker(index + 1.0, "a", *position) for index, position in enumerate(kick_positions)]
    return AttackTrace(
        np.zeros(1), np.zeros((1, 2)), np.zeros((1, 1, 2)), ["a"], ["teammate"], kicks
    )


@pytest.mark.parametrize("side", [1, -1])
def test_the_nearest_demonstration_is_selected_on_either_wing(side):
    shown = [build_trace((1, 3)), build_trace((1, 3), (6, -1)), build_trace((1, 3), (5, 2))]
    comparison = select_comparison(
        build_trace((1, 3 * side), (5.5, 2 * side)), shown, api.Settings()
    )
    assert comparison.is_mirrored == (side < 0)
    assert comparison.compute_kick_distances() == pytest.approx([0, 0.5])


def test_the_page_lists_the_kicks_and_fouls_and_keeps_both_attacks_in_step(open_page, tmp_path):
    play = generate_play(LONG_DRIBBLE_SEED)
    play = play._replace(names=("<b>A</b>", "B"))
    write_play_table(play, table := tmp_path / "play.csv")
    report = tmp_path / "report.html"
    api.simulate_attack(api.learn_team(table), start=table, replay=play.names, report=report)

    section = open_page(report).locator("#comparison")
    rows = [row.locator("td").all_inner_texts() for row in section.locator("tbody tr").all()]
    assert [row[1] for row in rows] == list(play.names)
    assert all(float(row[3].removesuffix(" m")) < 0.5 for row in rows)
    assert "long_dribble by" in section.inner_text()
    before = section.locator("canvas").screenshot()
    section.get_by_role("button", name="2", exact=True).click()
    assert section.locator("canvas").screenshot() != before
    played_time = float(section.locator("input").input_value())
    assert played_time == pytest.approx(play.kicks[1].time, abs=0.3)
