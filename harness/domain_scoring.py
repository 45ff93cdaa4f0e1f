"""Scoring of a team model that is learned from a generated domain's table."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from harness.domains import Domain
from hmm_imitation.experiments.noda.closed_loop import run_closed_loop
from hmm_imitation.teamplay.generation import generate_sequence
from hmm_imitation.workflows.options import ReadOptions
from hmm_imitation.workflows.teamplay.learn import learn_from_recordings
from hmm_imitation.workflows.teamplay.segment import segment_recording


def evaluate_domain(domain: Domain) -> tuple[float, float, float, float]:
    """Learn from one cycle. Returns the frame accuracy on new data, the generated and closed-loop
    order accuracy, and the timing error.
    """
    phase_count, rng = len(domain.cycle), np.random.default_rng(domain.seed)
    with TemporaryDirectory() as directory_name:
        directory, test_script = Path(directory_name), domain.build_script(2 * phase_count)
        examples = domain.write_examples(directory / "examples.csv")
        demonstration = domain.write_team(
            directory / "shown.csv", domain.build_script(phase_count + 1)
        )
        model = learn_from_recordings([examples, demonstration], ReadOptions())
        blocks = segment_recording(
            model, domain.write_team(directory / "new.csv", test_script), ReadOptions()
        )
        indices = [domain.get_play_index(play) for block in blocks for play in block.plays]
        predicted = np.reshape(indices, test_script.shape)
    step_count = 4 * int(domain.dwells.sum())
    order, timing = domain.score_plays(
        generate_sequence(model, step_count, rng).plays, 3 * phase_count
    )
    played = run_closed_loop(model, domain.create_environment(model.symbols), step_count, rng)
    return (
        float((predicted == test_script).mean()),
        order,
        domain.score_plays(played, 3 * phase_count)[0],
        timing,
    )
