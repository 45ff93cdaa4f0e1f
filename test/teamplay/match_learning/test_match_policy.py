"""Playing by a learned model, coaching it, and practising."""

import joblib
import numpy as np
import pytest

from harness.keyframe_plays import CROSS, write_table
from hmm_imitation import api
from hmm_imitation.settings import Settings
from hmm_imitation.settings.overrides import override_settings
from hmm_imitation.teamplay.match.learning.model import MatchModel, MatchTactic, Results, Step
from hmm_imitation.teamplay.match.learning.policy import LearnedPolicy
from hmm_imitation.teamplay.match.learning.values import create_values
from hmm_imitation.teamplay.match.state import MatchBody, MatchState
from hmm_imitation.training import practice
from hmm_imitation.training.match.runner import Match
from hmm_imitation.training.model_cache import get_default_skills
from hmm_imitation.world.records import SELF_NAME


def build_tactic(name, *steps):
    return MatchTactic(
        name=name,
        entry=(0, 0),
        entry_spread=(2, 2),
        centroid=(0,) * 5,
        possessions=(steps,),
        left_share=0.5,
        shown=Results(count=1),
    )


MODEL = MatchModel(
    field_size=(18, 12),
    tactics=(
        build_tactic("forward", Step(kind="pass", origin=(0, 0), target=(6, 0))),
        build_tactic("back", Step(kind="pass", origin=(0, 0), target=(-6, 0))),
    ),
)


def build_state(ball=0j, partners=(6, -6), opponents=(), **fields):
    robots = [MatchBody(f"r{index}", complex(point)) for index, point in enumerate(partners)]
    return MatchState(
        0.0,
        MatchBody("ball", ball),
        (MatchBody(SELF_NAME, ball - 0.36), *robots),
        None,
        tuple(MatchBody("opponent", complex(point)) for point in opponents),
        "teammate",
        SELF_NAME,
        SELF_NAME,
        catch_position=ball,
        **fields,
    )


def select_actions(model, state, **teamplay):
    policy = LearnedPolicy(model, Settings(teamplay=teamplay))
    policy.update_state(state)
    return policy.select_action(state)


def test_a_partner_at_the_shown_position_opens_the_gate():
    assert [x.receiver for x in select_actions(MODEL, build_state(partners=(6j, 5.5)))] == ["r1"]
    assert select_actions(MODEL, build_state(partners=(6j, -6j))) is None


def test_what_was_never_shown_is_none():
    policy = LearnedPolicy(MODEL, Settings())
    assert policy.select_positions(build_state()) is None
    assert policy.select_positions(build_state(restart="penalty", restart_team="teammate")) is None
    assert policy.select_action(build_state(ball=8 + 5j)) is None


def test_tactics_are_selected_and_disabled_by_name():
    state = build_state(hold_duration_s=5.0)
    for teamplay, expected in (
        ({}, {"forward", "back"}),
        ({"tactic": "back"}, {"back"}),
        ({"disabled_tactics": "back"}, {"forward"}),
        ({"disabled_tactics": ["forward"]}, {"back"}),
    ):
        assert {x.tactic for x in select_actions(MODEL, state, **teamplay)} == expected
    assert select_actions(MODEL, build_state(), disabled_tactics="back, forward") is None
    for name in ("tactic", "disabled_tactics"):
        with pytest.raises(api.InputError, match=f"teamplay.{name}: .* 'lob'; choose from forward"):
            select_actions(MODEL, build_state(), **{name: "lob"})


def test_a_back_pass_is_offered_only_after_a_long_hold():
    for hold_duration_s, expected in ((0.0, ["forward"]), (5.0, ["forward", "back"])):
        actions = select_actions(MODEL, build_state(hold_duration_s=hold_duration_s))
        assert [action.tactic for action in actions] == expected


def test_the_values_decide_between_equally_shown_steps():
    tactics = tuple(
        build_tactic(name, Step(kind="pass", origin=(0, 0), target=target))
        for name, target in (("forward", (6, 0)), ("square", (0, 6)))
    )
    model = MODEL.model_copy(update={"values": create_values(), "tactics": tactics})
    visits = np.ones(len(model.values.visits))
    for slope, expected in ((1, "forward"), (-1, "square")):
        rewards = 2 + slope * np.linspace(-1.9, 1.9, len(visits))
        values = model.values.model_copy(update={"visits": visits, "rewards": rewards})
        actions = select_actions(
            model.model_copy(update={"values": values}), build_state(partners=(6, 6j))
        )
        assert actions[0].tactic == expected


def test_positions_are_stretched_to_the_field_in_use(watched):
    larger = override_settings(Settings(), field={"length": 27.0, "width": 18.0})
    targets = [
        LearnedPolicy(watched.team.match, settings).select_positions(
            build_state(scale * (2 + 2j), scale * np.array([4, -3j, -4]))
        )
        for settings, scale in ((Settings(), 1), (larger, 1.5))
    ]
    assert targets[1] == pytest.approx(1.5 * np.array(targets[0]))


def test_an_added_play_is_performed_in_a_match(watched, tmp_path):
    recording = write_table(tmp_path / "cross.csv", CROSS)
    team = api.learn_team(recording, add_to=watched.team_path, output=tmp_path / "team.npz")
    assert team.match.tactic_names == ["cross", *watched.team.match.tactic_names]
    assert "cross: added by the coach" in api.info(tmp_path / "team.npz")["tactics"][0]

    settings = override_settings(Settings(), teamplay={"tactic": "cross"})
    match = Match(settings, get_default_skills(Settings()).modules, team, "goalkeeper", 1, seed=1)
    kicks = []
    while not match.is_over and "shoot" not in (kick[0] for kick in kicks):
        match.step()
        ball = match.director.scene.ball
        kicks += [
            (output.play.play, complex(ball.x, abs(ball.y)))
            for output in match.outputs.values()
            if output.motion.kick
            and output.play.tactic == "cross"
            and output.play.play != "dribble"
        ]
    kicks = dict(kicks)
    assert list(kicks) == ["pass", "shoot"]
    assert abs(kicks["pass"] - (7.5 + 4.5j)) < 1.5
    assert abs(kicks["shoot"] - 5.9) < 2


def test_adding_refuses_a_bad_name(watched, tmp_path):
    recording = write_table(tmp_path / "cross.csv", CROSS)
    for options, message in (
        ({"add_to": watched.team, "name": "a,b"}, "use up to 64 letters"),
        ({"add_to": watched.team, "name": watched.team.match.tactics[0].name}, "another name"),
        ({"name": "cross"}, "--add-to"),
    ):
        with pytest.raises(api.InputError, match=message):
            api.learn_team(recording, **options)


def test_practice_updates_the_values_whatever_the_job_count(watched, tmp_path, monkeypatch):
    monkeypatch.setattr(practice, "_MAX_MATCH_MINUTES", 0.2)
    models = []
    for job_count in (1, 2):
        with joblib.parallel_config("threading", n_jobs=job_count):
            table = api.train(
                tmp_path / "t.npz", team=watched.team, opponents="direct", minutes=0.4
            )
        models.append(api.load_team(tmp_path / "t.npz").match)
    assert models[0] == models[1]
    assert list(table["minutes"]) == [0.2, 0.2]
    assert models[0].practised_s == pytest.approx(24, abs=4)
    assert sum(models[0].values.visits) > sum(watched.team.match.values.visits)
    assert sum(tactic.practised.count for tactic in models[0].tactics) > 0


def test_practice_refuses_incomplete_or_foreign_options(watched, tmp_path):
    play = api.learn_team(write_table(tmp_path / "cross.csv", CROSS))
    for options, message in (
        ({"team": watched.team}, "needs both"),
        ({"team": watched.team, "opponents": "direct", "trials": 0}, "trials: applies to"),
        ({"team": watched.team, "opponents": "direct", "minutes": 0}, "minutes: is 0"),
        ({"team": play, "opponents": "direct"}, "learn it from a match"),
    ):
        with pytest.raises(api.InputError, match=message):
            api.train(tmp_path / "t.npz", **options)
    assert not (tmp_path / "t.npz").exists()
