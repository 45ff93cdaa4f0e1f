"""The joblib jobs, run locally and on a Dask cluster that listens on loopback only."""

from pathlib import Path
from tempfile import TemporaryDirectory

import joblib
import numpy as np
from dask.distributed import Client

from harness import inputs
from hmm_imitation import api

NAMES = ("cluster_same_results", "cluster_tasks")


def measure() -> dict[str, float]:
    """Return whether all result tables are identical, and the number of tasks that the
    workers ran.
    """
    with TemporaryDirectory() as directory:
        recordings = [
            make(Path(directory), 300)
            for make in (inputs.write_tracks_table, inputs.write_percepts_bag)
        ]
        team = api.learn_team(recordings[0])
        local_results = _run_jobs(team, recordings)
        options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": directory}
        with Client(n_workers=2, threads_per_worker=1, **options) as client:
            with joblib.parallel_config(backend="dask", n_jobs=-1):
                cluster_results = _run_jobs(team, recordings)
            tasks = sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
    is_identical = all(
        local_table.keys() == cluster_table.keys()
        and all(np.array_equal(local_table[name], cluster_table[name]) for name in local_table)
        for local_table, cluster_table in zip(local_results, cluster_results, strict=True)
    )
    return {"cluster_same_results": float(is_identical), "cluster_tasks": tasks}


def _run_jobs(team: api.TeamModel, recordings: list[Path]) -> list[api.Table]:
    recognized = joblib.Parallel()(map(joblib.delayed(api.recognize), recordings))
    segmented = api.segment(recordings[0], api.learn_team(recordings))
    return [api.evaluate(starts=4), api.play(team, inputs.SEEDS), *recognized, segmented]


if __name__ == "__main__":
    print(measure())
