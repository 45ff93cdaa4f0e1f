"""One watched match, and the team that is learned from it."""

from types import SimpleNamespace

import pytest

from hmm_imitation import api
from hmm_imitation.recordings.table.csv_io import write_table
from hmm_imitation.settings import Settings
from hmm_imitation.training.match.runner import Match


@pytest.fixture(scope="session")
def watched(tmp_path_factory):
    """`wings` at home to `direct`: the true `scenes`, the `result`, and `tracks`, `team_path`."""
    directory = tmp_path_factory.mktemp("watched")
    match = Match(Settings(), None, "wings", "direct", 3, seed=1)
    result = match.run()
    rows = [
        (scene.stamp / 1e9, body.name, round(body.x, 3), round(body.y, 3), body.name[:4])
        for scene in match.scenes
        for body in (scene.ball, *(player.body for player in scene.players))
    ]
    rows = [(0, "goal", 9, 0, "home"), *((*row[:4], row[4].replace("ball", "")) for row in rows)]
    tracks, team_path = directory / "tracks.csv", directory / "team.npz"
    write_table(tracks, ("t", "object", "x", "y", "team"), rows)
    team = api.learn_team(tracks, output=team_path)
    return SimpleNamespace(
        scenes=match.scenes, result=result, tracks=tracks, team=team, team_path=team_path
    )
