"""What is learned from watching a match."""

import json
import math
from difflib import SequenceMatcher

import numpy as np
import pytest

from harness.keyframe_plays import CROSS, write_table
from hmm_imitation import api
from hmm_imitation.offline.team_matches import Observation, find_matches
from hmm_imitation.recordings.archives import load_archive, save_archive
from hmm_imitation.settings import Settings
from hmm_imitation.teamplay.match.learning.formation import FormationMap
from hmm_imitation.teamplay.match.learning.logit import fit_logit
from hmm_imitation.teamplay.match.learning.model import to_points
from hmm_imitation.teamplay.match.learning.positioning import learn_formation
from hmm_imitation.teamplay.match.learning.possessions import SegmentedMatch
from hmm_imitation.teamplay.match.learning.record import MatchRecord
from hmm_imitation.world.records import SELF_NAME, Body, Player

FIELD_SIZE = 18.0, 12.0


def observe_scenes(scenes, is_partial=False):
    observation = Observation({}, Settings(), (), is_partial)
    for scene in scenes:
        observation.add_scene(scene)
    return observation


def assert_restarts_agree(inferred, called):
    """Some restarts share a spot, such as a corner and the last throw-in, and cannot be told."""
    kinds = [[(restart.kind, restart.team) for restart in x] for x in (inferred, called)]
    assert len(called) >= 4
    assert SequenceMatcher(None, *kinds).ratio() >= 0.8


def test_restarts_are_inferred_as_the_referee_called_them(watched):
    assert_restarts_agree(watched.team.match.restarts, watched.result.restarts)


def test_restarts_are_found_in_a_recording_that_includes_the_stoppages(watched):
    scenes = []
    for previous, scene in zip([None, *watched.scenes], watched.scenes, strict=False):
        is_restart = previous is None or scene.stamp - previous.stamp > 1e9
        scenes += [scene] * (40 if is_restart else 1)
    scenes = [scene._replace(stamp=index * 10**8) for index, scene in enumerate(scenes)]
    (match,) = find_matches([observe_scenes(scenes)], FIELD_SIZE)
    assert_restarts_agree([span.restart for span in match.restarts], watched.result.restarts)


def test_the_source_selects_the_team_and_the_default_is_home(watched):
    def compute_width(team):
        formation = FormationMap(team.match.attack, FIELD_SIZE)
        return np.ptp(formation.compute_targets(2 + 0j, np.zeros(0, complex), False).imag)

    away = api.learn_team(watched.tracks, source="away")
    assert compute_width(watched.team) > compute_width(away) + 1.5
    for team in (watched.team, away):
        steps = [step for x in team.match.tactics for steps in x.possessions for step in steps]
        assert np.mean([step.target[0] - step.origin[0] for step in steps]) > 0
        assert all(step.origin[0] > 0 for step in steps if step.kind == "shoot")


def test_a_single_play_is_not_a_match(tmp_path):
    assert api.learn_team(write_table(tmp_path / "cross.csv", *[CROSS] * 5)).match is None


@pytest.mark.parametrize("is_symmetric", [True, False])
def test_a_formation_is_recovered_from_shuffled_robots(is_symmetric):
    def compute_targets(ball, striker):
        wing = np.sign(ball.imag) if is_symmetric else 1
        marker = striker + (-9 - striker) / abs(9 + striker)
        return np.stack([0.3 * ball - 5, 0.5 * ball + 1 + 3j * wing, marker], axis=-1)

    rng, count = np.random.default_rng(0), 900
    ball = rng.uniform(-6, 6, count) + 1j * rng.uniform(-5, 5, count)
    striker = 0.3 * ball - 1 + rng.normal(size=count) + 1j * rng.normal(size=count)
    robots = rng.permuted(np.c_[compute_targets(ball, striker), ball + 0.05], axis=1)
    record = MatchRecord(None, None, ball, robots, 0 * robots, striker[:, None], None, (), {}, ())
    match = SegmentedMatch(record, (), (), np.full(count, -1))
    assert learn_formation([match], 1, FIELD_SIZE) is None
    formation = learn_formation([match], -1, FIELD_SIZE)
    assert formation.is_symmetric == is_symmetric
    for ball, striker in ((4 + 3j, 1 + 0j), (-3 - 3j, -1.5 - 2j)):
        targets = FormationMap(formation, FIELD_SIZE).compute_targets(
            ball, np.array([striker]), ball.imag < 0
        )
        assert abs(targets[:, None] - compute_targets(ball, striker)).min(axis=0).max() < 0.6


def test_the_logit_recovers_its_weights():
    rng, expected = np.random.default_rng(0), np.array([2.0, -1.0])
    features = rng.normal(size=(3000, 3, 2))
    order = np.argsort(-(features @ expected + rng.gumbel(size=(3000, 3))), axis=1)
    features = np.take_along_axis(features, order[..., None], 1)
    weights, _ = fit_logit(features, np.ones((3000, 3), bool), np.zeros(2), np.eye(2))
    assert weights == pytest.approx(expected, abs=0.15)


def test_partial_views_are_joined_into_one_match(watched):
    def restrict_view(scene, x, y):
        def is_visible(body):
            return math.hypot(body.x - x, body.y - y) < 8

        players = [
            Player(body._replace(name=f"track{x}{y}{body.name}"), team)
            for body, team, _, _ in scene.players
            if is_visible(body)
        ]
        observer = Player(Body(SELF_NAME, x, y), "teammate", 0.0, False)
        ball = scene.ball if is_visible(scene.ball) else None
        return scene._replace(players=(observer, *players), ball=ball)

    scenes = watched.scenes[:900]
    views = [
        observe_scenes((restrict_view(scene, x, y) for scene in scenes), is_partial=True)
        for x in (-4, 4)
        for y in (-6.3, 6.3)
    ]
    (joined,), (whole,) = (find_matches(x, FIELD_SIZE) for x in (views, [observe_scenes(scenes)]))
    assert np.median(np.isfinite(joined.record.teammates).sum(axis=1)) == 4
    assert all(np.nanmedian(abs(track.imag)) < 6 for track in joined.record.tracks.values())
    counts = [sum(hold.receiver >= 0 for hold in x.record.holds) for x in (joined, whole)]
    assert counts[1] >= 4
    assert counts[0] == pytest.approx(counts[1], abs=2)


def test_the_file_keeps_the_model_and_info_describes_it(watched, run_cli):
    assert api.load_team(watched.team_path).match == watched.team.match
    text = run_cli("info", watched.team_path).stdout
    for expected in ("attack: 3 robots", "defence: 3 robots", "own kickoff: shown", "typically:"):
        assert expected in text
    assert all(f"  {name}: when the ball" in text for name in watched.team.match.tactic_names)
    json.dumps(api.info(watched.team_path))


def test_a_damaged_match_model_is_refused(watched, tmp_path):
    archive = load_archive(watched.team_path)
    archive.header["match"]["attack"]["roles"][0]["targets"].pop()
    save_archive(tmp_path / "team.npz", archive)
    with pytest.raises(
        api.InputError, match=r"team\.npz: damaged team model: match\.attack\.roles"
    ):
        api.load_team(tmp_path / "team.npz")


def test_a_referee_log_gives_the_restarts_their_kinds(data_directory):
    model = api.learn_team(
        data_directory / "matches/refbox-2016/test_log.zip", source="Water"
    ).match
    assert {"kickoff", "throw_in", "free_kick"} <= {restart.kind for restart in model.restarts}
    kickoffs = to_points([x.ball for x in model.restarts if x.kind == "kickoff"])
    assert np.median(abs(kickoffs)) < 0.5
    assert model.defence and model.tactics
    assert model.attack is None, "three passes in open play do not show an attack"
