"""The same seed gives the same replicates of the OCD data, however the run is carried out or disturbed."""

import os
import tempfile
from pathlib import Path

import pandas as pd

import obn_dist
from obn_dist.api.run import prepare, run
from obn_dist.cluster.connection import connect
from obn_dist.settings import Resources, Settings
from scripts.verify.targets import check, heading, verify
from tests.ray_fixtures import ray_processes

_SETTINGS = {"bootstrap": 60, "restarts": 10}


def _graphs(result):
    replicates = [(sorted(one.graph.edges.tolist()), one.score) for one in result.replicates]
    return [(result.best.to_numpy().tolist(), result.score), *replicates]


def _run_and_kill(job, cluster, title, most=None):
    killed = []

    def kill_once(_):
        if not killed:
            killed.extend(ray_processes(title)[:most])
            for process in killed:
                process.kill()

    result = run(job, cluster, on_progress=kill_once)
    assert killed, f"no {title} was running"
    return result


def main():
    data = pd.read_csv(Path(os.environ["OBN_REFERENCE_DIR"], "data", "ocd_depression_24.csv"))

    def learn(frame=data, out=None, **changes):
        return obn_dist.learn(frame, out, progress=False, **_SETTINGS | changes)

    expected = _graphs(learn(workers=1))
    others = {"Two workers, in process": learn(workers=2), "Columns shuffled": learn(data.sample(frac=1, axis=1))}
    with tempfile.TemporaryDirectory() as out:
        learn(out=out, bootstrap=25)
        others["Continued after 25 replicates"] = learn(out=out)
    with connect(Resources(workers=2), eager=True) as cluster:
        job = prepare(data, Settings(**_SETTINGS))
        others["Two workers on Ray"] = run(job, cluster)
        others["The cache actors killed"] = _run_and_kill(job, cluster, "ray::Shard")
        others["A worker killed"] = _run_and_kill(job, cluster, "ray::obn_task", 1)

    heading("Against one worker in process", "Samples with the same graph and score", "Target")
    for name, result in others.items():
        same = sum(one == other for one, other in zip(_graphs(result), expected, strict=True))
        check(name, same, len(expected), same == len(expected))


if __name__ == "__main__":
    verify(main)
