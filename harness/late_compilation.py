"""Finds the kernels and modules that a robot first loads in play, after its nodes' warm-up.

Run it in a new process, in which no kernel is loaded: `python -m harness.late_compilation TEAM`.
"""

import gc
import json
import sys
from pathlib import Path

from numba.core.dispatcher import Dispatcher

from hmm_imitation.recordings.teams import load_team
from hmm_imitation.settings import Settings
from hmm_imitation.training.match.controllers import UNWATCHED, Side
from hmm_imitation.training.match.runner import Match
from hmm_imitation.training.model_cache import get_default_skills


def list_loaded_code() -> set[str]:
    """Return the imported modules, and each signature of each kernel but the simulator's."""
    kernels = [one for one in gc.get_objects() if issubclass(type(one), Dispatcher)]
    names = {
        f"{kernel.py_func.__module__}.{kernel.py_func.__name__}{signature}"
        for kernel in kernels
        for signature in kernel.signatures
    }
    return {
        name
        for name in names | set(sys.modules)
        if name.startswith("hmm_imitation.") and not name.startswith("hmm_imitation.sim.")
    }


def find_late_code(team_path: Path, minutes: float) -> list[str]:
    """Return what is loaded in `minutes` of play on tracks, and in a few rendered frames."""
    settings, team = Settings(), load_team(team_path)
    modules = get_default_skills(settings).modules
    match = Match(settings, modules, Side(team, 3), Side(UNWATCHED, 2), minutes)
    rendered_match = Match(settings, modules, Side(team, 1), "still", minutes, rendered=True)
    pipeline = rendered_match.pipelines["home1"]
    for stage in (pipeline.perception, pipeline.teamplay, pipeline.behavior):
        assert stage is not None
        stage.warm_up()
    rendered_match.director.simulator.render_frame("home1")
    loaded_code = list_loaded_code()
    for _ in range(10):
        rendered_match.step()
    while not match.is_over:
        if match.director.referee.running_time > 30 * minutes and "away1" in match.outputs:
            match.remove_robot("away1")
        match.step()
    return sorted(list_loaded_code() - loaded_code)


if __name__ == "__main__":
    print(json.dumps(find_late_code(Path(sys.argv[1]), float(sys.argv[2]))))
