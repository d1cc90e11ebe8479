import numpy as np

import obn_dist
from tests.service.harness import assert_same_result


def test_a_job_with_covariates_gives_the_local_result(client, tmp_path):
    data = obn_dist.simulate(items=3, rows=200, seed=1).data
    path, options = tmp_path / "survey.csv", {"covariates": "x,arm", "bootstrap": 2, "restarts": 1, "traits": "none"}
    data.assign(x=data["Q1"] + np.random.default_rng(0).normal(size=200), arm=["a", "b"] * 100).to_csv(
        path, index=False
    )
    remote = client.learn(path, tmp_path / "result", progress=False, **options)
    assert remote.summary["covariates"] == ["x", "arm"]
    assert_same_result(remote, obn_dist.learn(path, workers=1, progress=False, **options))
